"""A JSON value as a tree whose branches are made when they are opened."""

import itertools
import json
from typing import Any

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from widgets.theme import colour

_PAGE = 500


class _Branch(QTreeWidgetItem):
    def __init__(self, name: str, value: Any, skip: int = 0) -> None:
        super().__init__([name, _summary(value) if not skip else f"{len(value) - skip:,} more"])
        self.value, self.skip = value, skip
        nested = isinstance(value, dict | list)
        self.setForeground(
            1, colour("muted" if nested or value is None else "text" if isinstance(value, str) else "blue")
        )
        if nested and value:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class JsonTree(QTreeWidget):
    def __init__(self, value: Any) -> None:
        super().__init__(columnCount=2)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setAccessibleName("JSON tree")
        self.setColumnWidth(0, 220)
        self.itemExpanded.connect(self._fill)
        branches = _children(value, 0) if isinstance(value, dict | list) and value else [_Branch("value", value)]
        self.addTopLevelItems(branches)
        if len(branches) <= 20:
            for branch in branches:
                branch.setExpanded(True)

    def _fill(self, item: QTreeWidgetItem) -> None:
        if isinstance(item, _Branch) and not item.childCount() and isinstance(item.value, dict | list):
            item.addChildren(_children(item.value, item.skip))


def _children(value: dict[str, Any] | list[Any], skip: int) -> list[QTreeWidgetItem]:
    pairs: Any = value.items() if isinstance(value, dict) else enumerate(value)
    branches: list[QTreeWidgetItem] = [
        _Branch(str(key), item) for key, item in itertools.islice(pairs, skip, skip + _PAGE)
    ]
    return [*branches, _Branch("…", value, skip + _PAGE)] if len(value) > skip + _PAGE else branches


def _summary(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{len(value):,} {'key' if isinstance(value, dict) else 'item'}{'' if len(value) == 1 else 's'}"
    return json.dumps(value[:500] if isinstance(value, str) else value, ensure_ascii=False)
