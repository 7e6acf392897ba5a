"""Shows what the agent or an update did to a skill since the user last looked, and puts it back."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.editing.files_pane import ChangedFilesPane
from app.editing.skill_trash import offer_trash
from app.pages.skills.lazy_tabs import TabMakers
from app.pipeline.inspector import InspectorSection, notice
from app.pipeline.page import PipelinePage
from app.text.words import count, relative
from engine.api import skill_changes
from engine.api.skill_changes import FileTexts, Restored, SeenSkill
from engine.api.skills.notes import ChangedSkill, SkillNotes
from widgets.item_list import ListItem
from widgets.parts import ElidedLabel, button, column, frame, row
from widgets.theme import Space

DELETED = "deleted:"
"""How the id of a deleted skill's row begins."""
_CHANGED_TAB, _EARLIER_TAB = "What changed", "Earlier version"


class WhatChanged:
    def __init__(self, page: PipelinePage, show_tab: Callable[[str], object]) -> None:
        self._page, self._show_tab = page, show_tab
        self._known: dict[str, ChangedSkill] = {}

    @property
    def writable(self) -> bool:
        return not self._page.read_only

    @property
    def has_news(self) -> bool:
        return self.writable and any(each.state == "changed" for each in self._known.values())

    @action("skill.seen_all", "Mark all changed skills as seen", icon="checks", when="has_news")
    def mark_all_seen(self) -> None:
        changed = [each for each in self._known.values() if each.state == "changed"]
        self._mark_seen(changed, f"Marked {count(len(changed), 'skill')} as seen.")

    @action("skill.trash", "Restore a skill from the trash", icon="arrow-counter-clockwise", when="writable")
    def restore_from_trash(self) -> None:
        offer_trash(self._page, ("skill", "file", "version"), self._restored)

    def take(self, notes: SkillNotes) -> None:
        self._page.banners.dismiss("changes")
        if notes.problem:
            self._page.banners.post("changes", f"Changes to skills can't be followed. {notes.problem}", "warn")
        else:
            self._known = {each.id: each for each in notes.changed}

    def badges(self, skill_id: str) -> list[str]:
        return ["changed"] if skill_id in self._known and self._known[skill_id].state else []

    def deleted_items(self) -> list[ListItem]:
        return [
            ListItem(DELETED + each.id, each.name, "Clew has a copy", "trash", "bad", badge="deleted", group="Deleted")
            for each in self._known.values()
            if each.state == "deleted"
        ]

    def deleted_view(self, item_id: str) -> QWidget:
        skill = self._known.get(item_id.removeprefix(DELETED))
        return self._view(skill) if skill else QWidget()

    def tabs(self, skill_id: str) -> TabMakers:
        skill = self._known.get(skill_id)
        return {_CHANGED_TAB if skill.state else _EARLIER_TAB: partial(self._view, skill)} if skill else {}

    def section(self, skill_id: str) -> QWidget | None:
        """Its part of the inspector."""
        skill = self._known.get(skill_id)
        if not skill or not skill.state:
            return None
        words = notice("warn", f"It changed since you last looked. Clew noticed {relative(skill.changed_at)}.")
        see = button("See what changed", partial(self._show_tab, _CHANGED_TAB))
        return InspectorSection(_CHANGED_TAB, words, row(see, None))

    def _view(self, skill: ChangedSkill) -> QWidget:
        page, since = self._page, "" if skill.state else skill.earlier
        words, before = {
            "changed": ("Since you last looked", "As you last saw it"),
            "deleted": (f"Deleted; Clew noticed {relative(skill.changed_at)}", "As it last was"),
            "": ("Put aside when you last restored it or marked it as seen", "Earlier"),
        }[skill.state]
        if skill.left_out:
            words += f". Clew has no copy of {skill.left_out}"
        bar = row(margins=(Space.M, Space.S))
        bar.addWidget(ElidedLabel(words, "muted"), 1)
        if self.writable and not skill.external:
            bar.addWidget(button("Restore", partial(self._restore, skill, since), icon="arrow-u-up-left"))
        if self.writable and skill.state == "deleted":
            kept = "" if skill.external else f"{skill.name} stays in the trash for 30 days."
            bar.addWidget(button("Move to the trash", partial(self._mark_seen, [skill], kept)))
        elif self.writable and skill.state:
            bar.addWidget(button("Mark as seen", partial(self._mark_seen, [skill], "")))
        pane, layout = ChangedFilesPane("what-changed", page.background), column(frame(bar, "bar"), spacing=0)
        layout.addWidget(pane, 1)

        def show(files: list[FileTexts]) -> None:
            if shiboken6.isValid(pane):
                by_path = {file.path: file for file in files}
                pane.show_files(files, before, "Now", lambda path: by_path[path])

        page.background.run(partial(skill_changes.changed_files, page.api.revealing(), skill.id, since), show)
        return frame(layout)

    def _mark_seen(self, skills: list[ChangedSkill], outcome: str) -> None:
        def finished(_: None) -> None:
            if outcome:
                self._page.shell.toast(outcome)
            self._page.reload()

        seen = [SeenSkill(skill.id, skill.latest) for skill in skills]
        self._page.background.run(partial(skill_changes.mark_seen, self._page.api, seen), finished)

    def _restore(self, skill: ChangedSkill, snapshot: str) -> None:
        more = "" if skill.state == "deleted" else f" What it replaced is under {_EARLIER_TAB}."
        restore = partial(skill_changes.restore, self._page.api, SeenSkill(skill.id, skill.latest), snapshot)
        self._page.background.run(restore, lambda restored: self._restored(restored, more))

    def _restored(self, restored: Restored, more: str = "") -> None:
        if restored.missing:
            self._page.banners.post("restored", restored.message + more, "warn")
        else:
            self._page.shell.toast(restored.message + more)
        self._page.reload()
        # A listing from just before it came back drops its row, and the selection with it.
        if self._page.current != restored.id:
            self._page.show_target(restored.id)
