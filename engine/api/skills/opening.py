"""What the Skills page opens with, in one call."""

from contextlib import suppress

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.skills import browsing, details
from engine.errors import ClewError


class SkillsOpening(Struct, frozen=True):
    listing: browsing.SkillRows
    first: details.SkillDetails | None = None
    """The skill of the first row, if it can be shown."""


@query(by="no_agent", masks_itself=True)
def open_skills(context: Context) -> SkillsOpening:
    """Every skill's row, and the whole of the first."""
    found = browsing.rows.within(context)
    if found.rows:
        # Choosing that skill says what is wrong with it.
        with suppress(ClewError, OSError):
            return SkillsOpening(found, masked(details.read.within(context, found.rows[0].id), context.actor))
    return SkillsOpening(found)
