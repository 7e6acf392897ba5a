"""Which nodes a run covers, and the values that it is given."""

from typing import Any

from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.operations import find_node
from engine.flow.spec import Specs
from engine.records.options import RunOptions


def with_inputs(flow: Flow, specs: Specs, inputs: dict[str, Any]) -> Flow:
    """An input node's first setting is its value. A given value beats a pin."""
    if not inputs:
        return flow
    kinds = {key: kind for key, node in flow.nodes.items() if (kind := specs.get(node.type)) and kind.role == "input"}
    candidates = {
        key: replace(flow.nodes[key], title=flow.nodes[key].title or kind.title) for key, kind in kinds.items()
    }
    nodes = dict(flow.nodes)
    for reference, value in inputs.items():
        try:
            node = nodes[find_node(candidates, reference).id]
        except InvalidInput as error:
            names = ", ".join(node.title for node in candidates.values()) or "none"
            raise InvalidInput(f"{error} The flow's inputs are: {names}.") from None
        extra = {key: item for key, item in node.extra.items() if key != "pin"}
        nodes[node.id] = replace(node, params=node.params | {kinds[node.id].settings[0].name: value}, extra=extra)
    return replace(flow, nodes=nodes)


def is_pinned(vertex: Vertex, options: RunOptions) -> bool:
    """A For each can't be pinned, nor a Collect inside another loop."""
    if not vertex.node.extra or vertex.node.pin is None or options.unattended:
        return False
    return vertex.loops_after == vertex.loops or not vertex.loops_after


def choose(graph: Graph, options: RunOptions) -> tuple[set[str], set[str]]:
    """The nodes that take part, and those of them that may reuse no earlier result."""
    chosen, skip_cache = set(graph.vertices), set()
    if options.from_node:
        skip_cache = graph.downstream([find_node(graph.flow.nodes, options.from_node).id])
        chosen = graph.upstream(skip_cache)
    if options.to_node:
        last = find_node(graph.flow.nodes, options.to_node).id
        # A For each alone would do nothing, so it brings its body.
        body = [key for key, vertex in graph.vertices.items() if last in vertex.loops]
        chosen &= graph.upstream([last, *body])
    # What feeds only pinned nodes need not run. In a loop it must, to say which items there are.
    cut = {key for key in chosen if is_pinned(graph.vertices[key], options) and not graph.vertices[key].loops_after}
    if cut:
        chosen -= _feeding_only(cut, graph, chosen)
    return chosen, chosen if options.fresh else skip_cache


def _feeding_only(pinned: set[str], graph: Graph, chosen: set[str]) -> set[str]:
    needless: set[str] = set()
    for key in reversed(graph.order):
        fed = [edge.target for edge in graph.vertices[key].outgoing if edge.target in chosen]
        if fed and all(target in pinned or target in needless for target in fed):
            needless.add(key)
    return needless
