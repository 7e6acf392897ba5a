"""What the views of a cron job and of a webhook route have in common: problems, skills and delivery targets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.home.crons.delivery import Target
from engine.home.problems import Problem

if TYPE_CHECKING:
    from engine.home.skills.skill_set import Resolution

__all__ = ["AttachedSkill", "Problem", "Target"]


class AttachedSkill(Struct, frozen=True):
    """A skill that a job or a route names."""

    name: str
    skill_id: str
    """The listed skill that the name leads to, if any."""
    description: str
    message: str
    """Why Hermes does not load it."""


def attached_skills(resolutions: "Mapping[str, Resolution]") -> list[AttachedSkill]:
    return [
        AttachedSkill(
            name,
            found.skills[0].id if found.skills else "",
            found.skill.description if found.skill else "",
            found.message,
        )
        for name, found in resolutions.items()
    ]
