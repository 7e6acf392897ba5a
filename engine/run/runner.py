"""One attempt at a run, from its first node to its committed record."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

import msgspec

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, explain
from engine.flow.graph import Vertex
from engine.flow.spec import TIMEOUT
from engine.nodes.definition import Call, call_setting
from engine.nodes.services import Services
from engine.records.steps import Answer
from engine.records.store import RunHeader, RunStore, new_header, next_attempt
from engine.run.blocking_call import BlockingCall
from engine.run.cache import Cache
from engine.run.call_queue import CallQueue, thread_pool
from engine.run.journal import Journal, StepListener
from engine.run.last_calls import last_calls
from engine.run.plan import Plan
from engine.run.recall import Recall
from engine.run.result_limit import ResultLimit
from engine.run.resume import EarlierAttempts
from engine.run.reuse import Performer
from engine.run.scheduler import Scheduler
from engine.run.shell_lineage import ShellLineage
from engine.storage.files import new_id

_RUNS_REUSED = 30
_BATCH_S = 0.025
_SIGNAL_POLL_S = 0.1


class Run:
    """One attempt at a run. `execute` blocks; `stop` and `answer` may be called from any thread."""

    def __init__(
        self,
        plan: Plan,
        services: Services,
        store: RunStore,
        cache: Cache,
        before: RunHeader | None = None,
        earlier: EarlierAttempts | None = None,
    ) -> None:
        """`before` and `earlier` are those of the run that this resumes."""
        self.plan = plan
        self.services = services
        self.store = store
        self.cache = cache
        self.earlier = earlier or EarlierAttempts()
        self._inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._stopped = False
        self._result_limit = ResultLimit()
        self.setup = plan.setup
        flow, origin = plan.setup.flow, plan.setup.options.origin
        header = next_attempt(before, flow) if before else new_header(new_id("r", 10), flow, origin)
        self.header = self.started_as = header
        plan.clock.timestamp = header.started
        self._folder = store.folder(header.id)
        self._began: float | None = None

    def begin(self) -> float:
        """Put the attempt on record, if it is not yet. Gives the `perf_counter` at which it began."""
        if self._began is None:
            self._began = perf_counter()
            if self.plan.top.costly:
                thread_pool()
            self._performer = Performer(self.cache, self.store, self.plan)
            self.store.begin(self.header, self.setup)
        return self._began

    def stop(self) -> None:
        self._stopped = True
        self._inbox.put(lambda: None)

    def answer(self, question_id: str, answer: Answer) -> None:
        self._inbox.put(lambda: self._jobs.questions.answer(question_id, answer))

    def execute(self, listener: StepListener | None = None) -> RunHeader:
        """Ends with the status `waiting` when only Ask me nodes are left. Answering one resumes the run."""
        began = self.begin()
        options, settings = self.setup.options, self.services.settings
        journal = self._journal = Journal(self.store, self.header, listener)
        scheduler = self._scheduler = Scheduler(self.plan, settings, journal)
        self._jobs = CallQueue(
            journal,
            scheduler,
            self._performer,
            self.recall_for(scheduler),
            self.make_call,
            self._inbox.put,
            limit=options.max_parallel or settings.max_parallel,
            may_ask=options.person_present and not options.unattended,
        )
        try:
            journal.began = began
            self._drive()
            while not self._finish():
                self._take_signals()
                self._drive()
        except BaseException as error:
            recording = isinstance(error, ClewError | OSError)
            cause = f"{'The run could not be recorded, so it was stopped. ' if recording else ''}{explain(error)}"
            with suppress(ClewError, OSError):
                self._finish(cause)
            if not recording:
                raise
        return self.header

    def recall_for(self, scheduler: Scheduler) -> Recall:
        options = self.setup.options
        starts_midway = options.from_node and not options.unattended
        earlier_runs = last_calls(self.store, self.plan, _RUNS_REUSED).by_node if starts_midway else {}
        return Recall(self.earlier, earlier_runs, scheduler, ShellLineage(self.plan.top), self.make_call)

    def make_call(
        self,
        job: BlockingCall,
        approve: Callable[[dict[str, Any]], bool] = lambda request: False,
        progress: Callable[[dict[str, Any]], Any] = lambda facts: None,
    ) -> Call:
        task, via = job.task, job.task.place.via
        return Call(
            services=self.services,
            flow_id=task.place.flow_id,
            run_id=self.header.id,
            vertex=task.vertex,
            inputs=job.inputs,
            folder=self._folder,
            started_in=self.setup.options.started_in,
            timeout_s=call_setting(task.vertex, TIMEOUT)
            or task.kind.timeout_s
            or self.services.settings.node_timeout_s,
            use_grants=self.setup.options.use_grants and (not task.kind.consents or self._grants_reach(via)),
            shell=job.shell,
            earlier=dict(job.kept),
            cancellation=Cancellation(),
            approve=approve,
            progress=progress,
            clock=self.plan.clock,
            fill=task.params_for,
        )

    def _drive(self) -> None:
        scheduler, jobs, polled = self._scheduler, self._jobs, perf_counter()
        while not self._stopped:
            scheduler.advance(_BATCH_S)
            self._result_limit.count(self._journal.steps)
            jobs.launch()
            if not scheduler.busy and not jobs.busy and self._inbox.empty():
                return
            with suppress(Empty):
                self._inbox.get(timeout=0 if scheduler.busy else min(_SIGNAL_POLL_S, jobs.time_to_next()))()
                while True:
                    self._inbox.get_nowait()()
            jobs.expire()
            if perf_counter() - polled >= _SIGNAL_POLL_S:
                polled = perf_counter()
                self._take_signals()

    def _take_signals(self) -> None:
        for name, value in self.store.take_signals(self.header.id):
            if name == "stop":
                self.stop()
            else:
                self._jobs.questions.answer(name, msgspec.convert(value, Answer))

    def _finish(self, fault: str = "") -> bool:
        error = fault or self._scheduler.first_error
        if fault or not (self._stopped or self._jobs.questions.asking):
            status = "error" if error else "done"
        else:
            status = "cancelled" if self._stopped else "waiting"
        # Calls that ended just before a Stop have been paid for.
        with suppress(Empty):
            while self._stopped and not fault:
                self._inbox.get_nowait()()
        self._jobs.stop(asking_too=status != "waiting")
        self._performer.record_hits()
        try:
            self._journal.flush()
            if status == "done" and self.header.attempt > 1 and (targets := self.setup.options.deliver):
                from engine.run.outbox import deliver_late

                error = deliver_late(self.services, self.store, self.header.id, targets)
        finally:
            self.header = self.started_as.ended_as(status, error, self.plan.ms + self._journal.now() * 1000)
            finished = self.store.finish(self.header)
        with suppress(ClewError, OSError):
            self.store.prune(self.header.flow_id)
        return finished

    def _grants_reach(self, via: tuple[tuple[str, Vertex], ...]) -> bool:
        """Grants count inside a sub-flow only if each node on the way there was allowed to use them."""
        return all(held for flow_id, vertex in via for _, held in self.services.consents(flow_id, vertex))
