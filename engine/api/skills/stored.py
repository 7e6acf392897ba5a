"""Helpers that give a use case the profile's skill index, or a SKILL.md to read and write."""

from contextlib import suppress

from engine.api.core.context import Context, OpenProfile
from engine.errors import ClewError
from engine.home.skills.document import SkillDocument
from engine.home.skills.index import SkillIndex


def index_of(context: Context) -> SkillIndex:
    return context.profile.part(_new_index)


def open_document(context: Context, wanted: str) -> SkillDocument:
    skill, _ = index_of(context).find(wanted)

    def note_own_edit(before: str, after: str) -> None:
        from engine.layers.skill_changes import SkillChanges

        # The save is done whatever happens here, and the next look at the skills reports any fault.
        with suppress(ClewError, OSError):
            SkillChanges(context.home).note_own_edit(skill.id, before, after)

    # What an agent writes stays news to the user.
    return SkillDocument(context.home, skill, [note_own_edit] if context.actor.is_person else [])


def _new_index(profile: OpenProfile) -> SkillIndex:
    return SkillIndex(profile.home)
