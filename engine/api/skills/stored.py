"""Helpers that give a use case the profile's skill index, or a SKILL.md to read and write."""

from contextlib import suppress

from engine.api.core.context import Context, OpenProfile
from engine.errors import ClewError
from engine.home.skills.document import SkillDocument
from engine.home.skills.index import SkillIndex
from engine.home.skills.model import SKILL_FILE


def index_of(context: Context) -> SkillIndex:
    return context.profile.part(_new_index)


def open_document(context: Context, wanted: str) -> SkillDocument:
    skill, _ = index_of(context).find(wanted)

    def note_own_edit(before: str, after: str) -> None:
        note_edit(context, skill.id, SKILL_FILE, before.encode(), after.encode())

    return SkillDocument(context.home, skill, [note_own_edit])


def note_edit(context: Context, skill_id: str, path: str, before: bytes | None, after: bytes | None) -> None:
    """Keep a person's own edit from showing as a change. What an agent writes stays news to the user."""
    from engine.layers.skill_changes import SkillChanges

    if context.actor.is_person:
        # The save is done whatever happens here, and the next look at the skills reports any fault.
        with suppress(ClewError, OSError):
            SkillChanges(context.home).note_own_edit(skill_id, before, after, path)


def _new_index(profile: OpenProfile) -> SkillIndex:
    return SkillIndex(profile.home)
