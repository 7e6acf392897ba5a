"""What Hermes sets off in Clew: the run of a cron job or a route, and the replies to /flow."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.errors import explain


class JobOutcome(Struct, frozen=True):
    succeeded: bool
    text: str
    """For Hermes to deliver, also when it failed."""


class RunMessage(Struct, frozen=True):
    """A run as a chat's reply. Its texts are defused."""

    status: str
    text: str
    pinned: list[str]
    """The titles of the nodes that gave a pin and did not run."""
    attachments: list[str]
    """The lines that make Hermes attach the results' files."""


@command(masks_itself=True)
def run_job(context: Context, link: str, ends_with: int = 0) -> JobOutcome:
    """Run the flow that a cron job's script links to. `ends_with` is a process whose end also ends this one."""
    from engine.run.delivery import defused, job_failure
    from engine.triggers import schedules
    from engine.triggers.scripts import parse_link

    if ends_with:
        from engine.storage.processes import end_with

        end_with(ends_with)
    try:
        succeeded, message = schedules.run_job(context.workspace, parse_link(link))
    except Exception as error:
        # Hermes delivers whatever is printed, so not even a traceback may go out as it is.
        succeeded, message = False, defused(explain(error))
    return JobOutcome(succeeded, message if succeeded else job_failure(message, context.home))


@command()
def run_route(context: Context, link: str, payload: str, here: bool = False) -> None:
    """Run the flow that a route's script links to, and deliver its result: here, or in a process of its own."""
    from engine.triggers import detached, routes
    from engine.triggers.scripts import parse_link

    parsed = parse_link(link)
    if here:
        routes.run_route(context.workspace, parsed, payload)
    else:
        # Hermes ends a route's script after 30 s, and the sender waits for it.
        detached.spawn(context.workspace, ["agent", "hook", link, "--here"], payload.encode())


@query(masks_itself=True)
def run_message(context: Context, run_id: str, most_characters: int) -> RunMessage:
    """A run's outcome. It goes to the user's chat, so it is masked as a delivery is."""
    from engine.run.delivery import attachments, defused, outcome_text

    store = context.workspace.runs
    view = store.view(run_id)
    pinned = [defused(title) for title in view.pinned_titles()]
    return RunMessage(view.header.status, outcome_text(view, most_characters), pinned, attachments(view, store))


@query(masks_itself=True)
def defuse(context: Context, text: str) -> str:
    """The text as Hermes may deliver it: it holds no secret of the home's, and attaches no file."""
    from engine.run.delivery import defused

    return defused(text)


@command()
def open_window(context: Context, flow_id: str = "") -> None:
    """Open Clew's window on Hermes' machine, in a process of its own."""
    from engine.triggers.detached import spawn

    spawn(context.workspace, ["open", flow_id] if flow_id else ["open"])
