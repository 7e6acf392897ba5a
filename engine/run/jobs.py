"""The blocking calls of one run: at most `max_parallel` at once, each with a timeout."""

from collections import deque
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import BridgeLost
from engine.errors import explain
from engine.nodes.definition import Call, Values
from engine.run.frames import Frame
from engine.run.journal import Journal
from engine.run.plan import Task
from engine.run.reuse import Performer
from engine.run.scheduler import Scheduler
from engine.storage.files import new_id

Post = Callable[[Callable[[], object]], None]
"""Has the run's own thread do something. Pool threads change no state themselves."""


class Job(Struct, eq=False):
    task: Task
    frame: Frame
    call: Call
    started: float = 0
    deadline: float = float("inf")


class Jobs:
    def __init__(
        self,
        journal: Journal,
        performer: Performer,
        make_call: Callable[..., Call],
        limit: int,
        may_ask: bool,
        post: Post,
    ) -> None:
        self._journal = journal
        self._performer = performer
        self._make_call = make_call
        self._limit = limit
        self._may_ask = may_ask
        self._post = post
        self._queued: deque[Job] = deque()
        self._running: dict[Job, None] = {}
        self._questions: dict[str, tuple[Job, SimpleQueue[bool], float]] = {}
        self.scheduler: Scheduler

    def __bool__(self) -> bool:
        return bool(self._queued or self._running)

    def submit(self, task: Task, frame: Frame, inputs: Values) -> None:
        job: Job
        call = self._make_call(
            task,
            inputs=inputs,
            cancellation=Cancellation(),
            approve=lambda request: self._ask(job, request),
            progress=lambda facts: self._post(partial(self._note, job, "running", facts)),
        )
        job = Job(task, frame, call)
        self._queued.append(job)

    def launch(self) -> None:
        """Start what there is room for. Each start is on disk before the call is made."""
        starting = []
        while self._queued and len(self._running) < self._limit:
            job = self._queued.popleft()
            job.started = self._now()
            job.deadline = job.started + job.call.timeout_s
            self._running[job] = None
            self._note(job, "running")
            starting.append(job)
        self._journal.flush()
        if starting:
            from engine.run import pool

            for job in starting:
                pool.start(partial(self._work, job))

    def time_to_deadline(self) -> float:
        return max(0, min((job.deadline for job in self._running), default=float("inf")) - self._now())

    def expire(self) -> None:
        for job in [job for job in self._running if job.deadline <= self._now()]:
            self._abandon(job)
            message = job.call.info.get("if_interrupted") or f"It timed out after {job.call.timeout_s:g} s."
            self.scheduler.fail(job.task, job.frame, job.started, message, {"outcome": "unknown"})

    def stop(self) -> None:
        self._queued.clear()
        for job in list(self._running):
            self._note(job, "cancelled", {"outcome": "unknown"})
            self._abandon(job)

    def answer(self, question_id: str, approved: bool) -> None:
        if question_id in self._questions:
            job, reply, time_left = self._questions.pop(question_id)
            job.deadline = self._now() + time_left
            self._note(job, "running")
            reply.put(approved)

    def _work(self, job: Job) -> None:
        try:
            status, outputs = self._performer.perform(job.task.kind, job.call)
            self._post(partial(self._finish, job, status, outputs, ""))
        except BaseException as error:
            if isinstance(error, BridgeLost):
                job.call.info["outcome"] = "unknown"
            self._post(partial(self._finish, job, "error", {}, explain(error)))

    def _finish(self, job: Job, status: str, outputs: Values, error: str) -> None:
        if job not in self._running:
            return
        del self._running[job]
        job.call.info.pop("if_interrupted", None)
        if error:
            self.scheduler.fail(job.task, job.frame, job.started, error, job.call.info)
        else:
            self.scheduler.settle(job.task, job.frame, status, job.started, outputs, job.call.info)

    def _abandon(self, job: Job) -> None:
        """Its place is free at once, whether or not the call heeds the interrupt."""
        del self._running[job]
        job.call.cancellation.cancel()
        self._questions = {key: asked for key, asked in self._questions.items() if asked[0] is not job}

    def _ask(self, job: Job, request: dict[str, Any]) -> bool:
        if not self._may_ask:
            job.call.info["note"] = "Hermes asked for an approval and nobody was there, so the answer was no."
            return False
        reply: SimpleQueue[bool] = SimpleQueue()
        with job.call.cancellation.waking(lambda: reply.put(False)):
            self._post(partial(self._open_question, job, request, reply))
            return reply.get()

    def _open_question(self, job: Job, request: dict[str, Any], reply: SimpleQueue[bool]) -> None:
        if job in self._running:
            question_id = new_id("q", 10)
            # A person's thinking time is not the call's.
            self._questions[question_id] = (job, reply, job.deadline - self._now())
            job.deadline = float("inf")
            self._note(job, "waiting", {"question": {"id": question_id, **request}})

    def _note(self, job: Job, status: str, info: dict[str, Any] | None = None) -> None:
        if job in self._running:
            self._journal.steps.append((job.task.node_id, job.frame.item, status, job.started, self._now(), None, info))

    def _now(self) -> float:
        return perf_counter() - self._journal.began
