"""Turns the values of Python code and of YAML into JSON values, or says which one has no such form."""

import datetime
import math
import uuid
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from engine.errors import InvalidInput
from engine.flow.values import MAX_DEPTH, to_text

_PLAIN = frozenset((str, int, bool, type(None)))


class _NoJsonForm(Exception):
    def __init__(self, what: str) -> None:
        self.what = what
        self.keys: list[str | int] = []


def as_json_value(value: Any, source: str) -> Any:
    """Tuples and sets become lists, dates ISO text, and keys text."""
    try:
        return _converted(value, 0)
    except _NoJsonForm as fault:
        place = "".join(f"[{key!r}]" for key in reversed(fault.keys[-8:]))
        raise InvalidInput(f"{source} holds {fault.what}{place and f' at {place}'}, which JSON can't.") from None


def _converted(value: Any, depth: int) -> Any:
    if type(value) in _PLAIN:
        return value
    if depth > MAX_DEPTH:
        raise _NoJsonForm(f"more than {MAX_DEPTH} levels, or itself,")
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise _NoJsonForm("NaN" if math.isnan(value) else "infinity")
        return float(value)
    if isinstance(value, dict):
        fields = {key if type(key) is str else _key(key): _part(part, key, depth) for key, part in value.items()}
        if len(fields) < len(value):
            raise _NoJsonForm("two keys that are the same as text")
        return fields
    if isinstance(value, set | frozenset):
        # Sorted, so that each run gives the same list.
        value = sorted(value, key=lambda part: (0, part, "") if isinstance(part, int | float) else (1, 0, str(part)))
    if hasattr(value, "_asdict"):
        return _converted(value._asdict(), depth)
    if isinstance(value, list | tuple):
        return [_part(part, index, depth) for index, part in enumerate(value)]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, uuid.UUID | PurePath):
        return str(value)
    if getattr(value, "is_dataclass", False):
        return _converted(value.attributes, depth)
    raise _NoJsonForm(f"a value of the type {getattr(value, 'name', type(value).__name__)}")


def _part(value: Any, key: Any, depth: int) -> Any:
    try:
        return value if type(value) in _PLAIN else _converted(value, depth + 1)
    except _NoJsonForm as fault:
        fault.keys.append(key)
        raise


def _key(key: Any) -> str:
    plain = _converted(key, 0)
    if isinstance(plain, list | dict):
        raise _NoJsonForm(f"the key {key!r}")
    return "null" if plain is None else to_text(plain)
