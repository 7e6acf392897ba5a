"""What the journal takes for a change to a job: its definition and whether it is paused, but not its runs."""

import json
import re
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from engine.errors import InvalidInput
from engine.home.crons.fields import RUN_STATE, values_of
from engine.home.crons.jobs import MAX_JOBS_BYTES, Job, job_of
from engine.home.crons.runs import recent_runs
from engine.home.journal.authors import ChangeAuthor
from engine.home.journal.field_text import fields_as_text
from engine.home.journal.store import ChangeJournal, Difference, Transition
from engine.home.lenient_reading import moment_of, parse_records, text_of
from engine.home.profiles import Home
from engine.home.scripts import FLOW_SCRIPTS
from engine.in_hermes.job_file import entries_of, id_of
from engine.storage.files import read_text

WAKING_JOB = " · go on after the wait"
"""How the name of a job ends that only resumes a waiting run."""
_Record = dict[str, Any]
_OF_RUNS_ONLY = RUN_STATE - {"id", "state", "paused_at", "schedule_display"}


def job_records(home: Home) -> dict[str, str]:
    """By id. Of several jobs with one id, Hermes reaches the first."""
    path = home.path / "cron" / "jobs.json"
    entries = entries_of(parse_records(read_text(path, MAX_JOBS_BYTES), path)) if path.exists() else []
    if entries is None:
        raise InvalidInput(f"{path} holds no list of jobs.")
    records: dict[str, str] = {}
    for place, entry in enumerate(entries):
        if isinstance(entry, dict):
            job_id = text_of(id_of(entry, place))
            records.setdefault(job_id, json.dumps(entry | {"id": job_id}))
    return records


def record_jobs(home: Home, written: Iterable[tuple[str, _Record | None, _Record | None]]) -> None:
    """Enter what Clew has just done: each job's id, and its record before and after."""
    changes = [
        Transition("job", job_id, json.dumps(before) if before else None, json.dumps(after) if after else None)
        for job_id, before, after in written
    ]
    ChangeJournal(home).record(changes, partial(compare_jobs, home))


def journaled_values(job: Job) -> dict[str, Any]:
    """A job that has finished is not paused."""
    is_paused = not job.active and job.state not in ("completed", "error")
    return values_of(job) | {"enabled": not is_paused, "flow": job.conversion and job.conversion.flow}


def job_in(home: Home, record: str | None) -> Job | None:
    return job_of(home, json.loads(record)) if record else None


def job_as_text(home: Home, record: str | None, reveals: bool) -> str:
    if not (job := job_in(home, record)):
        return ""
    values = journaled_values(job)
    reason = None if values["enabled"] else job.setting("paused_reason") or None
    if values["base_url"] and not reveals:
        # Any part of a provider's address but its host may be a key.
        values["base_url"] = re.sub(r"(?s)^(\w+://)?(?:[^/]*@)?([^/?#]*).*", r"\1\2/…", values["base_url"])
    unset = {name: values[name] or None for name in ("skills", "no_agent")}
    return fields_as_text(values | unset | {"paused_reason": reason})


def compare_jobs(home: Home, change: Transition) -> Difference | None:
    # Most changes are those of a run, and reading a record as a job takes far longer than this.
    if change.before and change.after and _without_runs(change.before) == _without_runs(change.after):
        return None
    old, new = job_in(home, change.before), job_in(home, change.after)
    job = new or old
    if job is None or (job.script.startswith(FLOW_SCRIPTS) and job.name.endswith(WAKING_JOB)):
        return None
    if not (old and new):
        return Difference(job.name, "created" if new else "deleted")
    before, after = journaled_values(old), journaled_values(new)
    # Hermes names a job that has no name by a rule of its own.
    ignored = () if old.setting("name") else ("name",)
    fields = tuple(name for name in after if before[name] != after[name] and name not in ignored)
    if fields != ("enabled",):
        return Difference(new.name, "edited", fields) if fields else None
    by_scheduler = not after["enabled"] and new.setting("paused_reason").startswith("Auto-paused")
    return Difference(
        new.name, "resumed" if after["enabled"] else "paused", (), ChangeAuthor("scheduler") if by_scheduler else None
    )


def _without_runs(record: str) -> _Record:
    return {name: value for name, value in json.loads(record).items() if name not in _OF_RUNS_ONLY}


def ended_by_itself(home: Home, change: Transition) -> bool:
    """Whether a job is gone because it had no runs left, which is when Hermes removes one."""
    job = None if change.after else job_in(home, change.before)
    if job is None or not job.active:
        return bool(job and job.state == "completed")
    if job.schedule.kind == "once" and (due := moment_of(job.schedule.text) or job.next_run_at) and due <= time.time():
        return True
    if not (limit := values_of(job)["repeat"]):
        return False
    counted = job.raw["repeat"].get("completed") if isinstance(job.raw["repeat"], dict) else 0
    since = sum(run.started_at > (job.last_run_at or 0) for run in recent_runs(home, job.id))
    return (counted if isinstance(counted, int) else 0) + since >= limit
