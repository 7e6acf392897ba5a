"""Goes through a prepared run without making a call: local nodes compute, and the cache and the record answer."""

from collections import Counter
from contextlib import suppress
from time import perf_counter
from typing import Any

from engine.errors import ClewError
from engine.flow.spec import ERROR_PORT
from engine.nodes.definition import SHELL_FACT, Values
from engine.records.steps import HAS_EFFECT, ItemPath, StepFacts, facts_without
from engine.run.blocking_call import BlockingCall
from engine.run.frames import FailedOutputs, Frame, Loop
from engine.run.journal import Journal
from engine.run.last_calls import LastCalls
from engine.run.pins import pinned_outputs
from engine.run.reuse import ResultFinder
from engine.run.runner import Run
from engine.run.scheduler import Scheduler
from engine.run.tasks import OPEN, Task, all_tasks
from engine.run.upstream import UpstreamEvents

_BRANCHES = ("logic.if", "logic.switch", "state.changed")
_SLICE_S = 0.02


class _Unknown(dict[str, Any]):
    """The outputs of a step that only a real run can give. It holds the ports that are known all the same."""

    def __init__(self, sure: bool, known: Values | None = None) -> None:
        super().__init__(known or {})
        self.sure = sure
        """The other ports will carry a value too. Otherwise they may lie on a branch that is not taken."""


class _NoJournal(Journal):
    def __init__(self) -> None:
        self.steps = []
        self.began = perf_counter()


class Rehearsal(Scheduler):
    """With `guesses`, a call that would be made gives what it gave last time, so that loops after it have a length.

    Without them nothing is assumed. A call on an unknown input might be served by the cache, so it counts only if it is
    among `expected`.
    """

    def __init__(
        self,
        run: Run,
        guesses: LastCalls | None = None,
        expected: set[tuple[str, ItemPath]] | None = None,
    ) -> None:
        super().__init__(run.plan, run.services.settings, _NoJournal())
        self._run = run
        self._guesses = guesses
        self._expected = expected
        self._recall = run.recall_for(self)
        self._finder = ResultFinder(run.cache, run.plan)
        self._new_answers = UpstreamEvents()
        self._memory = run.memory_for(self, may_write=False)
        self.submit = self._submit
        self.calls: set[tuple[str, ItemPath]] = set()
        self.served: Counter[str] = Counter()
        """For each node, the calls that the cache or the record answers."""
        self.may_call: set[str] = set()
        """The nodes that may make more calls than are counted."""
        self.guessed = False

    def play(self, budget_s: float) -> None:
        while self.busy and self._journal.now() < budget_s:
            self.advance(_SLICE_S)
            self._journal.steps.clear()
        if self.busy:
            self.may_call |= {task.node_id for task in all_tasks(self._run.plan.top) if makes_calls(task)}

    def _submit(self, task: Task, frame: Frame, inputs: Values) -> None:
        if task.role in ("pin", "wait"):
            self._release(task, frame, inputs if task.role == "pin" else {"value": inputs.get("value")})
            return
        if task.role == "memory" and self._memory:
            self._memory.submit(task, frame, inputs)
            return
        job = self._recall.take(task, frame, inputs, 0)
        if job is None:
            self.served[task.node_id] += 1
        elif task.role == "ask":
            self.guessed = True
            self._release(task, frame, _Unknown(sure=False) if self._guesses is None else {"approved": inputs["value"]})
        elif not self._serve(job):
            self._call(task, frame)
            if task.kind.has_effect:
                self._recall.note(job, job.facts(self._last_facts(job)))

    def _serve(self, job: BlockingCall) -> bool:
        if self._new_answers.any_since(job.task, job.frame.item, 0):
            return False
        with suppress(ClewError, OSError):
            key = self._finder.key_of(job, self._run.make_call(job))
            if key and (found := self._finder.find(job, key)):
                self.served[job.task.node_id] += 1
                self._recall.note(job, facts_without(found.facts, [HAS_EFFECT]))
                self._release(job.task, job.frame, found.outputs)
                return True
        return False

    def _last_facts(self, job: BlockingCall) -> StepFacts:
        """What the call is taken to leave in the shell."""
        last = self._guesses.by_node.get(job.task.node_id, {}).get(job.item_id) if self._guesses else None
        return {SHELL_FACT: last.facts.get(SHELL_FACT, {}) if last else {}}

    def _call(self, task: Task, frame: Frame) -> None:
        if makes_calls(task):
            self.calls.add((task.node_id, frame.item))
        if task.kind.has_effect:
            self._finder.note_effect()
        if task.kind.reuse == "always":
            self._new_answers.note(task, frame.item, 1)
        last = self._guesses.by_node.get(task.node_id, {}).get(frame.item_id) if self._guesses else None
        self.guessed |= bool(last and last.succeeded)
        self._release(task, frame, last.outputs if last and last.succeeded else _Unknown(sure=True))

    def _start(self, task: Task, frame: Frame, started: float) -> Values | None:
        known: Values = {}
        unknown, dead = [], False
        for port, depth, slot, source_port, _ in task.wires:
            outputs = frame.results[depth][slot]
            if source_port in outputs:
                known[port] = outputs[source_port]
            elif isinstance(outputs, _Unknown):
                unknown.append(outputs.sure and source_port != ERROR_PORT.name)
            else:
                dead = True
        if task.role == "round" and unknown and task.outlet and frame.loop:
            body = frame.loop.task.body
            assert body
            self.may_call |= {inner.node_id for inner in all_tasks(body) if makes_calls(inner)}
            self._release(task.outlet, frame.loop.frame, _Unknown(all(unknown)))
            return None
        if task.outlet or not unknown or (dead and task.role not in ("merge", "leave")):
            return super()._start(task, frame, started)
        sure = bool(known) or any(unknown) if task.role == "merge" else all(unknown)
        if task.role == "pin" and sure:
            self._release(task, frame, pinned_outputs(task.vertex.node.pin or {}, frame))
        elif task.role == "enter" and sure:
            self._release(task, frame, _Unknown(True, known | {OPEN: True}))
        elif task.role == "leave":
            self._release(task, frame, _Unknown(sure, known))
        elif task.body:
            self.may_call |= {inner.node_id for inner in all_tasks(task.body) if makes_calls(inner)}
            self._pass_over(task, frame, "skipped", started, _Unknown(sure), {})
        elif task.kind.perform and sure and (self._expected is None or (task.node_id, frame.item) in self._expected):
            self._call(task, frame)
        else:
            if makes_calls(task):
                self.may_call.add(task.node_id)
            branches = task.role == "ask" or task.kind.id in _BRANCHES
            self._release(task, frame, _Unknown(sure and not branches))
        return None

    def _collect(self, task: Task, loop: Loop) -> None:
        assert task.outlet
        results, port = loop.gatherings[task.slot].outputs, task.collected_port
        fails = loop.task.params["on_item_error"] != "continue" and any(type(one) is FailedOutputs for one in results)
        if not fails and any(isinstance(one, _Unknown) and port not in one for one in results):
            self._release(task.outlet, loop.frame, _Unknown(sure=True))
        else:
            super()._collect(task, loop)


def makes_calls(task: Task) -> bool:
    """Whether it calls a tool or a model."""
    return task.kind.perform is not None and not task.kind.unpaid and task.role not in ("input", "pin")
