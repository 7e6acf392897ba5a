"""Reads what Hermes, its agent and its users write into a home, as leniently as Hermes does."""

import json
import sqlite3
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from engine.errors import ClewError, InvalidInput
from engine.home.state_db import connect_read_only


def parse_records(text: str, path: Path) -> Any:
    """Parse one of Hermes' JSON files.

    Unlike strict JSON, this allows raw control characters and half a surrogate pair.
    """
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        why = error.msg if text.strip() else "the file is empty"
        raise InvalidInput(f"{path} is not valid JSON: line {error.lineno}: {why}.") from None
    except (RecursionError, ValueError):
        raise InvalidInput(f"{path} is nested too deeply, or holds too long a number.") from None


def text_of(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def names_of(value: Any) -> tuple[str, ...]:
    """A list, or one name that stands for a list, without blanks or repeats."""
    if not value:
        return ()
    items = value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(name for item in items if item and (name := text_of(item).strip())))


def moment_of(value: Any) -> float | None:
    """An ISO time as epoch seconds. With no zone it is local time."""
    try:
        moment = datetime.fromisoformat(value.strip().upper()).timestamp()
        datetime.fromtimestamp(moment)
    except (AttributeError, ValueError, OverflowError, OSError):
        return None
    return moment


def foreign_zone(value: Any, expected: tzinfo | None) -> tzinfo | None:
    """The offset that an ISO time was written with, unless the expected zone has it then. None is this machine's."""
    try:
        moment = datetime.fromisoformat(value.strip().upper())
        return moment.tzinfo if moment.utcoffset() != moment.astimezone(expected).utcoffset() else None
    except (AttributeError, ValueError, OverflowError, OSError):
        return None


def read_rows(path: Path, query: str, arguments: Sequence[Any] = ()) -> list[dict[str, Any]]:
    """Query one of Hermes' databases. A missing file or table has no rows."""
    if not path.is_file():
        return []
    try:
        with connect_read_only(path) as connection:
            return [dict(row) for row in connection.execute(query, arguments)]
    except sqlite3.Error as error:
        if str(error).startswith("no such table"):
            return []
        raise ClewError(f"{path} can't be read: {error}.") from None
