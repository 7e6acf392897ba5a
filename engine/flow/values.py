"""What travels on wires: port types, conversions and size limits."""

import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.storage.files import MIB, parse_json, pretty_json

MEDIA_KINDS = ("image", "audio", "video", "model3d")
FILE_TYPES = (*MEDIA_KINDS, "file")
RESERVED_KEYS = ("$media", "$large")

MAX_CHARACTERS = 16 * MIB
"""For one text."""
MAX_VALUES = 1_000_000
"""For what is cut from one text, and for data that is nested deeper than any table."""
MAX_DATA_VALUES = 30_000_000
MAX_DATA_CHARACTERS = 512 * MIB
"""For all that one wire carries. A table of a million rows and twenty columns fits."""
MAX_DEPTH = 64
_TABLE_DEPTH = 12

_is_text, _is_list, _is_object = (kind.__instancecheck__ for kind in (str, list, dict))
_MAY_HOLD_FLOAT = re.compile(rb"\d[.e]")
_LONGEST_PLAIN_NUMBER = 1e21
_TRUTHS = dict.fromkeys(("true", "yes", "1", "on"), True) | dict.fromkeys(("false", "no", "0", "off"), False)


def can_wire(source: str, target: str) -> bool:
    return (
        source == target
        or "any" in (source, target)
        or (target == "text" and source in ("number", "boolean", "json"))
        or (target == "file" and source in MEDIA_KINDS)
    )


def media_of(value: Any) -> dict[str, Any] | None:
    """The `{kind, file, mime, path}` of a media value."""
    media = value.get("$media") if isinstance(value, dict) else None
    return media if isinstance(media, dict) else None


def map_media(value: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    if media := media_of(value):
        return {"$media": change(media)}
    if isinstance(value, dict):
        return {key: map_media(item, change) for key, item in value.items()}
    return [map_media(item, change) for item in value] if isinstance(value, list) else value


def all_media(value: Any) -> list[dict[str, Any]]:
    if media := media_of(value):
        return [media]
    if not isinstance(value, dict | list):
        return []
    items = value.values() if isinstance(value, dict) else value
    return [media for item in items if isinstance(item, dict | list) for media in all_media(item)]


def all_texts(value: Any) -> Iterator[str]:
    """The texts in a value at any depth, but for its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from all_texts(item)


def defuse(value: Any) -> Any:
    """The value with its reserved keys renamed, so that outside data can't pass for a file that Clew has checked."""
    if isinstance(value, dict):
        return {f"_{key}" if key in RESERVED_KEYS else key: defuse(item) for key, item in value.items()}
    return [defuse(item) for item in value] if isinstance(value, list) else value


def check_size(value: Any, max_values: int = MAX_DATA_VALUES, max_characters: int = MAX_DATA_CHARACTERS) -> Any:
    """The value, if it fits on a wire. What it holds twice counts twice, as it does when it is recorded."""
    if type(value) is str:
        if len(value) > (most := min(max_characters, MAX_CHARACTERS)):
            raise InvalidInput(f"The data holds more than {most:,} characters.")
        return value
    if not isinstance(value, dict | list):
        return value
    level, values, characters = [value], 0, 0
    for depth in range(MAX_DEPTH + 1):
        # Level by level, so that Python's own loops do the work.
        kinds = set(map(type, level))
        objects: list[Any] = list(filter(_is_object, level)) if dict in kinds else []
        lists = list(filter(_is_list, level)) if list in kinds else []
        values += sum(map(len, objects)) + sum(map(len, lists))
        if values > (most := max_values if depth < _TABLE_DEPTH else min(max_values, MAX_VALUES)):
            raise InvalidInput(f"The data holds more than {most:,} values.")
        characters += sum(map(len, chain.from_iterable(objects)))
        if str in kinds:
            characters += sum(map(len, filter(_is_text, level)))
        if characters > max_characters:
            raise InvalidInput(f"The data holds more than {max_characters:,} characters.")
        if not objects and not lists:
            return value
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    raise InvalidInput(f"The data is nested more than {MAX_DEPTH} levels deep.")


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | dict) and not value)


