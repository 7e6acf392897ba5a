"""Views of a value that the engine holds: a table, a tree, Markdown, text and files, each a page at a time."""
