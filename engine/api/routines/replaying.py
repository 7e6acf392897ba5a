"""Replays a routine. A replay is a run, so it is followed, answered and stopped through `runs`, by its id."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Literal

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.routines.service import find_routine
from engine.records.header import RunHeader
from engine.records.options import RunOptions
from engine.routines.report import ReplayReport, report_of
from engine.storage.redact import redact_value, value_without_secrets

if TYPE_CHECKING:
    from engine.run.runner import Run

_MASKS = {"screen": redact_value, "result": value_without_secrets, "none": None}


@command()
def replay(
    context: Context,
    reference: str,
    values: dict[str, str] | None = None,
    unattended: bool = False,
    origin: Literal["routine", "chat"] = "routine",
) -> RunHeader:
    """Start a replay from the first step, and give its header. `values` are for its parameters.

    Whatever would stop it midway, and can be known now, raises StepRefused before any step has run.
    """
    from engine.api.runs.attempts import launch
    from engine.routines.replay import prepare_replay, refuse_steering

    workspace = context.workspace

    def prepare() -> "Run":
        routine = find_routine(context, reference)
        if context.actor.is_agent:
            refuse_steering(workspace, routine, values or {}, None)
        options = _options_for(context, unattended, origin)
        return prepare_replay(workspace, workspace.runs, routine, options, values, 0, context.cancellation)

    return launch(context, prepare)


@command()
def carry_on(
    context: Context,
    reference: str,
    start: int | None = None,
    values: dict[str, str] | None = None,
    unattended: bool = False,
) -> RunHeader:
    """Go on from the step that stopped the latest replay, or from the step `start`. Earlier steps are not repeated."""
    from engine.api.runs.attempts import launch
    from engine.routines.replay import prepare_carry_on, refuse_steering, refuse_taking_over, values_left_by_agent

    workspace = context.workspace

    def prepare() -> "Run":
        routine = find_routine(context, reference)
        if context.actor.is_agent:
            refuse_taking_over(workspace.runs, routine)
            refuse_steering(workspace, routine, values_left_by_agent(workspace.runs, routine) | (values or {}), start)
        options, resume = _options_for(context, unattended, "routine"), workspace.prepare_resume
        return prepare_carry_on(
            workspace, workspace.runs, resume, routine, options, values, start, context.cancellation
        )

    return launch(context, prepare)


@query(masks_itself=True)
def report(context: Context, run_id: str) -> ReplayReport:
    """How far a replay got, and what stopped it."""
    from engine.api.runs.attempts import attempts_of

    def find_zone() -> tzinfo | None:
        from engine.home.crons.schedule import zone_of

        return zone_of(context.home)

    view = attempts_of(context).view(run_id)
    routine = find_routine(context, view.header.flow_id)
    return report_of(view, routine, _MASKS[context.actor.masking_in_force], find_zone)


def _options_for(context: Context, unattended: bool, origin: Literal["routine", "chat"]) -> RunOptions:
    """An agent's replay waits for no approval: a step that needs one fails."""
    actor = context.actor
    return RunOptions(
        person_present=actor.is_person, unattended=unattended or actor.is_agent, by_agent=actor.is_agent, origin=origin
    )
