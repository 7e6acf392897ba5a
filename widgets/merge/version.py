"""One version of a file, with the lines of its conflicts tinted."""

from collections.abc import Sequence
from itertools import accumulate

from PySide6.QtCore import QEvent, QObject, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.code import CodeEditor
from widgets.code.hunks import FindHunks
from widgets.code.line_ends import LineEnds
from widgets.code.masks import FindSecrets
from widgets.code.painting import areas
from widgets.diff.comparison import changed_words
from widgets.theme import colour

_LONGEST_MARKED_LINE = 2000
_ROWS_ABOVE = 4


class VersionView(CodeEditor):
    def __init__(self, name: str, secrets: FindSecrets, find_hunks: FindHunks, tone: str) -> None:
        super().__init__(name, secrets, read_only=True)
        self.tone = tone
        self.spans: list[range] = []
        """The lines of each conflict."""
        self.current = 0
        self.against: list[str] = []
        """Words of the current conflict that differ from these lines are marked."""
        self._text: str | None = None
        self._tints = _Tints(self, find_hunks)
        self._settle = QTimer(self, singleShot=True, interval=0)
        self._settle.timeout.connect(self._scroll_to_current)
        self.area.viewport().installEventFilter(self)
        self.area.updateRequest.connect(self._repaint_tints)

    def show_parts(self, parts: Sequence[str], filename: str) -> None:
        """Show a version, given as settled text and a conflict's text by turns."""
        text = "".join(parts)
        if text != self._text:
            self._text = text
            self.set_text(text, filename, keep_place=True)
        lines = [LineEnds(part).lines for part in parts]
        starts = list(accumulate((len(each) - 1 for each in lines), initial=0))
        self.spans = [range(starts[n], starts[n + 1] + bool(lines[n][-1])) for n in range(1, len(parts), 2)]

    def go_to_conflict(self, index: int, tone: str = "", against: str = "") -> None:
        self.current, self.tone, self.against = index, tone or self.tone, LineEnds(against).lines
        self._scroll_to_current()
        self._tints.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._tints.setGeometry(self.area.viewport().geometry())
            self._settle.start()
        return False

    def _scroll_to_current(self) -> None:
        """The conflict starts equally far down in every version, so that they line up."""
        if self.current < len(self.spans):
            number = min(self.spans[self.current].start, self.area.blockCount() - 1)
            self.area.setCenterOnScroll(True)
            self.go_to_line(number + 1)
            first_row = self.area.document().findBlockByNumber(number).firstLineNumber()
            self.area.verticalScrollBar().setValue(first_row - _ROWS_ABOVE)

    def _repaint_tints(self) -> None:
        self._tints.update()


class _Tints(QWidget):
    """Lies over the text, and paints only what is in view."""

    def __init__(self, view: VersionView, find_hunks: FindHunks) -> None:
        super().__init__(view.area)
        self._view, self._find_hunks = view, find_hunks
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        view, area = self._view, self._view.area
        blocks = {block.blockNumber(): (block, origin) for block, origin in area.visible_blocks()}
        first, last = min(blocks, default=0), max(blocks, default=0)
        with QPainter(self) as painter:
            for index, span in enumerate(view.spans):
                current = index == view.current
                tone = view.tone if current else "muted"
                if not span and span.start in blocks:
                    painter.fillRect(QRectF(0, blocks[span.start][1].y() - 1, self.width(), 3), colour(tone))
                for number in range(max(span.start, first), min(span.stop, last + 1)):
                    block, origin = blocks[number]
                    band = QRectF(0, origin.y(), self.width(), area.blockBoundingRect(block).height())
                    painter.fillRect(band, colour(tone, 30 if current else 18))
                    painter.fillRect(QRectF(0, band.y(), 2, band.height()), colour(tone))
                    line, place = area.lines[number], number - span.start
                    if current and place < len(view.against) and len(line) < _LONGEST_MARKED_LINE:
                        for start, end in changed_words(view.against[place], line, self._find_hunks)[1]:
                            for word in areas(block.layout(), line, start, end, origin):
                                painter.fillRect(word, colour(tone, 50))
