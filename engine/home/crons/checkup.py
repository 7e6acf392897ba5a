"""Every job with what is wrong with it, including what Hermes keeps quiet about."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.home.config import config_in_effect, read_config
from engine.home.crons.delivery import Channels, Target, read_channels
from engine.home.crons.jobs import HEALTHS, Job, JobFile, read_jobs
from engine.home.crons.judging.standing import Judgement, judge_runs
from engine.home.crons.models import JobModels, ModelChoice
from engine.home.crons.preflight import Preflight
from engine.home.crons.recorded import UNRECORDED_FAILURES, recorded_problems, with_unrecorded_delivery
from engine.home.crons.runs import Execution, runs_by_job
from engine.home.crons.schedule import zone_of
from engine.home.crons.scheduler import SchedulerState, scheduler_state
from engine.home.crons.stoppages import stoppages, why_ticks_fail
from engine.home.crons.timing import stop_of, timing_problems
from engine.home.installed_hermes import installed_hermes
from engine.home.problems import Problem, worst
from engine.home.profiles import Home
from engine.home.variables import read_variables

if TYPE_CHECKING:
    from engine.home.skills import SkillSet
    from engine.home.skills.skill_set import Resolution

CRON_PATHS = (
    "cron",
    "scripts",
    "config.yaml",
    ".env",
    "channel_directory.json",
    "gateway_state.json",
    "channel_aliases.json",
    "auth.json",
    "webhook_subscriptions.json",
)
"""What a checkup and a job's details read besides skills, relative to the home."""
HEALTH_WORDS = {health: health.title() for health in HEALTHS} | {"ok": "OK", "error": "Failed", "never": "Never run"}
# For this long, Hermes keeps a one-off after its run.
_FINISHED_MATTERS_S = 7 * 86400
Found = TypeVar("Found")


class JobReport(Struct, frozen=True, gc=False):
    job: Job
    problems: tuple[Problem, ...]
    targets: tuple[Target, ...]
    skills: "dict[str, Resolution]"
    running: bool
    trouble: Problem | None
    """The worst problem. A job that someone paused is in none, and a stopped scheduler is not the job's own."""
    failure_targets: tuple[Target, ...] = ()
    model: ModelChoice | None = None
    """None with no agent."""

    @property
    def blocked(self) -> bool:
        """Whether Hermes will refuse its next run."""
        return any(problem.blocks for problem in self.problems)

    @property
    def status_words(self) -> str:
        """The health, and Hermes' own status where that says more."""
        health, written = self.job.health, self.job.last_status[:60]
        if written in ("", "ok") or (health, written) in (
            ("blocked", "blocked_config"),
            ("undelivered", "delivery_failed"),
        ):
            return HEALTH_WORDS[health]
        if written == "delivery_queued":
            return f"{HEALTH_WORDS[health]} · being sent"
        said = HEALTH_WORDS.get(written) or written.replace("_", " ").capitalize()
        return said if health in (written, "other") else f"{HEALTH_WORDS[health]} · {said}"

    @property
    def tags(self) -> set[str]:
        """The counts that it is in. A job in trouble is not counted as OK, whatever its last run did."""
        job = self.job
        extra = {"trouble": self.trouble, "delivery_error": job.last_delivery_error, "unattached": job.unattached}
        extra[job.health] = job.health != "ok" or not self.trouble
        return {tag for tag, applies in extra.items() if applies}


