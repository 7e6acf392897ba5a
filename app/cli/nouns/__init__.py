"""One module per first word of the command line. Its docstring is its help, and it has `configure(parser)`."""
