"""Paths to a field of a value."""

FieldPath = tuple[str | int, ...]
"""Keys of objects, and places in lists counted from 0."""
