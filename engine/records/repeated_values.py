"""Shortens a loop's JSON record where many items carry one large value."""

from collections import defaultdict
from typing import Any

import msgspec

from engine.records.steps import ItemPath, item_number
from engine.storage.files import MIB

MAX_REPEATED_BYTES = 4 * MIB
_LARGE_BYTES = 1024
_MOST_FIELDS = 32


def without_repeats(values: dict[ItemPath, Any], depth: int = 3) -> dict[ItemPath, Any]:
    """One port's values by item. If the repeats of large values add up to more than `MAX_REPEATED_BYTES`, only the
    first item has each, and the others have `{"$same_as_item": NUMBER}`. The same goes for each field of objects."""
    holders: dict[int, list[ItemPath]] = {}
    for item, value in values.items():
        if type(value) in (list, dict) or (type(value) is str and len(value) > _LARGE_BYTES):
            holders.setdefault(id(value), []).append(item)
    repeats, repeated_bytes = dict[ItemPath, Any](), 0
    for first, *others in holders.values():
        if others and (size := len(msgspec.json.encode(values[first]))) > _LARGE_BYTES:
            repeated_bytes += size * len(others)
            repeats |= {item: {"$same_as_item": item_number(first)} for item in others}
    if repeated_bytes > MAX_REPEATED_BYTES:
        values = values | repeats
    return _without_repeated_fields(values, depth - 1) if depth and holders else values


def _without_repeated_fields(values: dict[ItemPath, Any], depth: int) -> dict[ItemPath, Any]:
    fields: dict[str, dict[ItemPath, Any]] = defaultdict(dict)
    for item, value in values.items():
        if type(value) is dict and len(value) <= _MOST_FIELDS:
            for name, field in value.items():
                fields[name][item] = field
    changed: dict[ItemPath, Any] = {}
    for name, by_item in fields.items():
        if (shortened := without_repeats(by_item, depth)) is not by_item:
            changed |= {item: changed.get(item, values[item]) | {name: field} for item, field in shortened.items()}
    return values | changed if changed else values
