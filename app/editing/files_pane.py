"""The list of a skill's files beside the diff of the chosen one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import shiboken6
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.common.background import Background
from app.common.text_views import new_diff_pane
from engine.api.skill_changes import ChangedFile, FileTexts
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
    """The frame: a list, a bar and a diff. Its subclasses fetch what is chosen."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self.path = ""
        self._diffed: tuple[FileTexts, str, str] | None = None
        self._diff_is_due = False
        self.list = ItemList("files", row_height=42)
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.setMinimumWidth(150)
        self.list.chosen.connect(self.choose)
        self.diff = new_diff_pane()
        self._no_text = EmptyState("file-dotted", "No text to compare", "")
        self.faces = QStackedWidget()
        self.faces.addWidget(self.diff)
        self.faces.addWidget(self._no_text)
        self.name, self.note = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.bar = row(self.name, margins=(Space.M, Space.XS))
        self.bar.addWidget(self.note, 1)
        bar = frame(self.bar, "bar")
        bar.setMinimumHeight(40)
        self.body = column(bar, spacing=0)
        self.body.addWidget(self.faces, 1)
        self.setLayout(column(Panes(key, (self.list, 190), (frame(self.body), 0))))

    def choose(self, path: str) -> None:
        """Show the file whose row the user has picked."""
        raise NotImplementedError

    def list_files(self, files: Sequence[ChangedFile], marks: Mapping[str, ListItem]) -> list[str]:
        """Fill the list, and give its paths in order.

        `marks` are rows to show in place of the usual ones, at the top.
        """
        ordered = sorted(files, key=lambda file: (file.path not in marks, file.change == "unchanged"))
        self.list.set_items([marks.get(file.path) or item_of(file) for file in ordered])
        self.list.setVisible(len(files) > 1)
        return [file.path for file in ordered]

    def show_diff(self, file: FileTexts, old_title: str, new_title: str) -> None:
        words, _, _ = _LOOKS[file.change]
        self.note.setText(file.note)
        self._no_text.text.setText(f"{words}. {file.note}")
        self.faces.setCurrentWidget(self.diff if file.old or file.new else self._no_text)
        if self._diffed != (file, old_title, new_title):
            self._diffed, self._diff_is_due = (file, old_title, new_title), True
            self._compare()

    def showEvent(self, event: QShowEvent) -> None:
        self._compare()

    def _compare(self) -> None:
        """Compares the texts, unless this is a tab that nobody has opened."""
        if self._diffed and self._diff_is_due and self.isVisible():
            file, old_title, new_title = self._diffed
            self.diff.show_texts(file.old, file.new, file.path, old_title, new_title)
            self._diff_is_due = False


class ChangedFilesPane(FilesPane):
    """Files that are only looked at. Each one's texts are fetched when it is on show."""

    def __init__(self, key: str, background: Background) -> None:
        super().__init__(key)
        self._background = background
        self._titles = ("", "")
        self._fetch: Callable[[str], FileTexts] | None = None
        self._fetch_is_due = False
        self._blank = QWidget()
        self.faces.addWidget(self._blank)

    def show_files(
        self, files: Sequence[ChangedFile], old_title: str, new_title: str, fetch: Callable[[str], FileTexts]
    ) -> None:
        """List these files. `fetch` is called off the GUI thread. The chosen file stays chosen."""
        if (old_title, new_title) != self._titles:
            self.faces.setCurrentWidget(self._blank)
        self._titles, self._fetch = (old_title, new_title), fetch if files else None
        if paths := self.list_files(files, {}):
            self.choose(self.path if self.path in paths else paths[0])

    def choose(self, path: str) -> None:
        self.path, self._fetch_is_due = path, True
        self.list.select(path)
        self._fetch_chosen()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._fetch_chosen()

    def _fetch_chosen(self) -> None:
        if self._fetch and self._fetch_is_due and self.isVisible():
            self._fetch_is_due = False
            self._background.run(partial(self._fetch, self.path), self._show_fetched, key=f"file {id(self)}")

    def _show_fetched(self, file: FileTexts) -> None:
        if shiboken6.isValid(self):
            self.name.setText(file.path)
            self.show_diff(file, *self._titles)


def item_of(file: ChangedFile, words: str = "", status: str = "") -> ListItem:
    usual, icon, tone = _LOOKS[file.change]
    folder, _, name = file.path.rpartition("/")
    subtitle = " · ".join(filter(None, (words or usual, folder)))
    return ListItem(file.path, name, subtitle, icon, tone, status, keywords=file.path.lower())
