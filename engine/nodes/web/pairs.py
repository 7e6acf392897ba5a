"""Reads a setting that holds names and values, however it was written."""

import re
from typing import Any

from engine.errors import InvalidInput
from engine.flow.values import is_empty, sample, to_text
from engine.storage.files import parse_json

_LINE = re.compile(r"([^:=]+)[:=](.*)")
_OPENS_JSON = re.compile(r"\s*(?:\[|\{(?![{%#]))")


def named_values(stored: Any, title: str) -> list[tuple[str, Any]]:
    """From an object or its JSON text, a list of `{name, value}` or of pairs, or lines of `name: value`."""
    if is_empty(stored):
        return []
    if isinstance(stored, str):
        stored = parse_json(stored, title) if opens_json(stored) else stored.splitlines()
    if isinstance(stored, dict):
        return list(stored.items())
    if not isinstance(stored, list):
        raise InvalidInput(f"{title}: {sample(stored)} is not an object of names and values.")
    return [_pair(row, title) for row in stored if not is_empty(row)]


def opens_json(text: str) -> bool:
    """Whether a text starts as a JSON object or list does, and not as an expression."""
    return bool(_OPENS_JSON.match(text))


def _pair(row: Any, title: str) -> tuple[str, Any]:
    if isinstance(row, dict) and "value" in row and (name := row.get("name") or row.get("key")):
        return to_text(name), row["value"]
    if isinstance(row, list) and len(row) == 2:
        return to_text(row[0]), row[1]
    if isinstance(row, str) and (line := _LINE.fullmatch(row)):
        return line[1].strip(), line[2].strip()
    raise InvalidInput(f"{title}: {sample(row)} is not a name and a value.")
