"""The list of cron jobs."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.cron_health import SharedCheckup
from engine.home.crons.checkup import JobReport
from engine.home.problems import Problem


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


@query()
def listing(context: Context, with_prompts: bool = False) -> JobListing:
    """Every job with its health and problems, in the order of jobs.json. Prompts are left empty unless asked for."""
    checkup = SharedCheckup.of(context).current()
    return JobListing([row_of(report, with_prompts) for report in checkup.reports], checkup.notes, checkup.scheduler)


def row_of(report: JobReport, with_prompt: bool) -> JobRow:
    job = report.job
    return JobRow(
        id=job.id,
        name=job.name,
        health=job.health,
        last_status=job.last_status,
        active=job.active,
        running=report.running,
        problems=report.problems,
        trouble=report.trouble,
        tags=frozenset(report.tags),
        schedule=job.schedule.text,
        schedule_words=job.schedule.words,
        next_run_at=job.next_run_at,
        last_run_at=job.last_run_at,
        skills=job.skills,
        script=job.script,
        deliver=job.deliver,
        prompt=job.prompt if with_prompt else "",
    )
