"""The skills that Hermes has: listing and checking them, browsing them in the window, and editing one step."""
