"""Changing a flow's nodes and wires: by operations, as a whole, by extracting a sub-flow, and by quoting commands."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.flows.library import NamedFlow, unsaved_flow
from engine.api.flows.reading import FlowFaults, faults_of
from engine.api.flows.saving import author_of_edit, check_edit, save_edit, with_triggers_in_step
from engine.api.flows.sources import checked_graph, flow_from, for_caller
from engine.errors import ClewError, Conflict
from engine.flow.model import Flow
from engine.flow.operations import Op, apply_ops, find_node
from engine.flow.tools import TOOL_PREFIX
from engine.flow.values import check_size


class AppliedOps(Struct, frozen=True):
    flow: Flow
    """As it was saved."""
    results: list[dict[str, str | list[str]]]
    """For each operation, the ids of what it made or changed."""
    refs: dict[str, str]
    """The id of the node behind each `ref`."""
    faults: FlowFaults


class ExtractedFlow(Struct, frozen=True):
    outer: Flow
    """The flow with one Run flow node in place of those that were chosen."""
    node_id: str
    """That node."""
    inner: NamedFlow


class QuotedFlow(Struct, frozen=True):
    id: str
    revision: int
    quoted: list[str]
    """The titles of the nodes that are now Tool steps."""


@command()
def apply(
    context: Context,
    flow: str,
    ops: Any,
    base_revision: int | None = None,
    name: str = "",
    template: str = "",
    lay_out: bool = False,
) -> AppliedOps:
    """Apply the user's JSON list of operations, all or none, and save the flow.

    With no `flow` it makes one, from `name` and `template`. `lay_out` arranges one that had no nodes, unless the
    operations place them.
    """
    workspace = context.workspace
    base = flow_from(context, flow) if flow else None
    if base and base_revision not in (None, base.revision):
        raise Conflict(f"The flow is at revision {base.revision}, not {base_revision}. Nothing was changed.")
    # Whatever is no operation is refused below, with its place in the list.
    listed = [op if isinstance(op, dict) else {} for op in ops] if isinstance(ops, list) else []
    if context.actor.is_agent:
        from engine.triggers.edit_limits import refuse_masked_ops

        refuse_masked_ops(check_size(listed))
    _learn_new_tools(context, listed)
    start = base or unsaved_flow(context, name or None, template)
    applied = apply_ops(start, ops, workspace.catalog)
    edited = applied.flow
    if lay_out and not start.nodes and not any("x" in op or "y" in op for op in listed):
        edited = apply_ops(edited, [{"op": "auto_layout"}], workspace.catalog).flow
    if base:
        saved = save_edit(context, edited, base)
    else:
        check_edit(context, start, edited)
        saved = workspace.library.add(edited, author_of_edit(context))
    faults = faults_of(context, workspace.catalog.graph(saved))
    return AppliedOps(for_caller(context, saved), applied.results, applied.refs, faults)


@command(by="person")
def save(context: Context, flow: Flow, base: Flow) -> Flow:
    """Save a whole flow, which was edited from `base`. Raises StaleRevision if that is no longer what is stored."""
    return for_caller(context, save_edit(context, flow, base))


@command(by="person")
def save_over(context: Context, flow: Flow, theirs: Flow | None) -> Flow:
    """Save a flow that changed elsewhere meanwhile. `theirs` is what is stored, and is kept as a copy."""
    library = context.workspace.library
    if theirs:
        check_edit(context, theirs, flow)
        library.duplicate(theirs, "changed elsewhere")
    return for_caller(context, with_triggers_in_step(context, library.save(flow, theirs)))


@command()
def extract(context: Context, flow: str, nodes: list[str], name: str) -> ExtractedFlow:
    """Turn some nodes, by id or title, into a flow of their own, and save both flows or neither."""
    before = flow_from(context, flow)
    node_ids = [find_node(before.nodes, reference).id for reference in nodes]
    # Before the sub-flow is added, since a new flow may drop the grants of those that run its name.
    check_edit(context, before, replace(before, nodes={k: n for k, n in before.nodes.items() if k not in node_ids}))
    with _extracting(context, before, node_ids, name) as extracted:
        return replace(extracted, outer=for_caller(context, save_edit(context, extracted.outer, before)))


@command(by="person")
def extract_unsaved(context: Context, flow: Flow, node_ids: list[str], name: str) -> ExtractedFlow:
    """As `extract`, for a flow that is being edited. Only the sub-flow is saved."""
    with _extracting(context, flow, node_ids, name) as extracted:
        return replace(extracted, outer=for_caller(context, extracted.outer))


@command()
def quote(context: Context, flow: str, node: str = "") -> QuotedFlow:
    """Turn each Template that feeds a command or code, or this node's, into one Tool step, and save the flow."""
    from engine.flow.quote_command import with_commands_quoted

    before = flow_from(context, flow)
    only = find_node(before.nodes, node).id if node else None
    after, titles = with_commands_quoted(checked_graph(context, before), context.workspace.catalog, only)
    saved = save_edit(context, after, before)
    return QuotedFlow(saved.id, saved.revision, titles)


@command()
def learn_tools(context: Context) -> None:
    """Ask Hermes which tools it has, so that they can be added as nodes. With no Hermes, those last seen stay."""
    with suppress(ClewError):
        context.workspace.refresh_tools(context.cancellation)


@contextmanager
def _extracting(context: Context, flow: Flow, node_ids: list[str], name: str) -> Iterator[ExtractedFlow]:
    """Stores the sub-flow, which gives the Run flow node its ports, and removes it again if the rest fails."""
    from engine.flow.extract import extract as plan_extraction

    library, catalog = context.workspace.library, context.workspace.catalog
    plan = plan_extraction(catalog.graph(flow), node_ids, name, catalog)
    inner = library.add(plan.flow, author_of_edit(context))
    try:
        applied = apply_ops(flow, plan.ops(inner.id), catalog)
        yield ExtractedFlow(applied.flow, applied.refs["inner"], NamedFlow.of(inner))
    except (ClewError, OSError):
        library.take_back_add(inner.id)
        raise


def _learn_new_tools(context: Context, ops: list[Op]) -> None:
    """Starting Hermes takes seconds, so it is asked only about a tool that is new to Clew."""
    types = {str(op.get("type")) for op in ops}
    tools = {kind.removeprefix(TOOL_PREFIX) for kind in types if kind.startswith(TOOL_PREFIX)}
    has_preset = any(kind.startswith("preset.") for kind in types)
    if not tools and not has_preset:
        return
    known = context.workspace.toolbox.schemas
    if not known or tools - known.keys():
        learn_tools.within(context)
