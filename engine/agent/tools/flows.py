"""Tools that read and change flows."""

from contextlib import suppress
from typing import Annotated, Any

from engine.agent.tool import Caller, Json, about, acts, reads
from engine.agent.truncate import CUT, page, without_secret_inputs
from engine.errors import ClewError, Conflict, InvalidInput
from engine.flow.describe import (
    OPERATIONS_GUIDE,
    edge_for_agents,
    flow_heading,
    node_for_agents,
    node_types_for_agents,
)
from engine.flow.graph import Graph, Vertex
from engine.flow.groups import groups_of
from engine.flow.library import FlowEntry
from engine.flow.model import Flow
from engine.flow.operations import OpError, apply_ops, find_node
from engine.flow.values import canonical, check_size
from engine.nodes.catalog import TOOL_PREFIX
from engine.storage.redact import MASK
from engine.triggers.edit_limits import check_edit
from engine.workspace import Workspace

FlowName = Annotated[str, about("The flow's id or its whole name.")]
Offset = Annotated[int, about("The next_offset of the result before, to read on.", ge=0)]
_ISSUES_SHOWN = 20
_LISTED = ("id", "name", "description", "revision", "updated_at", "nodes", "problem")


@reads
def flow_list(caller: Caller, query: Annotated[str, about("Words to look for.")] = "", offset: Offset = 0) -> Json:
    """List the user's flows, newest first. A flow is a saved graph of tools, models and data that runs the same
    way each time. The skill clew:flows explains how to build one."""

    def describe(entry: FlowEntry) -> Json:
        return {name: value for name in _LISTED if (value := getattr(entry, name)) != ""}

    return page("flows", caller.workspace.library.entries(query), offset, describe)


@reads
def flow_get(
    caller: Caller,
    flow: FlowName,
    node: Annotated[str, about("Only this node, by id or title, with less cut from it.")] = "",
    revision: Annotated[int | None, about("Read an earlier version, from flow_versions.")] = None,
    run: Annotated[str, about("Read the graph as this run had it.")] = "",
    offset: Offset = 0,
) -> Json:
    """Read a flow's nodes, wires, faults and schedules. It gives each node's params and ports, the flow's
    revision, and which nodes a run would have call a model or a tool."""
    workspace = caller.workspace
    saved = wanted = workspace.library.find(flow)
    if run:
        wanted = workspace.runs.setup(run).flow
        if wanted.id != saved.id:
            raise InvalidInput(f"Run {run} is of another flow, {wanted.name}.")
    elif revision not in (None, saved.revision):
        wanted = workspace.library.versions.get(saved.id, revision or 0)
    graph = workspace.catalog.graph(wanted)

    def describe(vertex: Vertex) -> Json:
        return node_for_agents(vertex) | {"wires": [edge_for_agents(edge) for edge in vertex.incoming]}

    if node:
        shown: Json = {"nodes": [describe(graph.vertices[find_node(graph.flow.nodes, node).id])]}
    else:
        shown = page("nodes", list(graph.vertices.values()), offset, describe)
    shown = without_secret_inputs(shown, wanted)
    edges = [edge for entry in shown["nodes"] for edge in entry.pop("wires", ())]
    shown |= {"edges": edges} | ({"groups": groups[:50]} if (groups := groups_of(wanted)) else {})
    today = standing(workspace, graph) | _outlook(workspace, graph) if wanted is saved else {}
    return flow_heading(graph) | shown | today


@reads
def flow_node_types(
    caller: Caller,
    query: Annotated[str, about("Words to look for, or one type's id.")] = "",
    category: Annotated[str, about("Only this category.")] = "",
    offset: Offset = 0,
) -> Json:
    """Look up node types and their ports, to build a flow. It gives their params too. With no query and no category
    it gives a short index of all types, and the templates."""
    workspace = caller.workspace
    if not workspace.toolbox.schemas or not node_types_for_agents(workspace.catalog, query, category):
        with suppress(ClewError):
            workspace.refresh_tools()
    found = node_types_for_agents(workspace.catalog, query, category)
    if query.strip() or category.strip():
        return page("types", found, offset, lambda kind: kind)

    def briefly(kind: Json) -> Json:
        return {"type": kind["type"], "category": kind["category"], "description": kind.get("description", "")[:120]}

    templates = {template.id: template.flow.name for template in workspace.templates.all() if not template.problem}
    return page("types", found, offset, briefly) | {"templates": templates}


