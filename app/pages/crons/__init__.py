"""The Crons page."""
