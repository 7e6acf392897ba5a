"""The commands of the Skills page that work on the chosen skill's file."""

from collections.abc import Callable
from pathlib import PurePath

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from app.common.actions import action
from app.editing import EditPanel
from app.pages.skills.state import SkillsState
from app.pipeline.page import PipelinePage


class SkillActions:
    def __init__(self, page: PipelinePage, state: SkillsState, show_file: Callable[[], EditPanel | None]) -> None:
        self._page, self._state, self._show_file = page, state, show_file

    @property
    def has_skill(self) -> bool:
        return self._state.chosen is not None

    @property
    def can_ask(self) -> bool:
        return self.has_skill and not self._page.read_only

    @property
    def can_edit(self) -> bool:
        shown = self._state.shown
        return self.has_skill and shown is not None and not shown.locked and not self._page.read_only

    @property
    def has_folder_here(self) -> bool:
        return self.has_skill and not self._page.api.is_remote

    @action("skill.edit", "Edit SKILL.md", "Ctrl+E", icon="pencil-simple", when="can_edit")
    def edit(self) -> None:
        if panel := self._show_file():
            panel.edit()

    @action("skill.ask", "Ask Hermes about this skill", icon="chat-circle-dots", when="can_ask")
    def ask(self) -> None:
        if panel := self._show_file():
            panel.ask_agent()

    @action("skill.history", "Earlier versions", icon="clock-counter-clockwise", when="has_skill")
    def history(self) -> None:
        if panel := self._show_file():
            panel.show_history()

    @action("skill.copy_path", "Copy the path of SKILL.md", icon="copy", when="has_skill")
    def copy_path(self) -> None:
        if skill := self._state.shown:
            QApplication.clipboard().setText(skill.facts.path)
            self._page.shell.toast("Copied the path.")

    @action("skill.folder", "Open the skill's folder", icon="folder-open", when="has_folder_here")
    def open_folder(self) -> None:
        if skill := self._state.shown:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(PurePath(skill.facts.path).parent)))

    @action("skill.fit", "Fit the workflow in view", icon="corners-out", when="has_skill")
    def fit(self) -> None:
        self._page.canvas.fit()

    @action("skill.find", "Search skills", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self._page.list.search.setFocus()
        self._page.list.search.selectAll()
