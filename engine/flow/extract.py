"""Turns some nodes of a flow into a flow of their own."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Graph
from engine.flow.interface import PREVIEW, RUN_FLOW, interface_of
from engine.flow.layout import COLUMN_PITCH
from engine.flow.model import Edge, Flow, Node
from engine.flow.operations import Op
from engine.flow.spec import Specs
from engine.storage.files import new_id

_INPUT_TYPES = {"text": "input.text", "number": "input.number", "json": "input.json"}
End = tuple[str, str]


class Extraction(Struct, frozen=True):
    flow: Flow
    """The new flow, not yet stored."""
    removed: list[Node]
    wires: list[tuple[End, End]]

    def ops(self, flow_id: str) -> list[Op]:
        """Replace the nodes by one, with the ref `inner`, that runs the stored flow."""
        x, y = min(node.x for node in self.removed), min(node.y for node in self.removed)
        added = {"op": "add_node", "type": RUN_FLOW, "ref": "inner", "title": self.flow.name, "x": x, "y": y}
        ends = ([{"node": node, "port": port} for node, port in wire] for wire in self.wires)
        return [
            *({"op": "remove_node", "node": node.id} for node in self.removed),
            added | {"params": {"flow": flow_id}},
            *({"op": "connect", "from": source, "to": target} for source, target in ends),
        ]


def extract(graph: Graph, ids: Collection[str], name: str, specs: Specs) -> Extraction:
    chosen = set(ids)
    _check(graph, chosen)
    removed = [node for key, node in graph.flow.nodes.items() if key in chosen]
    nodes, edges = {node.id: node for node in removed}, []
    left, right, top = min(n.x for n in removed), max(n.x for n in removed), min(n.y for n in removed)
    inputs: dict[End, str] = {}
    results: dict[End, str] = {}
    leaving = []
    for edge in graph.flow.edges:
        if edge.source not in chosen and edge.target not in chosen:
            continue
        end, source = (edge.source, edge.source_port), graph.vertices[edge.source]
        title = source.title if len(source.outputs) == 1 else f"{source.title} {edge.source_port}"
        if edge.source not in chosen:
            type_id = _INPUT_TYPES.get(source.outputs[edge.source_port].type, "input.any")
            if end not in inputs:
                key = inputs[end] = new_id("n", 6)
                nodes[key] = Node(key, type_id, title, left - COLUMN_PITCH, top + 160 * (len(inputs) - 1))
            port = {"input.text": "text", "input.number": "number"}.get(type_id, "value")
            edges.append(replace(edge, source=inputs[end], source_port=port))
        elif edge.target in chosen:
            edges.append(edge)
        else:
            if end not in results:
                key = results[end] = new_id("n", 6)
                nodes[key] = Node(key, PREVIEW, title, right + COLUMN_PITCH, top + 160 * (len(results) - 1))
                edges.append(Edge(new_id("e", 6), *end, key, "value"))
            leaving.append(edge)
    flow = Flow(name=name, nodes=nodes, edges=tuple(edges))
    interface = interface_of(flow, specs)
    wires = [(end, ("inner", interface.inputs[key].name)) for end, key in inputs.items()]
    wires += [
        (("inner", interface.results[results[e.source, e.source_port]].name), (e.target, e.target_port))
        for e in leaving
    ]
    return Extraction(flow, removed, wires)


def _check(graph: Graph, chosen: set[str]) -> None:
    if not chosen:
        raise InvalidInput("Select the nodes that should become a flow.")
    if faults := [issue for issue in graph.errors if issue.node is None or issue.node in chosen]:
        raise InvalidInput(f"Fix this first. {graph.describe(faults[0])}")
    if between := (graph.downstream(chosen) & graph.upstream(chosen)) - chosen:
        raise InvalidInput(f"{graph.vertices[min(between)].title} lies between the selected nodes. Select it too.")
    for key, vertex in graph.vertices.items():
        own_loops = vertex.loops[-1:] if vertex.spec.role == "collect" and key in chosen else ()
        if (key not in chosen and chosen.intersection(vertex.loops)) or not chosen.issuperset(own_loops):
            raise InvalidInput("That would cut a loop in two. Select all of it, or only nodes inside it.")