@acts
def flow_apply(
    caller: Caller,
    ops: Annotated[list[dict[str, Any]], about(OPERATIONS_GUIDE)],
    flow: Annotated[str, about("The flow to change. Leave it out to make a new one.")] = "",
    name: Annotated[str, about("The name of a new flow.")] = "",
    template: Annotated[str, about("The template that a new flow starts from.")] = "",
    base_revision: Annotated[int | None, about("Refuse if the flow is no longer at this revision.")] = None,
) -> Json:
    """Create or edit a flow with operations, and save it. An open canvas shows the change at once.
    Look up ports and params with flow_node_types first. Any change ends what the user granted to this flow."""
    workspace, library = caller.workspace, caller.workspace.library
    if flow and (name or template):
        raise InvalidInput("name and template are for a new flow. Rename a flow with the set_meta operation.")
    _learn_tools(workspace, check_size(ops))
    base = library.find(flow) if flow else None
    if base and base_revision not in (None, base.revision):
        raise Conflict(f"The flow is at revision {base.revision}, not {base_revision}. Read it again with flow_get.")
    start = base or (workspace.templates.instantiate(template, workspace.catalog) if template else Flow())
    _refuse_masks(ops)
    applied = apply_ops(start, ops, workspace.catalog)
    finishing: list[Json] = [{"op": "set_meta", "name": name}] if name else []
    if not start.nodes and not any("x" in op or "y" in op for op in ops):
        finishing.append({"op": "auto_layout"})
    edited = apply_ops(applied.flow, finishing, workspace.catalog).flow
    check_edit(workspace, start, edited)
    if base is None:
        saved = library.add(edited, "agent")
    else:
        saved = base if edited.same_content(base) else library.save(edited, base, "agent")
    graph = workspace.catalog.graph(saved)
    return {"flow": flow_heading(graph), "results": applied.results, "refs": applied.refs} | standing(workspace, graph)


@acts
def flow_template_save(
    caller: Caller,
    flow: FlowName,
    name: Annotated[str, about("Else the flow's name.", max_length=80)] = "",
    description: Annotated[str, about("Else the flow's description.", max_length=500)] = "",
    clear_inputs: Annotated[bool, about("Leave the values of input nodes out.")] = False,
    replace: Annotated[str, about("The id of a saved template to replace, which starts with u-.")] = "",
) -> Json:
    """Save a flow as a template that new flows can start from."""
    workspace = caller.workspace
    source = workspace.library.find(flow)
    ops: list[Json] = [
        {"op": "set_meta", "name": name or source.name, "description": description or source.description}
    ]
    for node_id, vertex in workspace.catalog.graph(source).vertices.items():
        if clear_inputs and vertex.spec.role == "input":
            ops.append({"op": "update_node", "node": node_id, "params": {vertex.spec.settings[0].name: None}})
    saved = workspace.templates.save(apply_ops(source, ops, workspace.catalog).flow, replace)
    return {"template": {"id": saved.id, "name": saved.flow.name, "description": saved.flow.description}}


def standing(workspace: Workspace, graph: Graph) -> Json:
    """What keeps a flow from running."""
    found: Json = {"issues": sorted(graph.issues, key=lambda issue: issue.level)[:_ISSUES_SHOWN]}
    blocked = [
        node_id
        for node_id, vertex in graph.vertices.items()
        if not all(held for _, held in workspace.consents(graph.flow.id, vertex))
    ]
    if blocked:
        found["needs_grant"] = blocked[:_ISSUES_SHOWN]
        found["note"] = "Only the user can allow these nodes: on their cards in Clew, or with `clew flow grant`."
    return found


def _outlook(workspace: Workspace, graph: Graph) -> Json:
    """What starts the flow by itself, and what its next run would do again."""
    from engine.triggers.routes import flow_routes
    from engine.triggers.schedules import scheduled

    flow_id, found = graph.flow.id, dict[str, list[Any]]()
    calls: Json = {}
    # A damaged jobs.json or run record must not hide the flow.
    with suppress(ClewError, OSError):
        found["webhooks"] = [route.name for route, link in flow_routes(workspace.home) if link.flow == flow_id]
        found["schedules"] = [
            {"job": job.id, "when": job.schedule.words, "health": job.health}
            for job, link in scheduled(workspace.home)
            if link.flow == flow_id
        ]
    with suppress(ClewError, OSError):
        ahead = workspace.forecast(graph)
        found |= {"stale": ahead.stale, "will_call": list(ahead.calls_by_node)}
        calls = {"calls": ahead.in_words} if ahead.calls_by_node else {}
    return {name: entries[:50] for name, entries in found.items() if entries} | calls


def _learn_tools(workspace: Workspace, ops: list[Json]) -> None:
    """Starting Hermes takes seconds, so it is asked only about a tool that is new to Clew."""
    types = {str(op.get("type")) for op in ops}
    wanted = {kind.removeprefix(TOOL_PREFIX) for kind in types if kind.startswith(TOOL_PREFIX)}
    known = workspace.toolbox.schemas
    if wanted - known.keys() or (not known and any(kind.startswith("preset.") for kind in types)):
        with suppress(ClewError):
            workspace.refresh_tools()


def _refuse_masks(ops: list[Json]) -> None:
    """An agent that writes back what it was shown would put the mask in place of the user's text."""
    for mark in (MASK.encode(), CUT.encode()):
        for index, op in enumerate(ops):
            if mark in canonical(op) and op.get("op") != "add_node":
                raise OpError(index, f"it holds {mark.decode()}, which stands for text that you were not shown.")
