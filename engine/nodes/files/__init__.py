"""Files in a run: reading, fetching, checking and keeping them, and handing them to tools."""
