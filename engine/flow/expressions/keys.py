"""The keys by which items are sorted, grouped and matched, for the list nodes and the list filters alike."""

from collections.abc import Hashable
from datetime import date, datetime
from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.operators import NUMBERS, as_json, described
from engine.flow.expressions.text_order import refuse_misleading_order
from engine.flow.values import canonical, check_size, to_text


def sort_keys(keys: list[Any], case_sensitive: bool = False) -> list[Any]:
    """Keys that Python can order. Raises unless they are all of one kind. Lists are ordered part by part."""
    kinds = set(map(type, keys))
    if kinds <= {int, float} or kinds in ({bool}, {date}, {datetime}):
        return keys
    if kinds == {str}:
        refuse_misleading_order(keys)
        return keys if case_sensitive else list(map(str.casefold, keys))
    if kinds == {date, datetime}:
        zone = next(key.tzinfo for key in keys if type(key) is datetime)
        return [key if type(key) is datetime else datetime(key.year, key.month, key.day, tzinfo=zone) for key in keys]
    if kinds == {list} and len(set(map(len, keys))) == 1 and keys[0]:
        columns = (sort_keys(list(column), case_sensitive) for column in zip(*keys, strict=True))
        return list(zip(*columns, strict=True))
    for number, key in enumerate(keys, 1):
        if key is None or type(key) is dict:
            remedy = "Give it a value with `| default(…)`." if key is None else "Sort by one of its fields."
            raise InvalidInput(f"Item {number:,} can't be put in order by {described(key)}. {remedy}")
    is_number = type(keys[0]) in NUMBERS
    others = (place for place, key in enumerate(keys) if not (type(key) in NUMBERS and is_number))
    place = next((place for place in others if type(keys[place]) is not type(keys[0])), None)
    if place is None:
        raise InvalidInput("Lists can be put in order only if they are all of one length.")
    raise InvalidInput(
        f"Item 1 has {described(keys[0])} and item {place + 1:,} has {described(keys[place])}, which can't be put in "
        "order. Use `| number` or `| string` to make them alike."
    )


def match_keys(keys: list[Any]) -> list[Hashable]:
    """Keys that are equal for equal values: 1 is 1.0, but true is not 1."""
    if set(map(type, keys)) <= {str, int}:
        return keys
    return [key if type(key) is str or type(key) is int else _match_key(key) for key in check_size(keys)]


def _match_key(key: Any) -> Hashable:
    if type(key) is float:
        return int(canonical(key)) if key.is_integer() else key
    return canonical(as_json(key))


def refuse_mixed_keys(keys: set[Hashable]) -> None:
    """Raises if one key is there both as a number and as text, which would quietly fail to match."""
    if str in set(map(type, keys)):
        for key in keys:
            if type(key) in NUMBERS and to_text(key) in keys:
                raise InvalidInput(
                    f"{to_text(key)} is there both as a number and as text, which don't match. "
                    "Use `| number` or `| string` to make them alike."
                )


def grouped(items: list[Any], keys: list[Any]) -> list[tuple[Any, list[Any]]]:
    """Each key with its items, in the order first seen."""
    groups: dict[Hashable, tuple[Any, list[Any]]] = {}
    for item, key, match in zip(items, keys, match_keys(keys), strict=True):
        if group := groups.get(match):
            group[1].append(item)
        else:
            groups[match] = key, [item]
    refuse_mixed_keys(set(groups))
    return list(groups.values())
