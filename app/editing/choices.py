"""Picks the entries of a comma-separated list, which can be typed as well."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app.editing.target import Choice
from widgets.code import CodeEditor
from widgets.theme import icon

_VALUE = Qt.ItemDataRole.UserRole


class Choices(QListWidget):
    def __init__(self, editor: CodeEditor) -> None:
        super().__init__()
        self.setAccessibleName("Choices")
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setSpacing(3)
        self._editor = editor
        self._offered: Sequence[Choice] = ()
        self._pressed_state = Qt.CheckState.Unchecked
        editor.edited.connect(self._mirror)
        self.itemChanged.connect(self._apply)
        self.itemPressed.connect(self._remember)
        self.itemClicked.connect(self._click)

    def offer(self, choices: Sequence[Choice]) -> None:
        if choices != self._offered:
            self._offered = choices
            self.clear()
            for choice in choices:
                item = QListWidgetItem(f"{choice.value}  ·  {choice.warning}" if choice.warning else choice.value)
                item.setData(_VALUE, choice.value)
                if choice.warning:
                    item.setIcon(icon("warning-fill", "warn"))
                self.addItem(item)
        self._mirror()

    def _entries(self) -> list[str]:
        return [entry.strip() for entry in self._editor.text().split(",") if entry.strip()]

    def _mirror(self) -> None:
        listed = {entry.lower() for entry in self._entries()} if self._offered else set()
        with QSignalBlocker(self):
            for item in map(self.item, range(self.count())):
                chosen = item.data(_VALUE).lower() in listed
                item.setCheckState(Qt.CheckState.Checked if chosen else Qt.CheckState.Unchecked)

    def _apply(self, item: QListWidgetItem) -> None:
        value = item.data(_VALUE)
        others = [entry for entry in self._entries() if entry.lower() != value.lower()]
        self._editor.retype(",".join(others + [value] * (item.checkState() == Qt.CheckState.Checked)))

    def _remember(self, item: QListWidgetItem) -> None:
        self._pressed_state = item.checkState()

    def _click(self, item: QListWidgetItem) -> None:
        """Qt toggles only on the box itself."""
        if item.checkState() == self._pressed_state:
            checked = self._pressed_state == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if checked else Qt.CheckState.Checked)
