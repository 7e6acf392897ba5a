"""What went wrong with a job's last run, from all that Hermes wrote down about it."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import replace

from engine.home.config import section
from engine.home.crons.jobs import SUCCESSES, Job
from engine.home.crons.runs import Execution
from engine.home.lenient_reading import names_of, text_of
from engine.home.problems import Problem, gist

UNRECORDED_FAILURES = ("cut_off", "script_error", "lost_run")
"""The kinds of problem with which a job's status may still say `ok`."""


def with_unrecorded_delivery(job: Job, runs: Sequence[Execution]) -> Job:
    """The job with the delivery error that Hermes does not record: its run had something to say, and no recipient."""
    run = _newest_finished(runs)
    unsent = run and (run.status, run.delivery) == ("ok", "not_configured") and not job.last_delivery_error
    return replace(job, last_delivery_error="it had no recipient.") if unsent else job


def recorded_problems(job: Job, runs: Sequence[Execution], script_error: str, zone: tzinfo | None) -> Iterator[Problem]:
    """The problems of a job's last run. `runs` are newest first. `script_error` is from the newest output."""
    raw, status = job.raw, job.last_status.lower()
    if job.last_error or status in ("error", "blocked_config") or job.state == "error":
        yield Problem("last_error", gist(job.last_error) or "The last run failed, and Hermes recorded no reason.")
    elif status and status not in SUCCESSES and status != "delivery_failed":
        yield Problem("status", f"Hermes recorded the status {gist(job.last_status)}.", "warn")
    if runs:
        yield from _of_newest_run(job, runs, zone)
    if script_error:
        why = f"Its script failed in the last run, so the agent ran without its output: {gist(script_error)}"
        yield Problem("script_error", why, about=job.script)
    if raw.get("last_fire_error") and (detail := text_of(section(raw, "last_fire_error").get("detail"))):
        yield Problem("fire_error", f"It could not be started: {gist(detail)}")
    if (runs or raw.get("failure_streak")) and (streak := _streak(job, runs)) > 1:
        yield Problem("failure_streak", f"It has failed {streak} times in a row.")
    if job.last_delivery_error or status == "delivery_failed":
        cause = gist(job.last_delivery_error) or "Hermes recorded no reason."
        yield Problem("delivery_error", f"The last run was not delivered: {cause}", "warn")
    if unconfirmed := raw.get("last_delivery_unverified"):
        why = f"The last run may not have arrived: nothing confirmed it at {gist(', '.join(names_of(unconfirmed)))}."
        yield Problem("unconfirmed_delivery", why, "warn")


def _of_newest_run(job: Job, runs: Sequence[Execution], zone: tzinfo | None) -> Iterator[Problem]:
    run = _newest_finished(runs)
    if run and run.status == "interrupted":
        when = job.time_in_words(run.started_at, zone)
        yield Problem("cut_off", f"The run of {when} was cut off. It may have done only part, and delivered nothing.")
    # A run that reaches its end writes to the job afterwards, so this one was given up on the way.
    elif run and run.status == "error" and not job.last_error and run.started_at > (job.last_run_at or 0):
        when, cause = job.time_in_words(run.started_at, zone), gist(run.error) or "Hermes recorded no reason."
        if not any(other.status == "running" for other in runs):
            yield Problem("lost_run", f"The run of {when} failed: {cause}")


def _newest_finished(runs: Sequence[Execution]) -> Execution | None:
    return next((run for run in runs if run.status != "running"), None)


def _streak(job: Job, runs: Sequence[Execution]) -> int:
    written = text_of(job.raw.get("failure_streak")).removesuffix(".0")
    if written.isdecimal() and len(written) < 10:
        return int(written)
    finished = (run for run in runs if run.status != "running")
    failures = itertools.takewhile(lambda run: run.status == "error", finished)
    return 0 if job.last_status in SUCCESSES else sum(1 for _ in failures)
