"""Making, editing, deleting and restoring cron jobs, one or many at a time."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.cron_health import SharedCheckup
from engine.home.problems import Problem

if TYPE_CHECKING:
    from engine.api.crons.writing import JobWriter, Written


class JobRef(Struct, frozen=True):
    job: str
    """Its id or name."""
    revision: str = ""
    """From its row. With one, the change is refused if the job has been edited since."""


class SavedJob(Struct, frozen=True):
    id: str
    name: str
    notes: list[str]
    """What to tell whoever made the change."""
    problems: tuple[Problem, ...] = ()
    """Those that it has now. Only a change of one job looks for them."""


class UnchangedJob(Struct, frozen=True):
    job: str
    """As it was asked for."""
    name: str
    error: str
    code: str


class BulkResult(Struct, frozen=True):
    done: list[SavedJob]
    refused: list[UnchangedJob]


class DeletedJob(Struct, frozen=True):
    id: str
    name: str
    schedule_words: str
    deleted_at: float


class DeletedJobs(Struct, frozen=True):
    jobs: list[DeletedJob]
    """The latest first."""
    notes: list[str]


@command()
def create(context: Context, fields: dict[str, Any], template: str = "") -> SavedJob:
    """Make a job of these fields, named as in jobs.json, over those of a template. `enabled: false` makes it paused."""
    return _checked(context, _writer(context).create(fields, template))


@command()
def duplicate(context: Context, job: str, fields: dict[str, Any] | None = None) -> SavedJob:
    """Make a paused copy of a job, with none of its runs. It differs in these fields."""
    return _checked(context, _writer(context).duplicate(job, fields or {}))


@command()
def edit(context: Context, job: str, fields: dict[str, Any], revision: str = "") -> SavedJob:
    """Set fields of a job, all or none, and check it again. A value may be typed text, and None clears a field.

    Clearing `id`, by itself, replaces one that Hermes can't use.
    """
    from engine.api.crons.finding import editor_of, stored_job
    from engine.api.crons.writing import Written

    writer = _writer(context)
    if fields in ({"id": None}, {"id": ""}):
        found = stored_job(context, job)
        return _checked(context, Written(editor_of(context).mend_id(found), found.name))
    return _checked(context, _one(writer.edit([(job, revision)], fields)))


@command()
def edit_many(context: Context, jobs: list[JobRef], fields: dict[str, Any]) -> BulkResult:
    """Set the same fields of several jobs, in one write. `enabled` pauses or resumes them."""
    only_pauses = fields.keys() <= {"enabled", "paused_reason"}
    return _bulk(jobs, _writer(context, needs_tool=not only_pauses).edit(_pairs(jobs), fields))


@command()
def delete(context: Context, job: str, revision: str = "") -> SavedJob:
    """Delete a job. For 30 days it can be restored, with its outputs and its notepad."""
    return _saved(_one(_writer(context).delete([(job, revision)])))


@command()
def delete_many(context: Context, jobs: list[JobRef]) -> BulkResult:
    """Delete several jobs, in one write."""
    return _bulk(jobs, _writer(context).delete(_pairs(jobs)))


@command()
def restore(context: Context, job: str) -> SavedJob:
    """Bring a deleted job back under its id. It makes up for no run that it has missed."""
    return _checked(context, _one(_writer(context).restore([job])))


@command()
def restore_many(context: Context, jobs: list[JobRef]) -> BulkResult:
    """Restore several jobs, in one write."""
    return _bulk(jobs, _writer(context).restore([ref.job for ref in jobs]))


@query()
def deleted(context: Context) -> DeletedJobs:
    """The jobs that can be restored."""
    from engine.home.crons.deleted import read_deleted

    found = read_deleted(context.home)
    jobs = [DeletedJob(kept.job.id, kept.job.name, kept.job.schedule.words, kept.deleted_at) for kept in found.jobs]
    return DeletedJobs(jobs, found.problems)


def _writer(context: Context, needs_tool: bool = True) -> "JobWriter":
    from engine.api.crons.rules import require_job_tool
    from engine.api.crons.writing import JobWriter
    from engine.home.journal.looking import start_following

    if needs_tool:
        require_job_tool(context)
    start_following(context.home)
    return JobWriter(context)


def _pairs(jobs: list[JobRef]) -> list[tuple[str, str]]:
    return [(ref.job, ref.revision) for ref in jobs]


def _one(results: "list[Written]") -> "Written":
    (written,) = results
    if written.error:
        raise written.error
    return written


def _saved(written: "Written") -> SavedJob:
    return SavedJob(written.id, written.name, written.notes)


def _checked(context: Context, written: "Written") -> SavedJob:
    reports = SharedCheckup.of(context).current().reports
    problems = next((report.problems for report in reports if report.job.id == written.id), ())
    return SavedJob(written.id, written.name, written.notes, problems)


def _bulk(jobs: list[JobRef], results: "list[Written]") -> BulkResult:
    done = {written.id: _saved(written) for written in results if not written.error}
    refused = [
        UnchangedJob(ref.job, written.name or ref.job, str(written.error), written.error.code)
        for ref, written in zip(jobs, results, strict=True)
        if written.error
    ]
    return BulkResult(list(done.values()), refused)
