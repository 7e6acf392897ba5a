"""The runs that Hermes starts, through the script of a flow's cron job or webhook route.

A `link` argument is that script's LINK, as JSON.
"""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.errors import explain
from engine.run.delivery import defused, job_failure
from engine.triggers.scripts import CONVERTED_LINK, Link, parse_link


class JobOutcome(Struct, frozen=True):
    succeeded: bool
    """A run that waits for an answer has not failed."""
    text: str
    """What Hermes is to deliver, without the home's secrets."""


@command(masks_itself=True)
def run_job(context: Context, link: str) -> JobOutcome:
    """Run a flow for a cron job. Hermes delivers a failure too, so that comes as defused text and never as an error."""
    try:
        succeeded, message = _carry_out(context, parse_link(link))
    except Exception as error:
        succeeded, message = False, defused(explain(error))
    return JobOutcome(succeeded, message if succeeded else job_failure(message, context.home))


@command()
def run_route(context: Context, link: str, payload: str, wait: bool = False) -> None:
    """Run a flow for a webhook route's event, and deliver the result. Without `wait`, another process does it."""
    from engine.triggers import detached, routes

    parsed = parse_link(link)
    if wait:
        routes.run_route(context.workspace, parsed, payload)
    else:
        # Hermes ends a route's script after 30 s, and the sender waits for it.
        detached.spawn(context.workspace, ["agent", "hook", link, "--here"], payload.encode())


def _carry_out(context: Context, link: Link) -> tuple[bool, str]:
    if not link.run and (context.home.data_dir / "budgets.json").exists():
        from engine.alerts.paused_flows import pause_notice

        if (notice := pause_notice(context.workspace, link)) is not None:
            return True, notice
    if link.version == CONVERTED_LINK:
        from engine.conversion.running import run_converted_job

        return run_converted_job(context.workspace, link)
    if link.trigger:
        from engine.triggers.polls import fire

        return fire(context.workspace, link)
    from engine.triggers import schedules, wakeups

    return (wakeups.wake if link.run else schedules.run_job)(context.workspace, link)
