"""Why a job will not run when it is meant to: it is paused, held, late, or will never come round again."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from engine.bridge.source import HermesFeature, HermesSource
from engine.home.config import section
from engine.home.crons.cron_expression import gives
from engine.home.crons.jobs import Job
from engine.home.crons.scheduler import LATE_S, SchedulerState
from engine.home.lenient_reading import moment_of, text_of
from engine.home.problems import Problem, gist

_DROPS_MISSED_ONE_OFF = HermesFeature("cron/jobs.py", "_retire_expired_oneshot")
_SKIPS_STRAY_TIME = HermesFeature("cron/jobs.py", "_cron_next_run_matches_expr")
_ONE_OFF_GRACE_S = 120
_PAUSED_BY_HERMES = ("Auto-paused by scheduler", "auto-disabled")
PAUSED_BY_BUDGET = "Past its budget"
"""How the reason starts that Hermes keeps with a job which the watch has paused."""
_DELAYS = {"late": "", "catch_up": " The scheduler was not running then, or was busy."}


def stop_of(job: Job, zone: tzinfo | None) -> Problem | None:
    """Why a job that is not active stands still. It is muted where someone chose that."""
    raw = job.raw
    if job.state == "completed":
        if job.schedule.kind not in ("cron", "interval"):
            return None
        limit, done = _limit(job)
        if limit and done >= limit and not _runs_once_by_mistake(job):
            return None
        why = "after its first run, as it was limited to one" if done >= limit == 1 else "though it has runs left"
        message = f"Its schedule repeats, but Hermes ended it {why}. Save the schedule again to restart it."
        return Problem("never_repeats", message, "warn")
    since = moment_of(raw.get("paused_at") or raw.get("disabled_at"))
    when = f" since {job.time_in_words(since, zone)}" if since else ""
    if job.enabled and job.state != "paused":
        why = f"It is switched on, yet marked as paused{when}, so Hermes does not run it. Resume it."
        return Problem("paused", why, "warn")
    reason = gist(text_of(raw.get("paused_reason") or raw.get("disabled_reason"))).rstrip(".")
    if reason.startswith(PAUSED_BY_BUDGET):
        return Problem("budget", f"Paused{when}. {reason}.")
    tone = "warn" if reason.startswith(_PAUSED_BY_HERMES) else "muted"
    return Problem("paused", f"Paused{when}: {reason or 'no reason was given'}.", tone)


def timing_problems(
    job: Job, running: bool, scheduler: SchedulerState, zone: tzinfo | None, hermes: HermesSource
) -> Iterator[Problem]:
    raw, due = job.raw, job.next_run_at
    if job.schedule.kind == "unknown":
        yield Problem("schedule", "It has no schedule that Hermes can read, so it never runs. Change the schedule.")
    elif not isinstance(raw["schedule"], dict):
        advice = "Its schedule is plain text, which Hermes' scheduler discards. Save it again with Change schedule."
        yield Problem("schedule", advice, "warn")
    if job.schedule.fault:
        yield Problem("schedule", f"{job.schedule.fault} Change the schedule.")
    if job.enabled and raw.get("last_dispatch"):
        yield from _of_dispatch(job, zone)
    if not job.active:
        return
    if job.state == "paused":
        yield Problem("ignored_setting", "It is marked as paused, but this Hermes runs it. Pause it again.", "warn")
    if repeat := raw.get("repeat"):
        if not isinstance(repeat, dict) or not isinstance(repeat.get("times"), int | float | None):
            why = 'Hermes can\'t record its runs: `repeat` in jobs.json must be such as {"times": 3, "completed": 0}.'
            yield Problem("bad_setting", why, about="repeat")
        elif repeat.get("times") == 1 and _runs_once_by_mistake(job):
            why = "Its schedule repeats, but it is limited to one run, after which Hermes ends it."
            yield Problem("never_repeats", f"{why} Save the schedule again to lift the limit.", "warn")
    if due is None:
        if not running:
            yield _without_next_run(job, scheduler)
    elif job.schedule.kind == "once" and scheduler.now - due > _ONE_OFF_GRACE_S and _will_be_dropped(job, hermes):
        why = f"It missed its time, {job.time_in_words(due, zone)}, so Hermes deletes it unrun at the next tick."
        yield Problem("missed", f"{why} Give it a new time.")
    elif has_stray_next_run(job, zone):
        outcome = "skips it" if hermes.has(_SKIPS_STRAY_TIME) else "runs it then all the same"
        why = f"Its stored next run, {job.time_in_words(due, zone)}, is no time of its schedule."
        advice = f"Hermes waits for that time and {outcome}. Save the schedule again."
        yield Problem("stray_next_run", f"{why} {advice}", "warn")
    elif scheduler.now - due > LATE_S and not running:
        # A stopped scheduler is one fault, and not one of each job that waits for it.
        waits = scheduler.fault and due > (scheduler.worked_until or 0) - LATE_S
        yield Problem("overdue", f"Overdue since {job.time_in_words(due, zone)}.", "muted" if waits else "warn")
    if raw.get("quota_hold_until") and (until := moment_of(raw["quota_hold_until"])) and until > scheduler.now:
        why = f"Hermes holds it until {job.time_in_words(until, zone)}, when the provider's usage limit is lifted."
        yield Problem("held", why, "warn")
    if raw.get("unreachable_retry") and (again := moment_of(section(raw, "unreachable_retry").get("at"))):
        why = f"The model could not be reached. Hermes tries again {job.time_in_words(again, zone)}."
        yield Problem("retrying", why, "warn")


def _will_be_dropped(job: Job, hermes: HermesSource) -> bool:
    """A claim means that its run has begun."""
    return not (job.raw.get("run_claim") or job.raw.get("fire_claim")) and hermes.has(_DROPS_MISSED_ONE_OFF)


def has_stray_next_run(job: Job, zone: tzinfo | None) -> bool:
    """Whether its cron expression never gives its stored next time, as after an edit of jobs.json."""
    raw, due = job.raw, job.next_run_at
    # For a run by hand, a retry or a hold, Hermes itself stores such a time, which it takes from its clock.
    if due is None or due % 1 or job.schedule.kind != "cron" or job.schedule.fault:
        return False
    if raw.get("manual_run_at") == raw["next_run_at"] or raw.get("unreachable_retry") or raw.get("quota_hold_until"):
        return False
    # After a change of time zone, either clock will do.
    written = datetime.fromisoformat(raw["next_run_at"].strip().upper())
    return not (gives(job.schedule.text, written) or gives(job.schedule.text, datetime.fromtimestamp(due, zone)))


def _without_next_run(job: Job, scheduler: SchedulerState) -> Problem:
    if job.schedule.kind == "once" and (job.last_run_at or job.schedule.run_at < scheduler.now):
        return Problem(
            "no_next_run", "Its time has passed and it has no next run, so it never runs. Change the schedule."
        )
    why = "It has no next run that Hermes can read. If the scheduler's next tick sets none, save the schedule again."
    return Problem("no_next_run", why, "warn")


def runs_left(job: Job) -> float:
    """Infinity for a job with no limit."""
    limit, done = _limit(job)
    return max(1, limit - done) if limit else float("inf")


def _limit(job: Job) -> tuple[float, float]:
    """How many runs it may have, 0 being any number, and how many it has had."""
    times, done = (section(job.raw, "repeat").get(key) for key in ("times", "completed"))
    limit = max(0, times) if isinstance(times, int | float) else 0
    return limit, done if isinstance(done, int | float) else limit


def _runs_once_by_mistake(job: Job) -> bool:
    """A cron expression that names a month is a usual way to say one date."""
    # The job that ends a run's wait is an interval on purpose, so that Hermes makes up for missing it.
    if job.script.startswith("clew/r_"):
        return False
    schedule = job.schedule
    repeats = schedule.kind == "interval" or (schedule.kind == "cron" and schedule.text.split()[3:4] == ["*"])
    return repeats and _limit(job)[0] == 1


def _of_dispatch(job: Job, zone: tzinfo | None) -> Iterator[Problem]:
    dispatch = section(job.raw, "last_dispatch")
    if (remark := _DELAYS.get(text_of(dispatch.get("kind")))) is not None:
        due, seconds = moment_of(dispatch.get("scheduled_at")), dispatch.get("lateness_seconds")
        run = f"The run that was due {job.time_in_words(due, zone)}" if due else "The last run"
        delay = f"{_span(seconds)} " if isinstance(seconds, int | float) and 0 < seconds < 1e10 else ""
        yield Problem("late", f"{run} began {delay}late.{remark} This clears when a run begins on time.", "warn")


def _span(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    if minutes < 120:
        return f"{minutes} min"
    return f"{round(minutes / 60)} hours" if minutes < 48 * 60 else f"{round(minutes / 1440)} days"
