"""What a page tells the edit panel about a text. Its functions are called off the GUI thread."""

from collections.abc import Callable

from msgspec import Struct

from engine.home.guarded import Version


class Choice(Struct, frozen=True):
    """An entry that a click adds to a text that is a comma-separated list, or takes out of it."""

    value: str
    warning: str = ""


class EditTarget(Struct, frozen=True):
    title: str
    read: Callable[[], str]
    write: Callable[[str, str], object] | None = None
    """Takes the text that the edit started from and the new one. Raises ChangedOnDisk if the first is out of date."""
    history: Callable[[], list[Version]] | None = None
    filename: str = "prompt.md"
    note: str = ""
    """Shown beside Save."""
    locked: str = ""
    """Why it cannot be edited."""
    subject: str = ""
    """How a message to the agent names it."""
    whole: "EditTarget | None" = None
    """The file that it is a part of, whose history is shown and reverted."""
    choices: tuple[Choice, ...] = ()
    first_line: int = 1
