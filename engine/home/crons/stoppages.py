"""Finds the faulty jobs that make a whole tick of Hermes' scheduler fail, so that no other job runs either."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from msgspec import Struct

from engine.bridge.source import HermesFeature, HermesSource
from engine.home.crons.jobs import Job, JobFile
from engine.home.problems import Problem

_READS_MINUTES_AS_TEXT = HermesFeature("cron/jobs.py", "_schedule_cadence_seconds")
_REPAIRS_FILE = HermesFeature("cron/jobs.py", "non-object entries dropped")
_READS_WORKDIR_IN_RUN = HermesFeature("cron/scheduler.py", "_resolve_job_workdir")
# A job stays due for half its period, within these bounds. After that, Hermes passes over one that it can't plan.
_SHORTEST_GRACE_S, _LONGEST_GRACE_S = 120, 7200


class Stoppage(Struct, frozen=True):
    job: Job
    cause: str
    """A clause."""
    begins_at: float | None
    """None if it has begun."""

    def problem(self, zone: tzinfo | None) -> Problem:
        if self.begins_at is None:
            return Problem("stops_scheduler", f"It stops every job from running: {self.cause}.")
        when = self.job.time_in_words(self.begins_at, zone)
        return Problem("stops_scheduler", f"It will stop every job when it falls due, {when}: {self.cause}.")


def stoppages(jobs: Iterable[Job], hermes: HermesSource, now: float) -> dict[str, Stoppage]:
    """The jobs that make a tick fail, now or later, by id."""
    found = {}
    for job in jobs:
        due = job.next_run_at
        if not isinstance(job.raw.get("skills"), str | list | dict | None):
            found[job.id] = Stoppage(job, "its `skills` in jobs.json must be a list", None)
        elif isinstance(job.raw.get("id") or None, list | dict):
            found[job.id] = Stoppage(job, "its `id` in jobs.json must be text", None)
        elif job.active and due is not None:
            cause, lasts_s = _when_due(job, hermes)
            if cause and now - due <= lasts_s:
                found[job.id] = Stoppage(job, cause, due if due > now else None)
    return found


def why_ticks_fail(file: JobFile, found: Iterable[Stoppage], hermes: HermesSource) -> str:
    """Why jobs.json stops the scheduler just now. Empty if it does not."""
    if not file.is_list_of_jobs and not hermes.has(_REPAIRS_FILE):
        return "No job runs: for this Hermes, `jobs` in jobs.json must be a list that holds only jobs."
    begun = next((stoppage for stoppage in found if stoppage.begins_at is None), None)
    return f"The job {begun.job.name} stops every job from running: {begun.cause}." if begun else ""


def _when_due(job: Job, hermes: HermesSource) -> tuple[str, float]:
    """Why the tick fails once the job is due, if it does, and for how many seconds."""
    stored = job.raw.get("schedule")
    if isinstance(stored, dict):
        if job.schedule.fault:
            return "Hermes can find no next time for its cron expression. Change the schedule", _SHORTEST_GRACE_S
        minutes = stored.get("minutes")
        if job.schedule.kind == "unknown" and stored.get("kind") == "interval" and _breaks_planning(minutes, hermes):
            return "Hermes can't reckon with the `minutes` of its schedule. Change the schedule", _grace_s(minutes)
    if not isinstance(job.raw.get("workdir") or "", str) and not hermes.has(_READS_WORKDIR_IN_RUN):
        return "its `workdir` in jobs.json must be text", float("inf")
    return "", 0


def _breaks_planning(minutes: object, hermes: HermesSource) -> bool:
    if not isinstance(minutes, int | float):
        return minutes is not None and hermes.has(_READS_MINUTES_AS_TEXT)
    try:
        _ = datetime.now() + timedelta(minutes=minutes)
    except (OverflowError, ValueError):
        return True
    return False


def _grace_s(minutes: object) -> float:
    with suppress(ValueError):
        return max(_SHORTEST_GRACE_S, min(float(str(minutes)) * 30, _LONGEST_GRACE_S))
    return _SHORTEST_GRACE_S
