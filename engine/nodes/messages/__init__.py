"""Sending a message from a flow."""
