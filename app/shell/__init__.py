"""The main window around the pages: the rail, the header, start-up and settings."""
