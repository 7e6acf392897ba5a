"""Finds Hermes and talks to it."""
