"""Every job with what is wrong with it, including what Hermes keeps quiet about."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.config import read_config, section
from engine.home.crons.delivery import Channels, Target, read_channels
from engine.home.crons.jobs import HEALTHS, Job, JobFile, read_jobs
from engine.home.crons.runs import Execution, runs_by_job
from engine.home.crons.schedule import date_in_words, zone_of
from engine.home.problems import Problem, gist, skill_problems, worst
from engine.home.profiles import Home
from engine.home.records import moment_of, text_of
from engine.home.scripts import script_problems
from engine.storage.files import read_text, utc_stamp

if TYPE_CHECKING:
    from engine.home.skills import SkillSet
    from engine.home.skills.skill_set import Resolution

CRON_PATHS = ("cron", "scripts", "config.yaml", ".env", "channel_directory.json", "gateway_state.json")
"""What a checkup reads besides skills, relative to the home."""
HEALTH_WORDS = {health: health.title() for health in HEALTHS} | {"ok": "OK", "never": "Never run"}
# The gateway ticks every minute.
_LATE_S = 300
_LONGEST_RUN_S = 6 * 3600
Found = TypeVar("Found")


class JobReport(Struct, frozen=True, gc=False):
    job: Job
    problems: tuple[Problem, ...]
    targets: tuple[Target, ...]
    skills: "dict[str, Resolution]"
    running: bool
    trouble: Problem | None
    """The worst problem. A job that is not meant to run is in none, and a stopped scheduler is not the job's own."""

    @property
    def status_words(self) -> str:
        """Any status but ok is as Hermes wrote it."""
        health, written = self.job.health, self.job.last_status[:60]
        if written in ("", "ok"):
            return HEALTH_WORDS[health]
        return written if health in (written, "other") else f"{HEALTH_WORDS[health]} · {written}"

    @property
    def tags(self) -> set[str]:
        """The counts that it is in."""
        job = self.job
        extra = {"trouble": self.trouble, "delivery_error": job.last_delivery_error, "unattached": job.unattached}
        return {job.health, *(tag for tag, applies in extra.items() if applies)}

    def to_json(self) -> dict[str, Any]:
        job = self.job
        return {
            "id": job.id,
            "name": job.name,
            "health": job.health,
            "last_status": job.last_status or None,
            "problems": [{"kind": problem.kind, "message": problem.message} for problem in self.problems],
            "in_trouble": self.trouble is not None,
            "running": self.running,
            "schedule": job.schedule.text,
            "schedule_words": job.schedule.words,
            "next_run_at": utc_stamp(job.next_run_at) if job.next_run_at and job.active else None,
            "last_run_at": utc_stamp(job.last_run_at) if job.last_run_at else None,
            "skills": job.skills,
            "script": job.script or None,
            "deliver": job.deliver,
        }


class Checkup(Struct, frozen=True):
    reports: tuple[JobReport, ...] = ()
    notes: tuple[str, ...] = ()
    """Faults of files, not of one job."""
    scheduler: str = ""
    zone: tzinfo | None = None
    channels: Channels = Channels()
    skill_roots: tuple[Path, ...] = ()

    @property
    def counts(self) -> Counter[str]:
        return Counter(tag for report in self.reports for tag in report.tags)

    @property
    def in_trouble(self) -> list[JobReport]:
        return [report for report in self.reports if report.trouble]

    def find(self, reference: str) -> JobReport:
        job = JobFile(tuple(report.job for report in self.reports)).find(reference)
        return next(report for report in self.reports if report.job is job)


def check_jobs(home: Home, skill_set: "SkillSet | None" = None, remember: bool = True) -> Checkup:
    """Only a jobs.json that can't be read raises. With `remember` off, not even the cache of skills is written."""
    notes: list[str] = []

    def noting(read: Callable[[], Found]) -> Found | None:
        try:
            return read()
        except (ClewError, OSError) as error:
            notes.append(explain(error))
            return None

    config = noting(lambda: read_config(home.config_file)) or {}
    zone = zone_of(home, config)
    file = read_jobs(home, zone)
    channels = noting(lambda: read_channels(home, config)) or Channels()
    runs = noting(lambda: runs_by_job(home)) or {}
    references = {name for job in file.jobs for name in job.skills}
    if references and skill_set is None:
        from engine.home.skills import scan_skills

        skill_set = noting(lambda: scan_skills(home, remember=remember))
    resolved = {name: skill_set.resolve(name) for name in references} if skill_set is not None else {}
    scripts = {name: tuple(script_problems(home, name)) for name in {job.script for job in file.jobs}}
    ticked = _epoch_in(home.path / "cron" / "ticker_heartbeat")
    # No scheduler serves the demo home, so its clock stands where it was made.
    now = ticked if home.demo and ticked else time.time()
    scheduler = _scheduler_fault(home, config, ticked, now) if any(job.active for job in file.jobs) else ""
    ids = {job.id for job in file.jobs}

    def report(job: Job) -> JobReport:
        own_runs = runs.get(job.id, [])
        running = any(run.status == "running" and now - run.started_at < _LONGEST_RUN_S for run in own_runs[:1])
        targets = channels.judge(job.deliver, job.raw.get("origin"))
        skills = {name: resolved[name] for name in job.skills if name in resolved}
        problems = (
            *_recorded(job, own_runs, zone),
            *scripts[job.script],
            *_of_definition(job, ids),
            *(Problem("unreachable_target", t.warning, "warn", t.text) for t in targets if t.warning),
            *skill_problems({} if job.no_agent else skills),
        )
        if job.active and not running and job.next_run_at and now - job.next_run_at > _LATE_S:
            problems += (Problem("overdue", f"Overdue since {date_in_words(job.next_run_at, zone)}.", "warn"),)
        trouble = worst(problems) if problems and job.active else None
        if job.active and scheduler:
            problems += (Problem("scheduler", scheduler, "warn"),)
        return JobReport(job, problems, targets, skills, running, trouble)

    roots = tuple(skill_set.roots) if skill_set is not None else ()
    return Checkup(
        tuple(map(report, file.jobs)), (*file.problems, *dict.fromkeys(notes)), scheduler, zone, channels, roots
    )


