"""From a job to a proven flow: learn or draft one, add its checks, and prove it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.conversion.checks import outputs_seen, with_checks
from engine.conversion.drafting import AskModel, first_draft, mended_draft
from engine.conversion.pending import origin_of
from engine.conversion.proof import Proof
from engine.conversion.proving import LEAST_HISTORY, compare, proof_of, replay_all, require_history, runs_to_learn_from
from engine.conversion.replay import Replay
from engine.flow.model import Flow
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable
from engine.learning.learn import learn
from engine.workspace import Workspace


class TriedFlow(Struct, frozen=True):
    """A flow and its proof, which may have failed."""

    flow: Flow
    seen: list[str]
    """The ids of the runs that it was made from."""
    proof: Proof
    since: float = 0
    """Earlier runs are no longer what the job does, and take no part."""


class Prover:
    """For one job. Its methods raise NotLearnable, or InvalidFlow for a flow that can't run at all."""

    def __init__(
        self,
        workspace: Workspace,
        history: JobRuns,
        cancellation: Cancellation,
        report: Callable[[str], object] = lambda text: None,
    ) -> None:
        self._workspace, self._history = workspace, history
        self._cancellation, self._report = cancellation, report

    def learned(self) -> TriedFlow:
        """If what a converted job reads has changed for good, only the runs that its agent took over show how."""
        conversion = self._history.job.conversion
        recent = self._since(conversion.adopted_at) if conversion else None
        if not (conversion and recent and LEAST_HISTORY <= len(recent._history.runs) < len(self._history.runs)):
            return self._learned_from_all()
        with suppress(NotLearnable):
            if not (tried := self._learned_from_all()).proof.reason:
                return tried
        return replace(recent._learned_from_all(), since=conversion.adopted_at)

    def again(self, flow: Flow) -> TriedFlow:
        """For a flow that waits in the library, and may have been edited."""
        origin = origin_of(flow)
        seen, since = (origin.seen, origin.since) if origin else ([], 0)
        return replace(self._since(since).as_it_is(flow, seen), since=since)

    def _since(self, moment: float) -> "Prover":
        history = replace(self._history, runs=[run for run in self._history.runs if run.started_at >= moment])
        return Prover(self._workspace, history, self._cancellation, self._report)

    def _learned_from_all(self) -> TriedFlow:
        runs = runs_to_learn_from(self._history)
        learned = learn(self._history, self._workspace.catalog, runs)
        tried = self._checked(learned.flow, runs)
        if tried.proof.reason and not learned.model_calls:
            # The steps may be right though the few runs suggested a template that is not.
            with suppress(NotLearnable):
                flow = learn(self._history, self._workspace.catalog, runs, model_answers=True).flow
                if not (by_model := self._checked(flow, runs)).proof.reason:
                    return by_model
        return tried

    def drafted(self, ask: AskModel) -> TriedFlow:
        """The model gets one chance to mend what it has wrong in the runs that it was shown."""
        runs = runs_to_learn_from(self._history)
        self._report("Asking the model…")
        flow = first_draft(self._history, runs, ask)
        replays = self._replay(flow, runs)
        for replay, compared in zip(replays, compare(self._workspace, self._history, replays), strict=True):
            if compared.verdict != "matched":
                self._report("Asking the model to mend its draft…")
                flow = mended_draft(self._history, [replay.run, *runs], flow, compared.reason, ask)
                break
        return self._checked(flow, runs)

    def as_it_is(self, flow: Flow, seen: list[str]) -> TriedFlow:
        require_history(self._history)
        replays = self._replay(flow, self._history.runs)
        return TriedFlow(flow, seen, proof_of(self._workspace, self._history, replays, seen))

    def _checked(self, flow: Flow, runs: list[AgentRun]) -> TriedFlow:
        """The checks let through only results like those of the runs that the flow gets right."""
        replays = self._replay(flow, self._history.runs)
        compared = zip(replays, compare(self._workspace, self._history, replays), strict=True)
        seen = [run.id for run in runs]
        right = [replay.view for replay, run in compared if run.verdict == "matched"]
        # Checks must not turn a flow that is mostly wrong into one that mostly stops, which says less of why.
        if 2 * len(right) <= len(replays) and (proof := proof_of(self._workspace, self._history, replays, seen)).reason:
            return TriedFlow(flow, seen, proof)
        return self.as_it_is(
            with_checks(flow, self._workspace.catalog, outputs_seen(right), self._history.job.prompt), seen
        )

    def _replay(self, flow: Flow, runs: list[AgentRun]) -> list[Replay]:
        if any(node.type.startswith("tool:") for node in flow.nodes.values()):
            self._workspace.checked_graph(flow, self._cancellation)
        return replay_all(self._workspace, flow, runs, self._cancellation, partial(self._report_run, len(runs)))

    def _report_run(self, total: int, done: int) -> None:
        self._report(f"Replaying run {done + 1} of {total}…")
