"""What the agent or an update did to a skill since the user last looked, and putting it back."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import shiboken6
from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.skills.feature import SkillFeature
from app.pipeline.inspector import InspectorSection, notice
from app.text.words import count, relative
from engine.errors import ClewError, explain
from engine.home.skills import Skill, SkillSet
from engine.layers.changes import FileChange
from engine.layers.skill_changes import Restored, Sighting, SkillChanges, left_out_in_words
from widgets.item_list import ListItem
from widgets.parts import ElidedLabel, button, column, frame, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.skills.page import SkillsPage

CHANGED, EARLIER = "What changed", "Earlier version"
_DELETED = "deleted:"


class WhatChanged(SkillFeature):
    order = 55
    menu = ("skill.seen_all", "skill.trash")

    def __init__(self, page: "SkillsPage") -> None:
        super().__init__(page)
        self._sightings = SkillChanges(self.workspace.home)
        self._known: dict[str, Sighting] = {}

    @property
    def has_news(self) -> bool:
        return not self.page.read_only and any(each.state == "changed" for each in self._known.values())

    @action("skill.seen_all", "Mark all changed skills as seen", icon="checks", when="has_news")
    def mark_all_seen(self) -> None:
        changed = [each for each in self._known.values() if each.state == "changed"]
        done = f"Marked {count(len(changed), 'skill')} as seen."

        def mark() -> None:
            for each in changed:
                self._sightings.mark_seen(each.id, each.latest)

        self._act(mark, done)

    @property
    def writable(self) -> bool:
        return not self.page.read_only

    @action("skill.trash", "Restore a skill from the trash", icon="arrow-counter-clockwise", when="writable")
    def restore_from_trash(self) -> None:
        from app.pages.layers.trash_picker import offer_trash

        offer_trash(self.page, ("skill", "version"), self._restored)

    def survey(self, skills: SkillSet) -> dict[str, Sighting] | str:
        try:
            known = self._sightings.known() if self.page.read_only else self._sightings.look(skills)
        except (ClewError, OSError) as error:
            return explain(error)
        return {key: replace(each, stamp="") for key, each in known.items() if each.state or each.earlier}

    def surveyed(self, result: dict[str, Sighting] | str) -> None:
        self.page.banners.dismiss("sightings")
        if isinstance(result, str):
            self.page.banners.post("sightings", f"Changes to skills can't be followed. {result}", "warn")
        else:
            self._known = result
        # The row of a deleted skill is about to go if it has come back.
        if (back := self.page.skills.get(self.page.current.removeprefix(_DELETED))) and back is not self.skill:
            self.page.show_target(back.id)

    def written(self, skill: Skill, before: str, after: str) -> None:
        # The save is done whatever happens here, and the next survey reports any fault.
        with suppress(ClewError, OSError):
            self._sightings.note_own_edit(skill.id, before, after)

    def badges(self, skill: Skill) -> list[str]:
        return ["changed"] if skill.id in self._known and self._known[skill.id].state else []

    def extra_items(self) -> list[ListItem]:
        return [
            ListItem(_DELETED + each.id, each.name, "Clew has a copy", "trash", "bad", badge="deleted", group="Deleted")
            for each in self._known.values()
            if each.gone
        ]

    def view_of(self, item_id: str) -> QWidget | None:
        sighting = self._known.get(item_id.removeprefix(_DELETED))
        return self._view(sighting) if sighting else None

    def tabs(self, skill: Skill) -> dict[str, Callable[[], QWidget]]:
        sighting = self._known.get(skill.id)
        return {CHANGED if sighting.state else EARLIER: partial(self._view, sighting)} if sighting else {}

    def details(self, skill: Skill) -> QWidget | None:
        sighting = self._known.get(skill.id)
        if not sighting or not sighting.state:
            return None
        words = notice("warn", f"It changed since you last looked. Clew noticed {relative(sighting.changed_at)}.")
        return InspectorSection(
            CHANGED, words, row(button("See what changed", partial(self.page.show_view, CHANGED)), None)
        )

    def _view(self, sighting: Sighting) -> QWidget:
        from app.pages.layers.files_pane import FilesPane

        since = "" if sighting.state else sighting.earlier
        words, before = {
            "changed": ("Since you last looked", "As you last saw it"),
            "deleted": (f"Deleted; Clew noticed {relative(sighting.changed_at)}", "As it last was"),
            "": ("Put aside when you last restored it or marked it as seen", "Earlier"),
        }[sighting.state]
        if sighting.left_out:
            words += f". Clew has no copy of {left_out_in_words(sighting.left_out)}"
        bar = row(margins=(Space.M, Space.S))
        bar.addWidget(ElidedLabel(words, "muted"), 1)
        if not self.page.read_only and not sighting.external:
            bar.addWidget(button("Restore", partial(self._restore, sighting, since), icon="arrow-u-up-left"))
        if not self.page.read_only and sighting.state:
            bar.addWidget(
                button("Move to the trash" if sighting.gone else "Mark as seen", partial(self._seen, sighting))
            )
        files, layout = FilesPane("what-changed"), column(frame(bar, "bar"), spacing=0)
        layout.addWidget(files, 1)

        def show(found: list[FileChange]) -> None:
            if shiboken6.isValid(files):
                files.show_files(found, before, "Now")

        self.page.background.run(partial(self._sightings.changes, sighting, since), show)
        return frame(layout)

    def _seen(self, sighting: Sighting) -> None:
        done = f"{sighting.name} stays in the trash for 30 days." if sighting.gone and not sighting.external else ""
        self._act(partial(self._sightings.mark_seen, sighting.id, sighting.latest), done)

    def _restore(self, sighting: Sighting, snapshot: str) -> None:
        more = "" if sighting.gone else f" What it replaced is under {EARLIER}."
        restore = partial(self._sightings.restore, sighting.id, sighting.latest, snapshot)
        self.page.background.run(restore, lambda restored: self._restored(restored, more))

    def _restored(self, restored: Restored, more: str = "") -> None:
        if restored.missing:
            self.page.banners.post("restored", restored.message + more, "warn")
        else:
            self.page.shell.toast(restored.message + more)
        self.page.refresh()
        # A survey that listed the skills just before it came back drops its row, and the selection with it.
        if self.page.current != restored.id:
            self.page.show_target(restored.id)

    def _act(self, work: Callable[[], object], done: str) -> None:
        def finished(_: object) -> None:
            if done:
                self.page.shell.toast(done)
            self.page.refresh()

        self.page.background.run(work, finished)


FEATURE = WhatChanged
