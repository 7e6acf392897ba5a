"""How much each skill is used, how large and how old it is; and the ways to filter and sort skills by that."""

import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from engine.home.skills import Skill
from engine.home.skills.counts import SkillCounts

if TYPE_CHECKING:
    from engine.home.skills.index import SkillScan

RECENT_DAYS = 30
"""Hermes' curator archives a skill that has not been used for so long."""
LARGE_BYTES = 20_000
_NOT_COUNTED = SkillCounts()

SkillOrder = Literal["use", "last-used", "size", "newest", "age"]
SkillFilter = Literal["used", "unused", "twins", "large", "new", "disabled"]


class SkillActivity(Struct, frozen=True, gc=False):
    """Times are in epoch seconds."""

    uses: int
    last_used: float
    """0 if it never was."""
    size: int
    """Of its SKILL.md, in bytes."""
    created: float
    """By Hermes' record, or else when its SKILL.md was last written."""
    unused: bool
    """No job or route names it, and Hermes has not loaded it in RECENT_DAYS."""


ORDERS: dict[SkillOrder, Callable[[SkillActivity], float]] = {
    "use": lambda activity: -activity.uses,
    "last-used": lambda activity: -activity.last_used,
    "size": lambda activity: -activity.size,
    "newest": lambda activity: -activity.created,
    "age": lambda activity: activity.created,
}
"""The sort key of each."""


def activity_of(skill: Skill, scan: "SkillScan") -> SkillActivity:
    counts = scan.counts.get(skill.name, _NOT_COUNTED)
    is_loaded = _is_recent(counts.last_used) or (counts.uses > 0 and not counts.last_used)
    unused = not is_loaded and not scan.usage.of(skill.id)
    return SkillActivity(counts.uses, counts.last_used, skill.size, counts.created or skill.written_at, unused)


def passes(only: SkillFilter, activity: SkillActivity, badges: Collection[str], has_twins: bool) -> bool:
    return {
        "used": not activity.unused,
        "unused": activity.unused,
        "twins": has_twins,
        "large": activity.size > LARGE_BYTES,
        "new": _is_recent(activity.created),
        "disabled": "disabled" in badges,
    }[only]


def _is_recent(moment: float) -> bool:
    return time.time() - moment < RECENT_DAYS * 86400
