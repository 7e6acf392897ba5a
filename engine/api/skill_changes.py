"""What the agent or an update did to skills since the user last looked, and the trash of skills and layers."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.layers.permission import refuse_agents
from engine.errors import NotFound
from engine.layers import trash
from engine.layers.changes import ChangedFile, FilePatch, FileTexts
from engine.layers.skill_changes import Restored, SkillChanges, TrackedSkill
from engine.layers.trash import TrashedItem

__all__ = ["ChangedFile", "FileTexts", "Restored", "TrashedItem"]


class SkillNews(Struct, frozen=True):
    """A skill that was rewritten or deleted."""

    id: str
    name: str
    state: str
    files: list[FilePatch]


class SeenSkill(Struct, frozen=True):
    """A skill, and the latest snapshot of it that the user was shown."""

    id: str
    latest: str


@query()
def news(context: Context, skill: str | None = None) -> list[SkillNews]:
    """What changed, in all skills or in the one with this id or name."""
    return _described(context, _changed(context, skill))


@command()
def take_news(context: Context, skill: str | None = None) -> list[SkillNews]:
    """Give what `news` gives, and mark it as seen."""
    refuse_agents(context)
    changed = _changed(context, skill)
    described = _described(context, changed)
    mark_seen.within(context, [SeenSkill(each.id, each.latest) for each in changed])
    return described


@query()
def changed_files(context: Context, skill_id: str, since: str = "") -> list[FileTexts]:
    """The files that differ from what the user last saw, or from the snapshot `since`."""
    tracker = SkillChanges(context.home)
    tracked = tracker.known().get(skill_id)
    return [change.as_texts() for change in tracker.changes(tracked, since)] if tracked else []


@command()
def mark_seen(context: Context, skills: list[SeenSkill]) -> None:
    """Stop showing these changes. A deleted skill goes to the trash."""
    refuse_agents(context)
    tracker = SkillChanges(context.home)
    for skill in skills:
        tracker.mark_seen(skill.id, skill.latest)


@command()
def restore(context: Context, skill: SeenSkill, snapshot: str = "") -> Restored:
    """Put back what the user last saw of a skill, or another snapshot."""
    refuse_agents(context)
    return SkillChanges(context.home).restore(skill.id, skill.latest, snapshot)


@command()
def restore_named(context: Context, wanted: str) -> Restored:
    """Put back the changed or deleted skill with this id or name, or else what has it in the trash."""
    refuse_agents(context)
    changed = _changed(context, wanted)
    if len(changed) > 1:
        fitting = ", ".join(each.id for each in changed)
        raise NotFound(f"{wanted!r} must name one changed or deleted skill. It fits: {fitting}.")
    if changed:
        return restore.within(context, SeenSkill(changed[0].id, changed[0].latest))
    return bring_back.within(context, wanted)


@query()
def list_trash(context: Context) -> list[TrashedItem]:
    """The layers, candidates, skills and versions that were put aside in the last 30 days, the newest first."""
    return trash.list_trash(context.home)


@command()
def bring_back(context: Context, wanted: str) -> Restored:
    """Take something out of the trash, by its id or name."""
    refuse_agents(context)
    return trash.bring_back(context.home, trash.find_in_trash(context.home, wanted))


def _changed(context: Context, wanted: str | None) -> list[TrackedSkill]:
    tracker = SkillChanges(context.home)
    known = tracker.known() if context.actor.read_only else tracker.look()
    return [each for each in known.values() if each.state and wanted in (None, each.id, each.name)]


def _described(context: Context, changed: list[TrackedSkill]) -> list[SkillNews]:
    tracker = SkillChanges(context.home)
    return [
        SkillNews(each.id, each.name, each.state, [change.as_patch() for change in tracker.changes(each)])
        for each in changed
    ]
