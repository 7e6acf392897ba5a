"""The error for a file that can't be shown."""


class Unviewable(Exception):
    """Its text is for the user: it names the cause and, where there is one, the remedy."""
