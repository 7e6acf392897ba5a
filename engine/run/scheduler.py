"""The scheduler, which starts each node the moment its inputs are ready. One thread owns all of this state."""

from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Any

from engine.errors import InvalidInput, explain
from engine.flow.ports import AFTER
from engine.flow.spec import ERROR_PORT, ON_ERROR
from engine.flow.values import check_size, coerce, coerce_several
from engine.home.settings import SETTINGS, Settings
from engine.nodes.definition import Values
from engine.records.steps import Step, StepFacts, item_number
from engine.run.frames import NOT_TAKEN, FailedOutputs, Frame, Gathering, Loop
from engine.run.journal import Journal
from engine.run.pins import pinned_outputs
from engine.run.plan import Plan
from engine.run.tasks import OPEN, Scope, Task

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
        self.first_error = ""

    @property
    def busy(self) -> bool:
        return bool(self._ready or self._loops)

    def advance(self, budget_s: float) -> None:
        """Do what can be done now, for at most this long."""
        ready, record, began = self._ready, self._journal.steps.append, self._journal.began
        now = perf_counter() - began
        deadline = now + budget_s
        # Items open one at a time, so a long local loop holds one frame and not all of them.
        while now <= deadline and (ready or (self._loops and self._open_item())):
            task, frame = ready.popleft()
            started, results, inputs = now, frame.results, {}
            if inline := task.inline:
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
        self._record(task, frame, status, started, outputs or None, facts)
        self._release(task, frame, outputs)

    def skip(self, task: Task, frame: Frame, cause: Values) -> None:
        self._pass_over(task, frame, "skipped", self._journal.now(), cause, _why(cause))

    def fail(self, task: Task, frame: Frame, started: float, message: str, facts: StepFacts | None = None) -> None:
        facts = (facts or StepFacts()) | {"error": message}
        if task.node_id and task.params.get(ON_ERROR.name) == "route" and task.role != "loop":
            error = {"message": message, "node": task.title, "item": frame.item[-1] + 1 if frame.item else None}
            self.settle(task, frame, "error", started, {ERROR_PORT.name: error}, facts | {"routed": True})
            return
        failed, handled = FailedOutputs(task.title, message), task.place.routed
        for loop, index in frame.enclosing():
            if loop.task.place.routed != task.place.routed:
                break
            if loop.task.params["on_item_error"] == "continue":
                handled = True
                break
            if loop.task.params["on_item_error"] == "stop" and loop.halted is None:
                loop.halted = FailedOutputs(f"item {index + 1}", message)
        if not handled and not self.first_error:
            self.first_error = f"{task.title}{f' (item {item_number(frame.item)})' if frame.item else ''}: {message}"
        self._pass_over(task, frame, "error", started, failed, facts | {"carried_on": True} if handled else facts)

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
        if task.outlet:
            self._gather(task, frame)
            return None
        arrived: dict[str, list[Any]] = {}
        absent = []
        for port, depth, slot, source_port, _ in task.wires:
            outputs = frame.results[depth][slot]
            if source_port in outputs:
                arrived.setdefault(port, []).append(outputs[source_port])
            else:
                absent.append(outputs)
        failure = next((outputs for outputs in absent if isinstance(outputs, FailedOutputs)), None)
        if task.role == "leave" and OPEN in arrived:
            if failure is not None:
                raise InvalidInput(f"{failure.culprit.removeprefix(task.title).lstrip(' ›')}: {failure.message}")
            return {port: values[0] for port, values in arrived.items() if port.strip() == port != ""}
        if absent and not (arrived and task.role == "merge"):
            self.skip(task, frame, NOT_TAKEN if failure is None else failure)
            return None
        inputs = pinned_outputs(task.vertex.node.pin or {}, frame) if task.role == "pin" else _convert(task, arrived)
        if task.role == "enter":
            self._record(task, frame, "running", started, None, None)
            self._release(task, frame, inputs | {OPEN: True})
        elif task.kind.compute is None:
            self.submit(task, frame, task.filler.for_node(inputs) if task.filler else inputs)
        elif task.body:
            listed = task.kind.compute(task.params, inputs)
            self._open_loop(task, task.body, frame, started, listed["item"], listed["available"])
        else:
            return task.kind.compute(task.params, inputs)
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
        setting = "max_items" if body.costly else "max_local_items"
        if len(items) > (most := getattr(self._settings, setting)):
            raise InvalidInput(
                _too_many_items(
                    len(items), setting, most, limit if type(limit := task.params["limit"]) is int else None
                )
            )
        if self._items + len(items) > MAX_ITEMS_PER_RUN:
            raise InvalidInput(f"The loops of one run take at most {MAX_ITEMS_PER_RUN:,} items in all.")
        self._items += len(items)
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
            if loop.opened == len(loop.items):
                self._loops.pop()
            frame = Frame((*outer.results, [None] * len(body.tasks)), body.waits.copy(), (*outer.item, index), loop)
            item = {"item": loop.items[index], "index": index + 1}
            self._release(body.tasks[0], frame, item if loop.halted is None else loop.halted)
        return bool(self._ready)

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
        if loop.task.params["on_item_error"] == "continue":
            outputs["failed"] = [
                {"index": index + 1, "item": loop.items[index], "error": f"{cause.culprit}: {cause.message}"}
                for index, cause in failed.items()
            ]
        elif own := [index for index, cause in failed.items() if cause is not loop.halted] or list(failed):
            listed = ", ".join(str(index + 1) for index in own[:10]) + (" …" if len(own) > 10 else "")
            first = failed[own[0]]
            message = f"{len(own)} of {len(results)} items failed ({listed}). {first.culprit}: {first.message}"
            self.fail(task.outlet, loop.frame, now, message)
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


def _why(cause: Values) -> StepFacts:
    if isinstance(cause, FailedOutputs):
        return {"skip": "failure", "error": f"Not run, because {cause.culprit} failed."}
    return {"skip": "branch", "reason": "Its branch was not taken."}
