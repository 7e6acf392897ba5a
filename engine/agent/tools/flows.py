"""Tools that read and change flows."""

from typing import Annotated, Any

from msgspec.structs import asdict

from engine.agent.tool import Json, about, acts, reads
from engine.agent.truncate import page
from engine.api import Api, flows, nodes, templates
from engine.api.flows import FlowEntry, FlowFaults
from engine.errors import InvalidInput
from engine.flow.describe import (
    OPERATIONS_GUIDE,
    edge_for_agents,
    filters_for_agents,
    flow_heading,
    node_for_agents,
    node_types_for_agents,
    wires_into,
)
from engine.flow.groups import groups_of
from engine.flow.operations import find_node
from engine.flow.tools import TOOL_PREFIX

FlowName = Annotated[str, about("The flow's id or its whole name.")]
Offset = Annotated[int, about("The next_offset of the result before, to read on.", ge=0)]
_ISSUES_SHOWN = 20
_ENTRIES_SHOWN = 50
_LISTED = ("id", "name", "description", "revision", "updated_at", "nodes", "problem")


@reads
def flow_list(api: Api, query: Annotated[str, about("Words to look for.")] = "", offset: Offset = 0) -> Json:
    """List the user's flows, newest first. A flow is a saved graph of tools, models and data that runs the same
    way each time. The skill clew:flows explains how to build one."""

    def describe(entry: FlowEntry) -> Json:
        listed = {name: value for name in _LISTED if (value := getattr(entry, name)) != ""}
        return listed | {"active": True} if entry.active else listed

    return page("flows", flows.search(api, query), offset, describe)


@reads
def flow_get(
    api: Api,
    flow: FlowName,
    node: Annotated[str, about("Only this node, by id or title, with less cut from it.")] = "",
    revision: Annotated[int | None, about("Read an earlier version, from flow_versions.")] = None,
    run: Annotated[str, about("Read the graph as this run had it.")] = "",
    offset: Offset = 0,
) -> Json:
    """Read a flow's nodes, wires, faults and schedules. It gives each node's params and ports, the flow's
    revision, and which nodes a run would have call a model or a tool."""
    details = flows.describe(api, flow, revision, run)
    wires = wires_into(details.flow)

    def describe(node_id: str) -> Json:
        described = node_for_agents(details.flow.nodes[node_id], details.outlines[node_id])
        return described | {"wires": [edge_for_agents(edge) for edge in wires[node_id]]}

    if node:
        shown = {"nodes": [describe(find_node(details.flow.nodes, node).id)]}
    else:
        shown = page("nodes", list(details.flow.nodes), offset, describe)
    shown["edges"] = [edge for entry in shown["nodes"] for edge in entry.pop("wires", ())]
    result = flow_heading(details.flow) | shown
    if groups := groups_of(details.flow):
        result["groups"] = groups[:_ENTRIES_SHOWN]
    if details.faults:
        result |= faults_for_agents(details.faults)
        for name, found in asdict(flows.outlook(api, details.flow.id)).items():
            if found:
                result[name] = found[:_ENTRIES_SHOWN] if isinstance(found, list) else found
    return result


@reads
def flow_node_types(
    api: Api,
    query: Annotated[str, about("Words to look for, or one type's id.")] = "",
    category: Annotated[str, about("Only this category.")] = "",
    offset: Offset = 0,
) -> Json:
    """Look up node types and their ports, to build a flow. It gives their params too. With no query and no category
    it gives a short index of all types, the filters of expressions, and the templates."""
    catalog = nodes.catalog(api)
    found = node_types_for_agents(catalog, query, category)
    if not found or not any(kind.id.startswith(TOOL_PREFIX) for kind in catalog.offered):
        flows.learn_tools(api)
        found = node_types_for_agents(nodes.catalog(api), query, category)
    if query.strip() or category.strip():
        return page("types", found, offset, lambda kind: kind)

    def briefly(kind: Json) -> Json:
        return {"type": kind["type"], "category": kind["category"], "description": kind.get("description", "")[:120]}

    usable = {template.id: template.name for template in templates.entries(api) if not template.problem}
    return page("types", found, offset, briefly) | {"filters": filters_for_agents(), "templates": usable}


@acts
def flow_apply(
    api: Api,
    ops: Annotated[list[dict[str, Any]], about(OPERATIONS_GUIDE)],
    flow: Annotated[str, about("The flow to change. Leave it out to make a new one.")] = "",
    name: Annotated[str, about("The name of a new flow.")] = "",
    template: Annotated[str, about("The template that a new flow starts from.")] = "",
    base_revision: Annotated[int | None, about("Refuse if the flow is no longer at this revision.")] = None,
) -> Json:
    """Create or edit a flow with operations, and save it. An open canvas shows the change at once.
    Look up ports and params with flow_node_types first. Any change ends what the user granted to this flow."""
    if flow and (name or template):
        raise InvalidInput("name and template are for a new flow. Rename a flow with the set_meta operation.")
    applied = flows.apply(api, flow, ops, base_revision, name, template, lay_out=True)
    made = {"flow": flow_heading(applied.flow), "results": applied.results, "refs": applied.refs}
    return made | faults_for_agents(applied.faults)


@acts
def flow_template_save(
    api: Api,
    flow: FlowName,
    name: Annotated[str, about("Else the flow's name.", max_length=80)] = "",
    description: Annotated[str, about("Else the flow's description.", max_length=500)] = "",
    clear_inputs: Annotated[bool, about("Leave the values of input nodes out.")] = False,
    replace: Annotated[str, about("The id of a saved template to replace, which starts with u-.")] = "",
) -> Json:
    """Save a flow as a template that new flows can start from."""
    saved = templates.save(api, flow, name or None, description or None, clear_inputs, replace)
    return {"template": {"id": saved.id, "name": saved.name, "description": saved.description}}


def faults_for_agents(faults: FlowFaults) -> Json:
    """What keeps a flow from running, errors first."""
    found: Json = {"issues": sorted(faults.issues, key=lambda issue: issue.level)[:_ISSUES_SHOWN]}
    if faults.needs_grant:
        found["needs_grant"] = faults.needs_grant[:_ISSUES_SHOWN]
        found["note"] = "Only the user can allow these nodes: on their cards in Clew, or with `clew flow grant`."
    return found
