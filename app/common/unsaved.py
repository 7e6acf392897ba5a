"""How a part of the window declares an edit that only it has, so that a lost link can't take it unnoticed."""

from collections.abc import Callable

from msgspec import Struct
from PySide6.QtCore import QObject


class UnsavedCopy(Struct, frozen=True):
    title: str
    suffix: str
    """Of a file that would hold it, such as .json."""
    text: str


class UnsavedWork(QObject):
    """The window finds it among its descendants."""

    def __init__(
        self, parent: QObject, copy: Callable[[], UnsavedCopy | None], flush: Callable[[], object] = lambda: None
    ) -> None:
        """`copy` gives None while nothing is unsaved. `flush` sends now what would be sent in a moment."""
        super().__init__(parent)
        self.copy, self.flush = copy, flush
