"""Describes node types, flows and operations for a model to read. Secrets are not masked yet."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from engine.flow.graph import Graph, Vertex
from engine.flow.model import Edge, Flow, Node
from engine.flow.ports import Port
from engine.flow.secret_inputs import without_secret_inputs
from engine.flow.spec import NodeSpec, Setting

_Json = dict[str, Any]

CUT = "… [cut by Clew:"
"""Begins the note that stands where a result for an agent was cut."""

OPERATIONS_GUIDE = """\
Each operation is an object with "op". They apply in order, all or none.
A node is named by its id, a title that only it has, or the "ref" that an earlier operation of the same list gave it.
A port is "node.port".
- add_node: type; optional ref (no dots), title, params, x, y
- update_node: node; optional title, params (merged, and null deletes one), x, y, bypass (true or false),
  pin ({port: value} stands in for its outputs while building, and false removes it)
- remove_node: node
- connect: from (an output), to (an input). It replaces the wire on an input that takes only one
- disconnect: to (an input), or edge (a wire's id)
- set_meta: optional name, description
- group: name, nodes (a list); with group (its id or name) it changes one. ungroup: group
- auto_layout: no fields
A wire joins equal types, or has "any" at one end; number, boolean and json also go into text, and media into file.
A wire from "node.error" takes that node's failure, in place of failing the run.
A node with the params retries and retry_wait_s tries again after a failure, with back-off.
Each {{name}} in a template or system param makes an input port called name, which must be wired.
A placeholder is one word: use json.pick for a part of a value.
Never wire a template into a command or code: use a routine.step node with parameters, which quotes each value.
In a loop, a pin for all items is {"$every_item": {port: value}}.
Give input nodes titles, since a run sets them by title. Wire each result into an output.preview."""


class NodeOutline(Struct, frozen=True):
    """What a node's type and settings make of it."""

    title: str
    subject: str
    """The name of the flow or routine that it runs, if any."""
    inputs: list[Port]
    outputs: list[Port]


class OfferedTypes(Protocol):
    @property
    def offered(self) -> Sequence[NodeSpec]: ...


def outline_of(vertex: Vertex) -> NodeOutline:
    return NodeOutline(vertex.title, vertex.subject, list(vertex.inputs.values()), list(vertex.outputs.values()))


def wires_into(flow: Flow) -> dict[str, list[Edge]]:
    """For each node, the wires that reach it from another."""
    wires: dict[str, list[Edge]] = {key: [] for key in flow.nodes}
    for edge in flow.edges:
        if edge.source in wires and edge.target in wires:
            wires[edge.target].append(edge)
    return wires


def node_types_for_agents(catalog: OfferedTypes, query: str = "", category: str = "") -> list[_Json]:
    """The types that are offered and have every word of the query. An exact id gives that type alone."""
    words, wanted = query.casefold().split(), category.strip().casefold()
    kinds = [kind for kind in catalog.offered if wanted in kind.category.casefold()]
    found = [kind for kind in kinds if [kind.id.casefold()] == words] or [
        kind
        for kind in kinds
        if all(word in f"{kind.id} {kind.title} {kind.category} {kind.description}".casefold() for word in words)
    ]
    return [_node_type(kind) for kind in found]


def flow_for_agents(graph: Graph) -> _Json:
    nodes = [node_for_agents(vertex.node, outline_of(vertex)) for vertex in graph.vertices.values()]
    return flow_heading(graph.flow) | {
        "nodes": without_secret_inputs(nodes, graph.flow),
        "edges": [edge_for_agents(edge) for edge in graph.flow.edges],
        "issues": msgspec.to_builtins(graph.issues),
    }


def flow_heading(flow: Flow) -> _Json:
    return {name: getattr(flow, name) for name in ("id", "name", "description", "revision")}


def node_for_agents(node: Node, outline: NodeOutline) -> _Json:
    details = {"title": node.title, "params": node.params, **_sides(outline.inputs, outline.outputs), **node.extra}
    return {"id": node.id, "type": node.type, "x": node.x, "y": node.y} | _filled(details)


def edge_for_agents(edge: Edge) -> _Json:
    return {"id": edge.id, "from": f"{edge.source}.{edge.source_port}", "to": f"{edge.target}.{edge.target_port}"}


def _node_type(kind: NodeSpec) -> _Json:
    inputs, outputs = kind.ports(kind.read_params({})[0])
    return _filled(
        {
            "type": kind.id,
            "title": kind.title,
            "category": kind.category,
            "description": kind.description,
            **_sides(inputs.values(), outputs.values()),
            "ports_follow_params": kind.ports_follow_settings or None,
            "params": {setting.name: _setting(setting) for setting in kind.settings},
            "unavailable": kind.unavailable,
        }
    )


def _sides(inputs: Iterable[Port], outputs: Iterable[Port]) -> _Json:
    return {
        "inputs": {port.name: _port_in_words(port) for port in inputs},
        "outputs": {port.name: _port_in_words(port) for port in outputs},
    }


def _port_in_words(port: Port) -> str:
    words = [port.type]
    if port.required:
        words.append("required")
    if port.multi:
        words.append("several wires")
    return ", ".join(words)


def _setting(setting: Setting) -> _Json:
    return _filled(
        {
            "type": "text" if setting.kind == "line" else setting.kind,
            "default": setting.default,
            "choices": list(setting.choices[:30]),
            "minimum": setting.minimum,
            "maximum": setting.maximum,
            # The advanced settings are much the same on every type, and would be most of the text.
            "help": "" if setting.advanced else setting.help[:200],
        }
    )


def _filled(fields: _Json) -> _Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
