"""All that layers and the tracking of skills have put aside in the last 30 days, and bringing it back."""

from typing import Literal

from msgspec import Struct

from engine.errors import InvalidInput, NotFound
from engine.home.profiles import Home
from engine.layers.layers import Layers
from engine.layers.skill_changes import Restored, SkillChanges
from engine.layers.store import Store


class TrashedItem(Struct, frozen=True):
    """A forgotten layer, a dropped candidate, a deleted skill or file, or a version of a skill that was replaced."""

    id: str
    kind: Literal["layer", "candidate", "skill", "file", "version"]
    name: str
    place: str
    """The id of the layer or the skill."""
    deleted_at: str


def list_trash(home: Home) -> list[TrashedItem]:
    """All that is in the trash of layers and skills, the newest first."""
    from engine.layers.deleting import SkillTrash

    items = [
        TrashedItem(each.id, each.kind, each.layer.label, each.layer.id, each.deleted_at)
        for each in Store(home).trashed()[0]
    ]
    items += [
        TrashedItem(each.id, "skill" if each.was_deleted else "version", each.name, each.skill_id, each.put_aside_at)
        for each in SkillChanges(home).put_aside()
    ]
    items += [
        TrashedItem(each.id, "file" if each.file else "skill", each.title, each.skill_id, each.deleted_at)
        for each in SkillTrash(home).entries()
    ]
    return sorted(items, key=lambda item: item.deleted_at)[::-1]


def find_in_trash(home: Home, wanted: str) -> TrashedItem:
    """Find an item by its id, or by a name that only one has. A deleted skill comes before its earlier versions."""
    items = list_trash(home)
    named = [item for item in items if wanted.casefold() in (item.name.casefold(), item.place.casefold())]
    whole = [item for item in named if item.kind in ("layer", "skill")]
    matches = [item for item in items if item.id == wanted] or whole or named
    if len(matches) > 1:
        choices = ", ".join(f"{item.id} ({item.kind}, {item.deleted_at})" for item in matches)
        raise InvalidInput(f"{wanted!r} fits several things in the trash. Give one of: {choices}.")
    if not matches:
        raise NotFound(f"There is no {wanted!r} in the trash. `clew layers trash` lists what is.")
    return matches[0]


def bring_back(home: Home, item: TrashedItem) -> Restored:
    from engine.layers.deleting import SkillTrash

    if SkillTrash(home).holds(item.id):
        return SkillTrash(home).bring_back(item.id)
    if item.kind in ("skill", "version"):
        return SkillChanges(home).bring_back(item.id)
    return Restored(Layers(home).bring_back(item.id), item.name)
