"""Choosing something in the trash of layers and skills, and bringing it back."""

from collections.abc import Callable, Collection
from functools import partial

from app.shell.page import Page
from app.text.words import relative
from engine.layers.skill_changes import Restored
from engine.layers.trash import TrashedItem, bring_back, list_trash
from engine.storage.redact import redact
from widgets.item_list import ListItem
from widgets.picker import Picker

_KINDS = {
    "layer": "Layer, forgotten",
    "candidate": "Candidate, dropped",
    "skill": "Deleted skill, put aside",
    "version": "Earlier version, put aside",
}


def offer_trash(page: Page, kinds: Collection[str], then: Callable[[Restored], object]) -> None:
    home = page.workspace.home

    def offer(found: list[TrashedItem]) -> None:
        by_id = {item.id: item for item in found if item.kind in kinds}
        rows = [
            ListItem(item.id, redact(item.name), f"{_KINDS[item.kind]} {relative(item.deleted_at)}", "trash")
            for item in by_id.values()
        ]
        if rows:
            Picker(
                page, "the trash", rows, lambda key: page.background.run(partial(bring_back, home, by_id[key]), then)
            )
        else:
            page.shell.toast("The trash is empty.")

    page.background.run(partial(list_trash, home), offer)
