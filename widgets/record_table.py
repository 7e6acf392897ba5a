"""A table that is searched and sorted, and of which several rows can be selected."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QObject,
    QPoint,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QLineEdit, QStackedLayout, QStyle, QStyledItemDelegate, QTableView, QWidget

from widgets.notices import EmptyState
from widgets.parts import column, named, row, tooltip
from widgets.theme import Size, Space, colour, draw_icon, font, set_icon, status_look
from widgets.theme.text import elide

_DISPLAY, _TIP = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ToolTipRole)
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_ICON = 16


class TableRecord(Struct, frozen=True, gc=False):
    id: str
    cells: tuple[str, ...]
    sort_keys: tuple[tuple[bool, Any], ...]
    """For each cell: whether it is empty, and so comes last in either direction, and what it is sorted by."""
    searched: str
    """In lower case."""
    status: str = ""
    """Drawn as its shape, before the first cell."""


class _Records(QAbstractTableModel):
    def __init__(self, parent: QObject, headings: Sequence[str]) -> None:
        super().__init__(parent)
        self._headings = headings
        self.rows: list[TableRecord] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        return self._headings[section] if role == _DISPLAY and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Any, role: int = _DISPLAY) -> Any:
        text = self.rows[index.row()].cells[index.column()]
        return text if role == _DISPLAY else tooltip(text) if role == _TIP else None


class _RecordPainter(QStyledItemDelegate):
    def __init__(self, model: _Records) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        record, place, cell = self._model.rows[index.row()], index.column(), QRectF(option.rect)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, colour("accent_soft"))
        painter.fillRect(QRectF(cell.left(), cell.bottom() - 1, cell.width(), 1), colour("border"))
        text = cell.adjusted(Space.S, 0, -Space.XS, 0)
        if place == 0 and record.status:
            name, tone = status_look(record.status)
            draw_icon(painter, QRectF(text.left(), text.top(), _ICON, text.height()), name, colour(tone), _ICON)
            text.setLeft(text.left() + _ICON + Space.S)
        size = Size.SMALL + 1 if place else Size.BODY
        painter.setFont(font(size))
        painter.setPen(colour("muted" if place else "text"))
        painter.drawText(text, _LEFT, elide(record.cells[place][:300], int(text.width()), size, False))


class RecordTable(QWidget):
    chosen = Signal(str)
    """The user selected this record alone."""
    selection_changed = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, name: str, widths: Mapping[str, int], sorted_by: int = 0) -> None:
        """`widths` are by heading."""
        super().__init__()
        self._records: Sequence[TableRecord] = ()
        self._sorted: list[TableRecord] = []
        self._model = _Records(self, list(widths))
        self._is_quiet = False
        self.search = named(f"Search {name}", QLineEdit(placeholderText=f"Search {name}, in every field"))
        glass = self.search.addAction(self.windowIcon(), QLineEdit.ActionPosition.LeadingPosition)
        set_icon(glass, "magnifying-glass", "faint")
        self.view = self._view(name, list(widths.values()), sorted_by)
        self._faces = QStackedLayout()
        self._faces.addWidget(self.view)
        self._faces.addWidget(EmptyState("magnifying-glass", "No match", "Try fewer or other words."))
        self.search_row = row(self.search, spacing=Space.XS, margins=(Space.S + 2, 0))
        self._stack = column(self.search_row, self._faces, spacing=Space.XS)
        self.setLayout(self._stack)
        self.setFocusProxy(self.view)
        self.search.textChanged.connect(self._filter)
        self.search.installEventFilter(self)
        self.view.horizontalHeader().sortIndicatorChanged.connect(self._sort)
        self.view.selectionModel().selectionChanged.connect(self._selected)
        self.view.customContextMenuRequested.connect(self._menu)

    @property
    def rows(self) -> list[TableRecord]:
        """Those that the search lets through, in their order."""
        return self._model.rows

    @property
    def selected(self) -> list[str]:
        """A record that is out of the search or the table is never among them."""
        spans = self.view.selectionModel().selection()
        places = {place for span in spans for place in range(span.top(), span.bottom() + 1)}  # type: ignore[attr-defined]
        return [self.rows[place].id for place in sorted(places)]

    def add_bar(self, bar: QWidget) -> None:
        """Put a widget between the search and the rows."""
        self._stack.insertWidget(1, bar)

    def set_records(self, records: Sequence[TableRecord]) -> None:
        """Show these, keeping the selection, the search, the order and the scroll position."""
        if records != self._records:
            self._records = records
            position = self.view.verticalScrollBar().value()
            self._sort()
            self.view.verticalScrollBar().setValue(position)

    def select(self, ids: Collection[str], current: str = "") -> None:
        """Select records without emitting `chosen`. The keys go on from `current`, or from the first."""
        wanted, selection, start = set(ids), QItemSelection(), 0
        for is_wanted, run in itertools.groupby(record.id in wanted for record in self.rows):
            end = start + len(list(run))
            if is_wanted:
                selection.select(self._model.index(start, 0), self._model.index(end - 1, self._model.columnCount() - 1))
            start = end
        self._is_quiet = True
        flags, chooser = QItemSelectionModel.SelectionFlag, self.view.selectionModel()
        current = current or next(iter(ids), "")
        place = next((place for place, record in enumerate(self.rows) if record.id == current), -1)
        chooser.setCurrentIndex(self._model.index(place, 0), flags.NoUpdate)
        chooser.select(selection, flags.ClearAndSelect)
        self._is_quiet = False
        self.selection_changed.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        leaves = (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in leaves:
            self.view.setFocus()
            if self.rows and not self.selected:
                self.view.selectRow(0)
            return True
        return False

    def _view(self, name: str, widths: Sequence[int], sorted_by: int) -> QTableView:
        view = named(f"Table of {name}", QTableView(showGrid=False, wordWrap=False))
        view.setModel(self._model)
        view.setItemDelegate(_RecordPainter(self._model))
        view.setTabKeyNavigation(False)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + Space.L)
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(sorted_by, Qt.SortOrder.AscendingOrder)
        # A click on a heading sorts, and does not select the column as well.
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        # With the table's own, painting a heading would ask of each selected row whether it can be selected.
        header.setSelectionModel(QItemSelectionModel(self._model, header))
        for place, width in enumerate(widths):
            header.resizeSection(place, width)
        return view

    def _sort(self) -> None:
        header = self.view.horizontalHeader()
        place, backwards = header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self._sorted = sorted(self._records, key=lambda record: record.sort_keys[place][1], reverse=backwards)
        self._sorted.sort(key=lambda record: record.sort_keys[place][0])
        self._filter()

    def _filter(self) -> None:
        selected, place, found = self.selected, self.view.currentIndex().row(), self._sorted
        current = self.rows[place].id if place >= 0 else ""
        for word in self.search.text().casefold().split():
            found = [record for record in found if word in record.searched]
        self._model.beginResetModel()
        self._model.rows = found
        self._model.endResetModel()
        self.view.setAutoScroll(False)
        self.select(selected, current)
        self.view.setAutoScroll(True)
        self._faces.setCurrentIndex(0 if found else 1)

    def _selected(self) -> None:
        if not self._is_quiet:
            self.selection_changed.emit()
            if len(selected := self.selected) == 1:
                self.chosen.emit(selected[0])

    def _menu(self, point: QPoint) -> None:
        if self.view.indexAt(point).isValid():
            self.menu_requested.emit(self.view.viewport().mapToGlobal(point))
