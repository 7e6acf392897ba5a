"""Turns some nodes of a flow into a flow of their own."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import ASK_ME, PREVIEW, RUN_FLOW, interface_of
from engine.flow.layout import COLUMN_PITCH
from engine.flow.model import Edge, Flow, Node
from engine.flow.operations import Op
from engine.flow.spec import ERROR_PORT, Specs
from engine.storage.files import new_id

_INPUT_TYPES = {"text": "input.text", "number": "input.number"}
_FORKS = ("logic.if", "logic.switch", ASK_ME)
End = tuple[str, str]


class Extraction(Struct, frozen=True):
    flow: Flow
    """The new flow, not yet stored."""
    removed: list[Node]
    wires: list[tuple[End, End, str | None]]
    """From, to, and the wire that this takes the place of."""

    def ops(self, flow_id: str) -> list[Op]:
        """Replace the nodes by one, with the ref `inner`, that runs the stored flow."""
        x, y = min(node.x for node in self.removed), min(node.y for node in self.removed)
        added = {"op": "add_node", "type": RUN_FLOW, "ref": "inner", "x": x, "y": y}
        return [
            added | {"params": {"flow": flow_id}},
            *({"op": "connect", "from": _end(*a), "to": _end(*b), "edge": edge} for a, b, edge in self.wires),
            *({"op": "remove_node", "node": node.id} for node in self.removed),
        ]


def _end(node: str, port: str) -> Op:
    return {"node": node, "port": port}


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
    wires: list[tuple[End, End, str | None]] = [
        (end, ("inner", interface.inputs[key].name), None) for end, key in inputs.items()
    ]
    wires += [
        (("inner", interface.results[results[e.source, e.source_port]].name), (e.target, e.target_port), e.id)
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
    if vertex_id := _wrongly_skipped(graph, chosen):
        raise InvalidInput(
            f"{graph.vertices[vertex_id].title} would be skipped whenever a branch into the selection is not taken. "
            "Select the node where the branches part too, or only one branch."
        )


def _branches(vertex: Vertex) -> list[End]:
    """The ways out of a node of which one is always taken."""
    if vertex.node.type == RUN_FLOW:
        return []
    ports = vertex.outputs if vertex.node.type in _FORKS else ("", "error")
    return [(vertex.node.id, port) for port in ports]


def _wrongly_skipped(graph: Graph, chosen: set[str]) -> str | None:
    """One untaken wire skips a whole Run flow node, so each node in it must already depend on every such wire."""
    needs: dict[str, set[End]] = {}
    relevant = graph.upstream(chosen)

    def needs_of(edge: Edge) -> set[End]:
        source = graph.vertices[edge.source]
        if source.node.type in (*_FORKS, RUN_FLOW):
            return needs[edge.source] | {(edge.source, edge.source_port)}
        if ERROR_PORT in source.outputs.values():
            return needs[edge.source] | {(edge.source, "error" if edge.source_port == ERROR_PORT.name else "")}
        return needs[edge.source]

    def merged(key: str, ways: list[set[End]]) -> set[End]:
        """A Merge that joins only some of the branches is itself a wire that may not be taken."""
        common = set.intersection(*ways)
        alone = {end for way in ways if len(way - common) == 1 for end in way - common}
        sources = (graph.vertices[source] for source, _ in alone)
        whole = any(alone.issuperset(branches) for source in sources if (branches := _branches(source)))
        return common if whole or common in ways else common | {(key, "")}

    for vertex in (graph.vertices[key] for key in graph.order if key in relevant):
        ways = [needs_of(edge) for edge in vertex.incoming] or [set()]
        if vertex.spec.role == "collect" and vertex.loops:
            ways = [needs[vertex.loops[-1]]]
        needs[vertex.node.id] = merged(vertex.node.id, ways) if vertex.spec.role == "merge" else set.union(*ways)
    inside = [graph.vertices[key] for key in graph.order if key in chosen]
    gate = {need for v in inside for edge in v.incoming if edge.source not in chosen for need in needs_of(edge)}
    for vertex in inside:
        only_feeds_inside = vertex.outgoing and all(edge.target in chosen for edge in vertex.outgoing)
        matters = vertex.spec.does_work or not (only_feeds_inside or vertex.spec.role == "note")
        if matters and not gate <= needs[vertex.node.id]:
            return vertex.node.id
    return None
