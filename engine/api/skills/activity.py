"""How much each skill is used, how large and how old it is; and the ways to filter and sort skills by that."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from engine.home.skills import Skill
from engine.home.skills.counts import SkillCounts

if TYPE_CHECKING:
    from engine.home.skills.index import SkillScan

RECENT_DAYS = 30
"""Hermes' curator archives a skill that has not been used for so long."""
LARGE_BYTES = 20 * 1024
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
    new: bool
    """It was added in the last RECENT_DAYS."""

    def passes(self, only: SkillFilter, badges: Collection[str], has_twins: bool) -> bool:
        return {
            "used": not self.unused,
            "unused": self.unused,
            "twins": has_twins,
            "large": self.size > LARGE_BYTES,
            "new": self.new,
            "disabled": "disabled" in badges,
        }[only]

    def sort_key(self, order: SkillOrder) -> float:
        return {
            "use": -self.uses,
            "last-used": -self.last_used,
            "size": -self.size,
            "newest": -self.created,
            "age": self.created,
        }[order]


def activity_of(skill: Skill, scan: "SkillScan") -> SkillActivity:
    counts = scan.counts.get(skill.name, _NOT_COUNTED)
    is_loaded = _is_recent(counts.last_used) or (counts.uses > 0 and not counts.last_used)
    unused = not is_loaded and not scan.usage.of(skill.id) and not scan.problems_with_counts
    created = counts.created or skill.written_at
    return SkillActivity(counts.uses, counts.last_used, skill.size, created, unused, _is_recent(created))


def _is_recent(moment: float) -> bool:
    return time.time() - moment < RECENT_DAYS * 86400
