"""Calling Hermes' tools from a flow."""
