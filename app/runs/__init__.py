"""A run on screen: its cards, and its questions."""
