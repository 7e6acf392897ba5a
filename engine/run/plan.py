"""Compiles a flow, and the flows that it runs, into tasks that need no look-up by name."""

from collections import Counter, defaultdict
from datetime import tzinfo
from functools import partial
from itertools import pairwise, product
from operator import attrgetter
from time import perf_counter, time
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.scope import RunClock
from engine.flow.filling import Filler
from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.interface import FILE, interface_of
from engine.flow.model import Flow
from engine.flow.setting import ON_ERROR
from engine.flow.values import coerce
from engine.nodes.definition import NodeType
from engine.nodes.services import Services
from engine.records.options import RunOptions
from engine.records.steps import INSIDE, StepFacts
from engine.records.store import RunSetup
from engine.run import stand_ins
from engine.run.dry_runs import is_withheld, withheld
from engine.run.idle_triggers import idle_triggers
from engine.run.rounds import names_for_until
from engine.run.selection import choose, is_pinned
from engine.run.tasks import OPEN, Conversion, Place, Scope, Task

MAX_NESTING = 16
MAX_TASKS = 200_000
_TAKES_SEVERAL = attrgetter("multi")


class InvalidFlow(InvalidInput):
    """The faults that keep a flow from running."""

    code = "invalid_flow"
    issues: list[Issue]

    def __init__(self, graph: Graph, issues: list[Issue]) -> None:
        more = f"\n… and {len(issues) - 10} more." if len(issues) > 10 else ""
        super().__init__(f"{graph.flow.name} can't run.\n" + "\n".join(map(graph.describe, issues[:10])) + more)
        self.issues = issues


class Plan(Struct, frozen=True):
    """A flow that is ready to be scheduled."""

    setup: RunSetup
    top: Scope
    roots: list[Task]
    ms: float
    """How long validating and planning took."""
    clock: RunClock
    """The run sets it to its own start."""
    remembers: bool
    """It has a state node."""


def make_plan(
    graph: Graph,
    options: RunOptions,
    services: Services,
    began: float | None = None,
    given: dict[str, stand_ins.GivenResult] | None = None,
) -> Plan:
    """`began` is the `perf_counter` from before the graph was made. `given` stands in for the nodes before a try."""
    began = began or perf_counter()
    compiler = _Compiler(services, options, given or {})
    setup, _ = compiler.add_flow(graph, options, Place(graph.flow.id), None)
    compiler.order_loops_with_state()
    compiler.order_given()
    top = compiler.scopes[()]
    roots = [task for task in compiler.starters if not top.waits[task.slot]]
    return Plan(setup, top, roots, (perf_counter() - began) * 1000, compiler.clock, bool(compiler.state_tasks))


