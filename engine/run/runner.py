"""One attempt at a run, from its first node to its committed record."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, explain
from engine.flow.graph import Vertex
from engine.flow.setting import TIMEOUT
from engine.nodes.budget import BUDGET_USED, LIMIT_REACHED, Budget
from engine.nodes.definition import Call, Values, call_setting
from engine.nodes.families.ask import CHAT_CONSENT, FROM_CHAT
from engine.nodes.services import Services
from engine.records.steps import Answer, EditedValue
from engine.records.store import RunHeader, RunStore, new_header, next_attempt
from engine.run.blocking_call import BlockingCall
from engine.run.cache import Cache
from engine.run.call_queue import CallQueue
from engine.run.frames import Frame
from engine.run.journal import Journal, StepListener
from engine.run.last_calls import last_calls
from engine.run.plan import Plan
from engine.run.recall import Recall
from engine.run.result_limit import ResultLimit
from engine.run.resume import EarlierAttempts
from engine.run.reuse import Performer
from engine.run.scheduler import Scheduler
from engine.run.shell_lineage import ShellLineage
from engine.run.spending import limits_in_force
from engine.run.tasks import Task
from engine.run.waits import Waits
from engine.storage.files import new_id

if TYPE_CHECKING:
    from engine.run.flow_budget import FlowBudget
    from engine.run.memory import RunMemory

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
        self.header = self.started_as = replace(header, dry_run=plan.setup.options.dry_run)
        plan.clock.timestamp = header.started
        self._folder = store.folder(header.id)
        self._began: float | None = None
        self._resumed_from = before.status if before else ""
        self._memory: RunMemory | None = None
        self._budget_to_warn_of: FlowBudget | None = None
        limits, (calls, cost_usd) = limits_in_force(self.setup), store.usage.spent_by(before) if before else (0, 0)
        self._budget = Budget(limits.max_calls, limits.max_cost_usd, calls, cost_usd)

    def begin(self) -> float:
        """Put the attempt on record, if it is not yet. Gives the `perf_counter` at which it began."""
        if self._began is None:
            self._heed_budgets()
            self._began = perf_counter()
            if self.plan.remembers:
                self.store.memory.settle(self.header.flow_id)
            self._performer = Performer(self.cache, self.store, self.plan)
            self.store.begin(self.header, self.setup)
        return self._began

    def _heed_budgets(self) -> None:
        """Raises if a flow that its budget has paused is started with nobody there."""
        if not (self.services.data_dir / "budgets.json").exists():
            return
        from engine.run.flow_budget import FlowBudget

        options, home = self.setup.options, self.services.home
        budgets = [FlowBudget(home, self.store.usage, flow.id, flow.name) for flow in self.setup.flows()]
        self._budget.why_paused = budgets[0].why_paused
        # Only the first such run of a period warns.
        self._budget_to_warn_of = None if budgets[0].blind_spot() else budgets[0]
        if self.header.attempt == 1 and (options.unattended or options.by_agent) and not options.dry_run:
            for budget in budgets:
                budget.refuse_if_paused()

    def stop(self) -> None:
        self._stopped = True
        self._inbox.put(lambda: None)

    def answer(self, question_id: str, answer: Answer) -> None:
        self._inbox.put(lambda: self._jobs.questions.answer(question_id, answer))

    def execute(
        self, listener: StepListener | None = None, on_ending: Callable[[RunHeader], object] = lambda header: None
    ) -> RunHeader:
        """Ends with the status `waiting` when only Ask me nodes and long waits are left.

        `on_ending` gets the header just before it goes on record. An error that it raises becomes the run's warning.
        """
        self._on_ending = on_ending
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
            budget=self._budget,
        )
        self._waits = Waits(journal, scheduler, self.earlier, self.plan)
        scheduler.submit = self._submit
        try:
            journal.began = began
            self._memory = self.memory_for(scheduler, may_write=True)
            if self.header.attempt > 1:
                # An answer that came in time counts, though its question's time may be up by now.
                self._take_signals()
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
        finally:
            self._jobs.close()
            if self._memory:
                # Whoever next uses the flow's memory does what is left undone here.
                with suppress(ClewError, OSError):
                    self._memory.after_end(self.header.status)
        return self.header

    def memory_for(self, scheduler: Scheduler, may_write: bool) -> "RunMemory | None":
        if not self.plan.remembers:
            return None
        from engine.run.memory import RunMemory

        return RunMemory(self.store, self.header, self.plan, scheduler, self.earlier, self._resumed_from, may_write)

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
            item=job.frame.item,
            dry_run=self.setup.options.dry_run,
            budget=self._budget,
            clock=self.plan.clock,
            fill=task.params_for,
        )

    def _submit(self, task: Task, frame: Frame, inputs: Values) -> None:
        if task.role == "memory" and self._memory:
            self._memory.submit(task, frame, inputs)
        elif task.role == "wait":
            self._waits.begin(task, frame, inputs)
        elif task.role == "ask" and self.setup.options.dry_run:
            would = f"Would ask you: {task.params_for(inputs)['question']} What follows takes it as approved."
            self._scheduler.withhold(task, frame, self._journal.now(), {"approved": inputs["value"]}, {"would": would})
        else:
            self._jobs.submit(task, frame, inputs)

    def _drive(self) -> None:
        scheduler, jobs, waits, memory, polled = self._scheduler, self._jobs, self._waits, self._memory, perf_counter()
        while not self._stopped:
            scheduler.advance(_BATCH_S)
            jobs.questions.expire()
            self._result_limit.count(self._journal.steps)
            jobs.launch()
            is_held_up = (waits.busy or (memory and memory.busy)) and not self._budget.reached
            if not scheduler.busy and not jobs.busy and not is_held_up and self._inbox.empty():
                return
            with suppress(Empty):
                idle_s = 0 if scheduler.busy else min(_SIGNAL_POLL_S, jobs.time_to_next(), waits.time_to_next())
                self._inbox.get(timeout=idle_s)()
                while True:
                    self._inbox.get_nowait()()
            jobs.expire()
            waits.expire()
            if memory:
                memory.retry()
            if perf_counter() - polled >= _SIGNAL_POLL_S:
                polled = perf_counter()
                self._take_signals()

    def _take_signals(self) -> None:
        for name, value in self.store.signals.take(self.header.id):
            if name == "stop":
                self.stop()
            else:
                # An edited value that an older Clew stored has no tag.
                tagged = {"type": EditedValue.__name__} | value if isinstance(value, dict) else value
                self._jobs.questions.answer(name, msgspec.convert(tagged, Answer))

    def _finish(self, fault: str = "") -> bool:
        at_limit = self._budget.reached and not self._stopped
        error = fault or (self._limit_error() if at_limit else self._scheduler.first_error)
        if fault or at_limit or not (self._stopped or self._jobs.questions.asking or self._waits.first_end):
            status = "error" if error else "done"
        else:
            status = "cancelled" if self._stopped else "waiting"
        # Calls that ended just before a Stop have been paid for.
        with suppress(Empty):
            while self._stopped and not fault:
                self._inbox.get_nowait()()
        self._jobs.stop(asking_too=status != "waiting")
        if status != "waiting":
            self._waits.cancel()
        self._performer.record_hits()
        wakes_at = min(filter(None, (self._waits.first_end, self._jobs.questions.first_expiry)), default=0)
        ending = replace(self.started_as, status=status, wakes_at=wakes_at if status == "waiting" else 0)
        try:
            self._journal.flush()
            ending = replace(ending, warning=self._prepare_end(ending))
            if status == "done" and self.header.attempt > 1 and (targets := self.setup.options.deliver):
                from engine.run.outbox import deliver_late

                error = deliver_late(self.services, self.store, ending, targets)
        except BaseException:
            # With no fault yet, the caller ends it again with this one: it must not be on record as done meanwhile.
            if fault:
                self._record_end(ending, error)
            raise
        return self._record_end(ending, error)

    def _prepare_end(self, ending: RunHeader) -> str:
        """Gives the run's warning."""
        warnings = [self._scheduler.first_warning, self._memory.before_end(ending.status) if self._memory else ""]
        try:
            self._on_ending(ending)
        except ClewError as error:
            warnings.append(str(error))
        if self._budget_to_warn_of:
            with suppress(ClewError, OSError):
                warnings.append(self._budget_to_warn_of.blind_spot())
        if ending.status == "waiting" and self.setup.options.deliver:
            warnings.append(self._ask_in_chats(ending))
        return " ".join(filter(None, warnings))

    def _ask_in_chats(self, ending: RunHeader) -> str:
        """Gives what went wrong, if anything."""
        from engine.run.chat_notes import send_notes

        asking = {
            question_id: job
            for question_id, job in self._jobs.questions.asking.items()
            if job.task.params[FROM_CHAT.name] and self.make_call(job).granted(CHAT_CONSENT)
        }
        return send_notes(self.services, self.store, ending, asking, self.setup.options.deliver) if asking else ""

    def _record_end(self, ending: RunHeader, error: str) -> bool:
        self.header = ending.ended_as(ending.status, error, self.plan.ms + self._journal.now() * 1000)
        finished = self.store.finish(self.header)
        with suppress(ClewError, OSError):
            self.store.prune(self.header.flow_id)
        return finished

    def _limit_error(self) -> str:
        if self._budget.reached.startswith(BUDGET_USED):
            return f"{self._budget.reached} This run can then be resumed."
        option = "--max-cost DOLLARS" if self._budget.reached.startswith("$") else "--max-calls N"
        return (
            f"{LIMIT_REACHED} {self._budget.reached}. Nothing is lost: raise the flow's limit, "
            f"or go on with `clew flow resume {self.header.id} {option}`."
        )

    def _grants_reach(self, via: tuple[tuple[str, Vertex], ...]) -> bool:
        """Grants count inside a sub-flow only if each node on the way there was allowed to use them."""
        return all(held for flow_id, vertex in via for _, held in self.services.consents(flow_id, vertex))
