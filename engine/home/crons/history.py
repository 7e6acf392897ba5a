"""One line per run of a job. Hermes keeps outcomes, outputs and costs apart, so they are matched by time."""

import bisect
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from typing import TypeVar

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import Expectations
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.judging.verdicts import Verdict
from engine.home.crons.runs import (
    Output,
    Spend,
    cron_sessions,
    recent_runs,
    saved_outputs,
    script_errors,
    time_in_name,
)
from engine.home.lenient_reading import foreign_zone
from engine.home.profiles import Home

# An output is saved a little after its session ends.
_SLACK_S = 30
_DAY_S = 86400
_NOT_DELIVERED = ("failed", "not_configured")
Found = TypeVar("Found")


class PastRun(Struct):
    started_at: float
    status: str
    """ok, silent (it worked, and had nothing to send), suspect, undelivered, error, running, interrupted or unknown."""
    seconds: float | None = None
    error: str = ""
    output: Output | None = None
    spend: Spend | None = None
    delivery: str = ""
    """As in `Execution`."""
    due_at: float | None = None
    zone: tzinfo | None = None
    """That of Hermes' clock at the time, in which the run's output is named and dated."""
    evidence: str = ""
    """Why it is suspect."""
    marked: str = ""
    """fine or failed, if the owner said so of this run or a like one."""


class History(Struct, frozen=True):
    runs: list[PastRun]
    """Newest first."""
    notes: list[str]
    expectations: Expectations


def job_history(home: Home, job: Job, zone: tzinfo | None = None) -> History:
    """A job's runs. A source that can't be read becomes a note, and the others still show."""
    notes = []

    def rows(read: Callable[[], list[Found]]) -> list[Found]:
        try:
            return read()[::-1]
        except (ClewError, OSError) as error:
            notes.append(explain(error))
            return []

    spends = rows(lambda: cron_sessions(home, job.id))
    judgement = judge_runs(home, [job], zone, remember=False, executions={})
    verdicts = {verdict.name: verdict for verdict in judgement.verdicts(job)}
    notes += judgement.notes
    zone = job.zone(zone)
    runs = [
        PastRun(
            run.started_at,
            "undelivered" if run.status == "ok" and run.delivery in _NOT_DELIVERED else run.status,
            run.seconds,
            run.error,
            delivery=run.delivery,
            due_at=run.due_at,
            zone=foreign_zone(run.written_start, zone) or zone,
        )
        for run in rows(lambda: recent_runs(home, job.id))
    ]
    zones = list(dict.fromkeys([zone, *(run.zone for run in runs)]))
    for spend in spends:
        run = _during(runs, spend.started_at)
        if run is None or run.spend:
            seconds = spend.ended_at and spend.ended_at - spend.started_at
            run = _add(runs, PastRun(spend.started_at, "unknown", seconds, zone=zone))
        run.spend = spend
    failed_scripts = dict(rows(lambda: [*script_errors(home, job.id).items()])) if job.script_feeds_agent else {}
    for output in rows(lambda: saved_outputs(home, job.id, zone)):
        run = _that_saved(output, runs, zones) or _add(runs, PastRun(output.saved_at, "unknown", zone=zone))
        run.output = output
        if run.status == "unknown":
            run.status = "error" if output.failed else "ok"
        if output.name in failed_scripts and run.status in ("ok", "undelivered"):
            run.status, run.error = "error", failed_scripts[output.name]
        if verdict := verdicts.pop(output.name, None):
            _apply(verdict, run)
        if run.status == "ok" and output.silent:
            run.status = "silent"
    # Hermes keeps a run's record for longer than its output.
    for verdict in verdicts.values():
        if (pruned := _during(runs, verdict.at + 0.999)) and not pruned.output:
            _apply(verdict, pruned)
    # Where a run has no record of its delivery, the job has that of the last one.
    last = next((run for run in reversed(runs) if run.status != "running"), None)
    if last and not last.delivery and (job.last_delivery_error or job.last_status == "delivery_failed"):
        last.delivery = "failed"
        last.status = "undelivered" if last.status == "ok" else last.status
    for run in runs:
        run.zone = run.zone or datetime.fromtimestamp(max(run.started_at, _DAY_S)).astimezone().tzinfo
    return History(runs[::-1], notes, judgement.expectations(job))


def _apply(verdict: Verdict, run: PastRun) -> None:
    if run.status in ("ok", "undelivered"):
        run.marked = verdict.marked
        if verdict.status == "suspect":
            run.status, run.evidence = "suspect", verdict.evidence
        elif verdict.status == "error":
            run.status, run.error = "error", verdict.evidence


def _that_saved(output: Output, runs: Sequence[PastRun], zones: Sequence[tzinfo | None]) -> PastRun | None:
    for zone in zones:
        # Its name drops the fraction of the second.
        run = _during(runs, (time_in_name(output.name, zone) or output.saved_at) + 0.999)
        if run and run.zone == zone and not run.output:
            return run
    return None


def _during(runs: Sequence[PastRun], moment: float) -> PastRun | None:
    place = bisect.bisect_right(runs, moment, key=lambda run: run.started_at)
    run = runs[place - 1] if place else None
    fits = run and (run.status == "running" or moment <= run.started_at + (run.seconds or 0) + _SLACK_S)
    return run if fits else None


def _add(runs: list[PastRun], run: PastRun) -> PastRun:
    bisect.insort(runs, run, key=lambda known: known.started_at)
    return run
