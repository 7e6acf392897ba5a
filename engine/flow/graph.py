"""A flow joined with its node types: ports, order, loops, and whatever is wrong with them."""

import heapq
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.bound import SettingTemplate
from engine.flow.first_schema import is_in_literal
from engine.flow.model import Edge, Flow, Node, Params
from engine.flow.ports import AFTER, Port
from engine.flow.setting import Expressions
from engine.flow.spec import NodeSpec, Specs
from engine.flow.targets import RunTarget
from engine.flow.tools import CODE_ARGUMENTS, TOOL_PREFIX, hermes_needs_of
from engine.flow.values import can_wire, is_empty, to_text
from engine.flow.wording import fault_of
from engine.storage.redact import MASK

MAX_LOOP_DEPTH = 16
_MIXES_LOOPS = "It mixes items of two loops. Collect one of them first."
_NEEDS_ITEMS_AND_LIST = "It needs both single items of a loop and that loop's collected list. Use a second For each."
LOOP_FAULTS = (_MIXES_LOOPS, _NEEDS_ITEMS_AND_LIST)


class Issue(Struct, frozen=True, omit_defaults=True):
    level: Literal["error", "warning"]
    message: str
    node: str | None = None
    port: str | None = None


class Vertex(Struct, eq=False):
    """A node with its description, its settings as they are read, its ports and its wires."""

    node: Node
    spec: NodeSpec
    params: Params
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    incoming: list[Edge] = []
    outgoing: list[Edge] = []
    loops: tuple[str, ...] = ()
    """The For each nodes that it runs inside, outermost first."""
    target: RunTarget | None = None
    """The flow or routine that it runs."""
    expressions: Expressions = ()
    peers: "dict[str, Vertex]" = {}
    """Every node of its flow, by id. Only a node that may need a grant has them."""

    def parsed(self, setting: str) -> SettingTemplate | None:
        """The expressions of a setting. One that is `filled_by_node` has this even if it is plain text."""
        return next((parsed for one, parsed in self.expressions if one.name == setting), None)

    @property
    def diverted_inputs(self) -> list[str]:
        """The inputs that would replace a setting that is typed, but which an expression reads: they feed only that."""
        return [
            port.name
            for port in self.spec.inputs
            if not is_empty(self.node.params.get(port.name))
            and any(
                parsed and port.name in parsed.reads.names and port.name not in one.given
                for one, parsed in self.expressions
            )
        ]

    @property
    def subject(self) -> str:
        """The present name of what it runs. It is the node's title, unless it has its own."""
        return self.target.name if self.target else ""

    @property
    def title(self) -> str:
        return self.node.title or self.subject or self.spec.title

    @property
    def loops_after(self) -> tuple[str, ...]:
        """The loops that its outputs belong to."""
        if self.spec.role == "loop":
            return (*self.loops, self.node.id)
        return self.loops[:-1] if self.spec.role == "collect" else self.loops

    @property
    def data_wires(self) -> list[tuple[str, str, str]]:
        """Each wire that brings a value, as a grant names it: the input, and its source's node and port."""
        edges = (edge for edge in self.incoming if self.inputs[edge.target_port] != AFTER)
        return sorted((edge.target_port, edge.source, edge.source_port) for edge in edges)

    @property
    def wired_code(self) -> list[str]:
        """The inputs that it runs as code, and that arrive whole on a wire."""
        wired = (edge.target_port for edge in self.incoming)
        return [name for name in wired if name in self.spec.code_inputs and name not in self.diverted_inputs]

    def code_warning(self) -> str:
        if not (names := self.wired_code):
            return ""
        return (
            f"Its {names[0]} arrives whole on a wire, so you are asked each time, and with nobody there it is refused. "
            "A Tool step keeps values text."
        )

    def broken_need(self, broken: dict[str, str]) -> str:
        """Why it can't work with the installed Hermes. Empty if nothing that it needs is in `broken`."""
        spec = self.spec
        needs = hermes_needs_of(self.params[spec.tool_setting]) if spec.tool_setting else spec.hermes_needs
        return next((broken[need] for need in needs if need in broken), "")


def node_ports(node: Node, specs: Specs) -> tuple[dict[str, Port], dict[str, Port]]:
    """One node's inputs and outputs, without making a graph."""
    spec = specs.get(node.type) or unknown_spec(node.type)
    read = spec.read(node.params, node)
    return spec.ports(
        read.params, specs.target(spec.runs, read.params[spec.runs]) if spec.runs else None, read.expressions
    )


