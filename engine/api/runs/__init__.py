"""Runs of flows and routines. A run is started, followed and stopped by its id, and goes on in the engine.

To show one, a front end folds what `read` gives into a `RunView`, and reads on from the view's cursor at each
`RunAdvanced`.
"""

from engine.api.runs.control import (
    Delivery,
    RunChoices,
    answer,
    deliver_again,
    resume,
    start,
    stop,
    stop_waiting,
)
from engine.api.runs.detaching import carry_out, start_detached
from engine.api.runs.events import RunAdvanced, RunsChanged, overview
from engine.api.runs.following import (
    RunActivity,
    StepNews,
    activity,
    going_on_here,
    questions,
    read,
    read_latest,
    unfinished,
    wait,
)
from engine.api.runs.planning import SavedPin, forecast, pin_result, pin_saved, pin_value
from engine.api.runs.reports import (
    NodeReport,
    RunReport,
    RunResult,
    compare,
    header,
    inspect,
    listed,
    recent,
    record,
    report,
    unusable,
)
from engine.nodes.budget import BUDGET_USED, LIMIT_REACHED
from engine.records.compare import NodeComparison
from engine.records.pruning import RUNS_KEPT, WHAT_IS_KEPT
from engine.records.watch import Overview, Waiting
from engine.run.forecast import Forecast, RepeatsPaidCalls
from engine.run.plan import InvalidFlow
from engine.run.redo import UnusableResults
from engine.run.resume import Decision, UnknownCall, UnknownOutcomes
from engine.triggers.detached import RunRequest

__all__ = [
    "BUDGET_USED",
    "LIMIT_REACHED",
    "RUNS_KEPT",
    "WHAT_IS_KEPT",
    "Decision",
    "Delivery",
    "Forecast",
    "InvalidFlow",
    "NodeComparison",
    "NodeReport",
    "Overview",
    "RepeatsPaidCalls",
    "RunActivity",
    "RunAdvanced",
    "RunChoices",
    "RunReport",
    "RunRequest",
    "RunResult",
    "RunsChanged",
    "SavedPin",
    "StepNews",
    "UnknownCall",
    "UnknownOutcomes",
    "UnusableResults",
    "Waiting",
    "activity",
    "answer",
    "carry_out",
    "compare",
    "deliver_again",
    "forecast",
    "going_on_here",
    "header",
    "inspect",
    "listed",
    "overview",
    "pin_result",
    "pin_saved",
    "pin_value",
    "questions",
    "read",
    "read_latest",
    "recent",
    "record",
    "report",
    "resume",
    "start",
    "start_detached",
    "stop",
    "stop_waiting",
    "unfinished",
    "unusable",
    "wait",
]
