"""The Wait nodes of one attempt. They hold no thread and no place among the calls."""

import heapq
import itertools
import time

from msgspec import Struct

from engine.nodes.definition import Values
from engine.nodes.families.wait import end_of_wait
from engine.records.steps import ITEM_ID, Step, StepFacts
from engine.run.frames import Frame
from engine.run.journal import Journal
from engine.run.plan import Plan
from engine.run.resume import SIGNATURE_MARK, EarlierAttempts
from engine.run.scheduler import Scheduler
from engine.run.tasks import Task
from engine.storage.files import digest, utc_stamp

LONGEST_HELD_S = 60
"""With only longer waits left, the attempt ends, and the run is woken later."""


class _Wait(Struct):
    task: Task
    frame: Frame
    outputs: Values
    started: float
    facts: StepFacts


class Waits:
    """The waits that have begun, the first to end first."""

    def __init__(self, journal: Journal, scheduler: Scheduler, earlier: EarlierAttempts, plan: Plan) -> None:
        self._journal = journal
        self._scheduler = scheduler
        self._earlier = earlier
        self._plan = plan
        self._order = itertools.count()
        self._pending: list[tuple[float, int, _Wait]] = []

    @property
    def first_end(self) -> float:
        """In seconds since the epoch, or 0 if nothing waits."""
        return self._pending[0][0] if self._pending else 0

    @property
    def busy(self) -> bool:
        return self.time_to_next() <= LONGEST_HELD_S

    def time_to_next(self) -> float:
        return max(0, self.first_end - time.time()) if self._pending else float("inf")

    def begin(self, task: Task, frame: Frame, inputs: Values) -> None:
        """A wait that an earlier attempt began with the same settings keeps its end, whatever value it now carries."""
        params, outputs = task.params_for(inputs), {"value": inputs.get("value")}
        until = end_of_wait(params, self._plan.clock)
        if self._plan.setup.options.dry_run:
            would = f"Would wait until {utc_stamp(until)}."
            self._scheduler.withhold(task, frame, self._journal.now(), outputs, {"would": would})
            return
        facts = StepFacts(signature=SIGNATURE_MARK + digest([params["seconds"], params["until"]])[:20])
        if item_id := frame.item_id:
            facts[ITEM_ID] = item_id
        recorded = self._earlier.call_of(task.node_id, item_id, facts["signature"])
        facts["until"] = recorded.facts["until"] if recorded else until
        wait = _Wait(task, frame, outputs, self._journal.now(), facts)
        heapq.heappush(self._pending, (facts["until"], next(self._order), wait))
        if facts["until"] > time.time():
            self._note(wait, "waiting")
        else:
            self.expire()

    def expire(self) -> None:
        while self._pending and self.first_end <= time.time():
            _, _, wait = heapq.heappop(self._pending)
            self._scheduler.settle(wait.task, wait.frame, "done", wait.started, wait.outputs, wait.facts)

    def cancel(self) -> None:
        for _, _, wait in self._pending:
            self._note(wait, "cancelled")

    def _note(self, wait: _Wait, status: str) -> None:
        step = Step(wait.task.node_id, wait.frame.item, status, wait.started, self._journal.now(), None, wait.facts)
        self._journal.steps.append(step)
