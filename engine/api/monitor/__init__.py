"""A profile's day, as the monitor shows it. Ask again at each `RunsChanged` and `CronHealth`, and at midnight."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.monitor.model import (
    DaySpender,
    MonitorDay,
    OpenFailure,
    RunningJob,
    RunProgress,
    TimelineLane,
    TimelineRun,
)
from engine.api.monitor.progress import ProgressReader
from engine.api.runs.events import RunsChanged
from engine.records.dismissals import Dismissals, change_dismissals

__all__ = [
    "DaySpender",
    "MonitorDay",
    "OpenFailure",
    "RunProgress",
    "RunningJob",
    "TimelineLane",
    "TimelineRun",
    "bring_back",
    "dismiss",
    "progress",
    "today",
]


@query()
def today(context: Context) -> MonitorDay:
    """Today's runs of flows and cron jobs, what they spent, and the failures that are not dismissed."""
    from engine.api.monitor.reader import DayReader

    return context.profile.part(DayReader).read(context)


@query()
def progress(context: Context, run_ids: list[str]) -> dict[str, RunProgress]:
    """How far these runs are. One that can't be read is left out."""
    return context.profile.part(ProgressReader).read(run_ids)


@command(by="person")
def dismiss(context: Context, failures: list[OpenFailure]) -> None:
    """Hide these until a flow fails again, or a job has a new spell of trouble."""

    def add(known: Dismissals) -> Dismissals:
        for failure in failures:
            if failure.kind == "job":
                known.jobs.pop(failure.id, None)
                known.jobs[failure.id] = failure.spell
            else:
                known.flows[failure.id] = max(known.flows.pop(failure.id, 0), failure.at or 0)
        return known

    change_dismissals(context.home.data_dir, add)
    context.profile.events.publish(RunsChanged())


@command(by="person")
def bring_back(context: Context) -> None:
    """Show all dismissed failures again."""
    change_dismissals(context.home.data_dir, lambda known: Dismissals())
    context.profile.events.publish(RunsChanged())
