"""What Hermes has counted of each skill's use, in `skills/.usage.json`."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput
from engine.home.config import section
from engine.home.guarded import exact_text
from engine.home.json_edit import with_member, without_member
from engine.home.profiles import Home
from engine.storage.files import read_json, write_atomic
from engine.storage.locks import locked


class SkillCounts(Struct, frozen=True, gc=False):
    """Times are in epoch seconds, and 0 if Hermes has none."""

    uses: int = 0
    last_used: float = 0
    created: float = 0
    pinned: bool = False
    curated: bool = False
    """Hermes' curator archives it once it goes unused."""


def counts_file(home: Home) -> Path:
    return home.path / "skills" / ".usage.json"


def read_counts(home: Home) -> dict[str, SkillCounts]:
    """By skill name."""
    path = counts_file(home)
    stored = read_json(path) if path.exists() else {}
    if not isinstance(stored, dict):
        raise InvalidInput(f"{path} does not hold Hermes' counts.")
    return {name: _counts_of(section(record)) for name, record in stored.items()}


def change_counts(home: Home, name: str, change: Callable[[dict[str, Any]], Any]) -> None:
    """Replace a skill's entry by what `change` makes of it, under Hermes' lock. Nothing removes the entry."""
    path = counts_file(home)
    with locked(path.with_name(f"{path.name}.lock")):
        try:
            stored = section(read_json(path))
        except (ClewError, OSError):
            # Hermes too takes a file that it can't read for empty.
            stored = {}
        text, entry = exact_text(path) if stored else "{}", change(section(stored.get(name)))
        if not entry and name not in stored:
            return
        text = with_member(text, [name], entry) if entry else without_member(text, name)
        write_atomic(path, text.encode(), path.stat().st_mode & 0o777 if path.exists() else 0o600)


def set_pinned(home: Home, name: str, pinned: bool) -> None:
    def change(entry: dict[str, Any]) -> dict[str, Any] | None:
        return entry | {"pinned": pinned} if pinned or entry.keys() - {"pinned"} else None

    change_counts(home, name, change)


def _counts_of(record: dict[str, object]) -> SkillCounts:
    # When the agent opens a skill, Hermes counts both a view and a use.
    numbers = (str(record.get(key)).removesuffix(".0") for key in ("use_count", "view_count"))
    uses = max((int(number) for number in numbers if number.isdecimal() and len(number) < 16), default=0)
    last_used = max(_time_of(record.get("last_used_at")), _time_of(record.get("last_viewed_at")))
    curated = record.get("created_by") == "agent" or record.get("agent_created") is True
    return SkillCounts(uses, last_used, _time_of(record.get("created_at")), bool(record.get("pinned")), curated)


def _time_of(stamp: object) -> float:
    try:
        moment = datetime.fromisoformat(str(stamp))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
