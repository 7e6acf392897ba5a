"""The large viewer, and the small pictures on cards."""
