"""Reads and writes JSON and JSON Lines."""

import re
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.values import check_size, defuse
from engine.nodes.file_data.options import FileOptions
from engine.nodes.file_data.tables import MAX_CELLS
from engine.storage.files import parse_json, pretty_json


def read_json_text(text: str, options: FileOptions) -> Any:
    if not text.strip():
        raise InvalidInput(f"{options.name} is empty, and so is not valid JSON.")
    return _checked(parse_json(text, options.name), text)


def read_json_lines(text: str, options: FileOptions) -> list[Any]:
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                values.append(msgspec.json.decode(line))
            except (msgspec.DecodeError, RecursionError) as error:
                raise InvalidInput(f"{options.name}, line {number}, is not valid JSON: {error}.") from None
    return _checked(values, text)


def json_text(value: Any) -> str:
    return pretty_json(value).decode() + "\n"


def json_lines(value: Any) -> str:
    return msgspec.json.Encoder().encode_lines(as_items(value)).decode()


def json_with_items(text: str, value: Any, options: FileOptions) -> str:
    """The list in this text, longer by the value's items. All before its closing bracket stays as it is."""
    old = parse_json(text, options.name)
    if not isinstance(old, list):
        raise InvalidInput(f"{options.name} holds no list, so nothing can be appended to it.")
    if not (items := as_items(value)):
        return text
    closing = len(text.rstrip()) - 1
    last = len(text[:closing].rstrip())
    added = json_text(items).strip().removeprefix("[").removesuffix("\n]")
    return f"{text[:last]}{',' if old else ''}{added}{text[last:closing] or chr(10)}{text[closing:]}"


def as_items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _checked(value: Any, text: str) -> Any:
    check_size(value, MAX_CELLS, len(text))
    return defuse(value) if re.search(r'"(?:\$|\\u0024)', text) else value
