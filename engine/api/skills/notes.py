"""What Clew itself knows of the listed skills: their layers, and which changed since the user last looked."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.layers.updates import announce
from engine.api.skills.stored import index_of
from engine.errors import ClewError, explain
from engine.layers.bundled import edited_skills, installed_hashes
from engine.layers.reports import LayerSummary, Reports
from engine.layers.skill_changes import SkillChanges, TrackedSkill, left_out_in_words


class ChangedSkill(Struct, frozen=True):
    """A skill that changed or was deleted, or that has an earlier version to go back to."""

    id: str
    name: str
    state: str
    """`changed`, `deleted`, or empty once the user has seen it."""
    latest: str
    earlier: str
    """The snapshot that was put aside when it was last restored or marked as seen."""
    external: bool
    changed_at: str
    left_out: str
    """The files that Clew has no copy of, in words."""


class SkillNotes(Struct, frozen=True):
    layers: list[LayerSummary] = []
    bundled: list[str] = []
    """The names of the skills that came with Hermes."""
    edited: list[str] = []
    """The ids of those that it no longer updates."""
    changed: list[ChangedSkill] = []
    problem: str = ""
    """Why changes can't be followed."""


@query()
def read(context: Context) -> SkillNotes:
    """The layers and unseen changes of the skills last listed. Unless read-only, it updates their snapshots."""
    home, skills = context.home, index_of(context).last_scan().skills
    changed, problem, tracker = [], "", SkillChanges(home)
    try:
        known = tracker.known() if context.actor.read_only else tracker.look(skills)
        changed = [_described(each) for each in known.values() if each.state or each.earlier]
    except (ClewError, OSError) as error:
        problem = explain(error)
    layers = Reports(home, skills).layers()
    announce(context, layers)
    edited = [skill.id for skill in edited_skills(home, skills)]
    return SkillNotes(layers, list(installed_hashes(home)), edited, changed, problem)


def _described(skill: TrackedSkill) -> ChangedSkill:
    left_out = left_out_in_words(skill.left_out)
    return ChangedSkill(
        skill.id, skill.name, skill.state, skill.latest, skill.earlier, skill.external, skill.changed_at, left_out
    )