class _Compiler:
    def __init__(self, services: Services, options: RunOptions, given: dict[str, stand_ins.GivenResult]) -> None:
        self._services = services
        self._given = given
        self._unattended = options.unattended
        self._dry_run = options.dry_run
        self._size = 0
        self.clock = RunClock(time(), self._hermes_zone)
        self.scopes: dict[tuple[str, ...], Scope] = defaultdict(Scope)
        self.starters: list[Task] = []
        self.state_tasks: list[Task] = []

    def add_flow(
        self, graph: Graph, options: RunOptions, place: Place, gate: Task | None
    ) -> tuple[RunSetup, dict[str, Task]]:
        """Also gives the task that gives each node's outputs."""
        chosen, skip_cache = choose(graph, options)
        if errors := [issue for issue in graph.errors if issue.node is None or issue.node in chosen]:
            raise InvalidFlow(graph, errors)
        supplied = self._supplied(graph, gate) if gate else {}
        setup = RunSetup(graph.flow, options, {}, {}, _titles(graph))
        idle = idle_triggers(graph, options)
        takers: dict[str, Task] = {}
        givers: dict[str, Task] = {}
        for key in graph.order:
            vertex = graph.vertices[key]
            if key not in chosen or vertex.spec.role == "note":
                continue
            pinned = is_pinned(vertex, options)
            edges = [] if pinned and not vertex.loops_after else vertex.incoming
            task = takers[key] = givers[key] = self._add_node(vertex, place, pinned, key in supplied)
            task.skip_cache = place.skip_cache or key in skip_cache
            if key in idle:
                task.role, task.inline = "idle", False
            for edge in edges:
                source, port = graph.vertices[edge.source], vertex.inputs[edge.target_port]
                # What a node gives as text is text; a json port may hold text that still needs parsing.
                as_is = port.multi or port.type == "any" or port.type == source.outputs[edge.source_port].type == "text"
                convert: Conversion | None = None if as_is else partial(coerce, port_type=port.type)
                if convert and givers[edge.source].loops != task.loops:
                    convert = _once_per_value(convert)
                _wire(givers[edge.source], edge.source_port, task, port.name, convert)
                self._await(givers[edge.source], takers[graph.waiter(edge)] if vertex.loops else task)
            if gate and not edges:
                _wire(gate, supplied.get(key, OPEN), task, "value" if key in supplied else OPEN)
                self._await(gate, task)
            if task.role == "loop":
                task.body = self.scopes[inside := (*task.loops, task.node_id)]
                givers[key] = self._add(task.node_id, vertex, task.kind, "item", place, inside)
            elif task.role == "collect":
                givers[key] = self._add_outlet(task)
            elif task.role in ("enter", "repeat"):
                setup.inner[key], givers[key] = self._add_inner(graph, task)
            setup.loops[key] = task.loops[:-1] if task.outlet else task.loops
        return setup, givers

    def _hermes_zone(self) -> tzinfo | None:
        from engine.home.crons.schedule import zone_of

        return zone_of(self._services.home)

    def _add_node(self, vertex: Vertex, place: Place, pinned: bool, supplied: bool) -> Task:
        kind = self._services.catalog.code_of(vertex)
        facts: StepFacts | None = None
        filler = None
        if not place.prefix and (given := self._given.get(vertex.node.id)):
            kind, facts = stand_ins.given(vertex, given), given.facts or None
        elif pinned:
            kind, facts = stand_ins.pinned(vertex, self._services.data_dir), {"pinned": True}
        elif supplied:
            kind = stand_ins.fed(vertex, kind)
        elif vertex.node.extra and vertex.node.bypassed and vertex.spec.role not in ("loop", "collect"):
            kind, facts = stand_ins.bypassed(vertex), {"bypassed": True}
        elif self._unattended and kind.unattended_fault and (cause := kind.unattended_fault(vertex.params)):
            kind = stand_ins.failing(vertex, cause)
        elif vertex.expressions:
            filler = Filler(vertex, self.clock)
        if is_dry := self._dry_run and is_withheld(kind):
            kind = withheld(kind)
        loops = vertex.loops_after if pinned else vertex.loops
        loops = (*place.loops, *(place.prefix + key for key in loops)) if place.prefix else loops
        role = "pin" if pinned else kind.spec.role if kind.compute else _role_of(kind, vertex)
        task = self._add(place.prefix + vertex.node.id, vertex, kind, role, place, loops)
        task.facts, task.filler, task.is_withheld = facts, filler, is_dry
        task.compute = filler.computing(kind.compute) if filler and kind.compute else kind.compute
        task.inline = role in ("step", "input") and (supplied or not any(map(_TAKES_SEVERAL, vertex.inputs.values())))
        if (kind.perform and not pinned) or kind.spec.role == "ask":
            for depth in range(len(loops) + 1):
                self.scopes[loops[:depth]].costly = True
                self.scopes[loops[:depth]].paid |= not kind.unpaid
        if role == "memory":
            self.state_tasks.append(task)
        if not loops:
            self.starters.append(task)
        return task

    def _add(
        self, node_id: str, vertex: Vertex, kind: NodeType, role: str, place: Place, loops: tuple[str, ...]
    ) -> Task:
        self._size += 1
        if self._size > MAX_TASKS:
            raise InvalidInput(f"With the flows that it runs, this has more than {MAX_TASKS:,} nodes.")
        scope = self.scopes[loops]
        task = Task(node_id, vertex, kind, vertex.params, role, place, loops, len(scope.tasks))
        scope.tasks.append(task)
        scope.waits.append(0)
        return task

    def _await(self, giver: Task, waiter: Task) -> None:
        giver.dependents.append(waiter)
        self.scopes[waiter.loops].waits[waiter.slot] += 1

    def _add_outlet(self, collect: Task) -> Task:
        self.scopes[collect.loops].collects.append(collect)
        collect.outlet = self._add(
            collect.node_id, collect.vertex, collect.kind, "outlet", collect.place, collect.loops[:-1]
        )
        return collect.outlet

    def _supplied(self, inner: Graph, gate: Task) -> dict[str, str]:
        """For each input node that the outer flow feeds, the port that does."""
        wired = {edge.target_port for edge in gate.vertex.incoming} | set(gate.fed_back.values())
        inputs = interface_of(inner.flow, self._services.catalog).inputs
        return {key: port.name for key, port in inputs.items() if port.name in wired}

    def _add_inner(self, outer: Graph, gate: Task) -> tuple[RunSetup, Task]:
        assert gate.kind.subflow
        flow, around = gate.kind.subflow(gate.params), gate.place
        via = (*around.via, (around.flow_id, gate.vertex))
        if flow.id in (flow_id for flow_id, _ in via) or len(via) > MAX_NESTING:
            fault = f"It runs {flow.name}, which is already running here. A flow can't run itself."
            message = fault if len(via) <= MAX_NESTING else f"Flows nest at most {MAX_NESTING} deep."
            raise InvalidFlow(outer, [Issue("error", message, gate.vertex.node.id)])
        routed = around.routed or gate.params.get(ON_ERROR.name) == "route"
        node, repeats = gate, gate.role == "repeat"
        if repeats:
            gate = self._add_rounds(outer, node, flow)
        trail, skip_cache = f"{node.title} {INSIDE} ", node.skip_cache or repeats
        place = Place(flow.id, node.node_id + INSIDE, trail, via, gate.loops, routed, skip_cache)
        inner = self._services.catalog.graph(flow)
        # Pins are for building that flow, not for using it.
        setup, givers = self.add_flow(inner, RunOptions(unattended=True), place, gate)
        leave = self._add(gate.node_id, gate.vertex, gate.kind, "round" if repeats else "leave", around, gate.loops)
        _wire(gate, OPEN, leave, OPEN)
        self._await(gate, leave)
        results = interface_of(flow, self._services.catalog).results
        for key, giver in givers.items():
            vertex = inner.vertices[key]
            if key in results or not vertex.outgoing:
                port = "text" if "text" in vertex.outputs else next(iter(vertex.outputs), "")
                # What ends inside a loop is gathered, so that the node ends only when all of it has.
                giver, port = self._gathered(giver, port, gate.loops, only_waits=key not in results)
                _wire(giver, port, leave, results[key].name if key in results else "")
                self._await(giver, leave)
        if not repeats:
            return setup, leave
        self.scopes[gate.loops].collects.append(leave)
        leave.outlet = self._add(node.node_id, node.vertex, node.kind, "outlet", around, node.loops)
        return setup, leave.outlet

    def _add_rounds(self, outer: Graph, repeat: Task, flow: Flow) -> Task:
        """The rounds are the items of a loop. Gives the task that hands each its inputs."""
        vertex, catalog = repeat.vertex, self._services.catalog
        until, known = vertex.parsed("until"), names_for_until([*vertex.inputs, *vertex.outputs])
        assert until
        if unknown := [name for name, is_needed in until.reads.names.items() if is_needed and name not in known]:
            message = f"Until: {flow.name} gives no {unknown[0]}. There are: {', '.join(sorted(known - {'after'}))}."
            raise InvalidFlow(outer, [Issue("error", message, vertex.node.id)])
        interface = interface_of(flow, catalog)
        # A File has no value of its own to start from, so it needs a wire.
        wired = {edge.target_port for edge in vertex.incoming}
        inputs = {
            port.name.casefold(): port.name
            for key, port in interface.inputs.items()
            if port.name in wired or flow.nodes[key].type != FILE
        }
        outputs = (port.name for port in interface.results.values())
        repeat.fed_back = {name: inputs[name.casefold()] for name in outputs if name.casefold() in inputs}
        repeat.body = self.scopes[inside := (*repeat.loops, repeat.node_id)]
        repeat.body.in_turn = True
        gate = self._add("", vertex, repeat.kind, "item", repeat.place, inside)
        gate.fed_back = repeat.fed_back
        return gate

    def _gathered(self, giver: Task, port: str, loops: tuple[str, ...], only_waits: bool) -> tuple[Task, str]:
        """The task and port that stand for this one outside the loops further in."""
        while giver.loops != loops:
            collect = next((one for one in self.scopes[giver.loops].collects if one.role == "round"), None)
            if collect is None:
                collect = self._add("", giver.vertex, giver.kind, "collect", giver.place, giver.loops)
                collect.only_waits = only_waits
                _wire(giver, port, collect, "value")
                self._await(giver, collect)
            giver, port = collect.outlet or self._add_outlet(collect), "list"
        return giver, port

    def order_given(self) -> None:
        """What is given comes first, in the flow's order, also a shell step that has no wire to the tried node."""
        for earlier, later in pairwise(self.starters[: len(self._given) + 1]):
            self._await(earlier, later)

    def order_loops_with_state(self) -> None:
        """Where a loop reads and writes one value, each item waits until the one before it has done both."""
        gets, sets = ([task for task in self.state_tasks if task.kind.id == f"state.{verb}"] for verb in ("get", "set"))
        sharing: dict[tuple[str, ...], dict[Task, None]] = defaultdict(dict)
        for reader, writer in product(gets, sets):
            if reader.params["name"].strip() == writer.params["name"].strip() or reader.filler or writer.filler:
                for depth in range(1, len(reader.loops) + 1):
                    if reader.loops[:depth] == writer.loops[:depth]:
                        sharing[reader.loops[:depth]] |= {reader: None, writer: None}
        for loops, tasks in sharing.items():
            if not (scope := self.scopes[loops]).in_turn:
                scope.in_turn, first = True, scope.tasks[0]
                turn = self._add("", first.vertex, first.kind, "next", first.place, loops)
                for task in tasks:
                    self._await(self._gathered(task, "value", loops, only_waits=True)[0], turn)


def _role_of(kind: NodeType, vertex: Vertex) -> str:
    if kind.subflow:
        return "repeat" if vertex.parsed("until") else "enter"
    return "memory" if kind.id.startswith("state.") else "wait" if kind.id == "logic.wait" else kind.spec.role


def _titles(graph: Graph) -> dict[str, str]:
    titles = {key: vertex.title for key, vertex in graph.vertices.items()}
    uses = Counter(titles.values())
    nodes = graph.flow.nodes
    return {
        key: title if uses[title] == 1 else f"{title} {key}" for key, title in titles.items() if not nodes[key].title
    }


def _wire(giver: Task, output: str, taker: Task, port: str, convert: Conversion | None = None) -> None:
    taker.wires.append((port, len(giver.loops), giver.slot, output, convert))


def _once_per_value(convert: Conversion) -> Conversion:
    """For a value from outside a loop, so that the items share one converted copy."""
    last: tuple[Any, Any] = (object(), None)

    def remembering(value: Any) -> Any:
        nonlocal last
        if value is not last[0]:
            last = value, convert(value)
        return last[1]

    return remembering
