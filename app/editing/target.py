"""What a page tells the edit panel about a text. Its functions are called off the GUI thread."""

from collections.abc import Callable

from msgspec import Struct

from engine.home.guarded import TextVersion


class ListEntries(Struct, frozen=True):
    """For a text that is a comma-separated list: entries that a click adds to it, or takes out of it."""

    offered: tuple[str, ...]
    explain: Callable[[str], tuple[str, bool]]
    """On the GUI thread: what any entry means, and whether that is a warning."""


class EditTarget(Struct, frozen=True):
    title: str
    read: Callable[[], str]
    write: Callable[[str, str], object] | None = None
    """Takes the text that the edit started from and the new one. Raises ChangedOnDisk if the first is out of date."""
    history: Callable[[], list[TextVersion]] | None = None
    filename: str = "prompt.md"
    note: str = ""
    """Shown beside Save."""
    locked: str = ""
    """Why it cannot be edited."""
    subject: str = ""
    """How a message to the agent names it."""
    whole: "EditTarget | None" = None
    """The file that it is a part of, whose history is shown and reverted."""
    choices: ListEntries | None = None
    warning: str = ""
    """Shown above the text."""
    short: bool = False
    """A few lines that are only read, so its card stays small."""
    first_line: int = 1
