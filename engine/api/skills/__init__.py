"""The skills that Hermes has: listing, checking and browsing them, managing them, and editing their steps and files."""
