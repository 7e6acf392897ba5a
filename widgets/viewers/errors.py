"""The error for a file that can't be shown."""


class Unviewable(Exception):
    """A file can't be shown. The text is for the user: it names the cause and, where there is one, the remedy."""
