"""Lists in large type. They size everything by their font, which grows with the window."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QListView, QStyle, QStyledItemDelegate

from widgets.parts import ElidedLabel, LayoutPart, column, row, tooltip
from widgets.theme import Space, colour, draw_icon, font, status_look

_MIDDLE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_SMALL = 0.8
_NAME_SHARE = 0.38


class Line(Struct, frozen=True):
    id: str
    status: str
    title: str
    aside: str = ""
    """A few words at the right."""
    detail: str = ""
    bar: tuple[float, float] | None = None
    """Start and end, from 0 to 1."""
    strong: bool = False


class _Model(QAbstractListModel):
    lines: Sequence[Line] = ()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.lines)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        line = self.lines[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{line.title}\n{line.detail}".strip())
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return f"{line.title} {line.status} {line.aside} {line.detail}"
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: "StatusLines", height: float) -> None:
        super().__init__(view)
        self._view, self._height = view, height

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(1, round(self._view.font().pixelSize() * self._height))

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        line, unit = self._view.lines[index.row()], self._view.font().pixelSize()
        if option.rect.top() > 0 and option.rect.bottom() > self._view.viewport().height() + unit / 4:
            return
        area = QRectF(option.rect).adjusted(0.5, 1, -0.5, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marked, hovered = line.id == self._view.marked, option.state & QStyle.StateFlag.State_MouseOver
        focused = self._view.by_keyboard and option.state & QStyle.StateFlag.State_HasFocus
        if marked or hovered or focused:
            painter.setPen(colour("accent", 160 if focused else 0))
            painter.setBrush(colour("accent_soft" if marked else "hover"))
            painter.drawRoundedRect(area, 8, 8)
        icon, tone = status_look(line.status)
        draw_icon(painter, QRectF(area.left(), area.top(), unit * 2, area.height()), icon, colour(tone), unit * 6 // 5)
        area.adjust(unit * 2, 0, -unit / 2, 0)
        top = QRectF(area.left(), area.center().y() - unit * (1.2 if line.detail else 0.7), area.width(), unit * 1.4)
        aside = _write(painter, top, line.aside, "muted", unit * _SMALL, right=True)
        if line.bar:
            track = top.adjusted(
                top.width() * _NAME_SHARE, unit * 0.35, -max(aside + unit / 2, unit * 3.4), -unit * 0.35
            )
            _paint_bar(painter, track, line.bar, tone if line.status != "done" else "accent", line.strong)
            top.setRight(track.left() - unit / 3)
        else:
            top.setRight(top.right() - aside - unit / 2)
        _write(painter, top, line.title, "text", unit, line.strong)
        under = QRectF(area.left(), top.bottom() - unit * 0.1, area.width(), unit * 1.1)
        _write(painter, under, line.detail, "muted", unit * _SMALL)
        painter.restore()


def _paint_bar(painter: QPainter, track: QRectF, bar: tuple[float, float], tone: str, solid: bool) -> None:
    least = track.height() / 2
    room = track.width() - least
    painter.fillRect(QRectF(track.left(), track.center().y(), track.width(), 1), colour("border"))
    painter.setPen(colour(tone, 255 if solid else 150))
    painter.setBrush(colour(tone, 255 if solid else 30))
    shape = QRectF(track.left() + bar[0] * room, track.top(), least + (bar[1] - bar[0]) * room, track.height())
    painter.drawRoundedRect(shape, 3, 3)


def _write(
    painter: QPainter, area: QRectF, text: str, tone: str, size: float, bold: bool = False, right: bool = False
) -> int:
    """Gives the width that it took."""
    if not text:
        return 0
    painter.setFont(font(round(size), bold))
    painter.setPen(colour(tone))
    shown = painter.fontMetrics().elidedText(
        " ".join(text[:300].split()), Qt.TextElideMode.ElideRight, int(area.width())
    )
    painter.drawText(area, _MIDDLE | (Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft), shown)
    return painter.fontMetrics().horizontalAdvance(shown)


def titled(title: str, *parts: LayoutPart) -> QBoxLayout:
    return column(row(ElidedLabel(title, "section"), margins=(Space.S, Space.XS)), *parts, spacing=0)


class StatusLines(QListView):
    picked = Signal(str)

    def __init__(self, name: str, empty: str, detailed: bool = False) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName(name)
        self.empty, self.marked, self.by_keyboard = empty, "", False
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self, 2.9 if detailed else 1.7))
        self.setMouseTracking(True)
        self.setMinimumSize(1, 1)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(self._pick)

    @property
    def lines(self) -> Sequence[Line]:
        return self._model.lines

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
            self._pick(self.currentIndex())
        else:
            super().keyPressEvent(event)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.lines:
            unit = self.font().pixelSize()
            with QPainter(self.viewport()) as painter:
                _write(
                    painter, QRectF(unit / 2, 0, self.width() - unit, unit * 1.7), self.empty, "muted", unit * _SMALL
                )

    def _pick(self, index: QModelIndex) -> None:
        self.picked.emit(self.lines[index.row()].id)
