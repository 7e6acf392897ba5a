"""Node types, flows and operations, as a model reads them. They have yet to pass the redactor."""

from typing import Any

import msgspec

from engine.agent.truncate import without_secret_inputs
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Edge
from engine.flow.spec import NodeSpec, Port, Setting
from engine.nodes.catalog import Catalog

_Json = dict[str, Any]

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


def node_types_for_agents(catalog: Catalog, query: str = "", category: str = "") -> list[_Json]:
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
    return flow_heading(graph) | {
        "nodes": without_secret_inputs([node_for_agents(vertex) for vertex in graph.vertices.values()], graph.flow),
        "edges": [edge_for_agents(edge) for edge in graph.flow.edges],
        "issues": msgspec.to_builtins(graph.issues),
    }


def flow_heading(graph: Graph) -> _Json:
    return {name: getattr(graph.flow, name) for name in ("id", "name", "description", "revision")}


def node_for_agents(vertex: Vertex) -> _Json:
    node = vertex.node
    details = {"title": node.title, "params": node.params, **_sides(vertex.inputs, vertex.outputs), **node.extra}
    return {"id": node.id, "type": node.type, "x": node.x, "y": node.y} | _filled(details)


def edge_for_agents(edge: Edge) -> _Json:
    return {"id": edge.id, "from": f"{edge.source}.{edge.source_port}", "to": f"{edge.target}.{edge.target_port}"}


def _node_type(kind: NodeSpec) -> _Json:
    return _filled(
        {
            "type": kind.id,
            "title": kind.title,
            "category": kind.category,
            "description": kind.description,
            **_sides(*kind.ports(kind.read_params({})[0])),
            "ports_follow_params": callable(kind.inputs) or callable(kind.outputs) or None,
            "params": {setting.name: _setting(setting) for setting in kind.settings},
            "unavailable": kind.unavailable,
        }
    )


def _sides(inputs: dict[str, Port], outputs: dict[str, Port]) -> _Json:
    return {
        side: {
            name: port.type + ", required" * port.required + ", several wires" * port.multi
            for name, port in ports.items()
        }
        for side, ports in (("inputs", inputs), ("outputs", outputs))
    }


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
