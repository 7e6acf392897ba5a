"""Connections: which machine and home the window works on, how it gets there, and how the link is."""
