"""What the processes that Hermes starts need: the replies to /flow, and opening or ending a process."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query


class RunMessage(Struct, frozen=True):
    """A run as a chat's reply. Its texts are defused."""

    status: str
    text: str
    pinned: list[str]
    """The titles of the nodes that gave a pin and did not run."""
    attachments: list[str]
    """The lines that make Hermes attach the results' files."""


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


@command()
def end_with(context: Context, pid: int) -> None:
    """Have the engine's process end when that one does, as a cron job's run must when Hermes ends its script."""
    from engine.storage import processes

    processes.end_with(pid)
