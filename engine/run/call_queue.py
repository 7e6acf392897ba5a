"""The blocking calls of one run: at most `max_parallel` at once, each with a timeout and its retries."""

import heapq
import itertools
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, Final

from engine.bridge.client import BridgeLost
from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.flow.setting import RETRIES, RETRY_WAIT
from engine.nodes.budget import Budget, LimitReached
from engine.nodes.definition import Call, Values, call_setting
from engine.records.steps import ItemPath, StepFacts, facts_without
from engine.run.blocking_call import BlockingCall
from engine.run.frames import Frame
from engine.run.journal import Journal
from engine.run.questions import Questions
from engine.run.recall import Recall
from engine.run.reuse import Performer
from engine.run.scheduler import Scheduler
from engine.run.tasks import Task
from engine.run.workers import Workers

MAX_RETRY_WAIT_S = 300
_MAX_WORKERS = 1024
"""Far more than `max_parallel`, since a call that has timed out may keep its thread."""
_RECORD_READS_S = 0.05
_ADDED_UP: Final = ("input_tokens", "output_tokens", "cost_usd", "model_calls")
_KEPT_IF_CUT_OFF = ("model", "system", "prompt", "transcript", "printed", "stderr")
Post = Callable[[Callable[[], object]], None]
"""Has the run's own thread do something. Pool threads change no state themselves."""


