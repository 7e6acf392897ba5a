"""Has Hermes replay a routine on a schedule. Its job is listed, changed and removed as a flow's is."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.routines.service import find_routine
from engine.api.schedules import NewJob, new_job
from engine.home.crons.delivery import read_channels
from engine.nodes.steps.permission import refuse_unless_ready
from engine.routines.edits import with_values
from engine.triggers.schedules import schedule_flow


@query()
def platforms(context: Context) -> tuple[str, ...]:
    """Those that a schedule could deliver to."""
    return read_channels(context.home).configured


@command()
def add_job(
    context: Context,
    reference: str,
    when: str,
    deliver: str = "local",
    name: str = "",
    values: dict[str, str] | None = None,
) -> NewJob:
    """Make a cron job that replays a routine, as it is saved at each run. `values` are for its parameters."""
    workspace, routine = context.workspace, find_routine(context, reference)
    refuse_unless_ready(workspace, routine)
    with_values(routine, values or {})
    return new_job(context, schedule_flow(workspace, routine.id, when, deliver, name, values, context.actor.is_agent))
