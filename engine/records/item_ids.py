"""Names for loop items that follow an item's value, and so outlast inserting, removing and reordering others."""

from collections import Counter
from pathlib import PurePath
from typing import Any

from engine.flow.values import map_media
from engine.storage.files import digest

NESTED = "/"
"""Joins the ids of an outer and an inner loop's item."""


def comparable(value: Any) -> Any:
    """A file lies in another folder in each run, under a name that comes from its content."""
    return map_media(value, lambda media: {"name": PurePath(str(media.get("path"))).name})


def item_ids(items: list[Any]) -> list[str]:
    """An id for each item: a digest of its value, and which of the equal items it is."""
    seen: Counter[str] = Counter()
    ids = []
    for item in items:
        value = digest(comparable(item))[:16]
        seen[value] += 1
        ids.append(f"{value}-{seen[value]}")
    return ids
