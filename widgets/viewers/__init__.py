"""Viewers for values and files."""
