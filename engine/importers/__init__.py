"""Reads the data of the plugins that Clew replaces."""
