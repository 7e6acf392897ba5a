"""A table, or the lines of a long text, of which only the pages in sight are held."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QObject, QPersistentModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from app.common.background import Background
from app.viewer.values.held import entry_text, entry_tone
from engine.api.values import MOST_FIELDS, PAGE_ROWS, ValueEntry, ValuePage
from engine.flow.field_paths import FieldPath
from widgets.parts import tooltip
from widgets.theme import Size, Space, colour, font

PageReader = Callable[[int], ValuePage]
"""Gives the page that starts at a row. It is called off the GUI thread."""
AnyIndex = QModelIndex | QPersistentModelIndex

_PAGES_KEPT = 60
_WIDEST, _NARROWEST = 260, 56
_LINE_CHARACTERS = 125
_DISPLAY, _TIP = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ToolTipRole)
_SPOKEN = int(Qt.ItemDataRole.AccessibleTextRole)
_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled
_ROOT = QModelIndex()


class TableRow:
    def __init__(self, entry: ValueEntry, as_fields: bool) -> None:
        self.key = entry.key
        self.cells: dict[str | int | None, ValueEntry] = (
            {part.key: part for part in entry.parts} if as_fields and entry.parts else {None: entry}
        )
        """By column. None stands for a row that is a single value."""


class PagedRows(QAbstractTableModel):
    """Asks for one page at a time: the one that was missed last."""

    def __init__(self, owner: QObject, background: Background) -> None:
        super().__init__(owner)
        self._background = background
        self._read: PageReader | None = None
        self._pages: dict[int, list[TableRow]] = {}
        self._missed: int | None = None
        self._is_reading = False
        self.columns: list[str | int | None] = []
        self.total = 0
        self.are_lines = False

    def show(self, first: ValuePage, read: PageReader, are_lines: bool) -> None:
        self.beginResetModel()
        self._read, self.total, self.are_lines = read, first.total, are_lines
        self._pages, self._missed, self._is_reading = {0: self._rows_of(first)}, None, False
        self.columns = _columns_of(self._pages[0])[:MOST_FIELDS]
        self.endResetModel()

    def row(self, number: int) -> TableRow | None:
        """None until its page has come."""
        page, place = divmod(number, PAGE_ROWS)
        if (rows := self._pages.get(page)) is None:
            self._want(page)
            return None
        ahead = page + (1 if place > PAGE_ROWS // 2 else -1)
        if ahead not in self._pages and self._missed is None and 0 <= ahead * PAGE_ROWS < self.total:
            self._want(ahead)
        return rows[place] if place < len(rows) else None

    def cell(self, index: AnyIndex) -> ValueEntry | None:
        row = self.row(index.row()) if index.isValid() else None
        return row.cells.get(self.columns[index.column()]) if row else None

    def with_rows(self, numbers: Iterable[int], then: Callable[[list[TableRow]], object]) -> None:
        """Calls back with these rows, held or not."""
        read, held = self._read, dict(self._pages)
        assert read

        def gather() -> list[TableRow]:
            rows = []
            for page, place in (divmod(number, PAGE_ROWS) for number in numbers):
                if page not in held:
                    held[page] = self._rows_of(read(page * PAGE_ROWS))
                rows.append(held[page][place])
            return rows

        self._background.run(gather, then)

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return self.total

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return len(self.columns)

    def flags(self, index: AnyIndex) -> Qt.ItemFlag:
        return _FLAGS

    def data(self, index: AnyIndex, role: int = _DISPLAY) -> Any:
        if role in (_DISPLAY, _SPOKEN, _TIP) and (entry := self.cell(index)):
            return tooltip("" if self.are_lines else entry.text) if role == _TIP else entry_text(entry)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return "Value" if (name := self.columns[section]) is None else str(name)[:200]
        rows = self._pages.get(section // PAGE_ROWS, ())
        key = rows[section % PAGE_ROWS].key if section % PAGE_ROWS < len(rows) else ""
        return str(key or "") if self.are_lines or isinstance(key, str) else str(key + 1)

    def _rows_of(self, page: ValuePage) -> list[TableRow]:
        # The fields of an object are rows already, so only a list's rows are spread over columns.
        return [TableRow(entry, isinstance(entry.key, int)) for entry in page.entries]

    def _want(self, page: int) -> None:
        self._missed = page
        if not self._is_reading and (read := self._read):
            self._is_reading, self._missed = True, None
            self._background.run(partial(read, page * PAGE_ROWS), partial(self._take, read, page))

    def _take(self, read: PageReader, number: int, page: ValuePage) -> None:
        if read is not self._read:
            return
        rows = self._rows_of(page)
        self._pages = dict([*self._pages.items(), (number, rows)][-_PAGES_KEPT:])
        new = [name for name in _columns_of(rows) if name not in self.columns][: 2 * MOST_FIELDS - len(self.columns)]
        if new:
            self.beginInsertColumns(_ROOT, len(self.columns), len(self.columns) + len(new) - 1)
            self.columns += new
            self.endInsertColumns()
        missed, self._is_reading, self._missed = self._missed, False, None
        if missed is not None and missed not in self._pages:
            self._want(missed)
        first = number * PAGE_ROWS
        self.headerDataChanged.emit(Qt.Orientation.Vertical, first, first + len(rows) - 1)
        self.dataChanged.emit(self.index(first, 0), self.index(first + len(rows) - 1, len(self.columns) - 1))


class _CellPainter(QStyledItemDelegate):
    """Paints from the entry itself, since Qt's way asks the model seven questions for each cell."""

    def __init__(self, table: "ValueTable") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        table, area = self._table, option.rect
        entry = table.rows.cell(index)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, colour("accent_soft"))
        elif entry and table.needle and table.needle in entry.text.casefold():
            painter.fillRect(area, colour("warn_soft"))
        if not table.rows.are_lines:
            painter.fillRect(area.x(), area.bottom(), area.width(), 1, colour("border"))
        if entry:
            text = entry.text.expandtabs(4) if table.rows.are_lines else entry_text(entry)
            area = area.adjusted(Space.S, 0, -Space.XS, 0)
            painter.setFont(table.cell_font)
            painter.setPen(colour(table.tone_of(entry)))
            painter.drawText(area, _LEFT, table.metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width()))


