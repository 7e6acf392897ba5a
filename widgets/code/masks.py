"""Tracks which secrets in an editor are masked. They are painted over, never replaced, so no mask is ever saved."""

import sys
from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Signal

FindSecrets = Callable[[str], Sequence[tuple[int, int]]]
Mask = tuple[int, int, str]
"""Start and end within one line, and the whole secret."""

_CHUNK = 64
# A private key is known by its first line, which may lie this far above.
_LINES_BEHIND = 128
_LINES_AFTER = 2


class _Reveals(QObject):
    asked = Signal(str)
    """The user asked to see the secrets in this text, which may only stand for ones that are kept elsewhere."""


reveals = _Reveals()


class Masks(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, find: FindSecrets) -> None:
        super().__init__(parent)
        self._find = find
        self._revealed: set[str] = set()
        self.all_revealed = False
        self.reset([""])

    def reset(self, lines: list[str]) -> None:
        """Forget the masks that were found. Call it after any change to the lines."""
        self._lines = lines
        self._chunks: dict[int, dict[int, list[Mask]]] = {}

    def hidden(self, number: int, start: int = 0, end: int = sys.maxsize) -> list[Mask]:
        if self.all_revealed:
            return []
        chunk = number // _CHUNK
        if chunk not in self._chunks:
            self._chunks[chunk] = self._scan(chunk * _CHUNK)
        masks = self._chunks[chunk].get(number, ())
        return [
            (first, last, secret)
            for first, last, secret in masks
            if first < end and last > start and secret not in self._revealed
        ]

    def reveal(self, secret: str, on_request: bool = True) -> None:
        self._revealed.add(secret)
        self.changed.emit()
        if on_request:
            reveals.asked.emit(secret)

    def reveal_all(self, revealed: bool) -> None:
        self.all_revealed = revealed
        self._revealed.clear()
        self.changed.emit()
        if revealed:
            reveals.asked.emit("\n".join(self._lines))

    def covered(self, number: int, start: int = 0, end: int | None = None) -> str:
        """Part of a line as it is seen, for the clipboard."""
        line, pieces, position = self._lines[number], [], 0
        for first, last, _ in self.hidden(number):
            pieces += [line[position:first], "•" * (last - first)]
            position = last
        return "".join([*pieces, line[position:]])[start:end]

    def _scan(self, first: int) -> dict[int, list[Mask]]:
        number = max(0, first - _LINES_BEHIND)
        text = "\n".join(self._lines[number : first + _CHUNK + _LINES_AFTER])
        found: dict[int, list[Mask]] = {}
        line_start = 0
        for start, end in self._find(text):
            secret = text[start:end]
            while start < end:
                line_end = line_start + len(self._lines[number])
                if start < line_end:
                    found.setdefault(number, []).append((start - line_start, min(end, line_end) - line_start, secret))
                if end <= line_end or line_end == len(text):
                    break
                number, line_start = number + 1, line_end + 1
                start = max(start, line_start)
        return found
