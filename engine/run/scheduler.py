"""Starts each node the moment its inputs are ready. One thread owns all of this state."""

from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Any, Protocol

from engine.errors import InvalidInput, explain
from engine.flow.values import coerce, coerce_several
from engine.home.settings import Settings
from engine.nodes.definition import Values
from engine.run.frames import NOT_TAKEN, Failed, Frame, Gathering, Loop
from engine.run.plan import Plan, Scope, Task
from engine.run.steps import Step

MAX_ITEMS_PER_RUN = 2_000_000
Submit = Callable[[Task, Frame, Values], None]


class Journal(Protocol):
    steps: list[Step]
    began: float


class Scheduler:
    """Runs quick nodes itself and hands blocking ones to `submit`, whose outcome comes back through `settle`."""

    def __init__(self, plan: Plan, settings: Settings, journal: Journal, submit: Submit) -> None:
        self._settings = settings
        self._journal = journal
        self._submit = submit
        top = Frame(([None] * len(plan.top.tasks),), plan.top.waits.copy(), (), None)
        self._ready = deque((task, top) for task in plan.roots)
        self._loops: list[Loop] = []
        self._items = 0
        self.first_error = ""

    def advance(self, budget_s: float) -> bool:
        """Do what can be done now. True if the time ran out first."""
        ready, record, began = self._ready, self._journal.steps.append, self._journal.began
        now = perf_counter() - began
        deadline = now + budget_s
        # Items open one at a time, so a long local loop holds one frame and not all of them.
        while ready or (self._loops and self._open_item()):
            task, frame = ready.popleft()
            started, results, inputs = now, frame.results, {}
            if inline := task.inline:
                try:
                    for port, depth, slot, source_port, convert in task.wires:
                        value = results[depth][slot][source_port]
                        inputs[port] = convert(value) if convert else value
                except (KeyError, InvalidInput):
                    inline = None  # A dead wire or a bad value: the slow path says which.
            if inline is None:
                self._start(task, frame, started)
                now = perf_counter() - began
            else:
                try:
                    outputs = inline(task.params, inputs)
                except Exception as error:
                    self.fail(task, frame, started, explain(error))
                    now = perf_counter() - began
                else:
                    now = perf_counter() - began
                    record((task.node_id, frame.item, "done", started, now, outputs, None))
                    self._release(task, frame, outputs)
            if now > deadline:
                return True
        return False

    def settle(
        self, task: Task, frame: Frame, status: str, started: float, outputs: Values, info: dict[str, Any] | None = None
    ) -> None:
        ended = perf_counter() - self._journal.began
        self._journal.steps.append((task.node_id, frame.item, status, started, ended, outputs or None, info))
        self._release(task, frame, outputs)

    def fail(self, task: Task, frame: Frame, started: float, message: str, info: dict[str, Any] | None = None) -> None:
        where = f" (item {'.'.join(str(index + 1) for index in frame.item)})" if frame.item else ""
        self.first_error = self.first_error or f"{task.vertex.title}{where}: {message}"
        self._pass_over(task, frame, "error", started, Failed(task.vertex.title), {**(info or {}), "error": message})

    def _release(self, task: Task, frame: Frame, outputs: Values) -> None:
        frame.results[-1][task.slot] = outputs
        waits = frame.waits
        for dependent in task.dependents:
            waits[dependent.slot] -= 1
            if not waits[dependent.slot]:
                self._ready.append((dependent, frame))

    def _start(self, task: Task, frame: Frame, started: float) -> None:
        if task.outlet:
            self._gather(task, frame)
            return
        arrived: dict[str, list[Any]] = {}
        absent = []
        try:
            for port, depth, slot, source_port, _ in task.wires:
                outputs = frame.results[depth][slot]
                if source_port in outputs:
                    arrived.setdefault(port, []).append(outputs[source_port])
                else:
                    absent.append(outputs)
            if absent and not (arrived and task.kind.role == "merge"):
                self._skip(task, frame, started, next((o for o in absent if isinstance(o, Failed)), NOT_TAKEN))
                return
            inputs = self._inputs(task, arrived)
            if task.kind.perform:
                self._submit(task, frame, inputs)
                return
            assert task.kind.compute
            outputs = task.kind.compute(task.params, inputs)
            if task.body:
                self._open_loop(task, task.body, frame, started, outputs["item"], outputs["available"])
            else:
                self.settle(task, frame, "done", started, outputs)
        except Exception as error:
            self.fail(task, frame, started, explain(error))

    @staticmethod
    def _inputs(task: Task, arrived: dict[str, list[Any]]) -> Values:
        inputs = {}
        for name, port in task.vertex.inputs.items():
            try:
                if name in arrived and port.multi:
                    inputs[name] = coerce_several(arrived[name], port.type)
                elif name in arrived:
                    inputs[name] = coerce(arrived[name][0], port.type)
            except InvalidInput as error:
                raise InvalidInput(f"Input {name}: {error}") from None
        return inputs

    def _skip(self, task: Task, frame: Frame, started: float, cause: Values) -> None:
        self._pass_over(task, frame, "skipped", started, cause, _why(cause))

    def _pass_over(
        self, task: Task, frame: Frame, status: str, started: float, cause: Values, info: dict[str, Any]
    ) -> None:
        """End a task that gives nothing. A loop that never opens takes its body with it."""
        self.settle(task, frame, status, started, cause, info)
        if task.body:
            self._skip_body(task.body, frame, started, _why(cause))
            for collect in task.body.collects:
                assert collect.outlet
                self._release(collect.outlet, frame, cause)

    def _skip_body(
        self, body: Scope, frame: Frame, when: float, info: dict[str, Any], keep: list[Task] | None = None
    ) -> None:
        kept = {task.node_id for task in keep or ()}
        for task in body.tasks[1:]:
            # An inner Collect is met twice, as itself and as its outlet.
            if task.node_id not in kept and (task.outlet or task.kind.role != "collect"):
                self._journal.steps.append((task.node_id, frame.item, "skipped", when, when, None, info))
            if task.body:
                self._skip_body(task.body, frame, when, info)

    def _open_loop(
        self, task: Task, body: Scope, frame: Frame, started: float, items: list[Any], available: int
    ) -> None:
        setting = "max_items" if body.costly else "max_local_items"
        if len(items) > (most := getattr(self._settings, setting)):
            raise InvalidInput(
                f"The list has {len(items):,} items, but {setting} is {most:,}, so none was run. "
                f"Set this node's limit, or raise {setting} in Settings."
            )
        if self._items + len(items) > MAX_ITEMS_PER_RUN:
            raise InvalidInput(f"The loops of one run take at most {MAX_ITEMS_PER_RUN:,} items in all.")
        self._items += len(items)
        info: dict[str, Any] = {"count": len(items)}
        if available > len(items):
            info["note"] = f"Its limit kept {len(items):,} of {available:,} items."
        self.settle(task, frame, "done", started, {"item": items, "index": list(range(1, len(items) + 1))}, info)
        gatherings = {collect.slot: Gathering([None] * len(items), len(items)) for collect in body.collects}
        loop = Loop(task, frame, items, gatherings)
        if items:
            self._loops.append(loop)
            return
        self._skip_body(body, frame, started, {"skip": "branch", "reason": "The list is empty."}, body.collects)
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
            self._release(body.tasks[0], frame, {"item": loop.items[index], "index": index + 1})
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
        port, outputs = task.wires[0][3], loop.gatherings[task.slot].outputs
        now = perf_counter() - self._journal.began
        if failed := [number for number, result in enumerate(outputs, 1) if type(result) is Failed]:
            culprit = outputs[failed[0] - 1].culprit
            listed = ", ".join(map(str, failed[:10])) + (" …" if len(failed) > 10 else "")
            message = f"{len(failed)} of {len(outputs)} items failed: {listed}, first at {culprit}."
            self.fail(task.outlet, loop.frame, now, message)
        else:
            self.settle(
                task.outlet, loop.frame, "done", now, {"list": [result[port] for result in outputs if port in result]}
            )


def _why(cause: Values) -> dict[str, Any]:
    if isinstance(cause, Failed):
        return {"skip": "failure", "error": f"Not run, because {cause.culprit} failed."}
    return {"skip": "branch", "reason": "Its branch was not taken."}
