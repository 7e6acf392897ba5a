"""Atomic files, locks, SQLite, grants and redaction."""
