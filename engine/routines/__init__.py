"""Tool calls from a past chat, kept under a name and replayed with no model."""
