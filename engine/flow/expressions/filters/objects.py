"""Filters, functions and methods for objects and JSON, and for values that may be missing."""

import json
from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.keys import sort_keys
from engine.flow.expressions.operators import MAX_ITEMS, as_json, child, key_of, list_of, object_of
from engine.flow.expressions.registry import builtin
from engine.flow.expressions.scope import SECRET, MissingValue, NameScope
from engine.flow.values import MAX_CHARACTERS, check_size, json_setting

_MAX_INDENT = 8


@builtin("filter", "default", "d")
def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    """This value in place of one that is missing or null; with `true` after it, also for an empty one."""
    return default_value if value is None or (boolean and not value) else value


@builtin("filter", "tojson", "to_json")
def _to_json(value: Any, indent: int | None = None) -> str:
    """As JSON text."""
    return json.dumps(
        as_json(check_size(value, MAX_ITEMS, MAX_CHARACTERS)),
        ensure_ascii=False,
        indent=indent and min(indent, _MAX_INDENT),
    )


@builtin("filter", "from_json", "fromjson")
def _from_json(value: Any) -> Any:
    """The value that JSON text stands for."""
    return json_setting(value, "The text") if type(value) is str else value


@builtin("filter", "keys")
@builtin("method", "keys")
def _keys(value: Any) -> list[str]:
    """The names of an object's fields."""
    return list(object_of(value))


@builtin("filter", "values")
@builtin("method", "values")
def _values(value: Any) -> list[Any]:
    """The values of an object's fields."""
    return list(object_of(value).values())


@builtin("filter", "items")
@builtin("method", "items")
def _items(value: Any) -> list[Any]:
    """An object as a list of `[name, value]`."""
    return [list(pair) for pair in object_of(value).items()]


@builtin("filter", "dictsort")
def _sorted_items(value: Any, case_sensitive: bool = False, by: str = "key", reverse: bool = False) -> list[Any]:
    """As `items`, sorted by "key" or by "value"."""
    pairs, side = _items(value), ("key", "value").index(by)
    names = [name if case_sensitive else name.casefold() for name, _ in pairs]
    keys = names if by == "key" else sort_keys([pair[side] for pair in pairs], case_sensitive)
    return [pairs[place] for place in sorted(range(len(pairs)), key=keys.__getitem__, reverse=reverse)]


@builtin("filter", "get")
@builtin("method", "get")
def _get(value: Any, name: Any, default: Any = None) -> Any:
    """A field, or `default` if there is none."""
    try:
        return child(object_of(value), name, "")
    except MissingValue:
        return default


@builtin("filter", "merge", "combine")
def _merge(value: Any, *others: Any, **fields: Any) -> dict[str, Any]:
    """An object with more fields, or other values: `item | merge({"total": 3})`."""
    merged = object_of(value).copy()
    for other in others:
        merged |= object_of(other)
    return merged | fields if fields else merged


@builtin("filter", "pick")
def _pick(value: Any, *names: Any) -> dict[str, Any]:
    """An object with only these fields."""
    return {key_of(name): child(value, name, "The object") for name in _names(names)}


@builtin("filter", "omit")
def _omit(value: Any, *names: Any) -> dict[str, Any]:
    """An object without these fields."""
    unwanted = _names(names)
    return {name: field for name, field in object_of(value).items() if name not in unwanted}


def _names(given: tuple[Any, ...]) -> Any:
    return given[0] if len(given) == 1 and type(given[0]) is list else given


@builtin("function", "dict", "namespace")
def _dict(source: Any = None, /, **fields: Any) -> dict[str, Any]:
    """An object from named values, and from another object or a list of pairs: `dict(item, total=3)`."""
    if type(source) is list:
        return {key_of(name): field for name, field in map(list_of, source)} | fields
    return fields if source is None else object_of(source) | fields


@builtin("function", "secret")
def _secret(scope: NameScope, name: str) -> Any:
    """A value of the profile's `.env`. Only in an HTTP request or a command."""
    if scope[SECRET] is None:
        raise InvalidInput("secret() works only in an HTTP request or a command, when the call is made.")
    return scope[SECRET](name)
