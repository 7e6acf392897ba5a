"""A Hermes home's files."""
