"""Node types: what each one takes, gives and does."""
