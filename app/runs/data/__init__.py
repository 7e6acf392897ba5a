"""A node's input and output, as the editor and past runs show them."""
