"""Lists in large type. They size everything by their font, which grows with the window."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QListView, QStyle, QStyledItemDelegate

from widgets.parts import ElidedLabel, LayoutPart, column, row, tooltip
from widgets.theme import Space, colour, draw_icon, font, status_look

_MIDDLE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_RIGHT = Qt.AlignmentFlag.AlignRight
SMALL = 0.84
NOT_KNOWN = "Not known."
_DETAILED, _PLAIN = 2.85, 1.65
"""The heights of rows, in units of the type's size."""
_NARROWEST_COLUMN = 7
_NAME_SHARE = 0.38


class Line(Struct, frozen=True):
    id: str
    status: str
    """Empty for a line with no icon."""
    title: str
    aside: str = ""
    """A few words at the right."""
    detail: str = ""
    bar: tuple[float, float] | None = None
    """Start and end, from 0 to 1."""
    strong: bool = False
    progress: float | None = None
    """From 0 to 1. It is drawn under the line."""


class _Model(QAbstractListModel):
    lines: Sequence[Line] = ()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.lines)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        line = self.lines[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{line.title}  {line.aside}\n{line.detail}".strip())
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return f"{line.title} {line.status} {line.aside} {line.detail}"
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: "StatusLines") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: Any, index: Any) -> QSize:
        view = self._view
        return QSize(view.column_width if view.columns > 1 else 1, view.row_height)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        view = self._view
        line, unit = view.lines[index.row()], view.font().pixelSize()
        if option.rect.top() > 0 and option.rect.bottom() > view.viewport().height() + unit / 4:
            return
        area = QRectF(option.rect).adjusted(0.5, 1, -0.5, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marked, hovered = line.id == view.marked, option.state & QStyle.StateFlag.State_MouseOver
        focused = view.by_keyboard and option.state & QStyle.StateFlag.State_HasFocus
        if marked or hovered or focused:
            painter.setPen(colour("accent", 160 if focused else 0))
            painter.setBrush(colour("accent_soft" if marked else "hover"))
            painter.drawRoundedRect(area, 8, 8)
        icon, tone = status_look(line.status)
        # In columns the name needs the room, and a bar says as much as the icon.
        has_icon = line.status and not (view.columns > 1 and line.status == "running" and line.progress is not None)
        if has_icon:
            slot = QRectF(area.left(), area.top(), unit * 2, area.height())
            draw_icon(painter, slot, icon, colour(tone), unit * 6 // 5)
        area.adjust(unit * 2 if has_icon else Space.S, 0, -unit / 2, 0)
        if view.can_dismiss:
            slot = QRectF(area.right() - unit * 1.4, area.top(), unit * 1.8, area.height())
            draw_icon(painter, slot, "x", colour("text" if hovered or focused else "faint"), unit)
            area.setRight(slot.left())
        if line.progress is not None:
            _paint_progress(
                painter, QRectF(area.left(), area.bottom() - unit * 0.32, area.width(), unit * 0.2), line.progress, tone
            )
            area.translate(0, -unit * 0.16)
        self._write(painter, area, line, tone)
        painter.restore()

    def _write(self, painter: QPainter, area: QRectF, line: Line, tone: str) -> None:
        view, unit = self._view, self._view.font().pixelSize()
        detail = line.detail if view.shows_details else ""
        top = QRectF(area.left(), area.center().y() - unit * (1.2 if detail else 0.7), area.width(), unit * 1.4)
        right_half = top.adjusted(top.width() / 2, 0, 0, 0)
        aside = write(painter, right_half, line.aside if view.columns == 1 else "", "muted", unit * SMALL, side=_RIGHT)
        if line.bar:
            track = top.adjusted(
                top.width() * _NAME_SHARE, unit * 0.35, -max(aside + unit / 2, unit * 3.8), -unit * 0.35
            )
            _paint_bar(painter, track, line.bar, tone if line.status != "done" else "accent", line.strong)
            top.setRight(track.left() - unit / 3)
        elif aside:
            top.setRight(top.right() - aside - unit / 2)
        write(
            painter, top, line.title, "text", unit if line.status and view.columns == 1 else unit * SMALL, line.strong
        )
        under = QRectF(area.left(), top.bottom() - unit * 0.15, area.width(), unit * 1.1)
        write(painter, under, detail, "muted", unit * SMALL)


def _paint_progress(painter: QPainter, track: QRectF, share: float, tone: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    for width, alpha in ((track.width(), 45), (max(track.height(), track.width() * share), 255)):
        painter.setBrush(colour(tone, alpha))
        painter.drawRoundedRect(QRectF(track.left(), track.top(), width, track.height()), 2, 2)


def _paint_bar(painter: QPainter, track: QRectF, bar: tuple[float, float], tone: str, solid: bool) -> None:
    least = track.height() / 2
    room = track.width() - least
    painter.fillRect(QRectF(track.left(), track.center().y(), track.width(), 1), colour("border"))
    painter.setPen(colour(tone, 255 if solid else 150))
    painter.setBrush(colour(tone, 255 if solid else 30))
    shape = QRectF(track.left() + bar[0] * room, track.top(), least + (bar[1] - bar[0]) * room, track.height())
    painter.drawRoundedRect(shape, 3, 3)


def write(
    painter: QPainter,
    area: QRectF,
    text: str,
    tone: str,
    size: float,
    bold: bool = False,
    side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> int:
    """Draw a text on one line. Gives the width that it took."""
    if not text:
        return 0
    painter.setFont(font(round(size), bold))
    painter.setPen(colour(tone))
    shown = painter.fontMetrics().elidedText(
        " ".join(text[:300].split()), Qt.TextElideMode.ElideRight, int(area.width())
    )
    painter.drawText(area, _MIDDLE | side, shown)
    return painter.fontMetrics().horizontalAdvance(shown)


def titled(title: str, *parts: LayoutPart) -> QBoxLayout:
    return column(row(ElidedLabel(title, "section"), margins=(Space.S, Space.XS)), *parts, spacing=0)


class StatusLines(QListView):
    picked = Signal(str)
    dismissed = Signal(str)

    def __init__(self, name: str, empty: str, detailed: bool = False) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName(name)
        self.empty, self.marked, self.by_keyboard = empty, "", False
        self.can_dismiss = False
        self._is_detailed = self.shows_details = detailed
        self.columns, self._wanted_in_sight = 1, 0
        self._is_on_cross = False
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setMouseTracking(True)
        self.setMinimumSize(1, 1)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(self._click)

    @property
    def lines(self) -> Sequence[Line]:
        return self._model.lines

    @property
    def row_height(self) -> int:
        return round(self.font().pixelSize() * (_DETAILED if self.shows_details else _PLAIN))

    @property
    def column_width(self) -> int:
        return (self.width() - self.verticalScrollBar().sizeHint().width() - 2) // self.columns

    def keep_in_sight(self, lines: int) -> None:
        """So that the first so many can be seen at once, lines lose their details, and then stand in columns."""
        self._wanted_in_sight, unit = lines, max(1, self.font().pixelSize())
        shows_details = self._is_detailed and lines * round(unit * _DETAILED) <= self.height()
        needed = math.ceil(lines / max(1, self.height() // round(unit * _PLAIN)))
        columns = max(1, min(needed, self.width() // (unit * _NARROWEST_COLUMN)))
        if (shows_details, columns) != (self.shows_details, self.columns):
            self.shows_details, self.columns = shows_details, columns
            self.setFlow(QListView.Flow.LeftToRight if columns > 1 else QListView.Flow.TopToBottom)
            self.setWrapping(columns > 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.keep_in_sight(self._wanted_in_sight)
        self.scheduleDelayedItemsLayout()

    def set_lines(self, lines: Sequence[Line], marked: str = "", to_end: bool = False) -> None:
        """With `to_end`, new lines are scrolled to, unless the pointer is on the list."""
        if lines and (lines, marked) == (self.lines, self.marked):
            return
        old, new, self.marked = len(self.lines), len(lines), marked
        # Rows come and go at the end, which keeps the scroll position and the keyboard's place.
        if new > old:
            self._model.beginInsertRows(QModelIndex(), old, new - 1)
        elif new < old:
            self._model.beginRemoveRows(QModelIndex(), new, old - 1)
        self._model.lines = lines
        if new > old:
            self._model.endInsertRows()
        elif new < old:
            self._model.endRemoveRows()
        if to_end and new > old and not self.underMouse():
            self.scrollToBottom()
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.by_keyboard = True
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.picked.emit(self.lines[self.currentIndex().row()].id)
        elif event.key() == Qt.Key.Key_Delete and self.can_dismiss and self.currentIndex().isValid():
            self.dismissed.emit(self.lines[self.currentIndex().row()].id)
        else:
            super().keyPressEvent(event)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.lines:
            unit = self.font().pixelSize()
            with QPainter(self.viewport()) as painter:
                write(painter, QRectF(unit / 2, 0, self.width() - unit, unit * 1.7), self.empty, "muted", unit * SMALL)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_on_cross = event.position().x() > self.viewport().width() - self.font().pixelSize() * 2
        super().mousePressEvent(event)

    def _click(self, index: QModelIndex) -> None:
        (self.dismissed if self.can_dismiss and self._is_on_cross else self.picked).emit(self.lines[index.row()].id)