class ValueTable(QTableView):
    dragged = Signal(object)
    """A path."""

    def __init__(self, name: str, background: Background) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.rows = PagedRows(self, background)
        self.needle = ""
        self.cell_font = self.font()
        self.metrics = QFontMetrics(self.cell_font)
        self.tone_of: Callable[[ValueEntry], str] = entry_tone
        self._pressed_heading: QPoint | None = None
        self._widths: list[int] = []
        self.setModel(self.rows)
        self.setItemDelegate(_CellPainter(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        # Qt shows the corner again at each layout, in a look of its own.
        for corner in self.findChildren(QAbstractButton):
            corner.setMaximumSize(0, 0)
        self.setDragEnabled(True)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setProperty("role", "numbers")
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
            header.setSectionsClickable(False)
            header.setMinimumSectionSize(1)
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.horizontalHeader().viewport().installEventFilter(self)

    def show_pages(self, first: ValuePage, read: PageReader, are_lines: bool, needle: str, longest: int) -> None:
        """`longest` is about the highest number that a row can have."""
        self.needle = needle.casefold()
        self.cell_font = font(Size.SMALL + 1, mono=are_lines)
        self.metrics = QFontMetrics(self.cell_font)
        self.verticalHeader().setDefaultSectionSize(self.metrics.height() + (3 if are_lines else 9))
        self.horizontalHeader().setFont(font(Size.SMALL + 1))
        self.verticalHeader().setFont(self.cell_font)
        self.rows.show(first, read, are_lines)
        self.horizontalHeader().setVisible(not are_lines)
        names = [entry.key for entry in first.entries if isinstance(entry.key, str)]
        self.verticalHeader().setFixedWidth(self._width_of(names or ["0" * len(str(longest))]))
        rows = [row for number in range(min(20, first.total)) if (row := self.rows.row(number))]
        self._widths = [self.metrics.horizontalAdvance("0" * _LINE_CHARACTERS)] if are_lines else []
        for name in () if are_lines else self.rows.columns:
            texts = [entry_text(row.cells[name]) for row in rows if name in row.cells]
            self._widths.append(max(_NARROWEST, self._width_of([f"{name}  ", max(texts, key=len, default="")])))
        self._fit_columns()
        self.scrollToTop()
        self.horizontalScrollBar().setValue(0)

    def current_path(self) -> FieldPath | None:
        index = self.currentIndex()
        row = self.rows.row(index.row()) if self.selectionModel().hasSelection() and not self.rows.are_lines else None
        return _path_of(row, self.rows.columns[index.column()]) if row and self.rows.cell(index) else None

    def selected_rows(self) -> list[range]:
        selection = self.selectionModel().selection()
        return [range(part.top(), part.bottom() + 1) for part in map(selection.at, range(selection.count()))]

    def startDrag(self, actions: Qt.DropAction) -> None:
        if (path := self.current_path()) is not None:
            self.dragged.emit(path)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_columns()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A heading is dragged as its column of every row."""
        header = self.horizontalHeader()
        if isinstance(event, QMouseEvent) and watched is header.viewport():
            point, start = event.position().toPoint(), self._pressed_heading
            if event.type() == QEvent.Type.MouseButtonPress:
                self._pressed_heading = None if header.cursor().shape() == Qt.CursorShape.SplitHCursor else point
            elif not event.buttons():
                self._pressed_heading = None
            elif start and (point - start).manhattanLength() >= QApplication.startDragDistance():
                self._pressed_heading, column = None, header.logicalIndexAt(start)
                if column >= 0:
                    self.dragged.emit(() if (name := self.rows.columns[column]) is None else (None, name))
        return super().eventFilter(watched, event)

    def _width_of(self, texts: list[str]) -> int:
        return min(_WIDEST, max(self.metrics.horizontalAdvance(text[:60]) for text in texts) + 2 * Space.S + 2)

    def _fit_columns(self) -> None:
        """Spare room goes to the widest."""
        spare = max(0, self.viewport().width() - sum(self._widths))
        widest = self._widths.index(max(self._widths)) if self._widths else 0
        for column, width in enumerate(self._widths):
            self.setColumnWidth(column, width + (spare if column == widest else 0))


def _columns_of(rows: list[TableRow]) -> list[str | int | None]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def _path_of(row: TableRow, column: str | int | None) -> FieldPath:
    return (row.key,) if column is None else (row.key, column)
