"""What Hermes keeps about one job outside jobs.json: incidents, the notepad, and the routes that fire it."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.crons.jobs import Job, JobFile
from engine.home.lenient_reading import moment_of, read_rows, text_of
from engine.home.profiles import Home

Found = TypeVar("Found")


class Incident(Struct, frozen=True):
    """One error of one job, however often it came back."""

    id: str
    state: str
    """detected, alerted, resolved (a later run worked) or closed (someone acknowledged it)."""
    failure_type: str
    error: str
    first_seen_at: float | None
    last_seen_at: float | None
    alerted_at: float | None

    @property
    def open(self) -> bool:
        return self.state in ("detected", "alerted")


class NotepadEntry(Struct, frozen=True):
    """A note that a job's agent keeps for its later runs."""

    key: str
    value: str
    updated_at: float | None


class FiringRoute(Struct, frozen=True):
    """A webhook route whose events run a job."""

    id: str
    name: str
    events: tuple[str, ...]
    served: bool


class JobDetails(Struct, frozen=True):
    incidents: list[Incident]
    """The open ones first, then the newest."""
    notepad: list[NotepadEntry]
    routes: list[FiringRoute]
    notes: list[str]


def job_details(home: Home, job: Job, jobs: JobFile) -> JobDetails:
    """A job's details. A source that can't be read becomes a note, and the others still show."""
    notes = []

    def noting(read: Callable[[], list[Found]]) -> list[Found]:
        try:
            return read()
        except (ClewError, OSError) as error:
            notes.append(explain(error))
            return []

    incidents, notepad = noting(lambda: _incidents(home, job)), noting(lambda: _notepad(home, job))
    return JobDetails(incidents, notepad, noting(lambda: _routes(home, job, jobs)), notes)


def _incidents(home: Home, job: Job) -> list[Incident]:
    rows = read_rows(home.path / "cron" / "executions.db", "SELECT * FROM cron_incidents WHERE job_id = ?", [job.id])
    incidents = (
        Incident(
            id=text_of(row.get("id")),
            state=text_of(row.get("state")),
            failure_type=text_of(row.get("failure_type")),
            error=text_of(row.get("error")),
            first_seen_at=moment_of(row.get("first_seen_at")),
            last_seen_at=moment_of(row.get("last_seen_at")),
            alerted_at=moment_of(row.get("alerted_at")),
        )
        for row in rows
    )
    return sorted(incidents, key=lambda incident: (not incident.open, -(incident.last_seen_at or 0)))


def _notepad(home: Home, job: Job) -> list[NotepadEntry]:
    query = "SELECT key, value, updated_at FROM cron_notepad WHERE job_id = ? ORDER BY key"
    rows = read_rows(home.path / "cron" / "notepad.db", query, [job.id])
    return [NotepadEntry(text_of(row["key"]), text_of(row["value"]), moment_of(row["updated_at"])) for row in rows]


def _routes(home: Home, job: Job, jobs: JobFile) -> list[FiringRoute]:
    from engine.home.webhooks import read_routes

    routes = [route for route in read_routes(home, with_field="cron_job").routes if route.cron_job]
    return [
        FiringRoute(route.id, route.name, route.events, route.status == "ok")
        for route in routes
        if [fired.id for fired in jobs.meant_by(route.cron_job)] == [job.id]
    ]
