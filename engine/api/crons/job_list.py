"""The list of cron jobs."""

from collections.abc import Callable
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile
from engine.api.core.use_case import query
from engine.api.cron_health import SharedCheckup
from engine.home.crons.checkup import JobReport
from engine.home.problems import Problem
from engine.storage.redact import RepeatedRedaction


class JobRow(Struct, frozen=True, gc=False):
    id: str
    name: str
    health: str
    """One of HEALTHS."""
    last_status: str
    """As Hermes wrote it."""
    active: bool
    """Whether Hermes' scheduler looks at it."""
    running: bool
    problems: tuple[Problem, ...]
    trouble: Problem | None
    """The worst problem. A job that someone paused is in none."""
    tags: frozenset[str]
    """The counts that it is in: its health, trouble, delivery_error and unattached."""
    schedule: str
    schedule_words: str
    next_run_at: float | None
    last_run_at: float | None
    skills: tuple[str, ...]
    script: str
    deliver: tuple[str, ...]
    prompt: str

    @property
    def blocked(self) -> bool:
        """Whether Hermes will refuse its next run."""
        return any(problem.blocks for problem in self.problems)


class JobListing(Struct, frozen=True):
    jobs: list[JobRow]
    notes: tuple[str, ...]
    """Faults of files, not of one job."""
    scheduler: str
    """Why Hermes runs no job."""


@query(masks_itself=True)
def listing(context: Context, with_prompts: bool = False) -> JobListing:
    """Every job with its health and problems, in the order of jobs.json. Prompts are left empty unless asked for."""
    checkup = SharedCheckup.of(context).current()
    is_masked = context.actor.masking_in_force != "none"
    mask = _RowMask(context.profile.part(_redaction_of_rows).next_pass() if is_masked else str)
    rows = [row_of(report, with_prompts, mask) for report in checkup.reports]
    return JobListing(rows, mask.texts(checkup.notes), mask.text(checkup.scheduler))


def _redaction_of_rows(profile: OpenProfile) -> RepeatedRedaction:
    return RepeatedRedaction()


class _RowMask:
    """Masks the parts of rows. Thousands of jobs share most of theirs, so each is masked once."""

    def __init__(self, text: Callable[[str], str]) -> None:
        self.text = text
        self.texts = cache(self._texts)
        self.problem = cache(self._problem)

    def _texts(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(self.text, texts))

    def _problem(self, problem: Problem) -> Problem:
        return replace(problem, message=self.text(problem.message), about=self.text(problem.about))


def row_of(report: JobReport, with_prompt: bool, mask: _RowMask | None = None) -> JobRow:
    job, mask = report.job, mask or _RowMask(str)
    return JobRow(
        id=mask.text(job.id),
        name=mask.text(job.name),
        health=job.health,
        last_status=mask.text(job.last_status),
        active=job.active,
        running=report.running,
        problems=tuple(map(mask.problem, report.problems)),
        trouble=mask.problem(report.trouble) if report.trouble else None,
        tags=frozenset(report.tags),
        schedule=mask.text(job.schedule.text),
        schedule_words=mask.text(job.schedule.words),
        next_run_at=job.next_run_at,
        last_run_at=job.last_run_at,
        skills=mask.texts(job.skills),
        script=mask.text(job.script),
        deliver=mask.texts(job.deliver),
        prompt=mask.text(job.prompt) if with_prompt else "",
    )
