"""All that is shown of one cron job."""

import json
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.alerts.budget_states import BudgetState, budget_state
from engine.api.core.actor import Actor
from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.cron_health import SharedCheckup
from engine.api.crons.finding import listed_job
from engine.api.crons.job_list import JobRow, row_of
from engine.api.crons.moments import Moment, moment
from engine.api.crons.past_runs import CronRuns, runs_of
from engine.api.pipelines import AttachedSkill, Target, attached_skills
from engine.errors import ClewError, NotFound
from engine.home.crons.checkup import Checkup, JobReport
from engine.home.crons.converted_runs import ConversionReport, conversion_report
from engine.home.crons.details import FiringRoute, Incident, NotepadEntry, job_details
from engine.home.crons.jobs import Job
from engine.home.crons.models import ModelChoice
from engine.home.crons.remedies import JobRemedy, remedies_of
from engine.home.crons.schedule import date_in_words
from engine.home.lenient_reading import moment_of, names_of, text_of
from engine.home.problems import gist
from engine.triggers.linked_flows import LinkedFlow, describe_linked_flow
from engine.triggers.scripts import Link, link_of


class LastError(Struct, frozen=True):
    """The error of a job's last run, in short. `last_error` gives the whole."""

    gist: str
    lines: int
    is_whole: bool
    """Whether the gist is all of it."""


class LastFailure(Struct, frozen=True):
    """How a job last failed, which Hermes keeps after it has recovered."""

    when: Moment | None
    error: str
    gist: str


class JobMonitor(Struct, frozen=True):
    """The script or address whose output must change before the agent runs."""

    source: str
    script: str
    """Empty for an address."""
    also_run_by: list[str]
    changed: Moment | None


class SourceJob(Struct, frozen=True):
    """A job whose latest output goes before the prompt."""

    id: str
    name: str
    status_words: str
    """Empty if there is no such job."""


class JobSettings(Struct, frozen=True):
    """A job's optional settings. Each is empty where the job does not set it."""

    reasoning: str
    toolsets: tuple[str, ...] | None
    """None is Hermes' default."""
    profile: str
    workdir: str
    interpreter: str
    stored: dict[str, Any]
    """These and other settings, as jobs.json has them."""


class IncidentView(Struct, frozen=True):
    incident: Incident
    seen: list[str]
    """The first and the last time, in words."""
    gist: str
    is_last_error: bool


class JobNote(Struct, frozen=True):
    entry: NotepadEntry
    written: str
    """The time, in words."""


class JobView(Struct, frozen=True):
    job: JobRow
    status_words: str
    no_agent: bool
    schedule_kind: str
    """cron, interval, once, or unknown."""
    next_run: Moment | None
    last_run: Moment | None
    held_until: float | None
    last_dispatch: Any
    """As jobs.json has it."""
    last_error: LastError | None
    last_failure: LastFailure | None
    model: ModelChoice | None
    """None with no agent."""
    settings: JobSettings
    monitor: JobMonitor | None
    continuity: bool
    """Whether each run is given the output of the one before."""
    sources: list[SourceJob]
    script_also_run_by: list[str]
    flow: LinkedFlow | None
    """The one that its script runs."""
    skills: list[AttachedSkill]
    targets: tuple[Target, ...]
    failure_targets: tuple[Target, ...]
    delivery_choices: list[str]
    history: CronRuns
    incidents: list[IncidentView]
    """The open ones first, then the newest."""
    notepad: list[JobNote]
    routes: list[FiringRoute]
    detail_notes: list[str]
    """Why incidents, the notepad or the routes could not be read."""
    file_notes: tuple[str, ...]
    """As in the listing."""
    remedies: list[JobRemedy]
    conversion: ConversionReport | None = None
    """For a job that runs `flow`, and whose agent only takes over."""
    budget: BudgetState | None = None


@query()
def show(context: Context, job: str) -> JobView:
    """A job with its problems, settings, runs, incidents and all that feeds it."""
    shared = SharedCheckup.of(context)
    # Choosing a job from the list must not wait for all of them to be checked again.
    if checkup := shared.last:
        with suppress(NotFound):
            return _view(context, checkup.find(job), checkup)
    checkup = shared.current()
    return _view(context, checkup.find(job), checkup)


@query()
def last_error(context: Context, job: str) -> str:
    """The whole error of a job's last run."""
    return listed_job(context, job).last_error


