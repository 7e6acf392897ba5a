"""The Flows page."""
