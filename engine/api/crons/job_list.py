"""The list of cron jobs."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile
from engine.api.core.use_case import query
from engine.api.cron_health import SharedCheckup
from engine.home.crons.checkup import JobReport
from engine.home.crons.fields import RUN_STATE, revision_of
from engine.home.crons.jobs import Job
from engine.home.lenient_reading import text_of
from engine.home.problems import Problem
from engine.storage.redact import RepeatedRedaction

JobColumn = Literal["name", "health", "schedule", "next_run", "last_run", "model", "deliver"]
JOB_COLUMNS: tuple[JobColumn, ...] = get_args(JobColumn)
_NUMBER = re.compile("[0-9]+")
_NOT_AMONG_OTHER_FIELDS = RUN_STATE | {"name", "prompt", "schedule", "skill", "skills", "deliver", "script", "repeat"}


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
    model: str = ""
    """The one that its agent gets. Empty with no agent, or if none is set."""
    has_own_model: bool = False
    other_fields: str = ""
    """All else that is stored of it, for a search. Like the prompt and the revision, it is only there if asked for."""
    revision: str = ""
    """Hand it back with a change, to have that refused if the job has been edited since."""

    @property
    def searched_text(self) -> str:
        """A search finds the job if each of its words, in lower case, is in this."""
        own = (self.id, self.name, self.health, self.last_status, self.schedule, self.schedule_words, self.prompt)
        more = (self.script, self.model, self.other_fields, *self.skills, *self.deliver)
        return "\n".join((*own, *more, *(problem.message for problem in self.problems))).casefold()

    def worst_first(self) -> tuple[int, str]:
        """Sorts jobs as the list does: those in trouble, those that are scheduled, and the rest."""
        if self.trouble:
            return 0 if self.trouble.tone == "bad" else 1, self.name.casefold()
        return 2 if self.active else 3, self.name.casefold()

    def sort_key(self, column: JobColumn) -> tuple[bool, Any]:
        """Its first part is true for a job with nothing in that column, which comes last in either direction."""
        if column == "health":
            rank = (self.trouble.tone != "bad") if self.trouble else 2 if self.active else 3
            return False, (rank, self.health)
        if column in ("next_run", "last_run"):
            at = self.last_run_at if column == "last_run" else self.next_run_at if self.active else None
            return at is None, at or 0
        if column == "deliver":
            return False, self.deliver
        text = self.schedule_words if column == "schedule" else self.model if column == "model" else self.name
        # Job 9 comes before Job 10.
        return not text, _NUMBER.sub(lambda digits: digits[0].zfill(12), text.casefold())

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
def listing(context: Context, with_prompts: bool = False, search: str = "") -> JobListing:
    """Every job with its health and problems, in the order of jobs.json. Prompts are left empty unless asked for.

    With a `search`, only those that have each of its words, in any field.
    """
    checkup = SharedCheckup.of(context).current()
    is_masked = context.actor.masking_in_force != "none"
    mask = _RowMask(context.profile.part(_redaction_of_rows).next_pass() if is_masked else str)
    reports, words, unmasked = list(checkup.reports), search.casefold().split(), _RowMask(str)

    def is_found(row: JobRow) -> bool:
        return all(map(row.searched_text.__contains__, words))

    if words:
        # Masking is slow, so it comes after a first sifting. The second keeps a search from finding out a secret.
        reports = [report for report in reports if is_found(row_of(report, True, unmasked))]
        rows = [row for report in reports if is_found(row := row_of(report, True, mask))]
    else:
        rows = [row_of(report, with_prompts, mask) for report in reports]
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
        model=mask.text(report.model.name) if report.model else "",
        has_own_model=bool(report.model and report.model.source == "job"),
        other_fields=mask.text(_other_fields(job)) if with_prompt else "",
        revision=revision_of(job) if with_prompt else "",
    )


def _other_fields(job: Job) -> str:
    """Each value stands beside its name, by which a secret can be told. Of a provider's address, only the host."""
    fields = {key: value for key, value in job.raw.items() if value and key not in _NOT_AMONG_OTHER_FIELDS}
    if "base_url" in fields:
        fields["base_url"] = re.sub(r"^\w+://(?:.*@)?([^/?#]*).*", r"\1", job.setting("base_url"), flags=re.DOTALL)
    return text_of("\n".join(f"{key}: {value}" for key, value in fields.items() if key != "enabled"))
