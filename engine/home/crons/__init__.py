"""Hermes' scheduled jobs: read from its files, and changed through the bridge."""