class Checkup(Struct, frozen=True):
    reports: tuple[JobReport, ...] = ()
    notes: tuple[str, ...] = ()
    """Faults of files, not of one job."""
    scheduler: str = ""
    zone: tzinfo | None = None
    channels: Channels = Channels()
    skill_roots: tuple[Path, ...] = ()
    judgement: Judgement | None = None
    """Of each job's newest runs, and of older ones as far as they have been judged."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(tag for report in self.reports for tag in report.tags)

    @property
    def in_trouble(self) -> list[JobReport]:
        return [report for report in self.reports if report.trouble]

    @property
    def jobs(self) -> JobFile:
        return JobFile(tuple(report.job for report in self.reports))

    def find(self, reference: str) -> JobReport:
        job = self.jobs.find(reference)
        return next(report for report in self.reports if report.job is job)


def check_jobs(
    home: Home, skill_set: "SkillSet | None" = None, remember: bool = True, remember_runs: bool = False
) -> Checkup:
    """Judge every job. Only an unreadable jobs.json raises.

    Without `remember`, no cache of skills is written, and without `remember_runs` none of the verdicts on runs.
    """
    notes: list[str] = []

    def noting(read: Callable[[], Found]) -> Found | None:
        try:
            return read()
        except (ClewError, OSError) as error:
            notes.append(explain(error))
            return None

    stored_config = noting(lambda: read_config(home.config_file))
    config = config_in_effect(home.config_file) if stored_config is None else stored_config
    zone = zone_of(home)
    file = read_jobs(home, zone)
    variables = noting(lambda: read_variables(home, config)) or {}
    channels = noting(lambda: read_channels(home, config, variables)) or Channels()
    runs = noting(lambda: runs_by_job(home)) or {}
    judgement = judge_runs(home, file.jobs, zone, whole=False, remember=remember_runs, executions=runs)
    notes += judgement.notes
    if skill_set is None and any(job.skills for job in file.jobs):
        from engine.home.skills import scan_skills

        skill_set = noting(lambda: scan_skills(home, remember=remember))
    scheduler = scheduler_state(home, config, zone)
    hermes = installed_hermes(home)
    stopping = stoppages(file.jobs, hermes, scheduler.now)
    if why := why_ticks_fail(file, stopping.values(), hermes):
        scheduler = replace(scheduler, fault=f"{why} {scheduler.fault}".strip())
    scheduler_fault = scheduler.fault if any(job.active for job in file.jobs) else ""
    of_scheduler = [Problem("scheduler", scheduler_fault, "warn")] if scheduler_fault else []
    models = JobModels(home, config, variables)
    ids = {job.id for job in file.jobs}
    preflight = Preflight(home, config, stored_config is None, channels, models, skill_set, ids)

    def report(job: Job) -> JobReport:
        own_runs: Sequence[Execution] = runs.get(job.id, ())
        running = bool(own_runs) and own_runs[0].status == "running"
        job = with_unrecorded_delivery(job, own_runs) if own_runs else job
        outlook = preflight.outlook(job)
        stop = None if job.active else stop_of(job, zone)
        newest = judgement.newest(job)
        script_error = newest.evidence if newest and newest.script_failed and job.script_feeds_agent else ""
        past = [*recorded_problems(job, own_runs, script_error, zone), *judgement.problems(job)]
        if past and any(problem.kind in UNRECORDED_FAILURES for problem in past):
            job = replace(job, failed_unrecorded=True)
        elif past and any(problem.kind == "suspect" for problem in past):
            job = replace(job, suspect=True)
        problems = [*past, *outlook.problems, *timing_problems(job, running, scheduler, zone, hermes)]
        if job.active:
            trouble = worst(problems) if problems else None
            # Hermes runs such a schedule as it is written, which may be meant, so it is no trouble.
            problems += [Problem("odd_schedule", warning, "warn") for warning in job.schedule.warnings]
            problems += of_scheduler
        else:
            problems[:0] = [stop] if stop else []
            trouble = _trouble_at_rest(job, stop, past, scheduler)
        if job.id in stopping:
            trouble = stopping[job.id].problem(zone)
            problems.insert(0, trouble)
        model = None if job.no_agent else models.choice(job)
        return JobReport(
            job, tuple(problems), outlook.targets, outlook.skills, running, trouble, outlook.failure_targets, model
        )

    reports = tuple(map(report, file.jobs))
    roots = tuple(skill_set.roots) if skill_set is not None else ()
    return Checkup(reports, (*file.problems, *dict.fromkeys(notes)), scheduler_fault, zone, channels, roots, judgement)


def _trouble_at_rest(job: Job, stop: Problem | None, past: list[Problem], scheduler: SchedulerState) -> Problem | None:
    """A job that stands still is in trouble if nobody meant it to, or if it has just ended badly."""
    if stop and stop.tone != "muted":
        return stop
    just_ended = job.state == "completed" and scheduler.now - (job.last_run_at or 0) < _FINISHED_MATTERS_S
    return worst(past) if just_ended else None
