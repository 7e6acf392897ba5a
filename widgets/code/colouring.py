"""Syntax colours for the lines in view, at a cost per keystroke that does not grow with the text.

The text is lexed from its top, as a whole, so strings and comments over many lines come out right in any language.
That is done in idle slices and only as far as the view. Until it gets there, a line shows its best guess.
"""

import time
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from widgets.code.languages import TokenSpan, coloured_lines

LONGEST_COLOURED_LINE = 2000
_SLICE_S = 0.005
_PAUSE_IN_TYPING_MS = 120
_LINES_AHEAD = 60


class Colouring(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._advance)
        self.reset("", [""])

    @property
    def settled(self) -> bool:
        return not self._timer.isActive()

    def reset(self, language: str, lines: list[str]) -> None:
        self._language, self._lines = language, lines
        self._spans: list[tuple[TokenSpan, ...] | None] = [None] * len(lines)
        self._pass: Iterator[tuple[TokenSpan, ...]] | None = None
        self._reached = self._wanted = 0

    def replace(self, first: int, old: list[str], count: int) -> None:
        """The lines `old`, from `first` on, have been replaced by `count` others."""
        spans: list[tuple[TokenSpan, ...] | None] = [None] * count
        before = self._spans[first]
        if self._language and len(old) == 1 and count <= 2 and before is not None and before != self._guess(old[0]):
            # Inside a long string, say, where the line alone would be taken for code.
            covered = len(before) == 1 and before[0][1] == len(old[0])
            spans = [((before[0][0], LONGEST_COLOURED_LINE, before[0][2]),) if covered else before] * count
        self._spans[first : first + len(old)] = spans
        self._pass, self._reached, self._wanted = None, 0, 0
        self._timer.start(_PAUSE_IN_TYPING_MS)

    def spans(self, number: int) -> tuple[TokenSpan, ...]:
        """A line's coloured spans. Asking for them is what gets the line lexed."""
        if not self._language:
            return ()
        if number >= self._reached:
            self._wanted = max(self._wanted, min(number + _LINES_AHEAD, len(self._lines)))
            if self.settled:
                self._timer.start(0)
        found = self._spans[number]
        if found is None:
            found = self._spans[number] = self._guess(self._lines[number])
        return found

    def _guess(self, line: str) -> tuple[TokenSpan, ...]:
        return next(coloured_lines(self._language, _lexable([line])), ())

    def _advance(self) -> None:
        deadline, differs = time.perf_counter() + _SLICE_S, False
        while self._reached < self._wanted and time.perf_counter() < deadline:
            if self._pass is None:
                self._pass = coloured_lines(self._language, _lexable(self._lines))
            spans = next(self._pass, ())
            differs |= self._spans[self._reached] not in (None, spans)
            self._spans[self._reached] = spans
            self._reached += 1
        if self._reached < self._wanted:
            self._timer.start(0)
        if differs:
            self.changed.emit()


def _lexable(lines: list[str]) -> str:
    """Some of Pygments' rules take quadratic time on a long line."""
    if max(map(len, lines), default=0) > LONGEST_COLOURED_LINE:
        lines = [line if len(line) <= LONGEST_COLOURED_LINE else "" for line in lines]
    return "\n".join(lines)
