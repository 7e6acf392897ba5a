"""The finished runs of a Hermes cron job, as a trigger's events."""

from contextlib import closing, suppress
from pathlib import PurePath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, NotFound
from engine.flow.graph import Vertex
from engine.flow.values import to_json, to_text
from engine.home.crons.history import PastRun, job_history
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.runs import read_result
from engine.home.crons.schedule import date_in_words, stored_schedule, zone_of
from engine.nodes.definition import Consent, Values
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.source import (
    POLL_SCRIPT,
    Findings,
    NothingYet,
    Trigger,
    TriggerEvent,
    as_object,
    is_wanted,
)
from engine.records.store import RunStore

IDENTITY: tuple[str, ...] = ("job",)
_FAILURES = ("error", "interrupted", "suspect")
_NO_JOB = "Choose the cron job to follow."
_FLOW_RUNS_SEARCHED = 200


class JobMemory(Struct, frozen=True):
    """The job's id outlasts a rename. A run is known by its start and its output, which Hermes prunes apart."""

    id: str
    seen: set[str]


def consents(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    return []


def check(trigger: Trigger) -> None:
    _job(trigger)


def look(trigger: Trigger, memory: bytes | None) -> Findings:
    before = None if memory is None else msgspec.json.decode(memory, type=JobMemory)
    try:
        job = _job(trigger, before.id if before else "")
    except NotFound:
        if before is None or not (last := _compared(trigger, _departed(before.id), before)).events:
            raise
        return last
    return _compared(trigger, job, before)


def newest(trigger: Trigger) -> TriggerEvent:
    job = _job(trigger)
    for run in reversed(_finished(trigger, job)):
        if _counts(trigger, job, run):
            return _event(trigger, job, run)
    raise NothingYet(f"The job {job.name} has no run yet that {trigger.params['when']}.")


def outputs(value: str) -> Values:
    event = as_object(to_json(value))
    if "text" not in event or not event.keys() <= {"text", "status"}:
        event = {"text": value}
    return {"text": to_text(event["text"]), "status": to_text(event.get("status", "ok"))}


def _compared(trigger: Trigger, job: Job, before: JobMemory | None) -> Findings:
    runs = _finished(trigger, job)
    new = [run for run in runs if before and before.seen.isdisjoint(_names_of(run))]
    after = JobMemory(job.id, {name for run in runs for name in _names_of(run)})
    events = [_event(trigger, job, run) for run in new if _counts(trigger, job, run)]
    return Findings(events, msgspec.json.encode(after, order="sorted"))


def _job(trigger: Trigger, known_id: str = "") -> Job:
    stored = read_jobs(trigger.profile.home)
    known = next((job for job in stored.jobs if job.id == known_id), None)
    return known or stored.find(trigger.required("job", _NO_JOB))


def _departed(job_id: str) -> Job:
    """Hermes 0.19 drops a job as its last run ends, and leaves the record of that run."""
    return Job(
        id=job_id,
        name=job_id,
        prompt="",
        skills=(),
        script="",
        no_agent=False,
        schedule=stored_schedule(None),
        deliver=(),
        context_from=(),
        enabled=False,
        state="completed",
        last_status="",
        last_error="",
        last_delivery_error="",
        next_run_at=None,
        last_run_at=None,
        raw={},
        active=False,
    )


def _finished(trigger: Trigger, job: Job) -> list[PastRun]:
    """Oldest first."""
    home = trigger.profile.home
    history = job_history(home, job, zone_of(home))
    # With a part of the record missing, its runs would be forgotten, and be new at the next look.
    if history.notes:
        raise ClewError(history.notes[0])
    return [run for run in reversed(history.runs) if run.status not in ("running", "unknown")]


def _names_of(run: PastRun) -> list[str]:
    return [f"{run.started_at:.3f}", *([run.output.name] if run.output else [])]


def _counts(trigger: Trigger, job: Job, run: PastRun) -> bool:
    is_empty_poll = run.status == "silent" and _runs_a_flow(job) and PurePath(job.script).name.startswith(POLL_SCRIPT)
    return not is_empty_poll and is_wanted(trigger.params["when"], run.status not in _FAILURES)


def _runs_a_flow(job: Job) -> bool:
    return PurePath(job.script).parent.name == "clew"


def _event(trigger: Trigger, job: Job, run: PastRun) -> TriggerEvent:
    if run.status in _FAILURES and run.error:
        text = run.error
    elif run.output and run.status != "silent":
        text = read_result(trigger.profile.home, job.id, run.output.name)
    else:
        text = "The run was cut off." if run.status == "interrupted" else ""
    value = to_text({"text": text, "status": "error" if run.status in _FAILURES else "ok"})
    event = TriggerEvent(f"{job.name}, {date_in_words(run.started_at, run.zone)}", value)
    return replace(event, chain=_chain_of(trigger, job) + 1) if _runs_a_flow(job) else event


def _chain_of(trigger: Trigger, job: Job) -> int:
    """That of the job's latest flow run, so that flows which follow each other's jobs stop too."""
    with closing(RunStore(trigger.profile.data_dir)) as runs, suppress(ClewError, OSError):
        for header in runs.recent(limit=_FLOW_RUNS_SEARCHED):
            if header.job == job.id:
                return runs.setup(header.id).options.chain
    return 0
