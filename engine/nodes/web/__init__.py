"""Requests, feeds and pages: what the web nodes and the downloads of media are made of."""