def unknown_spec(type_id: str) -> NodeSpec:
    return NodeSpec(
        id=type_id,
        title=type_id,
        category="Unknown",
        description="Clew does not know this type of node. It is kept as it is.",
        icon="question",
        ports_unknown=True,
    )


class Graph:
    """A flow with its nodes' types, ports and order. For one with every issue, ask a catalog: see `validation.py`."""

    def __init__(self, flow: Flow, specs: Specs) -> None:
        self.flow = flow
        self.specs = specs
        self.issues: list[Issue] = []
        self.vertices = {node.id: self._vertex(node, specs) for node in flow.nodes.values()}
        for edge in flow.edges:
            self._attach(edge)
        for vertex in self.vertices.values():
            self._check_inputs(vertex)
            if vertex.spec.may_need_grant:
                vertex.peers = self.vertices
        links = {key: [edge.target for edge in vertex.outgoing] for key, vertex in self.vertices.items()}
        self.order, cycle = _sort(links)
        """Node ids, each after those that feed it; ties follow the file."""
        for node_id in cycle:
            self._fault(f"It is part of a cycle: {self._route(cycle)}. Remove one of these wires.", node_id)
        if not cycle and any(vertex.spec.role in ("loop", "collect") for vertex in self.vertices.values()):
            self._find_loops()

    @property
    def errors(self) -> list[Issue]:
        return [issue for issue in self.issues if issue.level == "error"]

    def describe(self, issue: Issue) -> str:
        return fault_of(self.vertices[issue.node].title, issue.message) if issue.node else issue.message

    def upstream(self, node_ids: Iterable[str]) -> set[str]:
        """These nodes and all that feed them."""
        return self._reach(node_ids, "incoming", "source")

    def downstream(self, node_ids: Iterable[str]) -> set[str]:
        return self._reach(node_ids, "outgoing", "target")

    def waiter(self, edge: Edge) -> str:
        """Who waits for this wire. A value from outside a loop is awaited by the loop, once."""
        depth = len(self.vertices[edge.source].loops_after)
        loops = self.vertices[edge.target].loops
        return loops[depth] if depth < len(loops) else edge.target

    def _reach(self, node_ids: Iterable[str], side: str, end: str) -> set[str]:
        found = set(node_ids)
        pending = list(found)
        while pending:
            for edge in getattr(self.vertices[pending.pop()], side):
                if (other := getattr(edge, end)) not in found:
                    found.add(other)
                    pending.append(other)
        return found

    def _fault(self, message: str, node_id: str | None = None, port: str | None = None) -> None:
        self.issues.append(Issue("error", message, node_id, port))

    def _route(self, cycle: list[str]) -> str:
        titles = [self.vertices[node_id].title for node_id in cycle[:6]]
        return " → ".join([*titles, titles[0] if len(cycle) <= 6 else "…"])

    def _vertex(self, node: Node, specs: Specs) -> Vertex:
        spec = specs.get(node.type)
        if spec is None:
            spec = unknown_spec(node.type)
            self._fault(f"Clew has no node of type {node.type!r}. Replace or delete it.", node.id)
        elif spec.unavailable:
            self.issues.append(Issue("warning", spec.unavailable, node.id))
        for value in node.params.values():
            if isinstance(value, str) and MASK in value:
                message = f"It holds {MASK}. If a secret was left out there, fill it in."
                self.issues.append(Issue("warning", message, node.id))
                break
        read = spec.read(node.params, node)
        params, faults = read.params, read.faults
        for fault in faults.values():
            self._fault(fault, node.id)
        if spec.code_inputs and not faults and (fault := _unquotable(spec, read.expressions)):
            self._fault(fault, node.id)
        target = specs.target(spec.runs, params[spec.runs]) if spec.runs else None
        if target and target.problem and not faults:
            self._fault(target.problem, node.id)
        inputs, outputs = spec.ports(params, target, read.expressions)
        return Vertex(node, spec, params, inputs, outputs, target=target, expressions=read.expressions)

    def _attach(self, edge: Edge) -> None:
        source, target = self.vertices.get(edge.source), self.vertices.get(edge.target)
        if source is None or target is None:
            known = source or target
            missing = edge.target if source else edge.source
            self._fault(
                f"Wire {edge.id} ends at {missing!r}, which is not in the flow.", known.node.id if known else None
            )
            return
        output = self._port(source, source.outputs, edge.source_port, "output")
        port = self._port(target, target.inputs, edge.target_port, "input")
        if not can_wire(output.type, port.type):
            self._fault(
                f"{port.name} takes {port.type}, but {source.title} gives {output.type}.", edge.target, port.name
            )
        source.outgoing.append(edge)
        target.incoming.append(edge)

    def _port(self, vertex: Vertex, ports: dict[str, Port], name: str, side: str) -> Port:
        if name not in ports:
            # Added, so that the stray wire can be seen and removed.
            ports[name] = Port(name, multi=True)
            if not vertex.spec.ports_unknown:
                self._fault(f"It has no {side} named {name!r}.{_why_no_port(vertex.node, name)}", vertex.node.id, name)
        return ports[name]

    def _check_inputs(self, vertex: Vertex) -> None:
        wired = [edge.target_port for edge in vertex.incoming]
        for name, port in vertex.inputs.items():
            if not port.multi and wired.count(name) > 1:
                self._fault(f"{name} takes one wire, but has {wired.count(name)}.", vertex.node.id, name)
            elif name in wired or vertex.node.bypassed:
                continue
            elif port.placeholder:
                self._fault(f"{name} needs a wire, or {{{{{name}}}}} would be left blank.", vertex.node.id, name)
            elif port.required and is_empty(vertex.params.get(name)):
                settable = any(setting.name == name for setting in vertex.spec.settings)
                self._fault(f"{name} needs a wire{' or a value' if settable else ''}.", vertex.node.id, name)

    def _find_loops(self) -> None:
        for node_id in self.order:
            vertex = self.vertices[node_id]
            fed_from = [self.vertices[edge.source].loops_after for edge in vertex.incoming]
            vertex.loops = max(fed_from, key=len, default=())
            if any(loops != vertex.loops[: len(loops)] for loops in fed_from):
                self._fault(_MIXES_LOOPS, node_id)
            elif vertex.spec.role == "collect" and fed_from and not vertex.loops:
                self._fault("Collect needs a For each before it.", node_id, "value")
            elif len(vertex.loops_after) > MAX_LOOP_DEPTH:
                self._fault(f"Loops nest at most {MAX_LOOP_DEPTH} deep.", node_id)
                return
        waits: dict[str, list[str]] = {node_id: [] for node_id in self.vertices}
        for vertex in self.vertices.values():
            waits[vertex.node.id] += [self.waiter(edge) for edge in vertex.outgoing]
        _, cycle = _sort(waits)
        stuck = set(cycle)
        for edge in self.flow.edges:
            if edge.source in stuck and edge.target in self.vertices and self.waiter(edge) in stuck - {edge.target}:
                self._fault(_NEEDS_ITEMS_AND_LIST, edge.target, edge.target_port)


