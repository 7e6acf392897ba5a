"""A searchable list of things, each with an icon, two lines and a status."""

import heapq
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QMimeData,
    QModelIndex,
    QObject,
    QPoint,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QApplication, QLineEdit, QListView, QStackedLayout, QStyle, QStyledItemDelegate, QWidget

from widgets.notices import EmptyState
from widgets.parts import column, named, row, tooltip
from widgets.prose import with_quotes
from widgets.theme import Size, Space, colour, draw_icon, font, set_icon, status_look
from widgets.theme.text import elide, metrics

_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
# The icon, the margins and a scroll bar.
_AROUND_NAME = 70
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class ListItem(Struct, frozen=True):
    id: str
    title: str
    subtitle: str = ""
    icon: str = ""
    tone: str = "muted"
    status: str = ""
    """Drawn as its shape, in place of the icon."""
    badge: str = ""
    group: str = ""
    keywords: str = ""
    """More to search in, in lower case."""
    minor: bool = False
    """In a search it comes after the others whose titles fit."""
    aliases: tuple[str, ...] = ()
    """Other names for it, in lower case, the likeliest first. A search ranks them nearly as it does the title."""


class _Model(QAbstractListModel):
    def __init__(self, parent: QObject, drag_type: str) -> None:
        super().__init__(parent)
        self._drag_type = drag_type
        self.rows: list[ListItem | str] = []
        """A string is a group's heading."""

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        item = self.rows[index.row()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return item if isinstance(item, str) else f"{item.title} {item.status} {item.badge}".strip()
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(item, ListItem):
            return tooltip(f"{item.title}\n{item.subtitle}".strip())
        return None

    def flags(self, index: Any) -> Qt.ItemFlag:
        if not index.isValid() or isinstance(self.rows[index.row()], str):
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled

    def mimeTypes(self) -> list[str]:
        return [self._drag_type]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        item, data = self.rows[indexes[0].row()], QMimeData()
        assert isinstance(item, ListItem)
        data.setData(self._drag_type, item.id.encode())
        return data


class _Painter(QStyledItemDelegate):
    def __init__(self, model: _Model, height: int) -> None:
        super().__init__(model)
        self._model = model
        self._size = QSize(100, height)

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return self._size

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        item, area = self._model.rows[index.row()], QRectF(option.rect).adjusted(6, 1, -6, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(item, str):
            _line(painter, area.adjusted(8, area.height() - 24, 0, 0), item, "muted", Size.SMALL, bold=True)
        else:
            self._paint_item(painter, area, item, option.state)
        painter.restore()

    @staticmethod
    def _paint_item(painter: QPainter, area: QRectF, item: ListItem, state: QStyle.StateFlag) -> None:
        selected = bool(state & QStyle.StateFlag.State_Selected)
        if selected or state & QStyle.StateFlag.State_MouseOver:
            focused = state & QStyle.StateFlag.State_HasFocus
            painter.setPen(colour("accent", 110 if focused else 0))
            painter.setBrush(colour("accent_soft" if selected else "hover"))
            painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        name, tone = status_look(item.status) if item.status else (item.icon, item.tone)
        if name:
            draw_icon(painter, QRectF(area.left() + 6, area.top(), 22, area.height()), name, colour(tone), 18)
        text = area.adjusted(36 if name else 10, 0, -8, 0)
        top = QRectF(text.left(), text.center().y() - (18 if item.subtitle else 10), text.width(), 20)
        below = QRectF(text.left(), top.bottom() - 1, text.width(), 16)
        if item.badge:
            width = min(metrics(Size.SMALL, False).horizontalAdvance(item.badge) + 12, top.width() * 0.6)
            # The name comes first: a badge that would cut it goes to the second line.
            crowds = metrics(Size.BODY, True).horizontalAdvance(item.title[:300]) + width + 6 > top.width()
            line = below if crowds and item.subtitle else top
            pill = QRectF(line.right() - width, line.center().y() - 8, width, 17)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("muted", 34))
            painter.drawRoundedRect(pill, 6, 6)
            _line(painter, pill.adjusted(6, 0, -4, 0), item.badge, "muted", Size.SMALL)
            line.setRight(pill.left() - 6)
        _line(painter, top, item.title, "text", Size.BODY, bold=selected)
        _line(painter, below, with_quotes(item.subtitle), "muted", Size.SMALL)


def _line(painter: QPainter, area: QRectF, text: str, tone: str, size: int, bold: bool = False) -> None:
    painter.setFont(font(size, bold))
    painter.setPen(colour(tone))
    painter.drawText(area, _LEFT, elide(text[:300], int(area.width()), size, bold))


class ItemList(QWidget):
    chosen = Signal(str)
    """The user moved to an item."""
    activated = Signal(str)
    """Enter, or a double click."""
    typed = Signal(str)
    """Enter, on a search that nothing matches."""
    menu_requested = Signal(str, QPoint)
    filled = Signal()
    """It was given other items."""

    def __init__(self, name: str, empty: QWidget | None = None, row_height: int = 48, drag_type: str = "") -> None:
        super().__init__()
        self._items: Sequence[ListItem] = ()
        self._model = _Model(self, drag_type)
        self._quiet = False
        self._just_typed = False
        self.current = ""
        self.search = named(f"Search {name}", QLineEdit(placeholderText=f"Search {name}"))
        set_icon(
            self.search.addAction(self.windowIcon(), QLineEdit.ActionPosition.LeadingPosition),
            "magnifying-glass",
            "faint",
        )
        self.view = named(name, QListView(uniformItemSizes=True))
        self.view.setMouseTracking(True)
        self.view.setDragEnabled(bool(drag_type))
        self.view.setModel(self._model)
        self.view.setItemDelegate(_Painter(self._model, row_height))
        self.view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._faces = QStackedLayout()
        self.no_match = EmptyState("magnifying-glass", "No match", "Try fewer or other words.")
        for face in (self.view, empty or QWidget(), self.no_match):
            self._faces.addWidget(face)
        self.search_row = row(self.search, spacing=Space.XS, margins=(Space.S + 2, 0))
        self.setLayout(column(self.search_row, self._faces))
        self.search.textChanged.connect(self._searched)
        self.search.installEventFilter(self)
        self.view.installEventFilter(self)
        self.view.selectionModel().selectionChanged.connect(self._moved)
        self.view.pressed.connect(self._pointed)
        self.view.doubleClicked.connect(self.activate)
        self.view.customContextMenuRequested.connect(self._menu)

    @property
    def visible_items(self) -> list[ListItem]:
        return [item for item in self._model.rows if isinstance(item, ListItem)]

    def set_items(self, items: Sequence[ListItem]) -> None:
        """Show these items, keeping the selection, the search and the scroll position."""
        if items != self._items or not items:
            self._items = items
            position = self.view.verticalScrollBar().value()
            self._filter()
            self.view.doItemsLayout()
            self.view.verticalScrollBar().setValue(position)
            self.filled.emit()

    def width_for_names(self) -> int:
        """The width at which its longest names are whole."""
        longest = heapq.nlargest(8, (item.title[:100] for item in self._items), key=len)
        return round(max(map(metrics(Size.BODY, True).horizontalAdvance, longest), default=0)) + _AROUND_NAME

    def select(self, item_id: str) -> None:
        """Select an item without emitting `chosen`."""
        self.current, self._quiet = item_id, True
        place = next(
            (n for n, item in enumerate(self._model.rows) if isinstance(item, ListItem) and item.id == item_id), -1
        )
        self.view.setCurrentIndex(self._model.index(place))
        self._quiet = False

    def activate(self) -> None:
        """A name that was just typed in full wins over the selection."""
        items, query = self.visible_items, self.search.text().casefold().strip()
        exact = [item for item in items if item.title.casefold() == query] if self._just_typed else []
        ids = [item.id for item in exact or items]
        if ids and self.current not in ids:
            self.select(ids[0])
            self.chosen.emit(ids[0])
        if ids:
            self.activated.emit(self.current)
        elif query:
            self.typed.emit(self.search.text().strip())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self.activate()
                return True
            if watched is self.search and event.key() in _LIST_KEYS:
                QApplication.sendEvent(self.view, event)
                return True
        return False

    def _searched(self) -> None:
        self._just_typed = True
        self._filter()

    def _filter(self) -> None:
        words = self.search.text().casefold().split()
        found = self._items
        for word in words:
            found = [item for item in found if word in item.keywords or word in _searched_text(item)]
        rows: list[ListItem | str] = []
        if words:
            rows += sorted(found, key=partial(_rank, " ".join(words)))
        else:
            for index, item in enumerate(found):
                rows += (
                    [item.group, item] if item.group and (not index or found[index - 1].group != item.group) else [item]
                )
        self._quiet = True
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self.select(self.current)
        self._faces.setCurrentIndex(0 if rows else 2 if self._items else 1)

    def _pointed(self) -> None:
        self._just_typed = False

    def _moved(self) -> None:
        indexes = self.view.selectionModel().selectedIndexes()
        if not self._quiet and indexes and isinstance(item := self._model.rows[indexes[0].row()], ListItem):
            self.current, self._just_typed = item.id, False
            self.chosen.emit(item.id)

    def _menu(self, point: QPoint) -> None:
        if self.view.indexAt(point).isValid() and self.current:
            self.menu_requested.emit(self.current, self.view.viewport().mapToGlobal(point))


def _rank(query: str, item: ListItem) -> tuple[int, ...]:
    """The least comes first: the whole title, then whole words, then the starts of words, then the rest."""
    title = item.title.casefold()
    place = _place_among(item.aliases, query) if item.aliases else 0
    if not place and query not in title:
        return True, True, item.minor
    is_in_title = f" {query}" in f" {title}"
    ways = (f" {query} " in f" {title} " or query in item.aliases, is_in_title, bool(place), query in title)
    return query != title, False, item.minor, ways.index(True), not title.startswith(query), 0 if is_in_title else place


def _place_among(aliases: tuple[str, ...], query: str) -> int:
    """Of the first that starts with the query, from 1. With none, 0."""
    return next((place for place, alias in enumerate(aliases, 1) if alias.startswith(query)), 0)


def _searched_text(item: ListItem) -> str:
    return f"{item.title} {item.subtitle} {item.group} {item.status} {item.badge} {' '.join(item.aliases)}".casefold()
