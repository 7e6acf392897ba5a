"""The earlier versions of a text, each compared with what it is now."""

from datetime import datetime

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from app.common.text_views import new_diff_pane
from app.text.words import relative
from engine.api.texts import TextVersion
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.parts import row
from widgets.theme import Space


class HistoryView(QWidget):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.current = self._filename = ""
        self.version: TextVersion | None = None
        self._versions: list[TextVersion] = []
        self.list = ItemList("Versions", EmptyState("clock", "No versions", ""), 44)
        self.list.search.hide()
        self.list.setFixedWidth(160)
        self.list.chosen.connect(self._choose)
        self.diff = new_diff_pane()
        self._notice = EmptyState("clock-counter-clockwise", "", "")
        self._stack = QStackedLayout()
        self._stack.addWidget(self.diff)
        self._stack.addWidget(self._notice)
        layout = row(self.list, spacing=Space.XS)
        layout.addLayout(self._stack, 1)
        self.setLayout(layout)

    @property
    def revertible(self) -> bool:
        return bool(self.version and not self.version.problem and self.version.content != self.current)

    def show_versions(self, versions: list[TextVersion], current: str, filename: str) -> None:
        if self._versions and (versions, current) == (self._versions, self.current):
            return
        self._versions, self.current, self._filename = versions, current, filename
        self.list.set_items(
            [ListItem(v.id, relative(v.saved_at), v.source, status="error" if v.problem else "") for v in versions]
        )
        self.list.setVisible(bool(versions))
        self.setFocusProxy(self.list.view if versions else self._notice)
        ids = [version.id for version in versions]
        self._choose(self.version.id if self.version and self.version.id in ids else next(iter(ids), ""))

    def _choose(self, version_id: str) -> None:
        self.list.select(version_id)
        version = self.version = next((version for version in self._versions if version.id == version_id), None)
        if version and not version.problem:
            replaced = datetime.fromtimestamp(int(version.id) / 1e9)
            title = f"Until {replaced:%a} {replaced.day} {replaced:%b %Y, %H:%M}"
            self.diff.show_texts(version.content, self.current, self._filename, title, "Now")
            self._stack.setCurrentWidget(self.diff)
        else:
            self._notice.title.setText("This version can't be read" if version else "No earlier versions")
            self._notice.text.setText(version.problem if version else "Each save keeps the text it replaces here.")
            self._stack.setCurrentWidget(self._notice)
        self.chosen.emit()
