"""Which ports may be wired to which."""

from collections.abc import Iterable

from engine.flow.graph import Graph
from engine.flow.model import Edge
from engine.flow.operations import Op
from engine.flow.ports import AFTER, Port
from engine.flow.values import can_wire
from widgets.canvas import PortRef


def port_of(graph: Graph, reference: PortRef) -> Port:
    vertex = graph.vertices[reference.card]
    return (vertex.outputs if reference.is_output else vertex.inputs)[reference.port]


def fits(start: Port, start_is_output: bool, other: Port) -> bool:
    return can_wire(start.type, other.type) if start_is_output else can_wire(other.type, start.type)


def takers(graph: Graph, start: PortRef) -> set[PortRef]:
    """The ports of a fitting type that would make no cycle."""
    barred = graph.upstream([start.card]) if start.is_output else graph.downstream([start.card])
    port = port_of(graph, start)
    return {
        PortRef(key, other.name, not start.is_output)
        for key, vertex in graph.vertices.items()
        if key not in barred
        for other in (vertex.inputs if start.is_output else vertex.outputs).values()
        if fits(port, start.is_output, other)
    }


def connect_op(one: PortRef, other: PortRef) -> Op:
    source, target = (one, other) if one.is_output else (other, one)
    return {
        "op": "connect",
        "from": {"node": source.card, "port": source.port},
        "to": {"node": target.card, "port": target.port},
    }


def best_port(ports: Iterable[Port], start: Port, start_is_output: bool) -> Port | None:
    """The port to wire to. Of those that fit: a required one first, then one of the same type, and `after` last."""
    fitting = (port for port in ports if fits(start, start_is_output, port))
    return min(fitting, key=lambda port: (port == AFTER, not port.required, port.type != start.type), default=None)


def splice_ports(graph: Graph, node_id: str, edge_id: str) -> tuple[PortRef, PortRef] | None:
    """The input and the output by which a node would sit in the middle of a wire."""
    edge = next(edge for edge in graph.flow.edges if edge.id == edge_id)
    vertex = graph.vertices[node_id]
    ports = ports_through(graph, edge, vertex.inputs.values(), vertex.outputs.values())
    return ports and (PortRef(node_id, ports[0].name, False), PortRef(node_id, ports[1].name, True))


def ports_through(
    graph: Graph, edge: Edge, inputs: Iterable[Port], outputs: Iterable[Port]
) -> tuple[Port, Port] | None:
    """Of a node's ports, the two that would lead a wire through it."""
    way_in = best_port(inputs, graph.vertices[edge.source].outputs[edge.source_port], True)
    way_out = best_port(outputs, graph.vertices[edge.target].inputs[edge.target_port], False)
    return None if way_in is None or way_in == AFTER or way_out is None else (way_in, way_out)
