"""One run of a flow, from its first node to its committed record."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.nodes.definition import Call
from engine.nodes.services import Services
from engine.run.cache import Cache
from engine.run.jobs import Jobs
from engine.run.journal import Journal, Listener
from engine.run.options import RunOptions
from engine.run.plan import Plan, Task
from engine.run.reuse import Earlier, Performer
from engine.run.scheduler import Scheduler
from engine.run.store import RunHeader, RunSetup, RunStore, new_header
from engine.storage.files import new_id

_BATCH_S = 0.025
_SIGNAL_POLL_S = 0.1


class Run:
    """`execute` blocks; `stop` and `answer` may be called from any thread."""

    def __init__(self, plan: Plan, options: RunOptions, services: Services, store: RunStore, cache: Cache) -> None:
        self._plan = plan
        self._services = services
        self._store = store
        self._cache = cache
        self._inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._stopped = False
        self._jobs: Jobs | None = None
        self.setup = RunSetup(plan.graph.flow, options, plan.loops)
        self.header = self.started_as = new_header(new_id("r", 10), plan.graph.flow, options.origin)

    def stop(self) -> None:
        self._stopped = True
        self._inbox.put(lambda: None)

    def answer(self, question_id: str, approved: bool) -> None:
        if jobs := self._jobs:
            self._inbox.put(lambda: jobs.answer(question_id, approved))

    def execute(self, listener: Listener | None = None) -> RunHeader:
        options, settings = self.setup.options, self._services.settings
        if self._plan.top.costly:
            importlib.import_module("engine.run.pool")
        performer = Performer(self._cache, options, self._plan.anew, self._earlier_results())
        self._store.begin(self.header, self.setup)
        journal = Journal(self._store, self.header.id, listener)
        limit, may_ask = (
            options.max_parallel or settings.max_parallel,
            options.person_present and not options.unattended,
        )
        jobs = self._jobs = Jobs(journal, performer, self._make_call, limit, may_ask, self._inbox.put)
        scheduler = jobs.scheduler = Scheduler(self._plan, settings, journal, jobs.submit)
        fault = ""
        try:
            journal.began = perf_counter()
            self._drive(scheduler, jobs)
        except (ClewError, OSError) as error:
            fault = f"The run could not be recorded, so it was stopped. {explain(error)}"
        except BaseException as error:
            fault = explain(error)
            raise
        finally:
            jobs.stop()
            self._finish(journal, fault or scheduler.first_error, cancelled=self._stopped and not fault)
        return self.header

    def _drive(self, scheduler: Scheduler, jobs: Jobs) -> None:
        polled = perf_counter()
        while not self._stopped:
            busy = scheduler.advance(_BATCH_S)
            jobs.launch()
            if not busy and not jobs:
                return
            with suppress(Empty):
                self._inbox.get(timeout=0 if busy else min(_SIGNAL_POLL_S, jobs.time_to_deadline()))()
                while True:
                    self._inbox.get_nowait()()
            jobs.expire()
            if perf_counter() - polled >= _SIGNAL_POLL_S:
                polled = perf_counter()
                for name, value in self._store.take_signals(self.header.id):
                    self.stop() if name == "stop" else jobs.answer(name, value is True)

    def _finish(self, journal: Journal, error: str, cancelled: bool) -> None:
        status = "cancelled" if cancelled else "error" if error else "done"
        try:
            journal.flush()
            self.header = replace(self.header, status=status, error=error, ms=(perf_counter() - journal.began) * 1000)
            self._store.finish(self.header)
            self._store.prune(self.header.flow_id)
        except (ClewError, OSError) as fault:
            self.header = replace(
                self.header, status="error", error=error or f"The run could not be recorded. {explain(fault)}"
            )

    def _make_call(self, task: Task, **parts: Any) -> Call:
        own_timeout = None if "timeout_s" in task.vertex.inputs else task.params.get("timeout_s")
        return Call(
            **parts,
            services=self._services,
            flow_id=self.header.flow_id,
            run_id=self.header.id,
            vertex=task.vertex,
            folder=self._store.folder(self.header.id),
            timeout_s=own_timeout or task.kind.timeout_s or self._services.settings.node_timeout_s,
            use_grants=self.setup.options.use_grants,
        )

    def _earlier_results(self) -> Earlier:
        options, earlier = self.setup.options, {}
        if options.from_node and not options.unattended:
            for header in reversed(self._store.recent(self.header.flow_id)):
                for _, _, status, _, _, outputs, info in self._store.steps(header.id)[0]:
                    if status in ("done", "cached") and info and "key" in info:
                        earlier[info["key"]] = (outputs or {}, info)
        return earlier
