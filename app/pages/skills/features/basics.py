"""The page's own commands."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from app.common.actions import action
from app.pages.skills.feature import SkillFeature


class Basics(SkillFeature):
    order = 10
    toolbar = ("skill.ask", "skill.edit")
    menu = ("skill.history", "skill.copy_path", "skill.folder", "skill.fit")

    @property
    def has_skill(self) -> bool:
        return self.skill is not None

    @property
    def can_ask(self) -> bool:
        return self.has_skill and not self.page.read_only

    @property
    def can_edit(self) -> bool:
        shown = self.page.shown
        return self.has_skill and shown is not None and not shown.locked and not self.page.read_only

    @action("skill.edit", "Edit SKILL.md", "Ctrl+E", icon="pencil-simple", when="can_edit")
    def edit(self) -> None:
        if panel := self.page.show_file():
            panel.edit()

    @action("skill.ask", "Ask the agent about this skill", icon="chat-circle-dots", when="can_ask")
    def ask(self) -> None:
        if panel := self.page.show_file():
            panel.ask_agent()

    @action("skill.history", "Earlier versions", icon="clock-counter-clockwise", when="has_skill")
    def history(self) -> None:
        if panel := self.page.show_file():
            panel.show_history()

    @action("skill.copy_path", "Copy the path of SKILL.md", icon="copy", when="has_skill")
    def copy_path(self) -> None:
        if self.skill:
            QApplication.clipboard().setText(self.skill.file)
            self.page.shell.toast("Copied the path.")

    @action("skill.folder", "Open the skill's folder", icon="folder-open", when="has_skill")
    def open_folder(self) -> None:
        if self.skill:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self.skill.path.parent))

    @action("skill.fit", "Fit the workflow in view", icon="corners-out", when="has_skill")
    def fit(self) -> None:
        self.page.canvas.fit()

    @action("skill.find", "Search skills", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self.page.list.search.setFocus()
        self.page.list.search.selectAll()


FEATURE = Basics
