"""Choosing something in the trash of layers and skills, and bringing it back."""

from collections.abc import Callable, Collection
from functools import partial

from app.shell.page import Page
from app.text.words import relative
from engine.api import skill_changes
from engine.api.skill_changes import Restored, TrashedItem
from widgets.item_list import ListItem
from widgets.picker import Picker

_KINDS = {
    "layer": "Copy, forgotten",
    "candidate": "Unconfirmed version, discarded",
    "skill": "Skill, deleted",
    "file": "File, deleted",
    "version": "Earlier version, put aside",
}


def offer_trash(page: Page, kinds: Collection[str], then: Callable[[Restored], object]) -> None:
    def bring_back(item_id: str) -> None:
        page.background.run(partial(skill_changes.bring_back, page.api, item_id), then)

    def offer(found: list[TrashedItem]) -> None:
        rows = [
            ListItem(item.id, item.name, f"{_KINDS[item.kind]} {relative(item.deleted_at)}", "trash")
            for item in found
            if item.kind in kinds
        ]
        if rows:
            Picker(page, "the trash", rows, bring_back)
        else:
            page.shell.toast("The trash is empty.")

    page.background.run(partial(skill_changes.list_trash, page.api), offer)
