"""The command line. It parses, calls the engine and prints."""
