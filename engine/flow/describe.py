"""Describes node types, flows and operations for a model to read. Secrets are not masked yet."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from engine.flow.graph import Graph, Vertex
from engine.flow.model import Edge, Flow, Node
from engine.flow.ports import Port
from engine.flow.secret_inputs import without_secret_inputs
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec

_Json = dict[str, Any]
_KINDS = {"line": "text"}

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
- group: name, nodes (a list), colour, collapsed; with group (its id or name) it changes one. ungroup: group
- auto_layout: no fields
A wire joins equal types, or has "any" at one end; number, boolean and json also go into text, and media into file.
A wire from "node.error" takes that node's failure, in place of failing the run.
A node with the params retries and retry_wait_s tries again after a failure, with back-off.
Text params take Jinja: {{ order.total | round(2) }}, {% for %}, {% if %}. One that is a single {{ … }} keeps its type.
A param of type "expression" has no braces: item.price > 10. Its "given" names come from the node.
Every other name that an expression starts from is an input port of that node, which must be wired.
Text is never a number: use | number. A missing field is an error: use | default(…). Dates start from now() or today().
Put values straight into a shell.command or an http.request, which quote them; never wire in a whole command.
Write a key as {{ secret("NAME") }}, in those two only. A relative path is in the flow's own folder.
A wire into "after" orders two nodes without data. A flow whose results are all on branches not taken stays silent.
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
        kind for kind in kinds if all(word in _searched_text(kind) for word in words)
    ]
    return [_node_type(kind) for kind in found]


def filters_for_agents() -> str:
    """How each filter and function of an expression is written."""
    from engine.flow.expressions.preview import builtins_help

    return "; ".join(one.usage for one in builtins_help() if one.kind in ("filter", "function"))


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


def _searched_text(kind: NodeSpec) -> str:
    return " ".join((kind.id, kind.title, kind.category, kind.description, *kind.keywords)).casefold()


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
            "type": "expression" if setting.syntax == "expression" else _KINDS.get(setting.kind, setting.kind),
            "given": list(setting.given),
            "example": setting.example,
            "only_if": dict([setting.shown_if]) if setting.shown_if else None,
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
