"""One module per family of node types. Each has `node_types(catalog)`."""
