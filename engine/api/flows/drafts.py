"""Drafts: the unsaved work of a window, kept so that it outlasts a crash."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import for_caller
from engine.errors import ClewError, explain
from engine.flow.library import Draft
from engine.flow.model import Flow


class OpenedFlow(Struct, frozen=True):
    stored: Flow
    draft: Draft | None = None
    draft_problem: str = ""
    """Why the draft can't be brought back, if there was one."""


@query(by="person")
def open_for_editing(context: Context, flow_id: str) -> OpenedFlow:
    """A stored flow, and any draft of it that no other window has. A read-only actor is given no draft."""
    library = context.workspace.library
    stored = for_caller(context, library.get(flow_id))
    try:
        draft = None if context.actor.read_only else library.claim_draft(flow_id)
    except (ClewError, OSError) as error:
        return OpenedFlow(stored, draft_problem=explain(error))
    if draft is None:
        return OpenedFlow(stored)
    return OpenedFlow(stored, Draft(for_caller(context, draft.base), for_caller(context, draft.flow)))


@query(by="person")
def open_first(context: Context, preferred: str) -> OpenedFlow | None:
    """As `open_for_editing`, for the flow with the preferred id, or else the newest that can be read."""
    ids = [entry.id for entry in context.workspace.library.entries() if not entry.problem]
    return open_for_editing.within(context, preferred if preferred in ids else ids[0]) if ids else None


@command(by="person")
def keep_draft(context: Context, draft: Draft) -> None:
    """Keep unsaved work, in place of this window's last draft of that flow."""
    context.workspace.library.keep_draft(draft)


@command(by="person")
def drop_draft(context: Context, flow_id: str) -> None:
    """Forget this window's draft of a flow, which has been saved or undone."""
    context.workspace.library.drop_draft(flow_id)


@command(by="person")
def discard_changes(context: Context, flow: Flow) -> None:
    """Put unsaved work that the user throws away into the trash, as a file that can be imported."""
    context.workspace.library.keep_discarded(flow)
