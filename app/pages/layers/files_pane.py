"""The files of a skill beside the diff of the chosen one."""

from collections.abc import Mapping, Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.common.text_views import new_diff_pane
from engine.layers.changes import FileChange
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import ElidedLabel, column, frame, row
from widgets.theme import Space

_LOOKS = {
    "added": ("Added", "plus-circle", "good"),
    "deleted": ("Deleted", "minus-circle", "bad"),
    "absent": ("Left out", "minus-circle", "muted"),
    "modified": ("Changed", "pencil-simple", "blue"),
    "mode": ("Mode changed", "terminal-window", "blue"),
    "unchanged": ("Unchanged", "file", "faint"),
}


class FilesPane(QWidget):
    def __init__(self, key: str) -> None:
        super().__init__()
        self.files: dict[str, FileChange] = {}
        self.path = ""
        self._titles = ("", "")
        self._diffed: object = None
        self._waiting: tuple[str, ...] = ()
        self.list = ItemList("files", row_height=42)
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.setMinimumWidth(150)
        self.list.chosen.connect(self.choose)
        self.diff = new_diff_pane()
        self._no_text = EmptyState("file-dotted", "No text to compare", "")
        self.faces = QStackedWidget()
        self.faces.addWidget(self.diff)
        self.faces.addWidget(self._no_text)
        self._name, self.note = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.bar = row(self._name, margins=(Space.M, Space.XS))
        self.bar.addWidget(self.note, 1)
        bar = frame(self.bar, "bar")
        bar.setMinimumHeight(40)
        self.body = column(bar, spacing=0)
        self.body.addWidget(self.faces, 1)
        self.setLayout(column(Panes(key, (self.list, 190), (frame(self.body), 0))))

    def show_files(
        self, files: Sequence[FileChange], old_title: str, new_title: str, marks: Mapping[str, ListItem] | None = None
    ) -> None:
        """`marks` are rows to show in place of the usual ones, at the top. The chosen file stays chosen."""
        marks = marks or {}
        self.files, self._titles = {file.path: file for file in files}, (old_title, new_title)
        ordered = sorted(files, key=lambda file: 0 if file.path in marks else 2 if file.change == "unchanged" else 1)
        self.list.set_items([marks.get(file.path) or item_of(file) for file in ordered])
        self.list.setVisible(len(files) > 1)
        if files:
            self.show_file(self.path if self.path in self.files else ordered[0].path)

    def choose(self, path: str) -> None:
        self.show_file(path)

    def show_file(self, path: str) -> None:
        self.path = path
        self.list.select(path)
        self._name.setText(path)
        self.show_content()

    def show_content(self) -> None:
        self.show_diff(self.files[self.path], *self._titles)

    def show_diff(self, file: FileChange, old_title: str, new_title: str) -> None:
        texts = file.texts
        self.note.setText(file.note)
        self._no_text.text.setText(f"{_LOOKS[file.change][0]}. {file.note}")
        self.faces.setCurrentWidget(self.diff if texts and any(texts) else self._no_text)
        if texts and self._diffed != (file, old_title, new_title):
            self._diffed, self._waiting = (file, old_title, new_title), (*texts, file.path, old_title, new_title)
            self._compare()

    def showEvent(self, event: QShowEvent) -> None:
        self._compare()

    def _compare(self) -> None:
        """Not for a tab that nobody has opened."""
        if self._waiting and self.isVisible():
            self.diff.show_texts(*self._waiting)
            self._waiting = ()


def item_of(file: FileChange, words: str = "", status: str = "") -> ListItem:
    usual, icon, tone = _LOOKS[file.change]
    folder, _, name = file.path.rpartition("/")
    subtitle = " · ".join(filter(None, (words or usual, folder)))
    return ListItem(file.path, name, subtitle, icon, tone, status, keywords=file.path.lower())
