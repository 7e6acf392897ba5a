"""The demo home."""
