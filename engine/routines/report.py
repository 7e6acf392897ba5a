"""Says how a replay went: how far it got, and what stopped it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from msgspec import Struct, structs

from engine.errors import InvalidInput
from engine.flow.expressions.scope import RunClock
from engine.flow.step_dates import dates_now
from engine.flow.step_parameters import fill_arguments
from engine.flow.values import to_text
from engine.nodes.steps.following import StaleValue, dated_arguments
from engine.nodes.steps.routine import Routine
from engine.records.replay import model_calls_of, progress_of, values_of
from engine.records.view import RunView
from engine.storage.redact import redact_value

_ALWAYS_RECORDED = ("ok", "routine", "steps", "steps_done", "model_calls", "failed_step", "run_id", "ms")


class StoppedStep(Struct, frozen=True):
    """The step at which a replay stopped."""

    tool: str
    args: dict[str, Any]
    """With the parameters and the dates filled in."""
    result: Any
    stale: bool
    """It would have used a value that the steps before it no longer give."""


class ReplayReport(Struct, frozen=True):
    """How one replay went."""

    routine: str
    run_id: str
    status: str
    ms: float
    steps: int
    steps_done: int
    model_calls: int
    failed_step: int | None
    stopped: StoppedStep | None
    detail: str
    """Why it did not finish."""
    output: str
    """Its answer, if it did."""

    @property
    def ok(self) -> bool:
        return self.status == "done"

    def record(self) -> dict[str, Any]:
        """As the command line and the agent tool give it: Taskreel's keys, the run's id and the answer."""
        record = {key: getattr(self, key) for key in _ALWAYS_RECORDED}
        record |= {"answer": self.output} if self.ok else {"detail": self.detail}
        if self.stopped:
            record |= structs.asdict(self.stopped)
        return record


def report_of(
    view: RunView,
    routine: Routine,
    mask: Callable[[Any], Any] | None = redact_value,
    find_zone: Callable[[], tzinfo | None] = lambda: None,
) -> ReplayReport:
    """Report how a replay went. With no `mask`, secrets are revealed."""

    def masked(value: Any) -> Any:
        return mask(value) if mask else value

    progress, header = progress_of(view, routine.step_ids), view.header
    is_done = header.status == "done"
    detail = "" if is_done else header.error or "It was stopped."
    stopped = None
    if progress.next_step is not None:
        step = routine.steps[progress.next_step]
        facts = view.facts(step.id) if step.id in view.nodes else {}
        values = routine.parameters | values_of(view, routine.parameters)
        # Masked first: inside a command, nothing shows that a value came from a parameter named password.
        values = redact_value(values) if mask else values
        args = step.args
        # Where a date can't be worked out, that is what stopped the step.
        with suppress(InvalidInput):
            args = dated_arguments(args, dates_now(step.dates, RunClock(header.started, find_zone)))
        args = fill_arguments(step.tool, args, {name: values[name] for name in step.parameters})
        detail = " ".join(str(part) for part in (facts.get("error") or detail, facts.get("note")) if part)
        stopped = StoppedStep(step.tool, masked(args), masked(facts.get("result")), StaleValue.OPENING in detail)
    return ReplayReport(
        routine=routine.name,
        run_id=header.id,
        status=header.status,
        ms=header.ms,
        steps=len(routine.steps),
        steps_done=len(progress.finished),
        model_calls=model_calls_of(view),
        failed_step=progress.next_step,
        stopped=stopped,
        detail=masked(detail),
        output=masked(to_text(view.outputs("result")["value"])) if is_done else "",
    )
