"""What the flow editor can do, one module each."""