def _unquotable(spec: NodeSpec, expressions: Expressions) -> str:
    """Why a value can't be kept text in a tool's command or code. Code with blocks is judged when it is filled."""
    from engine.flow.tool_code import check_places

    for setting, parsed in expressions:
        if setting.name in spec.code_inputs and parsed and "{%" not in to_text(parsed.typed):
            try:
                check_places(parsed.parts, CODE_ARGUMENTS[spec.id.removeprefix(TOOL_PREFIX), setting.name])
            except InvalidInput as error:
                return f"{setting.title}: {error}"
    return ""


def _why_no_port(node: Node, name: str) -> str:
    if is_in_literal(node, name):
        return ' In clew-flow/1 its braces are text. For expressions, give the file "schema": "clew-flow/2".'
    return ""


def _sort(links: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """The nodes that can be ordered, and one cycle if there is any."""
    ids = list(links)
    position = {node_id: index for index, node_id in enumerate(ids)}
    waits = dict.fromkeys(ids, 0)
    for targets in links.values():
        for target in targets:
            waits[target] += 1
    ready = [position[node_id] for node_id in ids if not waits[node_id]]
    order = []
    while ready:
        order.append(ids[heapq.heappop(ready)])
        for target in links[order[-1]]:
            waits[target] -= 1
            if not waits[target]:
                heapq.heappush(ready, position[target])
    if len(order) == len(ids):
        return order, []
    feeder = {target: source for source in ids if waits[source] for target in links[source]}
    trail: dict[str, int] = {}
    node_id = next(iter(feeder))
    while node_id not in trail:
        trail[node_id] = len(trail)
        node_id = feeder[node_id]
    return order, list(trail)[trail[node_id] :][::-1]
