"""The scheduler, which starts each node the moment its inputs are ready. One thread owns all of this state."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.ports import AFTER
from engine.flow.setting import ON_ERROR
from engine.flow.spec import ERROR_PORT
from engine.flow.values import check_size, coerce, coerce_several
from engine.flow.wording import fault_of
from engine.home.settings import SETTINGS, Settings
from engine.nodes.definition import Values
from engine.nodes.families.subflows import DEFAULT_ROUNDS
from engine.records.steps import Step, StepFacts, item_number
from engine.run.dry_runs import would_run
from engine.run.frames import NOT_TAKEN, FailedOutputs, Frame, Gathering, Loop, WithheldOutputs
from engine.run.journal import Journal
from engine.run.pins import pinned_outputs
from engine.run.plan import Plan
from engine.run.rounds import first_inputs, is_last_round, next_inputs
from engine.run.tasks import OPEN, Scope, Task
from engine.run.upstream import UpstreamEvents

MAX_ITEMS_PER_RUN = 2_000_000


class Scheduler:
    """Runs quick nodes itself. The others go to `submit`, and come back through `settle`, `skip` or `fail`."""

    submit: Callable[[Task, Frame, Values], None]

    def __init__(self, plan: Plan, settings: Settings, journal: Journal) -> None:
        self._settings = settings
        self._journal = journal
        top = Frame(([None] * len(plan.top.tasks),), plan.top.waits.copy(), (), None)
        self._ready = deque((task, top) for task in plan.roots)
        self._loops: list[Loop] = []
        self._items = 0
        self._has_withheld = False
        self._withheld_effects = UpstreamEvents()
        self.first_error = ""
        self.first_warning = ""
        self.abandoned: list[tuple[Task | None, Frame]] = []
        """The failures that the run went on from: an item that its loop left behind, or a task that routed its own."""

    @property
    def busy(self) -> bool:
        return bool(self._ready or self._loops)

    def now(self) -> float:
        return self._journal.now()

    def advance(self, budget_s: float) -> None:
        """Do what can be done now, for at most this long."""
        ready, record, began = self._ready, self._journal.steps.append, self._journal.began
        now = perf_counter() - began
        deadline = now + budget_s
        # Items open one at a time, so a long local loop holds one frame and not all of them.
        while now <= deadline and (ready or (self._loops and self._open_item())):
            task, frame = ready.popleft()
            started, results, inputs = now, frame.results, {}
            if inline := task.compute if task.inline else None:
                try:
                    for port, depth, slot, source_port, convert in task.wires:
                        value = results[depth][slot][source_port]
                        inputs[port] = convert(value) if convert else value
                except (KeyError, InvalidInput):
                    inline = None  # A dead wire or a bad value: the slow path says which.
            try:
                outputs = inline(task.params, inputs) if inline else self._start(task, frame, started)
            except Exception as error:
                self.fail(task, frame, started, explain(error))
                outputs = None
            now = perf_counter() - began
            if outputs is None:
                continue
            record(Step(task.node_id, frame.item, "done", started, now, outputs, task.facts))
            self._release(task, frame, outputs)

    def settle(
        self, task: Task, frame: Frame, status: str, started: float, outputs: Values, facts: StepFacts | None
    ) -> None:
        if facts and "warning" in facts and not self.first_warning:
            self.first_warning = _fault(task, frame, facts["warning"])
        self._record(task, frame, status, started, outputs or None, facts)
        self._release(task, frame, outputs)

    def withhold(self, task: Task, frame: Frame, started: float, outputs: Values, facts: StepFacts) -> None:
        """End a step that a dry run did not do. What needs an output that it lacks is not done either."""
        self._has_withheld = True
        if task.kind.perform:
            outputs = WithheldOutputs(task.title, outputs)
            self._withheld_effects.note(task, frame.item, 1)
        self.settle(task, frame, "skipped", started, outputs, facts | {"skip": "dry_run"})

    def report(self, task: Task, frame: Frame, facts: StepFacts) -> None:
        self._record(task, frame, "running", self.now(), None, facts)

    @contextmanager
    def failing_on_error(self, task: Task, frame: Frame, facts: StepFacts | None = None) -> Iterator[None]:
        try:
            yield
        except ClewError as error:
            self.fail(task, frame, self.now(), explain(error), facts)

    def skip(self, task: Task, frame: Frame, cause: Values) -> None:
        self._pass_over(task, frame, "skipped", self._journal.now(), cause, _why(cause))

    def fail(self, task: Task, frame: Frame, started: float, message: str, facts: StepFacts | None = None) -> None:
        if self._has_withheld and self._lacks_an_effect(task, frame):
            would = f"Would run after steps that were not done. Without them it fails: {message}"
            self.withhold(task, frame, started, {}, (facts or StepFacts()) | {"would": would})
            return
        facts = (facts or StepFacts()) | {"error": message}
        if task.node_id and task.params.get(ON_ERROR.name) == "route" and task.role != "loop":
            error = {"message": message, "node": task.title, "item": frame.item[-1] + 1 if frame.item else None}
            self.settle(task, frame, "error", started, {ERROR_PORT.name: error}, facts | {"routed": True})
            if task.kind.subflow or task.is_error_unwired:
                self.abandoned.append((task, frame))
            return
        failed, handled = FailedOutputs(task.title, message), task.place.routed
        item_frame = frame
        for loop, index in frame.enclosing():
            if loop.task.place.routed != task.place.routed:
                break
            if loop.on_item_error == "continue":
                handled = True
                self.abandoned.append((None, item_frame))
                break
            if loop.on_item_error == "stop" and loop.halted is None:
                loop.halted = FailedOutputs(f"item {index + 1}", message)
            item_frame = loop.frame
        if not handled and not self.first_error:
            self.first_error = _fault(task, frame, message)
        self._pass_over(task, frame, "error", started, failed, facts | {"carried_on": True} if handled else facts)

    def _lacks_an_effect(self, task: Task, frame: Frame) -> bool:
        """It reads the world, after a step that would have changed it."""
        reads = task.kind.sees_effects and not task.kind.try_inline and not task.is_withheld
        return reads and self._withheld_effects.any_since(task, frame.item, 0)

    def _record(
        self, task: Task, frame: Frame, status: str, started: float, outputs: Values | None, facts: StepFacts | None
    ) -> None:
        if task.node_id:
            self._journal.steps.append(
                Step(task.node_id, frame.item, status, started, self._journal.now(), outputs, facts)
            )

    def _release(self, task: Task, frame: Frame, outputs: Values) -> None:
        frame.results[-1][task.slot] = outputs
        waits = frame.waits
        for dependent in task.dependents:
            waits[dependent.slot] -= 1
            if not waits[dependent.slot]:
                self._ready.append((dependent, frame))

    def _start(self, task: Task, frame: Frame, started: float) -> Values | None:
        """Gives the outputs of a task that is simply done."""
        if task.role == "collect":
            self._gather(task, frame)
            return None
        if task.role == "next":
            self._let_next_item_start(frame)
            return None
        arrived: dict[str, list[Any]] = {}
        absent: list[Values] = []
        unknown = None
        for port, depth, slot, source_port, _ in task.wires:
            outputs = frame.results[depth][slot]
            if source_port in outputs:
                arrived.setdefault(port, []).append(outputs[source_port])
            elif not isinstance(outputs, WithheldOutputs):
                absent.append(outputs)
            elif source_port == ERROR_PORT.name:
                absent.append(NOT_TAKEN)
            elif port not in (AFTER.name, ""):
                unknown = WithheldOutputs(outputs.title)
        failure = next((outputs for outputs in absent if isinstance(outputs, FailedOutputs)), None)
        if task.role in ("leave", "round") and OPEN in arrived:
            results = {port: values[0] for port, values in arrived.items() if port.strip() == port != ""}
            results = results if unknown is None else WithheldOutputs(unknown.title, results)
            if task.role == "leave":
                return _unless_failed(task, results, failure)
            self._end_round(task, frame, results, failure)
            return None
        is_merge = task.role == "merge"
        if unknown is not None and (not arrived if is_merge else not absent):
            facts = _why(unknown)
            if task.kind.perform or task.role in ("loop", "repeat"):
                given = {port: values[0] for port, values in arrived.items()}
                facts["would"] = would_run(task.vertex, task.params, given, unknown.title)
            self._pass_over(task, frame, "skipped", started, unknown, facts)
            return None
        if task.role == "idle" or (absent and not (arrived and is_merge)):
            self.skip(task, frame, NOT_TAKEN if failure is None else failure)
            return None
        inputs = pinned_outputs(task.vertex.node.pin or {}, frame) if task.role == "pin" else _convert(task, arrived)
        if task.role == "enter":
            self._record(task, frame, "running", started, None, None)
            self._release(task, frame, inputs | {OPEN: True})
        elif task.role == "repeat":
            rounds = list(range(1, (task.params_for(inputs).get("max_rounds") or DEFAULT_ROUNDS) + 1))
            self._loops.append(Loop(task, frame, rounds, {}, round_inputs=first_inputs(task, inputs), began=started))
        elif task.compute is None:
            self.submit(task, frame, task.filler.for_node(inputs) if task.filler else inputs)
        elif task.body:
            listed = task.compute(task.params, inputs)
            self._open_loop(task, task.body, frame, started, listed["item"], listed["available"])
        else:
            return task.compute(task.params, inputs)
        return None

    def _pass_over(
        self, task: Task, frame: Frame, status: str, started: float, cause: Values, facts: StepFacts
    ) -> None:
        """End a task that gives nothing. A loop that never opens takes its body with it."""
        self.settle(task, frame, status, started, cause, facts)
        if task.body:
            self._skip_body(task.body.tasks[1:], frame, _why(cause))
            for collect in task.body.collects:
                assert collect.outlet
                self._release(collect.outlet, frame, cause)

    def _skip_body(self, tasks: list[Task], frame: Frame, facts: StepFacts) -> None:
        for task in tasks:
            if task.role not in ("outlet", "enter"):
                self._record(task, frame, "skipped", self._journal.now(), None, facts)
            if task.body:
                self._skip_body(task.body.tasks[1:], frame, facts)

    def _open_loop(
        self, task: Task, body: Scope, frame: Frame, started: float, items: list[Any], available: int
    ) -> None:
        setting = "max_items" if body.paid else "max_local_items"
        if len(items) > (most := getattr(self._settings, setting)):
            raise InvalidInput(
                _too_many_items(
                    len(items), setting, most, limit if type(limit := task.params["limit"]) is int else None
                )
            )
        self._count_items(len(items))
        facts: StepFacts = {"count": len(items)}
        if available > len(items):
            facts["note"] = f"Its limit kept {len(items):,} of {available:,} items."
        self.settle(task, frame, "done", started, {"item": items, "index": list(range(1, len(items) + 1))}, facts)
        loop = Loop(task, frame, items, {c.slot: Gathering([None] * len(items), len(items)) for c in body.collects})
        if items:
            self._loops.append(loop)
            return
        unused = [other for other in body.tasks[1:] if not other.outlet]
        self._skip_body(unused, frame, {"skip": "branch", "reason": "The list is empty."})
        for collect in body.collects:
            self._collect(collect, loop)

    def _open_item(self) -> bool:
        while self._loops and not self._ready:
            loop = self._loops[-1]
            body, outer, index = loop.task.body, loop.frame, loop.opened
            assert body
            loop.opened += 1
            if body.in_turn or loop.opened == len(loop.items):
                self._loops.pop()
            frame = Frame((*outer.results, [None] * len(body.tasks)), body.waits.copy(), (*outer.item, index), loop)
            item = loop.round_inputs or {"item": loop.items[index], "index": index + 1}
            if loop.round_inputs:
                self._record(loop.task, outer, "running", loop.began, None, {"round": index + 1})
            self._release(body.tasks[0], frame, item if loop.halted is None else loop.halted)
        return bool(self._ready)

    def _let_next_item_start(self, frame: Frame) -> None:
        assert frame.loop
        if frame.loop.opened < len(frame.loop.items):
            self._loops.append(frame.loop)

    def _end_round(self, task: Task, frame: Frame, outputs: Values, failure: FailedOutputs | None) -> None:
        loop, outlet = frame.loop, task.outlet
        assert loop and loop.round_inputs and outlet
        facts: StepFacts = {"round": loop.opened}
        until = loop.task.params["until"].strip()
        with self.failing_on_error(outlet, loop.frame, facts):
            _unless_failed(task, outputs, failure)
            is_known = not isinstance(outputs, WithheldOutputs)
            if is_known and is_last_round(loop.task, loop.round_inputs, outputs, loop.opened):
                self.settle(outlet, loop.frame, "done", loop.began, outputs, facts)
            elif self._has_withheld:
                # What it waits for may follow from a step that was not done.
                facts |= {"skip": "dry_run", "would": f"Would repeat until {until}"}
                self.settle(outlet, loop.frame, "skipped", loop.began, WithheldOutputs(task.title), facts)
            elif loop.opened == len(loop.items):
                raise InvalidInput(f"After {loop.opened:,} rounds, its most, this still does not hold: {until}")
            else:
                loop.round_inputs = next_inputs(loop.task, loop.round_inputs, outputs)
                self._count_items(1)
                self._loops.append(loop)

    def _count_items(self, count: int) -> None:
        if self._items + count > MAX_ITEMS_PER_RUN:
            raise InvalidInput(f"The loops of one run take at most {MAX_ITEMS_PER_RUN:,} items in all.")
        self._items += count

    def _gather(self, task: Task, frame: Frame) -> None:
        assert frame.loop
        _, depth, slot, _, _ = task.wires[0]
        gathering = frame.loop.gatherings[task.slot]
        gathering.outputs[frame.item[-1]] = frame.results[depth][slot]
        gathering.missing -= 1
        if not gathering.missing:
            self._collect(task, frame.loop)

    def _collect(self, task: Task, loop: Loop) -> None:
        assert task.outlet
        port, results, now = task.collected_port, loop.gatherings[task.slot].outputs, self._journal.now()
        failed = {index: result for index, result in enumerate(results) if type(result) is FailedOutputs}
        outputs: Values = {"list": [result[port] for result in results if port in result]}
        if loop.on_item_error == "continue":
            outputs["failed"] = [
                {"index": index + 1, "item": loop.items[index], "error": fault_of(cause.culprit, cause.message)}
                for index, cause in failed.items()
            ]
        elif own := [index for index, cause in failed.items() if cause is not loop.halted] or list(failed):
            listed = ", ".join(str(index + 1) for index in own[:10]) + (" …" if len(own) > 10 else "")
            first = failed[own[0]]
            why = fault_of(first.culprit, first.message)
            message = f"{len(own)} of {len(results)} items failed ({listed}). {why}"
            self.fail(task.outlet, loop.frame, now, message)
            return
        unknown = (one for one in results if type(one) is WithheldOutputs and port not in one)
        if self._has_withheld and (lacking := next(unknown, None)) is not None:
            self.skip(task.outlet, loop.frame, WithheldOutputs(lacking.title))
            return
        try:
            if not task.only_waits:
                check_size(outputs["list"])
        except InvalidInput as error:
            remedy = "Collect a smaller value for each item, or fewer items."
            self.fail(task.outlet, loop.frame, now, f"The collected list is too large. {error} {remedy}")
            return
        self.settle(task.outlet, loop.frame, "done", now, outputs, None)


def _convert(task: Task, arrived: dict[str, list[Any]]) -> Values:
    inputs = {}
    conversions = {port: convert for port, _, _, _, convert in task.wires if convert}
    for name, port in task.vertex.inputs.items():
        try:
            if name in conversions and name in arrived:
                inputs[name] = conversions[name](arrived[name][0])
            elif name in arrived and port != AFTER:
                values = arrived[name]
                inputs[name] = coerce_several(values, port.type) if port.multi else coerce(values[0], port.type)
        except InvalidInput as error:
            raise InvalidInput(f"Input {name}: {error}") from None
    return inputs


def _too_many_items(count: int, setting: str, most: int, limit: int | None) -> str:
    label = next(one.title for one in SETTINGS if one.name == setting)
    to_shorten = f"lower this node's Limit from {limit:,}" if limit else "set this node's Limit"
    return (
        f"The list has {count:,} items, but “{label}” in Settings allows {most:,}, so none was run. To run them all, "
        f"raise that setting: `clew settings {setting}={count}`. "
        f"To run only the first, {to_shorten} to {most:,} or less."
    )


def _unless_failed(task: Task, results: Values, failure: FailedOutputs | None) -> Values:
    """For the way out of a sub-flow."""
    if failure is not None:
        raise InvalidInput(fault_of(failure.culprit.removeprefix(task.title).lstrip(" ›"), failure.message))
    return results


def _fault(task: Task, frame: Frame, message: str) -> str:
    return fault_of(task.title, message, f" (item {item_number(frame.item)})" if frame.item else "")


def _why(cause: Values) -> StepFacts:
    if isinstance(cause, WithheldOutputs):
        return {"skip": "dry_run", "reason": f"It needs the result of {cause.title}, which a dry run does not have."}
    if isinstance(cause, FailedOutputs):
        return {"skip": "failure", "error": f"Not run, because {cause.culprit} failed."}
    return {"skip": "branch", "reason": "Its branch was not taken."}
