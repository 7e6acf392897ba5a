"""`EditTarget`: how the edit panel reads and saves one text. Its functions are called off the GUI thread."""

from collections.abc import Callable

from msgspec import Struct

from engine.api import Api, texts
from engine.api.texts import TextRef, TextVersion


class StoredText:
    """One text of the home, with its secrets revealed so that it can be edited."""

    def __init__(self, api: Api, ref: TextRef) -> None:
        self._api, self._ref = api.revealing(), ref

    def read(self) -> str:
        return texts.read(self._api, self._ref)

    def write(self, expected: str, text: str, check: bool = True) -> None:
        texts.save(self._api, self._ref, expected, text, check)

    def history(self) -> list[TextVersion]:
        return texts.history(self._api, self._ref)


class EntryMeaning(Struct, frozen=True):
    """What one entry of a list stands for."""

    words: str
    is_warning: bool = False


class ListEntries(Struct, frozen=True):
    """For a text that is a comma-separated list: entries that a click adds to it, or takes out of it."""

    offered: tuple[str, ...]
    explain: Callable[[list[str]], list[EntryMeaning]]
    """Gives the meaning of each of these entries."""


class EditTarget(Struct, frozen=True):
    """A text for the edit panel: how it is read and written, and what is said beside it."""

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
    short: bool = False
    """A few lines that are only read, so its card stays small."""
    first_line: int = 1
    write_unchecked: Callable[[str, str], object] | None = None
    """As `write`, for a text whose syntax that one refuses."""
