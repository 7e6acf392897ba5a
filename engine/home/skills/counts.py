"""What Hermes has counted of each skill's use, in `skills/.usage.json`."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from engine.errors import InvalidInput
from engine.home.config import section
from engine.home.profiles import Home
from engine.storage.files import read_json


class SkillCounts(Struct, frozen=True, gc=False):
    """Times are in epoch seconds, and 0 if Hermes has none."""

    uses: int = 0
    last_used: float = 0
    created: float = 0
    pinned: bool = False


def counts_file(home: Home) -> Path:
    return home.path / "skills" / ".usage.json"


def read_counts(home: Home) -> dict[str, SkillCounts]:
    """By skill name."""
    path = counts_file(home)
    stored = read_json(path) if path.exists() else {}
    if not isinstance(stored, dict):
        raise InvalidInput(f"{path} does not hold Hermes' counts.")
    return {name: _counts_of(section(record)) for name, record in stored.items()}


def _counts_of(record: dict[str, object]) -> SkillCounts:
    # When the agent opens a skill, Hermes counts both a view and a use.
    numbers = (str(record.get(key)).removesuffix(".0") for key in ("use_count", "view_count"))
    uses = max((int(number) for number in numbers if number.isdecimal() and len(number) < 16), default=0)
    last_used = max(_time_of(record.get("last_used_at")), _time_of(record.get("last_viewed_at")))
    return SkillCounts(uses, last_used, _time_of(record.get("created_at")), bool(record.get("pinned")))


def _time_of(stamp: object) -> float:
    try:
        moment = datetime.fromisoformat(str(stamp))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