class CallQueue:
    """Takes calls from the scheduler, makes them on the pool, and hands back how they ended."""

    def __init__(
        self,
        journal: Journal,
        scheduler: Scheduler,
        performer: Performer,
        recall: Recall,
        make_call: Callable[..., Call],
        post: Post,
        limit: int,
        may_ask: bool,
        budget: Budget,
    ) -> None:
        self._journal = journal
        self._scheduler = scheduler
        self._performer = performer
        self._recall = recall
        self._make_call = make_call
        self._post = post
        self._limit = limit
        self._may_ask = may_ask
        self._budget = budget
        self._pool = Workers(_MAX_WORKERS)
        self._in_order = Workers(1)
        self._must_record = False
        self._recorded_at = 0.0
        self._order = itertools.count()
        self._queued: list[tuple[ItemPath, int, BlockingCall]] = []
        self._running: dict[BlockingCall, None] = {}
        self._awaiting_retry: dict[BlockingCall, None] = {}
        self.questions = Questions(journal, scheduler)

    @property
    def busy(self) -> bool:
        return bool(self._running or ((self._queued or self._awaiting_retry) and not self._budget.reached))

    def launch(self) -> None:
        """Start what there is room for. A call that costs or changes anything is on disk before it is made."""
        starting = []
        while self._queued and len(self._running) < self._limit and not self._budget.reached:
            _, _, job = heapq.heappop(self._queued)
            halted = next((loop.halted for loop, _ in job.frame.enclosing() if loop.halted is not None), None)
            if halted is None:
                starting.append((job, self._begin(job)))
            else:
                self._scheduler.skip(job.task, job.frame, halted)
        if self._must_record or not self._running:
            self._record()
        for job, call in starting:
            threads = self._in_order if job.task.kind.in_order else self._pool
            threads.start(partial(self._work, job, call))
        if self._journal.now() - self._recorded_at >= _RECORD_READS_S:
            self._record()

    def time_to_next(self) -> float:
        due = min((job.due for job in (*self._running, *self._awaiting_retry)), default=float("inf"))
        return max(0, due - self._journal.now())

    def expire(self) -> None:
        now = self._journal.now()
        for job in [job for job in self._awaiting_retry if job.due <= now]:
            del self._awaiting_retry[job]
            self._enqueue(job)
        for job in [job for job in self._running if job.due <= now]:
            call = self._end_attempt(job)
            message = call.info.get("if_interrupted") or f"It timed out after {call.timeout_s:g} s."
            self._recall.note(job, job.facts())
            self._failed(job, BridgeLost(message), _facts_so_far(job, call))

    def stop(self, asking_too: bool) -> None:
        for job in list(self._running):
            call = self._end_attempt(job)
            job.note(self._journal, "cancelled", _facts_so_far(job, call) | {"outcome": "unknown"})
        asking = list(self.questions.asking.values()) if asking_too else []
        for job in (*self._awaiting_retry, *asking):
            job.note(self._journal, "cancelled")

    def close(self) -> None:
        self._pool.close()
        self._in_order.close()

    def submit(self, task: Task, frame: Frame, inputs: Values) -> None:
        now = self._journal.now()
        if task.kind.try_inline:
            call = self._make_call(BlockingCall(task, frame, inputs, "", "", ()))
            try:
                outputs = task.kind.try_inline(call)
            except ClewError as error:
                self._scheduler.fail(task, frame, now, explain(error), call.info)
                return
            if outputs is not None:
                self._scheduler.settle(task, frame, "done", now, outputs, call.info or None)
                return
        if (job := self._recall.take(task, frame, inputs, now)) is None:
            return
        if task.role == "ask":
            self.questions.ask(job)
        else:
            self._enqueue(job)

    def _record(self) -> None:
        self._journal.flush()
        self._must_record, self._recorded_at = False, self._journal.now()

    def _enqueue(self, job: BlockingCall) -> None:
        # Earlier items go first, so that whole items finish while later ones wait.
        heapq.heappush(self._queued, (job.frame.item, next(self._order), job))

    def _begin(self, job: BlockingCall) -> Call:
        call: Call
        call = job.call = self._make_call(
            job,
            approve=lambda request: self._approve(job, call, request),
            progress=lambda facts: self._on_own_thread(job, call, partial(self._keep, job, facts)),
        )
        job.attempt += 1
        job.started = job.started or self._journal.now()
        job.due = self._journal.now() + call.timeout_s
        self._running[job] = None
        self._must_record |= not job.is_free_read
        needs_no_decision = job.task.kind.resumable or job.is_free_read
        if needs_no_decision:
            job.kept["resumable"] = True
        job.note(self._journal, "running", {"kept": {"resumable": True}} if needs_no_decision else None)
        return call

    def _work(self, job: BlockingCall, call: Call) -> None:
        try:
            outcome: tuple[str, Values] | BaseException = self._performer.perform(job, call)
        except BaseException as error:
            outcome = error
        self._budget.settle(call.info)
        self._post(partial(self._finish, job, call, outcome))

    def _finish(self, job: BlockingCall, call: Call, outcome: tuple[str, Values] | BaseException) -> None:
        if job.call is call:
            self._end_attempt(job)
            facts = job.facts(facts_without(call.info, ["if_interrupted"])) | _facts_so_far(job, call)
            self._recall.note(job, facts)
            if isinstance(outcome, LimitReached):
                # It has not failed, so nothing follows from it until the run is resumed.
                job.note(self._journal, "cancelled", facts | {"limit": True, "note": str(outcome)})
            elif isinstance(outcome, BaseException):
                self._failed(job, outcome, facts)
            elif "would" in facts:
                self._scheduler.withhold(job.task, job.frame, job.started, outcome[1], facts)
            else:
                status, outputs = outcome
                self._scheduler.settle(job.task, job.frame, status, job.started, outputs, facts)

    def _end_attempt(self, job: BlockingCall) -> Call:
        """Its place is free at once, whether or not the call heeds the interrupt."""
        call, job.call = job.call, None
        assert call
        del self._running[job]
        self._must_record |= not job.is_free_read
        call.cancellation.cancel()
        return call

    def _failed(self, job: BlockingCall, error: BaseException, facts: StepFacts) -> None:
        vertex, effects = job.task.vertex, job.task.kind.effects
        if isinstance(error, BridgeLost) and effects != "none":
            facts["outcome"] = "unknown"
        # Another attempt would be refused again, or might do twice what this one did.
        unsafe = effects == "once" or (facts.get("outcome") == "unknown" and not job.kept.get("resumable"))
        refused = isinstance(error, Refused | InvalidInput) or getattr(error, "code", "") == "provider_refused"
        hopeless = facts.pop("denied", False) or refused
        if unsafe or hopeless or job.attempt > call_setting(vertex, RETRIES):
            self._scheduler.fail(job.task, job.frame, job.started, explain(error), job.facts(facts))
            return
        wait = min(call_setting(vertex, RETRY_WAIT) * 2 ** (job.attempt - 1), MAX_RETRY_WAIT_S)
        job.due = self._journal.now() + wait
        self._awaiting_retry[job] = None
        progress = f"Attempt {job.attempt} failed; again in {wait:g} s. {explain(error)}"
        job.note(self._journal, "running", {"progress": progress, "between_attempts": True})

    def _keep(self, job: BlockingCall, facts: dict[str, Any], reply: SimpleQueue[bool]) -> None:
        job.kept |= facts
        shown = StepFacts(progress=facts["progress"]) if "progress" in facts else StepFacts()
        job.note(self._journal, "running", shown | {"kept": facts})
        self._journal.flush()
        reply.put(True)

    def _approve(self, job: BlockingCall, call: Call, request: dict[str, Any]) -> bool:
        if not self._may_ask:
            call.info["note"] = "Hermes asked for an approval and nobody was there, so the answer was no."
        approved = self._may_ask and self._on_own_thread(job, call, partial(self.questions.seek_approval, job, request))
        if not approved:
            call.info["denied"] = True
        return approved

    def _on_own_thread(self, job: BlockingCall, call: Call, act: Callable[[SimpleQueue[bool]], None]) -> bool:
        """From a pool thread: have the run's thread act, and wait for its reply."""
        reply: SimpleQueue[bool] = SimpleQueue()
        with call.cancellation.waking(lambda: reply.put(False)):
            self._post(lambda: act(reply) if job.call is call else None)
            return reply.get()


def _facts_so_far(job: BlockingCall, call: Call) -> StepFacts:
    """Adds what an attempt that has ended spent to the job's sums."""
    info = call.info.copy()
    for name in _ADDED_UP:
        if name in info:
            job.spent[name] = job.spent.get(name, 0) + info[name]
    return facts_without(info, info.keys() - set(_KEPT_IF_CUT_OFF)) | job.spent