def _recorded(job: Job, runs: list[Execution], zone: tzinfo | None) -> Iterator[Problem]:
    """What Hermes wrote down."""
    if job.health == "paused":
        since = moment_of(job.raw.get("paused_at") or job.raw.get("disabled_at"))
        reason = gist(text_of(job.raw.get("paused_reason") or job.raw.get("disabled_reason"))).rstrip(".")
        when = f" since {date_in_words(since, zone)}" if since else ""
        yield Problem("paused", f"Paused{when}: {reason or 'no reason was given'}.", "muted")
    if job.last_error or job.last_status in ("error", "blocked_config") or job.state == "error":
        yield Problem("last_error", gist(job.last_error) or "The last run failed, and Hermes recorded no reason.")
    elif job.health == "other":
        yield Problem("status", f"Hermes recorded the status {gist(job.last_status)}.", "warn")
    if fire_error := text_of(section(job.raw, "last_fire_error").get("detail")):
        yield Problem("fire_error", f"It could not be started: {gist(fire_error)}")
    if written := re.fullmatch(r"(\d{1,9})(?:\.0)?", text_of(job.raw.get("failure_streak"))):
        streak = int(written[1])
    else:
        finished = (run for run in runs if run.status != "running")
        failures = itertools.takewhile(lambda run: run.status == "error", finished)
        streak = 0 if job.last_status == "ok" else sum(1 for _ in failures)
    if streak > 1:
        yield Problem("failure_streak", f"It has failed {streak} times in a row.")
    if job.last_delivery_error or job.last_status == "delivery_failed":
        cause = gist(job.last_delivery_error) or "Hermes recorded no reason."
        yield Problem("delivery_error", f"The last run was not delivered: {cause}", "warn")


def _of_definition(job: Job, ids: set[str]) -> Iterator[Problem]:
    if job.schedule.kind == "unknown":
        yield Problem("schedule", "It has no schedule that Hermes can read, so it never runs. Change the schedule.")
    elif not isinstance(job.raw["schedule"], dict):
        advice = "Its schedule is plain text, which Hermes' scheduler discards. Save it again with Change schedule."
        yield Problem("schedule", advice, "warn")
    if job.no_agent and not job.script:
        yield Problem("missing_script", "It is set to run a script with no agent, but names no script.")
    if job.skills and job.raw.get("skills") == []:
        why = f"Hermes does not load {job.skills[0]}: the job's empty `skills` overrides its `skill`."
        yield Problem("ignored_skill", why, "warn", job.skills[0])
    for source in job.context_from:
        if source not in ids:
            yield Problem("missing_context", f"It takes context from the job {source}, which is gone.", "warn", source)
        elif source.strip("0123456789abcdef"):
            why = f"Hermes gives it no context from {source}: it takes only ids made of 0 to 9 and a to f."
            yield Problem("missing_context", why, "warn", source)


def _scheduler_fault(home: Home, config: dict[str, Any], ticked: float | None, now: float) -> str:
    if section(config, "cron").get("provider") not in (None, "", "builtin", "in-process", "inprocess"):
        return ""
    if ticked is None or now - ticked > _LATE_S:
        since = f"has not ticked since {date_in_words(ticked)}" if ticked else "has never ticked here"
        return f"Hermes' scheduler {since}, so no job runs. Start it with `hermes gateway start`."
    succeeded = _epoch_in(home.path / "cron" / "ticker_last_success")
    if succeeded and now - succeeded > _LATE_S:
        return f"Every tick of Hermes' scheduler has failed since {date_in_words(succeeded)}. See `hermes logs`."
    return ""


def _epoch_in(path: Path) -> float | None:
    with suppress(ClewError, OSError, ValueError):
        if 0 < (seconds := float(read_text(path, 100))) < 1e11:
            return seconds
    return None
