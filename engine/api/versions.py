"""A flow's earlier saves."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.reading import FlowFaults, faults_of
from engine.api.flows.saving import author_of_edit, check_edit, with_triggers_in_step
from engine.api.flows.sources import flow_from, for_caller
from engine.flow.changes import Changes, changes_between
from engine.flow.model import Flow
from engine.flow.versions import FlowVersion

__all__ = ["FlowVersion", "RevertedFlow", "VersionPair", "compare", "kept", "revert"]


class VersionPair(Struct, frozen=True):
    before: Flow
    after: Flow
    changes: Changes
    """Found before the two were masked, so a changed secret counts."""


class RevertedFlow(Struct, frozen=True):
    flow: Flow
    faults: FlowFaults


@query()
def kept(context: Context, flow: str) -> list[FlowVersion]:
    """The saves that are kept, newest first. The flow's own file may be damaged."""
    library = context.workspace.library
    return library.versions.list(library.find_id(flow))


@query()
def compare(context: Context, flow: str, old: int, new: int | None = None) -> VersionPair:
    """Two revisions of a flow, and the nodes that differ. With no `new`, the second is the flow as it is stored."""
    library = context.workspace.library
    flow_id = library.find_id(flow)
    before = library.versions.get(flow_id, old)
    after = library.get(flow_id) if new is None else library.versions.get(flow_id, new)
    return VersionPair(for_caller(context, before), for_caller(context, after), changes_between(before, after))


@command()
def revert(context: Context, flow: str, revision: int) -> RevertedFlow:
    """Save an earlier version as the newest. The flow's grants are dropped."""
    library = context.workspace.library
    flow_id = library.find_id(flow)
    # Only then is the stored flow read, since a person may be mending a damaged one.
    if context.actor.is_agent:
        check_edit(context, flow_from(context, flow_id), library.versions.get(flow_id, revision))
    restored = with_triggers_in_step(context, library.restore_version(flow_id, revision, author_of_edit(context)))
    return RevertedFlow(for_caller(context, restored), faults_of(context, context.workspace.catalog.graph(restored)))
