"""Installing and removing the watch."""

from contextlib import suppress

from msgspec import Struct

from engine.alerts.watch_job import WatchStatus, watch_status
from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.errors import ClewError
from engine.flow.wording import count
from engine.home.crons.delivery import read_channels
from engine.home.profiles import Home

__all__ = ["GATEWAY_CAVEAT", "WatchChange", "WatchForm", "WatchStatus", "form", "install", "remove", "status"]

GATEWAY_CAVEAT = (
    "It runs inside Hermes' gateway, so it can't report a stopped gateway. Clew's window and its tray icon do."
)


class WatchChange(Struct, frozen=True):
    job_id: str
    """Empty if there was none to remove."""
    warnings: list[str]


class WatchForm(Struct, frozen=True):
    status: WatchStatus
    platforms: tuple[str, ...]
    """Those with a home channel."""


@query()
def status(context: Context) -> WatchStatus:
    """Whether the home has the watch."""
    return watch_status(context.home)


@query()
def form(context: Context) -> WatchForm:
    """What it takes to set up the watch."""
    return WatchForm(watch_status(context.home), read_channels(context.home).with_home)


@command(by="no_agent")
def install(context: Context, deliver: str) -> WatchChange:
    """Give the home its one watch job, in this profile, or change where that delivers."""
    from engine.alerts.installing import install_watch
    from engine.api.watch.passes import preview
    from engine.home.config import config_in_effect
    from engine.home.crons.schedule import zone_of
    from engine.home.crons.scheduler import scheduler_state

    home = context.home
    job_id = install_watch(context.workspace, deliver)
    # It judges each job's newest run, so that the first pass is as quick as the others.
    preview.within(context)
    warnings = [target.warning for target in read_channels(home).judge(deliver) if target.warning]
    if not watch_status(home).tells_somebody:
        warnings.append("It delivers to nobody. Its reports are only saved with its job.")
    if fault := scheduler_state(home, config_in_effect(home.config_file), zone_of(home)).fault:
        warnings.append(fault)
    return WatchChange(job_id, warnings)


@command(by="no_agent")
def remove(context: Context) -> WatchChange:
    """Take the watch's job away."""
    from engine.alerts.installing import remove_watch
    from engine.records.budgets import read_budgets

    job_id, budgets = remove_watch(context.workspace), 0
    for name in context.home.profiles():
        with suppress(ClewError, OSError):
            budgets += sum(kind == "job" for kind, _ in read_budgets(Home(context.home.root, name).data_dir))
    warning = f"Nothing enforces the budgets of {count(budgets, 'job')} now, or resumes a job that its budget paused."
    return WatchChange(job_id, [warning] if budgets else [])
