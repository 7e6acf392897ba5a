"""The commands that create, disable, enable and delete a skill."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtWidgets import QComboBox, QLineEdit

from app.common.actions import action
from app.editing.skill_links import EDIT_SKILL
from app.pages.skills.state import SkillsState
from app.pipeline.page import PipelinePage
from engine.api.skills import managing
from engine.api.skills.managing import SkillDependents, SkillInTrash, SkillState
from engine.errors import explain
from widgets.dialogs import Dialog, confirm
from widgets.parts import column, label, named
from widgets.theme import Space

_MOST_NAMED = 8


class NewSkillDialog(Dialog):
    """It stays open until the skill is made, so that a refusal loses nothing that was typed."""

    def __init__(self, page: PipelinePage, categories: list[str], longest: int) -> None:
        self.name = named("Name", QLineEdit(placeholderText="weekly-report"))
        self.description = named("Description", QLineEdit(placeholderText="Write the weekly report for the team."))
        self.category = named("Category", QComboBox(editable=True))
        self.category.addItems(["", *categories])
        self._length, self.fault = label(role="small", wrap=True), label(role="bad", wrap=True)
        fields = (
            column(label("Name", "muted"), self.name, spacing=Space.XS),
            column(label("Description", "muted"), self.description, self._length, spacing=Space.XS),
            column(label("Category (optional)", "muted"), self.category, spacing=Space.XS),
        )
        self._page, self._longest = page, longest
        self._count()
        super().__init__(page, "New skill", *fields, self.fault, verb="Create")
        self.submit = self._create
        self.verb.setDefault(True)
        self.description.textChanged.connect(self._count)
        self.name.setFocus()

    def _count(self) -> None:
        used = len(self.description.text())
        self._length.setText(f"The agent chooses a skill by this. {used:,} of {self._longest:,} characters.")

    def _create(self) -> None:
        page = self._page

        def made(skill: SkillState) -> None:
            if shiboken6.isValid(self):
                self.accept()
            page.show_target(EDIT_SKILL + skill.id)

        def refused(error: Exception) -> None:
            if shiboken6.isValid(self):
                self.fault.setText(explain(error))
                self.verb.setEnabled(True)

        self.verb.setEnabled(False)
        typed = (self.name.text(), self.description.text(), self.category.currentText())
        page.background.run(partial(managing.create, page.api, *typed), made, refused)


class SkillManaging:
    def __init__(self, page: PipelinePage, state: SkillsState) -> None:
        self._page, self._state = page, state

    @property
    def writable(self) -> bool:
        return not self._page.read_only

    @property
    def can_disable(self) -> bool:
        return self.writable and self._state.chosen is not None and "disabled" not in self._state.chosen.badges

    @property
    def can_enable(self) -> bool:
        return self.writable and self._state.chosen is not None and "disabled" in self._state.chosen.badges

    @property
    def can_delete(self) -> bool:
        return self.writable and self._state.chosen is not None

    @action("skill.new", "New skill", "Ctrl+N", icon="plus", when="writable")
    def create(self) -> None:
        categories = sorted({row.category for row in self._state.rows.values() if row.category})
        ask = partial(NewSkillDialog, self._page, categories)
        self._page.background.run(partial(managing.description_limit, self._page.api), ask, key="new")

    @action("skill.disable", "Disable the skill", icon="pause-circle", when="can_disable")
    def disable(self) -> None:
        def go_on(found: SkillDependents) -> None:
            self._after_asking(found, "Disable", "", partial(self._set_enabled, found.id, False))

        self._with_dependents(go_on)

    @action("skill.enable", "Enable the skill", icon="play-circle", when="can_enable")
    def enable(self) -> None:
        self._set_enabled(self._page.current, True)

    @action("skill.delete", "Delete the skill", icon="trash", when="can_delete")
    def delete(self) -> None:
        page = self._page

        def deleted(skill: SkillInTrash) -> None:
            restore = partial(managing.restore, page.api, skill.trash_id)
            undo = {"Undo": lambda: page.background.run(restore, lambda back: page.show_target(back.id))}
            page.banners.post("outcome", f"Deleted {skill.name}. It stays in the trash for 30 days.", "accent", undo)
            page.reload()

        def go_on(found: SkillDependents) -> None:
            if refusal := found.why_kept or page.unfinished_work():
                page.complain(refusal)
            else:
                delete = partial(page.background.run, partial(managing.delete, page.api, found), deleted)
                self._after_asking(found, "Delete", " It stays in the trash for 30 days.", delete)

        self._with_dependents(go_on)

    def _with_dependents(self, then: Callable[[SkillDependents], None]) -> None:
        self._page.background.run(partial(managing.dependents, self._page.api, self._page.current), then, key="users")

    def _after_asking(self, found: SkillDependents, verb: str, more: str, act: Callable[[], object]) -> None:
        """Only a skill that something loads needs the user's consent."""
        if not found.users:
            act()
            return
        others = len(found.users) - _MOST_NAMED
        users = ", ".join(found.users[:_MOST_NAMED]) + (f" and {others:,} more" if others > 0 else "")
        confirm(
            self._page, f"{verb} {found.name}?", f"These would go without it: {users}.{more}", verb, act, danger=True
        )

    def _set_enabled(self, skill_id: str, enabled: bool) -> None:
        def done(skill: SkillState) -> None:
            self._page.shell.toast(f"{'Disabled' if skill.disabled else 'Enabled'} {skill.name}.")
            self._page.reload()

        self._page.background.run(partial(managing.set_enabled, self._page.api, skill_id, enabled), done)
