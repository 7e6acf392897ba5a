"""Learns a flow from a job's runs."""

from collections.abc import Sequence

from msgspec import Struct

from engine.flow.expressions.spelling import kept_as_text
from engine.flow.model import Edge, Flow, Node
from engine.flow.spec import Specs
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable
from engine.learning.transcript import ChatCall

LEAST_RUNS = 3
SCRIPT_NODE = "script"
"""The id of the Shell command node that runs the job's script."""


class LearnedFlow(Struct, frozen=True):
    """A flow that does a job's work. It is not proven yet, and has no id."""

    flow: Flow
    past_calls: dict[str, list[ChatCall]]
    """By the id of each node that calls a tool or the script: the calls that it stands for, with their results."""
    model_calls: int
    """In a run that is like most of those learned from: 0 or 1."""


def learn(history: JobRuns, specs: Specs, runs: Sequence[AgentRun] | None = None) -> LearnedFlow:
    """From `runs`, or else from all of the history's. Raises NotLearnable."""
    runs = history.runs if runs is None else runs
    if len(runs) < LEAST_RUNS:
        raise NotLearnable(f"It needs {LEAST_RUNS} good runs to learn from, and has {len(runs)}.")
    if history.script or any(run.calls or run.answer != runs[0].answer for run in runs):
        raise NotLearnable("It does something different each time.")
    text = Node("message", "text.template", "Message", 80, 80, {"template": kept_as_text(runs[0].answer)})
    nodes = {"message": text, "result": Node("result", "output.preview", "Result", 380, 80)}
    edges = (Edge("e1", "message", "text", "result", "value"),)
    return LearnedFlow(Flow(name=history.job.name, nodes=nodes, edges=edges), {}, 0)
