"""Reads and writes files that the user names on the front end's own machine, such as a flow to import."""

from engine.storage.files import MIB, parse_json, read_bytes, read_json, read_text, size_in_words, write_atomic

__all__ = ["MIB", "parse_json", "read_bytes", "read_json", "read_text", "size_in_words", "write_atomic"]
