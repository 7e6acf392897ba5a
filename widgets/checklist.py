"""A list of entries in the order that they happened, joined by a line, each with a box to tick."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QAbstractListModel, QEvent, QLineF, QModelIndex, QObject, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from widgets.theme import Size, colour, draw_icon, font, status_look

_HEIGHT, _HEADING, _GUTTER, _BOX = 62, 34, 52, 18
_MIDDLE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine


class ChecklistEntry(Struct, frozen=True):
    title: str
    text: str
    status: str
    status_words: str
    tickable: bool = True
    heading: str = ""
    """A line above it, such as what was asked for."""


class _Model(QAbstractListModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.entries: Sequence[ChecklistEntry] = ()
        self.ticked: set[int] = set()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.entries)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return f"{entry.title}, {entry.status_words}: {entry.text}"
        if role == Qt.ItemDataRole.CheckStateRole and entry.tickable:
            return Qt.CheckState.Checked if index.row() in self.ticked else Qt.CheckState.Unchecked
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(100, _HEIGHT + _HEADING if self._model.entries[index.row()].heading else _HEIGHT)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        number, whole = index.row(), QRectF(option.rect)
        entry, box = self._model.entries[number], _box(whole)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour("wire"), 1.6))
        top = whole.top() if number else box.center().y()
        bottom = whole.bottom() if number + 1 < len(self._model.entries) else box.center().y()
        painter.drawLine(QLineF(box.center().x(), top, box.center().x(), bottom))
        if entry.heading:
            line = QRectF(_GUTTER, whole.top() + 8, whole.width() - _GUTTER - 16, _HEADING - 8)
            draw_icon(painter, QRectF(line.left(), line.top(), 18, line.height()), "user", colour("muted"), 15)
            _text(painter, line.adjusted(24, 0, 0, 0), entry.heading, "muted", font(Size.BODY))
        ticked = number in self._model.ticked
        painter.setPen(QPen(colour("action" if ticked else "faint"), 1.2))
        painter.setBrush(colour("action" if ticked else "field"))
        painter.drawRoundedRect(*((box, 5, 5) if entry.tickable else (box.adjusted(5, 5, -5, -5), 4, 4)))
        if ticked:
            draw_icon(painter, box, "check-bold", colour("on_action"), 13)
        card = QRectF(_GUTTER, whole.bottom() - _HEIGHT + 4, whole.width() - _GUTTER - 16, _HEIGHT - 8)
        _card(painter, card, entry, ticked, bool(option.state & QStyle.StateFlag.State_Selected))
        painter.restore()


def _box(row: QRectF) -> QRectF:
    return QRectF((_GUTTER - _BOX) / 2 + 2, row.bottom() - (_HEIGHT + _BOX) / 2, _BOX, _BOX)


def _card(painter: QPainter, area: QRectF, entry: ChecklistEntry, ticked: bool, selected: bool) -> None:
    painter.setPen(
        QPen(colour("accent" if selected else "border_strong" if ticked else "border"), 1.5 if selected else 1)
    )
    painter.setBrush(colour("raised", 255 if ticked else 90))
    painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
    line = QRectF(area.left() + 12, area.top() + 7, area.width() - 24, 20)
    icon, tone = status_look(entry.status)
    painter.setFont(font(Size.SMALL + 1))
    words = line.adjusted(line.width() - painter.fontMetrics().horizontalAdvance(entry.status_words) - 2, 0, 0, 0)
    _text(painter, words, entry.status_words, tone, painter.font())
    draw_icon(painter, QRectF(words.left() - 20, line.top(), 16, 20), icon, colour(tone), 14)
    ink = "text" if ticked else "muted"
    _text(painter, line.adjusted(0, 0, -words.width() - 28, 0), entry.title, ink, font(Size.BODY, True))
    _text(painter, line.translated(0, 20), entry.text, ink, font(Size.SMALL + 1, mono=True))


def _text(painter: QPainter, area: QRectF, text: str, tone: str, face: Any) -> None:
    painter.setFont(face)
    painter.setPen(colour(tone))
    shown = painter.fontMetrics().elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, int(area.width()))
    painter.drawText(area, _MIDDLE, shown)


class Checklist(QListView):
    """Space, a click on the box or a double click ticks."""

    ticks_changed = Signal()
    moved = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self._model))
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def ticked(self) -> list[int]:
        return sorted(self._model.ticked)

    def show_entries(self, entries: Sequence[ChecklistEntry], ticked: Sequence[int]) -> None:
        self._model.beginResetModel()
        self._model.entries = entries
        self._model.endResetModel()
        self.set_ticked(ticked)
        self.go_to(0)

    def set_ticked(self, numbers: Sequence[int]) -> None:
        self._model.ticked = {number for number in numbers if self._model.entries[number].tickable}
        self.viewport().update()
        self.ticks_changed.emit()

    def go_to(self, number: int) -> None:
        self.setCurrentIndex(self._model.index(number))

    def box_of(self, number: int) -> QRectF:
        return _box(QRectF(self.visualRect(self._model.index(number))))

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if current.isValid():
            self.moved.emit(current.row())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._toggle(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        aimed = event.position().x() < _GUTTER or event.type() == QEvent.Type.MouseButtonDblClick
        if aimed and event.button() == Qt.MouseButton.LeftButton:
            self._toggle(self.indexAt(event.position().toPoint()))

    mouseDoubleClickEvent = mousePressEvent

    def _toggle(self, index: QModelIndex) -> None:
        if index.isValid():
            self.set_ticked(list(self._model.ticked ^ {index.row()}))
