"""Listing the flows, and what is done to a flow as a whole: making, renaming, copying, deleting and restoring it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.api.flows.saving import author_of_edit, author_of_filing, check_edit, with_triggers_in_step
from engine.api.flows.sources import FlowSource, flow_from
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, InvalidInput, explain
from engine.flow.listing import FlowEntry
from engine.flow.model import Flow
from engine.flow.operations import apply_ops
from engine.storage.watching import Watched, changes


class NamedFlow(Struct, frozen=True):
    """The flow or template that a change was made to."""

    id: str
    name: str

    @classmethod
    def of(cls, flow: Flow) -> "NamedFlow":
        return cls(flow.id, flow.name)


class LibraryOverview(Struct, frozen=True):
    """All that the window's list of flows shows."""

    entries: list[FlowEntry]
    with_drafts: set[str]
    """The ids of the flows that have unsaved work."""
    statuses: dict[str, str]
    """By flow id: the status of its latest run, or of its unfinished one."""
    runs_problem: str
    """Why the runs can't be read, if they can't."""


class FlowsChanged(Event, frozen=True):
    """A flow was added, saved, activated or deleted, by any process."""


@query()
def search(context: Context, words: str = "") -> list[FlowEntry]:
    """The flows that have all of these words, newest first."""
    # Masking what only the search needed would take longer than the search.
    return [replace(entry, keywords="", runs=()) for entry in _entries(context, words)]


@query()
def overview(context: Context) -> LibraryOverview:
    """Every flow, with the state of its draft and of its runs."""
    from engine.records.unfinished import flow_statuses

    try:
        statuses, problem = flow_statuses(context.workspace.runs), ""
    except (ClewError, OSError) as error:
        statuses, problem = {}, explain(error)
    library = context.workspace.library
    return LibraryOverview(_entries(context), library.with_drafts(), statuses, problem)


def _entries(context: Context, words: str = "") -> list[FlowEntry]:
    from engine.triggers.active_flows import active_ids

    active, entries = active_ids(context.home.data_dir), context.workspace.library.entries(words)
    return [replace(entry, active=True) if entry.id in active else entry for entry in entries]


@command()
def create(context: Context, name: str | None = None, template: str = "") -> NamedFlow:
    """Make a flow, empty or from a template."""
    flow = unsaved_flow(context, name, template)
    return NamedFlow.of(context.workspace.library.add(flow, author_of_filing(context)))


@command()
def add(context: Context, flow: Flow) -> NamedFlow:
    """Store this as a new flow, under a new id and so with no grants."""
    check_edit(context, Flow(), flow)
    return NamedFlow.of(context.workspace.library.add(flow, author_of_edit(context)))


@command()
def rename(context: Context, flow: str, name: str) -> NamedFlow:
    """Rename a flow. Those that run it go on doing so."""
    before = flow_from(context, flow)
    after = renamed(context, before, name)
    check_edit(context, before, after)
    saved = context.workspace.library.save(after, before, author_of_filing(context))
    return NamedFlow.of(with_triggers_in_step(context, saved))


@command()
def duplicate(context: Context, source: FlowSource, label: str = "copy") -> NamedFlow:
    """Copy a flow, with the label after its name. The copy has no grants."""
    flow = flow_from(context, source)
    return NamedFlow.of(context.workspace.library.duplicate(flow, label, author_of_filing(context)))


@command()
def delete(context: Context, flow: str) -> NamedFlow:
    """Move a flow to the trash, also one whose file is damaged. It is deactivated, and its grants are dropped."""
    from engine.triggers.active_flows import is_active

    library = context.workspace.library
    flow_id = library.find_id(flow)
    try:
        name = library.get(flow_id).name
    except InvalidInput:
        name = library.path(flow_id).name
    if is_active(context.home.data_dir, flow_id):
        from engine.triggers.activation import deactivate

        deactivate(context.workspace, flow_id, flow_id)
    library.delete(flow_id)
    return NamedFlow(flow_id, name)


@query()
def trashed(context: Context) -> list[FlowEntry]:
    """The deleted flows, the last first. Each id is its id in the trash, and `updated_at` is when it was deleted."""
    return context.workspace.library.trashed()


@command()
def restore(context: Context, flow: str) -> NamedFlow:
    """Bring back a deleted flow, by its id in the trash, its own id or its name."""
    return NamedFlow.of(context.workspace.library.restore(flow))


@command(by="no_agent")
def mend(context: Context, flow_id: str) -> NamedFlow:
    """Move a flow's damaged file to the trash, and put its last save in its place."""
    return NamedFlow.of(context.workspace.library.mend(flow_id))


def unsaved_flow(context: Context, name: str | None, template: str) -> Flow:
    """A new flow, empty or from a template."""
    workspace = context.workspace
    flow = workspace.templates.instantiate(template, workspace.catalog) if template else Flow()
    return renamed(context, flow, name)


def renamed(context: Context, flow: Flow, name: str | None) -> Flow:
    """The flow under a new name, unsaved. None keeps its name, and an empty or too long one raises InvalidInput."""
    return apply_ops(flow, [{"op": "set_meta", "name": name}], context.workspace.catalog).flow


@watches(FlowsChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[FlowsChanged]:
    from engine.triggers.active_flows import active_folder

    folder = profile.workspace.library.folder
    # As a tree, so that an agent's edit shows on the canvas at once and not at the next look.
    for _ in changes(lambda: Watched(trees=[folder, active_folder(profile.workspace.data_dir)]), stop.wait):
        yield FlowsChanged()
