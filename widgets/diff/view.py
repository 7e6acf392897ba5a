"""Paints the rows of a comparison that are in view. Both sides share one scroll bar, and long lines wrap."""

import bisect
import math
from itertools import accumulate, repeat

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from widgets.code.colouring import LONGEST_COLOURED_LINE, Colouring
from widgets.code.hunks import FindHunks
from widgets.code.masks import FindSecrets, Masks
from widgets.code.painting import TAB_COLUMNS, areas, code_font, formats, paint_mask
from widgets.diff.comparison import NO_LINE, Pair, Ranges, TextComparison, changed_words
from widgets.theme import Space, colour, themes

_PIECE = LONGEST_COLOURED_LINE
"""A longer line takes several rows, so that only the part in view is laid out."""
_ROWS_ABOVE_A_CHANGE = 3
_MAP_WIDTH = 5
_TONES = ("bad", "good")
# What is invisible, or reorders the text around it, must not slip through a review.
_VISIBLE = {code: 0x2400 + code for code in range(32) if code != 9} | dict.fromkeys(
    (0x200B, 0xFEFF, *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xE0000, 0xE0080)), 0xFFFD
)


class DiffView(QAbstractScrollArea):
    def __init__(self, secrets: FindSecrets, find_hunks: FindHunks) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setMouseTracking(True)
        self.colourings = (Colouring(self), Colouring(self))
        self.masks = (Masks(self, secrets), Masks(self, secrets))
        metrics = QFontMetricsF(code_font())
        self._advance, self._row_height = metrics.horizontalAdvance("9"), math.ceil(metrics.height()) + 2
        self.unified = False
        self.masked: list[tuple[QRectF, int, str]] = []
        for source in (*self.colourings, *self.masks, themes):
            source.changed.connect(self._redraw)
        self.show_comparison(TextComparison("", "", find_hunks), "")

    def show_comparison(self, comparison: TextComparison, language: str) -> None:
        self._comparison, self._texts = comparison, (comparison.old, comparison.new)
        self._words: dict[tuple[int, int], tuple[Ranges, Ranges]] = {}
        for lines, colouring, masks in zip(self._texts, self.colourings, self.masks, strict=True):
            colouring.reset(language, lines)
            masks.reset(lines)
            masks.reveal_all(False)
        self.current = 0
        self.arrange(self.unified)

    def arrange(self, unified: bool) -> None:
        self.unified = unified
        pairs, changes = self._comparison.rows(unified)
        old, new = ([*map(len, lines), 0] for lines in self._texts)
        longest = [old[a] if old[a] > new[b] else new[b] for a, b, _ in pairs]
        self._rows = list(zip(pairs, repeat(0)))
        if max(longest, default=0) > _PIECE:
            self._rows = [
                (pair, start) for pair, n in zip(pairs, longest, strict=True) for start in range(0, n or 1, _PIECE)
            ]
            firsts = list(accumulate((-(-length // _PIECE) or 1 for length in longest), initial=0))
            changes = [range(firsts[rows.start], firsts[rows.stop]) for rows in changes]
            longest = [min(length - start, _PIECE) for length in longest for start in range(0, length or 1, _PIECE)]
        self._changes, self._lengths = changes, longest
        self._selection: tuple[int, int, int] | None = None
        self._estimate_heights()
        self.go_to_change(self.current)

    def go_to_change(self, index: int) -> None:
        self.current = index % len(self._changes) if self._changes else 0
        self._scroll_to(max(0, self._changes[self.current].start - _ROWS_ABOVE_A_CHANGE) if self._changes else 0)
        if self._changes:
            # Long rows above it must not push the change out of view.
            bar = self.verticalScrollBar()
            bar.setValue(max(bar.value(), self._tops[self._changes[self.current].start] - bar.pageStep() // 3))
        self._redraw()

    def selected_text(self) -> str:
        if not self._selection:
            return ""
        side, *ends = self._selection
        pairs = (pair for pair, start in self._rows[min(ends) : max(ends) + 1] if not start)
        lines = ((self._side_of(pair) if self.unified else side, pair) for pair in pairs)
        return "\n".join(self.masks[side].covered(pair[side]) for side, pair in lines if pair[side] != NO_LINE)

    def resizeEvent(self, event: QResizeEvent) -> None:
        top = self._row_at(0)
        self._estimate_heights()
        self._scroll_to(top)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._redraw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.verticalScrollBar()
        if event.matches(QKeySequence.StandardKey.Copy):
            QGuiApplication.clipboard().setText(self.selected_text())
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._selection = (self._selection[0] if self._selection else 1, 0, len(self._rows))
            self._redraw()
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            bar.setValue(bar.maximum() if event.key() == Qt.Key.Key_End else 0)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if found := self._mask_at(point):
            self.masks[found[1]].reveal(found[2])
        else:
            row = self._row_at(point.y())
            self._selection = (int(point.x() > self._width / 2), row, row)
            self._redraw()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() and self._selection:
            self._selection = (*self._selection[:2], self._row_at(event.position().y()))
            self._redraw()
        on_mask = self._mask_at(event.position())
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if on_mask else Qt.CursorShape.ArrowCursor)
        self.setToolTip("Click to reveal" if on_mask else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        self.masked = []
        index, corrected = self._row_at(0), False
        top = (self._tops[index] - self.verticalScrollBar().value()) * self._row_height
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colour("surface"))
            painter.setFont(code_font())
            while index < len(self._rows) and top < self.viewport().height():
                height = self._paint_row(painter, index, top)
                corrected |= height != self._heights[index]
                self._heights[index] = height
                index, top = index + 1, top + height * self._row_height
            if not self.unified:
                painter.fillRect(QRectF(self._width / 2, 0, 1, self.height()), colour("border"))
            self._paint_map(painter)
        if corrected:
            self._measure()

    def _paint_row(self, painter: QPainter, index: int, top: float) -> int:
        pair, start = self._rows[index]
        _, _, differs = pair
        sides = (self._side_of(pair),) if self.unified else (0, 1)
        cells = {side: self._lay_out(side, pair[side], start) for side in sides if pair[side] != NO_LINE}
        height = max(layout.lineCount() for layout, _ in cells.values())
        for place, side in enumerate(sides):
            width = self._width / len(sides)
            cell = QRectF(place * width, top, width, height * self._row_height)
            if differs:
                painter.fillRect(cell, colour(f"{_TONES[side]}_soft" if side in cells else "sunken"))
            chosen = self._selection
            if chosen and (self.unified or chosen[0] == side) and min(chosen[1:]) <= index <= max(chosen[1:]):
                painter.fillRect(cell, colour("accent", 40))
            if side in cells:
                self._paint_cell(painter, cell, side, pair, start, *cells[side])
        if self._changes and index in self._changes[self.current]:
            painter.fillRect(QRectF(0, top, 2, height * self._row_height), colour("accent"))
        return height

    def _paint_cell(
        self,
        painter: QPainter,
        cell: QRectF,
        side: int,
        pair: Pair,
        start: int,
        layout: QTextLayout,
        text: str,
    ) -> None:
        origin = cell.topLeft() + QPointF(self._gutter, 0)
        old_number, new_number, differs = pair
        numbers = (old_number, new_number) if self.unified else (pair[side],)
        shown = " ".join(f"{'' if n == NO_LINE or start else n + 1:>{self._digits}}" for n in numbers)
        painter.setPen(colour(_TONES[side] if differs else "faint"))
        painter.drawText(cell.adjusted(Space.S, 1, 0, 0), f"{shown} {'−+'[side] if differs else ''}")
        for first, last in self._changed_words(side, pair[side]):
            for area in areas(layout, text, first - start, last - start, origin):
                painter.fillRect(area, colour(_TONES[side], 60))
        painter.setPen(colour("text"))
        layout.draw(painter, origin)
        for first, last, secret in self.masks[side].hidden(pair[side], start, start + _PIECE):
            for area in areas(layout, text, first - start, last - start, origin):
                paint_mask(painter, area)
                self.masked.append((area, side, secret))

    def _paint_map(self, painter: QPainter) -> None:
        """Where the changes are, beside the scroll bar."""
        if not self.verticalScrollBar().maximum():
            return
        scale = min(self._row_height, self.viewport().height() / max(self._tops[-1], 1))
        marks = {
            (int(self._tops[rows.start] * scale), int((self._tops[rows.stop] - self._tops[rows.start]) * scale))
            for rows in self._changes
        }
        for top, height in marks:
            painter.fillRect(self._width + 2, top, _MAP_WIDTH - 2, max(height, 2), colour("accent"))

    def _lay_out(self, side: int, number: int, start: int) -> tuple[QTextLayout, str]:
        text = self._texts[side][number][start : start + _PIECE].translate(_VISIBLE)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(TAB_COLUMNS * self._advance)
        layout = QTextLayout(text, code_font())
        layout.setTextOption(option)
        layout.setFormats(formats(text, self.colourings[side].spans(number)))
        layout.setCacheEnabled(True)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(self._text_width)
            line.setPosition(QPointF(0, line.lineNumber() * self._row_height + 1))
        layout.endLayout()
        return layout, text

    def _changed_words(self, side: int, number: int) -> Ranges:
        other = self._comparison.counterparts[side].get(number)
        if other is None:
            return []
        old, new = (other, number) if side else (number, other)
        if (old, new) not in self._words:
            self._words[old, new] = changed_words(self._texts[0][old], self._texts[1][new], self._comparison.find_hunks)
        return self._words[old, new][side]

    def _estimate_heights(self) -> None:
        """By counting characters. A row's true height is learnt when it is painted."""
        self._width = self.viewport().width() - _MAP_WIDTH
        self._digits = max(2, len(str(max(map(len, self._texts)))))
        sides, numbers_per_side = (1, 2) if self.unified else (2, 1)
        self._gutter = Space.S + self._advance * ((self._digits + 1) * numbers_per_side + 2)
        self._text_width = max(self._width / sides - self._gutter - Space.XS, 8 * self._advance)
        columns = int(self._text_width / self._advance)
        self._heights = [-(-length // columns) or 1 for length in self._lengths]
        self._measure()

    def _measure(self) -> None:
        self._tops = list(accumulate(self._heights, initial=0))
        bar, page = self.verticalScrollBar(), self.viewport().height() // self._row_height
        at_end = 0 < bar.maximum() == bar.value()
        bar.setPageStep(page)
        bar.setMaximum(max(0, self._tops[-1] - page))
        if at_end:
            bar.setValue(bar.maximum())

    def _row_at(self, y: float) -> int:
        line = self.verticalScrollBar().value() + y // self._row_height
        return max(0, min(bisect.bisect_right(self._tops, line) - 1, len(self._rows) - 1))

    def _scroll_to(self, row: int) -> None:
        self.verticalScrollBar().setValue(self._tops[row])

    def _mask_at(self, point: QPointF) -> tuple[QRectF, int, str] | None:
        return next((mask for mask in self.masked if mask[0].contains(point)), None)

    def _redraw(self) -> None:
        self.viewport().update()

    @staticmethod
    def _side_of(pair: Pair) -> int:
        return int(pair[1] != NO_LINE)
