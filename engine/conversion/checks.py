"""Puts a Check shape node behind each step of a learned flow, so that nothing uses a result of a new kind."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.conversion.learning_shapes import Reliance, learn_shape
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import PREVIEW, result_ids
from engine.flow.layout import arrange
from engine.flow.model import Edge, Flow, Node
from engine.flow.ports import AFTER
from engine.flow.spec import ERROR_PORT, Specs
from engine.home.crons.conversion import MONITOR_INPUT, SCRIPT_INPUT
from engine.nodes.shapes import NUMBER, with_error_output
from engine.records.view import RunView

CHECK_SHAPE = "logic.shape"
_MODELS = ("llm.", "agent.")
_ONLY_A_RECEIPT = (
    "output.",
    "file.write",
    "state.",
    "logic.",
    "tool:write_file",
    "tool:patch",
    "tool:send_message",
    "tool:memory",
    "tool:todo",
)
"""These fail by themselves if their work was not done."""
_BRANCHES = ("logic.if", "logic.switch", "list.filter")
_BRANCH_IN_EXPRESSION = re.compile(r"\{[{%](?:[^{}]*\s|-?)(?:if|select|reject|selectattr|rejectattr)\b")
_LIMIT = re.compile(
    rf"(?i)(?:\b(?:above|over|below|under|than|exceeds?|reach\w*|least|most)|[<>]=?) ?[$€£]?({NUMBER.pattern})"
)
_STRUCTURED = frozenset(("result", "json", "rows", "value", "items", "results"))
"""Outputs that hold all of a step's result, so that its text needs no check besides."""
_FOLDER = "cwd"
Seen = Mapping[str, Sequence[Mapping[str, Any]]]
"""By node id: its outputs in each past run or item of a loop, oldest first."""


def outputs_seen(views: Iterable[RunView]) -> Seen:
    """From runs of one flow, oldest first."""
    seen: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for view in views:
        for key, node in view.nodes.items():
            seen[key] += [step.outputs for _, step in sorted(node.steps.items()) if step.outputs]
    return seen


def with_checks(flow: Flow, specs: Specs, seen: Seen, prompt: str) -> Flow:
    """`flow` has no checks yet. `prompt` is the job's: the numbers in it may be limits that no past run reached."""
    graph = Graph(flow, specs)
    messages = "\n".join(str(value) for key in result_ids(flow) for run in seen.get(key, ()) for value in run.values())
    nodes, edges = dict(flow.nodes), list(flow.edges)

    def wire(source: str, source_port: str, target: str, target_port: str) -> None:
        edges.append(Edge(f"{source}_{target}_{target_port}", source, source_port, target, target_port))

    # A check that feeds nothing would else count as a result.
    for key in result_ids(flow):
        if nodes[key].type != PREVIEW and (port := next(iter(graph.vertices[key].outputs), None)):
            nodes[f"{key}_result"] = Node(f"{key}_result", PREVIEW, graph.vertices[key].title)
            wire(key, port, f"{key}_result", "value")
    graph = Graph(replace(flow, nodes=dict(nodes), edges=tuple(edges)), specs)
    for key, vertex in graph.vertices.items():
        for port in _checked_ports(vertex):
            # The agent's terminal gave it both as one text.
            has_errors = port == "text" and "stderr" in vertex.outputs
            runs = [run for run in seen.get(key, ()) if port in run]
            if not (values := [with_error_output(run[port], has_errors and run.get("stderr")) for run in runs]):
                continue
            is_shown_whole = all(isinstance(value, str) and value.strip() in messages for value in values)
            reliance = _reliance(graph, vertex, port, is_shown_whole)
            limits = (NUMBER if reliance.on_size else _LIMIT).findall(prompt) if reliance.on_constants else ()
            reliance = replace(reliance, thresholds=tuple({float(limit.replace(",", "")) for limit in limits}))
            check, shape = f"{key}_{port}_shape", msgspec.json.encode(learn_shape(values, reliance))
            title = f"Check: {vertex.title}" + ("" if port == next(iter(vertex.outputs)) else f" ({port})")
            nodes[check] = Node(check, CHECK_SHAPE, title, params={"shape": msgspec.json.format(shape).decode()})
            edges[:] = [
                replace(edge, source=check, source_port="value")
                if edge.source == key and edge.source_port == port
                else edge
                for edge in edges
            ]
            wire(key, port, check, "value")
            if has_errors:
                wire(key, "stderr", check, "stderr")
            fed = {edge.target for edge in edges if edge.source == check}
            for waiting in _steps_right_after(graph, key, port) - fed:
                wire(check, "value", waiting, AFTER.name)
    checked = replace(flow, nodes=nodes, edges=tuple(edges))
    places = arrange(Graph(checked, specs))
    return replace(
        checked, nodes={key: replace(node, x=places[key][0], y=places[key][1]) for key, node in nodes.items()}
    )


def _checked_ports(vertex: Vertex) -> list[str]:
    """Its main output, and each other whose value is used."""
    spec = vertex.spec
    is_given = spec.role == "input" and vertex.title in (SCRIPT_INPUT, MONITOR_INPUT)
    tool = f"tool:{vertex.params[spec.tool_setting]}" if spec.tool_setting else spec.id
    if not (spec.does_work or is_given) or tool.startswith((*_MODELS, *_ONLY_A_RECEIPT)):
        return []
    used = [edge.source_port for edge in vertex.outgoing if edge.target_port not in (AFTER.name, _FOLDER)]
    has_main = not (used and _STRUCTURED.issuperset(used))
    ports = [*list(vertex.outputs)[:has_main], *used]
    return [port for port in dict.fromkeys(ports) if port not in (ERROR_PORT.name, _FOLDER, "stderr")]


def _reliance(graph: Graph, vertex: Vertex, port: str, is_shown_whole: bool) -> Reliance:
    """Follows the value through the nodes that only compute, to see what it decides and who gets to see it."""
    decides = is_handed_on = is_shown = False
    edges = [edge for edge in vertex.outgoing if edge.source_port == port]
    followed = set()
    while edges:
        edge = edges.pop()
        target = graph.vertices[edge.target]
        if edge.target_port == AFTER.name or edge.id in followed:
            continue
        followed.add(edge.id)
        decides |= target.spec.id in _BRANCHES and target.params.get("op") not in ("empty", "not empty")
        decides |= bool(_BRANCH_IN_EXPRESSION.search(str(target.node.params)))
        is_handed_on |= target.spec.does_work
        is_shown |= target.spec.id == PREVIEW
        # An If passes on only its `value`.
        if not target.spec.does_work and (target.spec.id not in _BRANCHES[:2] or edge.target_port == "value"):
            edges += target.outgoing
    is_unseen = not (is_handed_on or is_shown)
    rests_on_it = decides or is_unseen
    return Reliance(rests_on_it or not (is_handed_on or is_shown_whole), rests_on_it, is_unseen)


def _steps_right_after(graph: Graph, key: str, checked_port: str) -> set[str]:
    """Those that follow a step by another of its outputs, and so would not wait for the check."""
    found, passed = set(), set()
    pending = [edge.target for edge in graph.vertices[key].outgoing if edge.source_port != checked_port]
    while pending:
        vertex = graph.vertices[pending.pop()]
        if vertex.spec.does_work or vertex.spec.role == "collect":
            found |= {vertex.node.id} if vertex.inputs.get(AFTER.name) == AFTER else set()
        elif vertex.node.id not in passed:
            passed.add(vertex.node.id)
            pending += [edge.target for edge in vertex.outgoing]
    return found
