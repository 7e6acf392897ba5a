"""Days side by side, each with its entries in order of time."""

from collections.abc import Sequence

from msgspec import Struct
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.painting import contained
from widgets.parts import tooltip
from widgets.theme import Size, colour, draw_icon, font
from widgets.theme.text import elide, metrics

_HEAD, _LINE, _GAP, _TIME = 26, 19, 6, 37
_LEAST_WITH_TIME = 135
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_STEPS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}

Cell = tuple[int, int]
"""A day's place, and a line's place in it."""


class CalendarEntry(Struct, frozen=True, gc=False):
    time: str
    title: str
    detail: str
    tone: str
    order: float
    """Those that have room are drawn in this order."""
    is_flagged: bool = False


class CalendarDay(Struct, frozen=True):
    name: str
    aside: str
    entries: Sequence[CalendarEntry]
    """The most telling first. Some may be left out."""
    total: int
    """How many there are."""


class WeekCalendar(QWidget):
    entry_chosen = Signal(int, int)
    day_chosen = Signal(int)
    """Its last line was chosen, which stands for the entries that have no room."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setMinimumHeight(_HEAD + 4 * _LINE + _GAP)
        self.days: Sequence[CalendarDay] = ()
        self._pointed: Cell | None = None

    def show_days(self, days: Sequence[CalendarDay]) -> None:
        """The first is today."""
        self.days = days
        self._point_at(self._pointed if self._pointed in self._cells() else None)
        self.update()

    def area_of(self, cell: Cell) -> QRectF:
        day = self._column(cell[0])
        return QRectF(day.left() + 3, _HEAD + cell[1] * _LINE, day.width() - 6, _LINE)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._cell_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (cell := self._cell_at(event.position())):
            self._choose(cell)

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._point_at(next(iter(self._cells()), None))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cells = self._cells()
        day, line = self._pointed or next(iter(cells), (0, 0))
        if step := _STEPS.get(Qt.Key(event.key())):
            ahead = [cell for cell in cells if (cell[0] - day) * step[0] > 0 or cell == (day, line + step[1])]
            ahead.sort(key=lambda cell: (cell == (day, line), abs(cell[0] - day), abs(cell[1] - line)))
            self._point_at(ahead[0] if ahead else self._pointed)
        elif self._pointed and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose(self._pointed)
        else:
            super().keyPressEvent(event)

    @contained
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, day in enumerate(self.days):
                self._paint_day(painter, self._column(place), day, is_today=not place)
            for cell in self._cells():
                self._paint_line(painter, cell)

    @property
    def _lines(self) -> int:
        return max(2, (self.height() - _HEAD - 3) // _LINE)

    def _column(self, day: int) -> QRectF:
        step = (self.width() + _GAP) / len(self.days)
        return QRectF(day * step, 0, step - _GAP, self.height())

    def _cells(self) -> list[Cell]:
        return [(place, n) for place, day in enumerate(self.days) for n in range(min(self._lines, len(day.entries)))]

    def _cell_at(self, point: QPointF) -> Cell | None:
        return next((cell for cell in self._cells() if self.area_of(cell).contains(point)), None)

    def _left_out(self, cell: Cell) -> int:
        """How many entries this line stands for, or 0 if it is one itself."""
        day, line = self.days[cell[0]], cell[1]
        lines = min(self._lines, len(day.entries))
        return day.total - line if day.total > lines and line == lines - 1 else 0

    def _place_of(self, cell: Cell) -> int:
        """Among its day's entries."""
        entries = self.days[cell[0]].entries
        drawn = [line for line in range(min(self._lines, len(entries))) if not self._left_out((cell[0], line))]
        return cell[1] if self._left_out(cell) else sorted(drawn, key=lambda place: entries[place].order)[cell[1]]

    def _choose(self, cell: Cell) -> None:
        if self._left_out(cell):
            self.day_chosen.emit(cell[0])
        else:
            self.entry_chosen.emit(cell[0], self._place_of(cell))

    def _point_at(self, cell: Cell | None) -> None:
        if cell == self._pointed:
            return
        self._pointed, words = cell, ""
        if cell:
            day = self.days[cell[0]]
            entry, more = day.entries[self._place_of(cell)], self._left_out(cell)
            words = f"{day.name}: {more:,} more" if more else f"{day.name}, {entry.time}: {entry.title}\n{entry.detail}"
        self.setToolTip(tooltip(words))
        self.setAccessibleDescription(words)
        self.setCursor(Qt.CursorShape.PointingHandCursor if cell else Qt.CursorShape.ArrowCursor)
        self.update()

    def _paint_day(self, painter: QPainter, area: QRectF, day: CalendarDay, is_today: bool) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour("accent_soft", 170) if is_today else colour("sunken", 170))
        painter.drawRoundedRect(area, 7, 7)
        head = QRectF(area.left() + 8, 1, area.width() - 16, _HEAD)
        painter.setFont(font(Size.SMALL + 1, bold=True))
        painter.setPen(colour("accent" if is_today else "text"))
        painter.drawText(head, _MIDDLE, elide(day.name, head.width(), Size.SMALL + 1, True))
        if metrics(Size.SMALL + 1, True).horizontalAdvance(day.name + day.aside) < head.width():
            painter.setFont(font(Size.SMALL))
            painter.setPen(colour("muted"))
            painter.drawText(head, _MIDDLE | Qt.AlignmentFlag.AlignRight, day.aside)

    def _paint_line(self, painter: QPainter, cell: Cell) -> None:
        area, entry = self.area_of(cell), self.days[cell[0]].entries[self._place_of(cell)]
        painter.setPen(Qt.PenStyle.NoPen)
        if cell == self._pointed:
            painter.setBrush(colour("accent", 45))
            painter.drawRoundedRect(area, 4, 4)
        painter.setFont(font(Size.SMALL))
        words = area.adjusted(13, 0, -2, 0)
        if more := self._left_out(cell):
            painter.setPen(colour("accent"))
            painter.drawText(words, _MIDDLE, f"{more:,} more")
            return
        painter.setBrush(colour(entry.tone))
        painter.drawRoundedRect(QRectF(area.left() + 5, area.top() + 4, 3, _LINE - 8), 1.5, 1.5)
        if area.width() >= _LEAST_WITH_TIME:
            painter.setPen(colour("muted"))
            painter.drawText(words, _MIDDLE, entry.time)
            words.adjust(_TIME, 0, 0, 0)
        if entry.is_flagged:
            words.adjust(0, 0, -14, 0)
            draw_icon(painter, QRectF(words.right(), area.top(), 14, _LINE), "warning-fill", colour("warn"), 11)
            painter.setFont(font(Size.SMALL))
        painter.setPen(colour("text"))
        painter.drawText(words, _MIDDLE, elide(entry.title, words.width(), Size.SMALL))
