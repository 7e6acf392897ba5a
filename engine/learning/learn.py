"""Learns a flow from a job's runs."""

from collections.abc import Sequence

from msgspec import Struct

from engine.flow.model import Flow
from engine.flow.spec import Specs
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable
from engine.learning.drawing import FlowDrawing
from engine.learning.plan import PlanPart, model_calls_of
from engine.learning.planning import cues_of, plan_job
from engine.learning.transcript import ChatCall

LEAST_RUNS = 3


class LearnedFlow(Struct, frozen=True):
    """A flow that does a job's work. It is not proven yet, and has no id."""

    flow: Flow
    past_calls: dict[str, list[ChatCall]]
    """By the id of each node that calls a tool: the calls that it stands for, with their results."""
    model_calls: int
    """0 if runs like those that it was learned from need none, and else 1."""


def learn(
    history: JobRuns, specs: Specs, runs: Sequence[AgentRun] | None = None, model_answers: bool = False
) -> LearnedFlow:
    """From `runs`, or else from all of the history's. With `model_answers`, a model writes the message.

    Raises NotLearnable.
    """
    runs = history.runs if runs is None else runs
    plan = learn_plan(history, runs, model_answers)
    drawing = FlowDrawing(history, plan, runs[0].folder, cues_of(history, runs).acts_on_condition)
    return LearnedFlow(drawing.flow(specs), drawing.past_calls, model_calls_of(plan))


def learn_plan(history: JobRuns, runs: Sequence[AgentRun], model_answers: bool = False) -> list[PlanPart]:
    if len(runs) < LEAST_RUNS:
        since = " since its prompt, skills or script changed" if history.outdated else ""
        raise NotLearnable(
            f"It has too little history: learning takes {LEAST_RUNS} good runs, and it has {len(runs)}{since}."
        )
    return plan_job(history, runs, model_answers)