def canonical(value: Any) -> bytes:
    """A value as bytes that are equal for equal JSON: 1 is 1.0 at any depth, but false is not 0 and "1" is not 1."""
    encoded = msgspec.json.encode(value, order="sorted")
    return msgspec.json.encode(_plain_numbers(value), order="sorted") if _MAY_HOLD_FLOAT.search(encoded) else encoded


def _plain_numbers(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        # As it is written: int(1e23) has digits that nobody gave it.
        return int(Decimal(repr(value)))
    if isinstance(value, dict):
        return {key: _plain_numbers(item) for key, item in value.items()}
    return [_plain_numbers(item) for item in value] if isinstance(value, list) else value


def sample(value: Any) -> str:
    text = to_text(value[:20] if type(value) is list else value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def to_text(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(_plain_numbers(value) if abs(value) < _LONGEST_PLAIN_NUMBER else value)
    media = media_of(value)
    return str(media.get("path", "")) if media else pretty_json(value).decode()


def to_number(value: Any) -> int | float:
    if isinstance(value, int | float):
        return int(value) if isinstance(value, bool) else value
    if isinstance(value, str) and "_" not in value:
        for parse in (int, float):
            try:
                if isinstance(number := parse(value), int) or math.isfinite(number):
                    return number
            except (ValueError, OverflowError):
                continue
    raise InvalidInput(f"{sample(value)} is not a number.")


def as_list(value: Any, what: str = "It") -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput(f"{what} needs a list, but got {sample(value)}.")
    return value


def to_boolean(value: Any) -> bool:
    if isinstance(value, int | float):
        return value != 0
    if isinstance(value, str) and (word := value.strip().lower()) in _TRUTHS:
        return _TRUTHS[word]
    raise InvalidInput(f"{sample(value)} is neither true nor false.")


def to_json(value: Any) -> Any:
    """Text is parsed if the whole of it is JSON, and otherwise stays text. For what is typed, or only shown."""
    if not isinstance(value, str):
        return value
    try:
        return defuse(check_size(msgspec.json.decode(value)))
    except (msgspec.DecodeError, RecursionError):
        return value


def read_as_json(value: Any, expected: bool = False) -> Any:
    """Text gives the one JSON value in it, as `json_in` finds it, and otherwise stays text. For what a wire carries."""
    if not isinstance(value, str):
        return value
    # Its patterns take long to compile, and most commands never need them.
    from engine.flow.json_text import json_in

    found = json_in(value, expected)
    return defuse(check_size(found.value)) if found else value


def json_setting(value: Any, title: str) -> Any:
    """The value of a JSON setting. Text is parsed; anything else is JSON already."""
    if isinstance(value, str):
        from engine.flow.json_text import json_in

        # Text that is no JSON at all is parsed again, for the message that names the line.
        found = json_in(value)
        value = found.value if found else parse_json(value, title)
    return defuse(check_size(value))


def to_file(value: Any, kind: str) -> Any:
    media = media_of(value)
    if media is None:
        raise InvalidInput(f"{sample(value)} is not a file. Wire a File node or a media output here.")
    if kind != "file" and media.get("kind") not in (kind, "file"):
        raise InvalidInput(f"{media.get('file')} is {media.get('kind')}, but this port takes {kind}.")
    return value


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "text": to_text,
    "number": to_number,
    "boolean": to_boolean,
    "json": read_as_json,
}


def coerce(value: Any, port_type: str) -> Any:
    if value is None or port_type == "any":
        return value
    if port_type in _CONVERSIONS:
        return _CONVERSIONS[port_type](value)
    return to_file(value[0] if isinstance(value, list) and value else value, port_type)


def coerce_several(values: list[Any], port_type: str) -> list[Any]:
    """The values of a port that takes several wires. Lists of files are flattened."""
    if port_type in FILE_TYPES:
        values = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [coerce(value, port_type) for value in values]
