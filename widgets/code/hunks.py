"""The types of the line diff that the program hands to editors and diff panes. Widgets hold no diff of their own."""

from collections.abc import Sequence
from typing import Protocol


class ChangedLines(Protocol):
    """The lines `old[old_start:old_end]` became `new[new_start:new_end]`."""

    @property
    def old_start(self) -> int: ...

    @property
    def old_end(self) -> int: ...

    @property
    def new_start(self) -> int: ...

    @property
    def new_end(self) -> int: ...


class FindHunks(Protocol):
    """Gives where two lists of lines, or of words, differ. `effort` bounds the steps of its search."""

    def __call__(self, old: Sequence[str], new: Sequence[str], effort: int = ...) -> Sequence[ChangedLines]: ...
