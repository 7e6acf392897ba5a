"""Layers: the user's own copies of skills, which can still take their source's updates."""
