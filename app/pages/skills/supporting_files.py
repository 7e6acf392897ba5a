"""The Files tab: a skill's references, scripts, templates and assets, and an editor for the chosen one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import shiboken6
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.editing import EditPanel, EditTarget
from app.pipeline.cards import preview
from app.shell.page import Page
from engine.api.own_files import read_bytes, size_in_words
from engine.api.skills import files, managing
from engine.api.skills.details import SkillDetails
from engine.api.skills.files import LARGEST_WRITTEN, SupportingFile
from widgets.dialogs import ask_text, choose_file
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import column, frame, icon_button, row
from widgets.theme import Space

_EMPTY = "References, scripts, templates and assets go here. The agent opens them when the skill tells it to."
_WHERE = "Its path, under references/, scripts/, templates/ or assets/"


class SupportingFilesPane(QStackedWidget):
    def __init__(self, page: Page, skill: SkillDetails, skill_id: str) -> None:
        super().__init__()
        self._page, self._skill, self.skill_id = page, skill, skill_id
        self._files: dict[str, SupportingFile] = {}
        self.panel: EditPanel | None = None
        self.path = self._to_edit = ""
        self.list = ItemList("files", row_height=42)
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.chosen.connect(self._choose)
        writable = not (page.read_only or skill.locked)
        side = column(self.list, spacing=0)
        if writable:
            tools = (
                icon_button("plus", "New file", self._create),
                icon_button("upload-simple", "Add a file from this computer", self._upload),
                None,
                icon_button("trash", "Delete the file", self._delete),
            )
            side.addLayout(row(*tools, spacing=0, margins=Space.S))
        self._editing = column()
        self._panes = Panes("skill-files", (frame(side), 200), (frame(self._editing), 0))
        first = {"New file": self._create, "Add from this computer": self._upload} if writable else {}
        self._empty = EmptyState("files", "No supporting files", _EMPTY, first)
        for face in (QWidget(), self._empty, self._panes):
            self.addWidget(face)
        self.reload()

    def reload(self) -> None:
        self._page.background.run(partial(files.listing, self._page.api, self.skill_id), self._take, key="files")

    def _take(self, found: list[SupportingFile]) -> None:
        if not shiboken6.isValid(self):
            return
        before, self._files = self._files.get(self.path), {file.path: file for file in found}
        self.list.set_items([_item_of(file) for file in found])
        if self._to_edit in self._files:
            self._choose(self._to_edit)
        elif self.path not in self._files and not (self.panel and self.panel.dirty):
            self._open(next(iter(self._files), ""))
        elif self.panel and before != self._files.get(self.path):
            self.panel.reload()
        self.setCurrentWidget(self._panes if self.panel else self._empty)

    def _choose(self, path: str) -> None:
        self.list.select(self.path)
        self._after_leaving(partial(self._open, path))

    def _after_leaving(self, then: Callable[[], object]) -> None:
        if self.panel:
            self.panel.leave(then)
        else:
            then()

    def _open(self, path: str) -> None:
        if self.panel:
            self.panel.hide()
            self.panel.deleteLater()
        self.path, self.panel = path, EditPanel(self._page, self._target_of(path)) if path else None
        self.list.select(path)
        if self.panel:
            self.panel.saved.connect(self.reload)
            self._editing.addWidget(self.panel)
            if path == self._to_edit:
                self.panel.edit()
        self._to_edit = ""

    def _target_of(self, path: str) -> EditTarget:
        which = (self._page.api.revealing(), self.skill_id, path)
        return EditTarget(
            preview(path),
            partial(files.read, *which),
            partial(files.save, *which),
            partial(files.history, *which),
            filename=path,
            note=preview(self._skill.who_uses),
            locked=self._skill.locked,
            subject=f"the file {path} of the skill {self._skill.facts.declared_name}",
        )

    def _create(self) -> None:
        ask_text(self._page, _WHERE, "Create", partial(self._add, bytes), "references/notes.md")

    def _upload(self) -> None:
        def chosen(location: str) -> None:
            source = Path(location)
            folder = {".md": "references", ".py": "scripts", ".sh": "scripts"}.get(source.suffix, "assets")
            add = partial(self._add, partial(read_bytes, source, LARGEST_WRITTEN))
            ask_text(self._page, _WHERE, "Add", add, f"{folder}/{source.name}")

        choose_file(self._page, "Add a file to the skill", chosen)

    def _add(self, content: Callable[[], bytes], path: str) -> None:
        api, skill_id, path = self._page.api, self.skill_id, path.strip()

        def added(_: None) -> None:
            self._to_edit = path
            self.reload()

        self._page.background.run(lambda: files.add(api, skill_id, path, content()), added)

    def _delete(self) -> None:
        page, file = self._page, self._files.get(self.path)
        if file is None:
            return

        def deleted(trash_id: str) -> None:
            restore = partial(managing.restore, page.api, trash_id)
            undo = {"Undo": lambda: page.background.run(restore, lambda _: self.reload())}
            page.banners.post("outcome", f"Deleted {file.path}. It stays in the trash for 30 days.", "accent", undo)
            self.reload()

        delete = partial(files.delete, page.api, self.skill_id, file.path, file.version)
        self._after_leaving(partial(page.background.run, delete, deleted))


def _item_of(file: SupportingFile) -> ListItem:
    folder, _, name = file.path.rpartition("/")
    icon = "code" if folder.startswith("scripts") else "file-text"
    return ListItem(file.path, name, size_in_words(file.size), icon, group=folder)
