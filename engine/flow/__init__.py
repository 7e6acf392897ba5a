"""The flow document: model, validation, operations and library."""
