"""One line per run of a job. Hermes keeps outcomes, outputs and costs apart, so they are matched by time."""

import bisect
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import TypeVar

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.crons.jobs import Job
from engine.home.crons.runs import Costs, Output, Spend, cron_sessions, job_costs, recent_runs, saved_outputs
from engine.home.profiles import Home

# An output is saved a little after its session ends.
_SLACK_S = 30
Found = TypeVar("Found")


class PastRun(Struct):
    started_at: float
    status: str
    """ok, silent (it worked, and had nothing to send), undelivered, error, running, interrupted, or unknown."""
    seconds: float | None = None
    error: str = ""
    output: Output | None = None
    spend: Spend | None = None


class History(Struct, frozen=True):
    runs: list[PastRun]
    """Newest first."""
    costs: Costs
    notes: list[str]


def job_history(home: Home, job: Job, zone: tzinfo | None = None) -> History:
    """A source that can't be read becomes a note, and the others still show."""
    notes = []

    def rows(read: Callable[[], list[Found]]) -> list[Found]:
        try:
            return read()[::-1]
        except (ClewError, OSError) as error:
            notes.append(explain(error))
            return []

    spends = rows(lambda: cron_sessions(home, job.id))
    runs = [
        PastRun(run.started_at, run.status, run.seconds, run.error) for run in rows(lambda: recent_runs(home, job.id))
    ]
    for spend in spends:
        run = _during(runs, spend.started_at)
        if run is None or run.spend:
            run = _add(runs, PastRun(spend.started_at, "unknown", spend.ended_at and spend.ended_at - spend.started_at))
        run.spend = spend
    for output in rows(lambda: saved_outputs(home, job.id, zone)):
        # Its name drops the fraction of the second.
        run = _during(runs, output.saved_at + 0.999)
        if run is None or run.output:
            run = _add(runs, PastRun(output.saved_at, "unknown"))
        run.output = output
        if run.status == "unknown":
            run.status = "error" if output.failed else "ok"
        if run.status == "ok" and output.silent:
            run.status = "silent"
    # Hermes keeps the outcome of the last delivery alone.
    last = next((run for run in reversed(runs) if run.status != "running"), None)
    if last and last.status == "ok" and (job.last_delivery_error or job.last_status == "delivery_failed"):
        last.status = "undelivered"
    return History(runs[::-1], job_costs(spends), notes)


def _during(runs: Sequence[PastRun], moment: float) -> PastRun | None:
    place = bisect.bisect_right(runs, moment, key=lambda run: run.started_at)
    run = runs[place - 1] if place else None
    fits = run and (run.status == "running" or moment <= run.started_at + (run.seconds or 0) + _SLACK_S)
    return run if fits else None


def _add(runs: list[PastRun], run: PastRun) -> PastRun:
    bisect.insort(runs, run, key=lambda known: known.started_at)
    return run
