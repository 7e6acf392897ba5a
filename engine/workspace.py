"""Opens one profile and hands out the parts of the engine."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.templates import Templates
from engine.flow.tools import TOOL_PREFIX
from engine.home.profiles import Home
from engine.nodes.services import Services
from engine.records.options import RunOptions
from engine.records.steps import HAS_EFFECT, Answer
from engine.records.store import RunHeader, RunStore
from engine.run.cache import Cache
from engine.run.plan import Plan, make_plan
from engine.run.resume import Decision, EarlierAttempts
from engine.run.runner import Run
from engine.run.selection import with_inputs

if TYPE_CHECKING:
    from engine.run.forecast import Forecast


class Workspace(Services):
    """The open profile, with its runs and cache. Opening one reads nothing and writes nothing."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.templates = Templates(self.data_dir)
        self.runs = RunStore(self.data_dir)
        self.cache = Cache(self.data_dir)
        self.library.on_gone = lambda flow_id: self.runs.memory.forget(flow_id)

    def checked_graph(self, flow: Flow, cancellation: Cancellation | None = None) -> Graph:
        """The flow against the tools that Hermes has now. Without Hermes, its nodes say so when they run."""
        types = {node.type for part in self.flows_within(flow) for node in part.nodes.values()}
        if "routine.run" in types:
            from engine.routines.wiring import trace_routines_in

            trace_routines_in(self.home, list(self.flows_within(flow)))
        if any(type_id.startswith((TOOL_PREFIX, "preset.", "agent.")) for type_id in types):
            named = [type_id.removeprefix(TOOL_PREFIX) for type_id in types if type_id.startswith(TOOL_PREFIX)]
            # A media node or an agent may take a tool of any MCP server.
            may_use_any = any(
                one.startswith(("preset.", "agent.")) and not one.startswith("preset.web_") for one in types
            )
            with suppress(ClewError):
                self.refresh_tools(cancellation, None if may_use_any else named)
            if cancellation:
                cancellation.raise_if_cancelled()
        return self.catalog.fully_checked(flow)

    def prepare_run(self, flow: Flow, options: RunOptions, cancellation: Cancellation | None = None) -> Run:
        """Raises InvalidFlow before anything is spent or recorded."""
        with suppress(OSError):
            options = replace(options, started_in=options.started_in or str(Path.cwd()))
        return Run(self._plan(flow, options, cancellation), self, self.runs, self.cache)

    def forecast(self, graph: Graph) -> "Forecast":
        from engine.run.forecast import forecast_flow

        return forecast_flow(self, self.runs, self.cache, graph)

    def prepare_resume(
        self,
        run_id: str,
        flow: Flow | None = None,
        decisions: Mapping[str, Decision] | None = None,
        cancellation: Cancellation | None = None,
        redo: Sequence[str] = (),
        by_agent: bool = False,
        **changes: Any,
    ) -> Run:
        """Finish a run under its own id, with `flow` if that was fixed since. `changes` are to its options.

        `redo` names finished calls to make again, each as `NODE[:ITEMS]`. With it, a run that is done can go on too.
        """
        header = self.runs.header(run_id)
        if header.status == "running":
            raise Conflict(f"Run {run_id} is still running.")
        if self.runs.is_taken_over(run_id):
            raise Conflict(f"The job's agent took over from run {run_id}, so resuming it would do the work twice.")
        if header.status == "done" and not redo:
            raise Conflict(f"Run {run_id} is done, so there is nothing to resume.")
        earlier = self._earlier_attempts(run_id, cancellation)
        earlier.decide(decisions or {}, self.runs.setup(run_id))
        if redo:
            from engine.run.redo import forget_calls

            calls = forget_calls(earlier, self.runs.view(run_id), redo)
            if by_agent and any(HAS_EFFECT in call.facts or "private" in call.facts for call in calls):
                raise Refused(
                    "That would repeat a step that changes or sends something. Only the user can have it redone."
                )
        return self._continue(header, flow, earlier, cancellation, changes)

    def answer(self, run_id: str, question_id: str, answer: Answer, **changes: Any) -> Run | None:
        """Only for a person's own answer. If no process holds the run, gives the Run that carries it on."""
        question = next((asked for asked in self.runs.view(run_id).questions() if asked.id == question_id), None)
        if question is None:
            raise NotFound("That question is no longer waiting.")
        question.refuse_if_expired()
        self.runs.signals.send(run_id, question_id, answer)
        header = self.runs.header(run_id)
        if header.status != "waiting":
            return None
        return self._continue(header, None, self._earlier_attempts(run_id, None, retry_failed=False), None, changes)

    def wake(self, run_id: str) -> Run | None:
        """The Run that carries on a waiting run: the Waits that are over end, and all else waits on."""
        header = self.runs.header(run_id)
        if header.status != "waiting":
            return None
        return self._continue(header, None, self._earlier_attempts(run_id, None, retry_failed=False), None, {})

    def close(self) -> None:
        self.bridge.close()
        self.runs.close()
        self.cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self.close()

    def _earlier_attempts(
        self, run_id: str, cancellation: Cancellation | None, retry_failed: bool = True
    ) -> EarlierAttempts:
        from engine.run.old_signatures import steps_to_resume

        steps = steps_to_resume(self.runs, run_id, lambda flow: self.checked_graph(flow, cancellation))
        return EarlierAttempts(steps, retry_failed)

    def _plan(self, flow: Flow, options: RunOptions, cancellation: Cancellation | None) -> Plan:
        began = perf_counter()
        graph = self.checked_graph(with_inputs(flow, self.catalog, options.inputs), cancellation)
        return make_plan(graph, options, self, began)

    def _continue(
        self,
        header: RunHeader,
        flow: Flow | None,
        earlier: EarlierAttempts,
        cancellation: Cancellation | None,
        changes: dict[str, Any],
    ) -> Run:
        setup, earlier.has_waited = self.runs.setup(header.id), bool(header.wakes_at)
        options = replace(setup.options, **{"person_present": False} | changes)
        # A run that began without grants, such as one with an agent's inputs, does not gain them.
        options = replace(options, use_grants=options.use_grants and setup.options.use_grants)
        plan = self._plan(replace(flow, id=header.flow_id) if flow else setup.flow, options, cancellation)
        return Run(plan, self, self.runs, self.cache, header, earlier)
