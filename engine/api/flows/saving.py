"""The rules by which an actor's edit of a flow is saved, whichever front end it came from."""

from contextlib import suppress

from engine.api.core.context import Context
from engine.errors import ClewError, Refused
from engine.flow.library import Author
from engine.flow.limits import limits_of
from engine.flow.model import Flow


def author_of_edit(context: Context) -> Author:
    """Who an edit is recorded as made by.

    With nobody at the terminal this may well be an agent, whose edits drop grants.
    """
    return "user" if context.actor.is_person else "agent"


def author_of_filing(context: Context) -> Author:
    """Who a rename, a copy or a new flow is recorded as made by. They change no node, so a script's keep the grants."""
    return "agent" if context.actor.is_agent else "user"


def check_edit(context: Context, before: Flow, after: Flow) -> None:
    """Raises Refused if this actor may not make the edit."""
    from engine.triggers import edit_limits

    if context.actor.masking_in_force != "none":
        edit_limits.refuse_masks_over_secrets(before, after)
    if context.actor.is_agent:
        edit_limits.check_edit(context.workspace, before, after)
        if before.extra != after.extra and limits_of(after).allows_more_than(limits_of(before)):
            raise Refused("Only the user can raise a flow's limits on model calls and dollars.")


def save_edit(context: Context, edited: Flow, base: Flow) -> Flow:
    """Save an edit of the stored flow `base`. One that changes nothing saves nothing, and so drops no grant."""
    if edited.same_content(base):
        return base
    check_edit(context, base, edited)
    return with_triggers_in_step(context, context.workspace.library.save(edited, base, author_of_edit(context)))


def with_triggers_in_step(context: Context, saved: Flow) -> Flow:
    """The flow, once the jobs and routes of its triggers have followed the save, if it is active."""
    from engine.triggers.active_flows import is_active

    if is_active(context.home.data_dir, saved.id):
        from engine.triggers.activation import follow_edit

        # The save has succeeded. The flow's triggers show what went wrong here.
        with suppress(ClewError, OSError):
            follow_edit(context.workspace, saved)
    return saved
