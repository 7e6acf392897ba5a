"""A value as a tree. A branch is read when it is opened, and a long list is split into ranges."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from app.common.background import Background
from app.viewer.values.held import ShownValue, entry_text, entry_tone
from engine.api.values import PAGE_ROWS, FoundField, ValueEntry, ValuePage
from engine.flow.expressions.spelling import spelled
from engine.flow.field_paths import FieldPath
from widgets.parts import tooltip
from widgets.theme import Size, Space, colour, font, themes

_OPENED_AT_FIRST = 30
"""Rows."""


class _Branch(QTreeWidgetItem):
    """A field, or with no entry a range of a value's rows."""

    def __init__(self, name: str, path: FieldPath, entry: ValueEntry | None, rows: range) -> None:
        super().__init__([name[:200], entry_text(entry) if entry else ""])
        self.path, self.entry, self.rows, self.is_read = path, entry, rows, False
        if rows:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        if entry and len(entry.text) > 20:
            self.setToolTip(1, tooltip(entry.text))
        self.dress()

    def dress(self) -> None:
        self.setForeground(0, colour("muted"))
        self.setForeground(1, colour(entry_tone(self.entry) if self.entry else "muted"))
        for index in range(self.childCount()):
            if isinstance(child := self.child(index), _Branch):
                child.dress()


class ValueTree(QTreeWidget):
    dragged = Signal(object)
    """A path."""

    def __init__(self, name: str, background: Background) -> None:
        super().__init__(columnCount=2)
        self.setAccessibleName(name)
        self._background = background
        self._value: ShownValue | None = None
        self._showing = 0
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setDragEnabled(True)
        self.setIndentation(Space.L)
        self.setFont(font(Size.SMALL + 1))
        self.itemExpanded.connect(self._open)
        themes.changed.connect(self._dress)

    def show_value(self, value: ShownValue, first: ValuePage) -> None:
        self._begin(
            value, _branches((), first.entries) if first.total <= PAGE_ROWS else _ranges((), range(first.total))
        )
        room, top = _OPENED_AT_FIRST, self.topLevelItem(0)
        while isinstance(top, _Branch) and top.entry is None:
            if len(top.rows) <= PAGE_ROWS:
                self._fill(self._showing, top, first)
            top.setExpanded(True)
            top = top.child(0)
        for place, entry in enumerate(first.entries if first.total <= PAGE_ROWS else ()):
            if entry.size and entry.size == len(entry.parts) and entry.size <= room:
                room -= entry.size
                if branch := self.topLevelItem(place):
                    branch.setExpanded(True)
        self._fit_names()

    def show_found(self, value: ShownValue, found: list[FoundField]) -> None:
        names = (spelled("", one.path).removeprefix(".") for one in found)
        pairs = zip(names, found, strict=True)
        self._begin(value, [_Branch(name, one.path, one.entry, range(one.entry.size)) for name, one in pairs])
        self._fit_names()

    def current_path(self) -> FieldPath | None:
        branch = next(iter(self.selectedItems()), None)
        return branch.path if isinstance(branch, _Branch) and branch.entry else None

    def startDrag(self, actions: Qt.DropAction) -> None:
        if (path := self.current_path()) is not None:
            self.dragged.emit(path)

    def _begin(self, value: ShownValue, branches: list[QTreeWidgetItem]) -> None:
        self._value, self._showing = value, self._showing + 1
        self.clear()
        self.addTopLevelItems(branches)

    def _open(self, branch: QTreeWidgetItem) -> None:
        if not isinstance(branch, _Branch) or branch.is_read or (value := self._value) is None:
            return
        branch.is_read = True
        if len(branch.rows) > PAGE_ROWS:
            branch.addChildren(_ranges(branch.path, branch.rows))
        elif branch.entry and len(branch.entry.parts) == branch.entry.size:
            branch.addChildren(_branches(branch.path, branch.entry.parts))
        else:
            read = partial(value.part(branch.path).rows, branch.rows.start)
            self._background.run(read, partial(self._fill, self._showing, branch))
        self._fit_names()

    def _fill(self, showing: int, branch: _Branch, page: ValuePage) -> None:
        if showing == self._showing:
            branch.is_read = True
            branch.addChildren(_branches(branch.path, page.entries))
            self._fit_names()

    def _fit_names(self) -> None:
        self.setColumnWidth(0, min(max(100, self.sizeHintForColumn(0) + Space.M), max(160, self.width() * 3 // 5)))

    def _dress(self) -> None:
        for index in range(self.topLevelItemCount()):
            if isinstance(branch := self.topLevelItem(index), _Branch):
                branch.dress()


def _branches(path: FieldPath, entries: list[ValueEntry]) -> list[QTreeWidgetItem]:
    names = (f"[{entry.key}]" if isinstance(entry.key, int) else entry.key for entry in entries)
    return [_Branch(name, (*path, one.key), one, range(one.size)) for name, one in zip(names, entries, strict=True)]


def _ranges(path: FieldPath, rows: range) -> list[QTreeWidgetItem]:
    length = PAGE_ROWS
    while len(rows) > length * PAGE_ROWS:
        length *= PAGE_ROWS
    parts = (rows[start : start + length] for start in range(0, len(rows), length))
    return [_Branch(f"[{part[0]} … {part[-1]}]", path, None, part) for part in parts]
