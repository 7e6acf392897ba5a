"""Creating, disabling, enabling, deleting and restoring skills.

None is open to an agent. Hermes gives it a tool for that, under the user's settings for approvals and scans.
"""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.skills.stored import index_of
from engine.errors import Conflict, NotFound, Refused
from engine.layers import trash
from engine.layers.deleting import SkillTrash, why_kept
from engine.layers.skill_changes import Restored


class SkillState(Struct, frozen=True):
    id: str
    name: str
    path: str
    disabled: bool


class SkillDependents(Struct, frozen=True):
    """What to know before a skill is disabled or deleted."""

    id: str
    name: str
    version: int
    users: list[str]
    """What would go without it, in words such as "the cron Nightly"."""
    why_kept: str
    """Why it can't be deleted."""


class SkillInTrash(Struct, frozen=True):
    id: str
    name: str
    trash_id: str


@query()
def description_limit(context: Context) -> int:
    """How many characters this Hermes allows a new skill's description."""
    from engine.layers.creating import longest_description

    return longest_description(context.home)


@command(by="no_agent")
def create(context: Context, name: str, description: str, category: str = "", instructions: str = "") -> SkillState:
    """Make a skill in `skills/`. It is disabled only if config.yaml already names it so."""
    from engine.layers.creating import create_skill

    return _state(context, create_skill(context.home, name, description, category, instructions))


@query()
def dependents(context: Context, wanted: str) -> SkillDependents:
    """The jobs, routes, bundles, flows and other skills that load a skill now."""
    from engine.layers.loaders import calling_skills, other_loaders

    scan = index_of(context).scan()
    skill = scan.skills.find(wanted)
    users = [f"the {use.kind} {use.name}" for use in scan.usage.of(skill.id)]
    users += other_loaders(context.home, context.workspace.library, scan.skills, [skill]).get(skill.id, [])
    users += [f"the skill {name}" for name in calling_skills(scan.skills, [skill])]
    if scan.usage.problems:
        users.append("whatever is in a file that could not be read")
    pinned = skill.name in scan.counts and scan.counts[skill.name].pinned
    return SkillDependents(
        skill.id, skill.name, skill.version, users, why_kept(context.home, skill, scan.skills, pinned)
    )


@command(by="no_agent")
def set_enabled(context: Context, wanted: str, enabled: bool) -> SkillState:
    """Change `skills.disabled` in config.yaml, and none of its other bytes."""
    from engine.home.skills import disabling

    skill = index_of(context).scan().skills.find(wanted)
    (disabling.enable if enabled else disabling.disable)(context.home, skill)
    return _state(context, skill.id)


@command(by="no_agent")
def delete(context: Context, shown: SkillDependents) -> SkillInTrash:
    """Move a skill to the trash for 30 days, unless it or what loads it differs from what was `shown`."""
    now = dependents.within(context, shown.id)
    if now.why_kept:
        raise Refused(now.why_kept)
    if now.version != shown.version or len(now.users) > len(shown.users):
        raise Conflict(f"{now.name}, or what loads it, has changed meanwhile. Nothing was deleted.")
    skill, _ = index_of(context).find(now.id)
    trash_id = SkillTrash(context.home).delete(skill)
    index_of(context).scan()
    return SkillInTrash(skill.id, skill.name, trash_id)


@command(by="no_agent")
def restore(context: Context, wanted: str) -> Restored:
    """Bring back the last deleted skill of this name or id, whoever deleted it, or a thing by its id in the trash."""
    from engine.api import skill_changes

    key = wanted.strip().casefold()
    for entry in reversed(SkillTrash(context.home).entries()):
        if key in (entry.id, entry.title.casefold()) or (key == entry.skill_id.casefold() and not entry.file):
            return SkillTrash(context.home).bring_back(entry.id)
    if any(each.state == "deleted" for each in skill_changes.news.within(context, wanted)):
        return skill_changes.restore_named.within(context, wanted)
    for item in trash.list_trash(context.home):
        if item.kind == "skill" and key in (item.id, item.name.casefold(), item.place.casefold()):
            return trash.bring_back(context.home, item)
    raise NotFound(f"No skill {wanted!r} was deleted in the last 30 days. `clew skill trash` lists those that were.")


def _state(context: Context, skill_id: str) -> SkillState:
    skill = index_of(context).scan().skills.find(skill_id)
    return SkillState(skill.id, skill.name, skill.file, skill.disabled)
