"""Compiles a flow into tasks that the scheduler can run without looking anything up by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.model import Flow, Params
from engine.flow.operations import find_node
from engine.flow.values import coerce
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values
from engine.run.options import RunOptions


class InvalidFlow(InvalidInput):
    code = "invalid_flow"

    def __init__(self, graph: Graph, issues: list[Issue]) -> None:
        more = f"\n… and {len(issues) - 10} more." if len(issues) > 10 else ""
        super().__init__("The flow can't run.\n" + "\n".join(map(graph.describe, issues[:10])) + more)
        self.issues = issues


Wire = tuple[str, int, int, str, Callable[[Any], Any] | None]
"""Input port; the source's loop depth, slot and port; and the conversion, if one is needed."""


class Task(Struct, eq=False, gc=False):
    node_id: str
    vertex: Vertex
    kind: NodeType
    params: Params
    slot: int
    """Where a frame keeps its outputs."""
    inline: Callable[[Params, Values], Values] | None = None
    """Set when nothing about the task is special, which is the scheduler's fast path."""
    wires: list[Wire] = []
    dependents: list["Task"] = []
    body: "Scope | None" = None
    """For a For each: what runs once per item. Slot 0 there gives the item."""
    outlet: "Task | None" = None
    """For a Collect: its stand-in outside the loop, which gives the list."""


class Scope(Struct, eq=False):
    tasks: list[Task] = []
    waits: list[int] = []
    collects: list[Task] = []
    costly: bool = False
    """Something in it, at any depth, calls a tool or a model."""

    def add(self, vertex: Vertex) -> Task:
        assert isinstance(vertex.spec, NodeType)
        self.tasks.append(Task(vertex.node.id, vertex, vertex.spec, vertex.params, len(self.tasks)))
        self.waits.append(0)
        return self.tasks[-1]


class Plan(Struct, frozen=True):
    graph: Graph
    top: Scope
    roots: list[Task]
    loops: dict[str, tuple[str, ...]]
    """Each node that takes part, in order, with the loops whose items it runs for."""
    anew: frozenset[str]
    """Nodes that may reuse nothing."""


def with_inputs(flow: Flow, catalog: Catalog, inputs: dict[str, Any]) -> Flow:
    """An input node's first setting is its value."""
    if not inputs:
        return flow
    kinds = {key: kind for key, node in flow.nodes.items() if (kind := catalog.get(node.type)) and kind.role == "input"}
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
        nodes[node.id] = replace(node, params=node.params | {kinds[node.id].settings[0].name: value})
    return replace(flow, nodes=nodes)


def make_plan(graph: Graph, options: RunOptions) -> Plan:
    chosen, anew = _choose(graph, options)
    if errors := [issue for issue in graph.errors if issue.node is None or issue.node in chosen]:
        raise InvalidFlow(graph, errors)
    order = [key for key in graph.order if key in chosen and graph.vertices[key].spec.role != "note"]
    scopes: dict[tuple[str, ...], Scope] = {(): Scope()}
    tasks: dict[str, Task] = {}
    givers: dict[str, Task] = {}
    for node_id in order:
        vertex = graph.vertices[node_id]
        task = tasks[node_id] = givers[node_id] = scopes[vertex.loops].add(vertex)
        if vertex.spec.role == "loop":
            task.body = scopes[vertex.loops_after] = Scope()
        elif vertex.spec.role == "collect":
            scopes[vertex.loops].collects.append(task)
        elif task.kind.compute and not any(port.multi for port in vertex.inputs.values()):
            task.inline = task.kind.compute
        if vertex.loops_after != vertex.loops:
            givers[node_id] = scopes[vertex.loops_after].add(vertex)
            task.outlet = givers[node_id] if vertex.spec.role == "collect" else None
        if task.kind.perform:
            for depth in range(len(vertex.loops) + 1):
                scopes[vertex.loops[:depth]].costly = True
        for edge in vertex.incoming:
            source, giver, waiter = (graph.vertices[edge.source], givers[edge.source], tasks[graph.waiter(edge)])
            port = vertex.inputs[edge.target_port]
            # What a node gives as text is text; a json port may hold text that still needs parsing.
            as_is = port.multi or port.type == "any" or port.type == source.outputs[edge.source_port].type == "text"
            convert = None if as_is else partial(coerce, port_type=port.type)
            task.wires.append((port.name, len(source.loops_after), giver.slot, edge.source_port, convert))
            giver.dependents.append(waiter)
            scopes[waiter.vertex.loops].waits[waiter.slot] += 1
    top = scopes[()]
    roots = [task for task in tasks.values() if not task.vertex.loops and not top.waits[task.slot]]
    loops = {key: task.vertex.loops_after if task.outlet else task.vertex.loops for key, task in tasks.items()}
    return Plan(graph, top, roots, loops, frozenset(anew))


def _choose(graph: Graph, options: RunOptions) -> tuple[set[str], set[str]]:
    """The nodes that take part, and those of them that run anew."""
    chosen, anew = set(graph.vertices), set()
    if options.from_node:
        anew = graph.downstream([find_node(graph.flow.nodes, options.from_node).id])
        chosen = graph.upstream(anew)
    if options.to_node:
        last = find_node(graph.flow.nodes, options.to_node).id
        # A For each alone would do nothing, so it brings its body.
        body = [key for key, vertex in graph.vertices.items() if last in vertex.loops]
        chosen &= graph.upstream([last, *body])
    return chosen, chosen if options.fresh else anew