def _view(context: Context, report: JobReport, checkup: Checkup) -> JobView:
    job, zone = report.job, report.job.zone(checkup.zone)
    details, link = job_details(context.home, job, checkup.jobs), link_of(context.home, job.script)
    link = Link(job.conversion.flow) if job.conversion else link
    return JobView(
        job=row_of(report, with_prompt=True),
        status_words=report.status_words,
        no_agent=job.no_agent,
        schedule_kind=job.schedule.kind,
        next_run=moment(job.next_run_at, zone) if job.next_run_at else None,
        last_run=moment(job.last_run_at, zone) if job.last_run_at else None,
        held_until=moment_of(job.raw.get("quota_hold_until")),
        last_dispatch=_sendable(job.raw.get("last_dispatch")),
        last_error=_last_error(job),
        last_failure=_last_failure(job, zone),
        model=report.model,
        settings=_settings(job),
        monitor=_monitor(job, checkup, zone),
        continuity=job.continuity,
        sources=[_source(source, checkup) for source in job.context_from if not job.is_itself(source)],
        script_also_run_by=_others_running(job.script, job, checkup),
        flow=describe_linked_flow(context.workspace, link) if link else None,
        skills=attached_skills(report.skills),
        targets=report.targets,
        failure_targets=report.failure_targets,
        delivery_choices=[target.text for target in checkup.channels.choices(job.raw.get("origin"))],
        history=runs_of(context, job, checkup.zone),
        incidents=[_incident(incident, job, zone) for incident in details.incidents],
        notepad=[_note(entry, zone, context.actor) for entry in details.notepad],
        routes=details.routes,
        detail_notes=details.notes,
        file_notes=checkup.notes,
        remedies=remedies_of(report),
        conversion=conversion_report(context.home, job),
        budget=_budget(context, job),
    )


def _budget(context: Context, job: Job) -> BudgetState | None:
    # The Overview and the budget's own form say why budgets can't be read.
    with suppress(ClewError, OSError):
        return budget_state(context.home, ("job", job.id), [job], not context.actor.read_only)
    return None


def _note(entry: NotepadEntry, zone: tzinfo | None, actor: Actor) -> JobNote:
    # Only beside its key can a value such as that of api_key be told for a secret.
    (value,) = masked({entry.key: entry.value}, actor).values()
    return JobNote(replace(entry, value=value), date_in_words(entry.updated_at, zone) if entry.updated_at else "")


def _last_error(job: Job) -> LastError | None:
    if not job.last_error:
        return None
    whole, short = job.last_error.strip(), gist(job.last_error)
    return LastError(short, whole.count("\n") + 1, is_whole=short == whole)


def _last_failure(job: Job, zone: tzinfo | None) -> LastFailure | None:
    at, error = job.last_failure
    return LastFailure(moment(at, zone) if at else None, error, gist(error)) if at or error else None


def _settings(job: Job) -> JobSettings:
    config = job.config
    toolsets = config["enabled_toolsets"]
    return JobSettings(
        reasoning=job.setting("reasoning_effort"),
        toolsets=() if toolsets == [] else names_of(toolsets) or None,
        profile=text_of(config["profile"]),
        workdir=job.workdir,
        interpreter=job.setting("interpreter"),
        stored=_sendable(config),
    )


def _sendable(stored: Any) -> Any:
    """Without any half of a surrogate pair, which jobs.json may hold and strict JSON can't."""
    return json.loads(text_of(json.dumps(stored, ensure_ascii=False)))


def _monitor(job: Job, checkup: Checkup, zone: tzinfo | None) -> JobMonitor | None:
    if not job.monitor:
        return None
    script, changed_at = job.setting("monitor_script"), job.monitor_changed_at
    changed = moment(changed_at, zone) if changed_at else None
    return JobMonitor(job.monitor, script, _others_running(script, job, checkup), changed)


def _source(job_id: str, checkup: Checkup) -> SourceJob:
    report = next((report for report in checkup.reports if report.job.id == job_id), None)
    return SourceJob(job_id, report.job.name, report.status_words) if report else SourceJob(job_id, job_id, "")


def _others_running(script: str, job: Job, checkup: Checkup) -> list[str]:
    if not script:
        return []
    return [other.name for other in checkup.jobs.jobs if script in (other.script, other.monitor) and other is not job]


def _incident(incident: Incident, job: Job, zone: tzinfo | None) -> IncidentView:
    times = (date_in_words(at, zone) for at in (incident.first_seen_at, incident.last_seen_at) if at)
    return IncidentView(incident, list(dict.fromkeys(times)), gist(incident.error), incident.error == job.last_error)
