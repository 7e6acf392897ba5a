"""Changes cron jobs under Hermes' lock, with the checks that its own `update_job` skips."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import private
from .calls import BridgeCall, Refusal, method, moved
from .job_file import entries_of, id_of

_ZONE_AT_START = os.environ.get("HERMES_TIMEZONE", "")


@method
def update(call: BridgeCall, job_id: str, expected: str, changes: dict[str, Any]) -> None:
    _check(changes)
    with _locked() as jobs:
        job = _stored(jobs, job_id)
        for key, value in json.loads(expected).items():
            if job.get(key) != value:
                raise Refusal(f"The job's {key} changed meanwhile. Nothing was written.", "conflict")
        after = job | changes
        if {"prompt", "skills", "script"} & changes.keys() and not (
            str(after.get("prompt") or "").strip() or after.get("skills") or after.get("script")
        ):
            raise Refusal("The job would have nothing to do: it needs a prompt, a skill or a script.", "bad_request")
        if "schedule" in changes:
            _reschedule(jobs, job, changes)
        else:
            jobs.update_job(job_id, _readable_schedule(job) | changes)


@method
def create(call: BridgeCall, fields: dict[str, Any]) -> str:
    _check(fields)
    with _locked() as jobs:
        return jobs.create_job(**fields)["id"]


@method
def remove(call: BridgeCall, job_id: str) -> bool:
    with _locked() as jobs:
        # Hermes would take an unknown id for a name.
        return jobs.get_job(job_id) is not None and jobs.remove_job(job_id)


@method
def pause(call: BridgeCall, job_id: str, reason: str | None) -> None:
    with _locked() as jobs:
        if _is_finished(_stored(jobs, job_id)):
            raise Refusal("The job has finished, so there is nothing to pause.")
        jobs.pause_job(job_id, reason)


@method
def resume(call: BridgeCall, job_id: str) -> None:
    with _locked() as jobs:
        job = _stored(jobs, job_id)
        if _is_finished(job):
            schedule = job.get("schedule")
            schedule = jobs.parse_schedule(schedule) if isinstance(schedule, str) else schedule
            if not jobs.compute_next_run(schedule):
                raise Refusal("The job has finished, and its time has passed. Give it a new schedule to run it again.")
            _reschedule(jobs, job, {"schedule": schedule, "repeat": _repeat_of(job) | {"completed": 0}})
        else:
            _repair(jobs, job)
            # Resuming a job that is not paused would put off its next run.
            if not job.get("enabled", True) or job.get("state") == "paused" or job.get("paused_at"):
                jobs.resume_job(job_id)


@method
def run_now(call: BridgeCall, job_id: str) -> dict[str, Any]:
    """Run a job now. Only for a process that does nothing else: approvals become those of a cron run."""
    os.environ.pop("HERMES_GATEWAY_SESSION", None)
    os.environ["HERMES_CRON_SESSION"] = "1"
    execute = private.RUN_JOB_NOW.get()
    with _locked() as jobs:
        stored = _stored(jobs, job_id)
        if _is_finished(stored):
            raise Refusal("The job has finished. Give it a new schedule to run it again.")
        _repair(jobs, stored)
        job = jobs.get_job(job_id)
    result = execute(job)
    if not result.get("claimed", True):
        raise Refusal(result["error"])
    after = jobs.get_job(job_id)
    if after is None:
        # Hermes removes a job after its last run, and then reports a failure whatever happened.
        latest = moved("latest_execution", "cron.executions")(job_id) or {}
        return {"ok": latest.get("status") == "completed", "error": latest.get("error"), "delivery_error": None}
    undelivered = after.get("last_delivery_error")
    if undelivered and after.get("last_status") == "delivery_failed" and result.get("error") == undelivered:
        # The work was done. Only some releases count its delivery in `success`.
        return {"ok": True, "error": None, "delivery_error": undelivered}
    return {"ok": result["success"], "error": result.get("error"), "delivery_error": undelivered}


@method
def platforms(call: BridgeCall) -> list[str]:
    return [target["id"] for target in moved("cron_delivery_targets", "cron.scheduler", "cron.scheduler_delivery")()]


def _check(fields: dict[str, Any]) -> None:
    prompt, script = fields.get("prompt") or "", fields.get("script")
    if fault := (prompt and private.SCAN_JOB_PROMPT.get()(prompt)) or (
        script and private.CHECK_SCRIPT_PATH.get()(script)
    ):
        raise Refusal(f"Hermes refuses this. {fault}")
    try:
        moved("check_gateway_lifecycle", "cron.lifecycle_guard")(prompt, script)
    except ValueError as error:
        raise Refusal(f"Hermes refuses this. {error}") from None


@contextmanager
def _locked() -> Iterator[Any]:
    import cron.jobs as jobs

    _use_gateways_zone()
    path = Path(os.environ["HERMES_HOME"]) / "cron" / "jobs.json"
    with private.JOBS_LOCK.get()():
        before = _document(path)
        entries = entries_of(before) or []
        # Hermes' functions fail on any job that has no id.
        if any(isinstance(entry, dict) and not isinstance(entry.get("id") or None, str) for entry in entries):
            jobs.save_jobs(
                [
                    entry | {"id": id_of(entry, n)} if isinstance(entry, dict) else entry
                    for n, entry in enumerate(entries)
                ]
            )
        try:
            yield jobs
        except ValueError as error:
            raise Refusal(str(error), "bad_request") from None
        except (AttributeError, TypeError):
            if all(isinstance(entry, dict) for entry in entries):
                raise
            raise _unfit_shape() from None
        finally:
            _restore_other_keys(path, before)
    with suppress(Refusal):
        private.ANNOUNCE_JOB_CHANGE.get()()


def _use_gateways_zone() -> None:
    """For the gateway, config.yaml's zone beats HERMES_TIMEZONE. It may also have changed since this process began."""
    zone = moved("load_config", "hermes_cli.config")().get("timezone")
    os.environ["HERMES_TIMEZONE"] = zone if isinstance(zone, str) and zone.strip() else _ZONE_AT_START
    moved("reset_cache", "hermes_time")()


def _unfit_shape() -> Refusal:
    """Later releases take these shapes."""
    return Refusal(
        "For this Hermes, `jobs` in jobs.json must be a list of objects. Nothing was written.", "bad_request"
    )


def _document(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8-sig"), strict=False) if path.exists() else {}
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON: {error}. Nothing was written.", "bad_request") from None


def _restore_other_keys(path: Path, before: Any) -> None:
    """Hermes' save drops whatever a person wrote beside `jobs`."""
    if isinstance(before, dict) and before.keys() - {"jobs", "updated_at"}:
        after = _document(path)
        if before.keys() - after.keys():
            moved("atomic_json_write", "utils")(path, before | after)


def _stored(jobs: Any, job_id: str) -> dict[str, Any]:
    if not isinstance(entries := jobs.load_jobs(), list):
        raise _unfit_shape()
    job = next((job for job in entries if isinstance(job, dict) and job.get("id") == job_id), None)
    if job is None:
        raise Refusal(f"Hermes has no job {job_id}.", "not_found")
    return job


def _is_finished(job: dict[str, Any]) -> bool:
    """A job that repeats can recover from the state `error`."""
    return job.get("state") == "completed" or (job.get("state") == "error" and _kind_of(job) == "once")


def _kind_of(job: dict[str, Any]) -> str | None:
    return job["schedule"].get("kind") if isinstance(job.get("schedule"), dict) else None


def _repeat_of(job: dict[str, Any]) -> dict[str, Any]:
    stored = job.get("repeat")
    return stored if isinstance(stored, dict) else {"times": stored if type(stored) is int else None, "completed": 0}


def _repair(jobs: Any, job: dict[str, Any]) -> None:
    if changes := _readable_schedule(job):
        jobs.update_job(job["id"], changes)


def _readable_schedule(job: dict[str, Any]) -> dict[str, Any]:
    """Hermes fails on a schedule that is stored as text, but parses one that it is given along with `repeat`."""
    stored = job.get("schedule")
    if isinstance(stored, dict) or _is_finished(job):
        return {}
    return {"schedule": stored if isinstance(stored, str) else {}, "repeat": _repeat_of(job)}


def _reschedule(jobs: Any, job: dict[str, Any], changes: dict[str, Any]) -> None:
    schedule = changes["schedule"]
    kind = (jobs.parse_schedule(schedule) if isinstance(schedule, str) else schedule)["kind"]
    # Hermes plans no run for a paused job, and would keep the old schedule's for when it is resumed.
    changes = {"repeat": _repeat_for(job, kind), "next_run_at": None} | changes
    if not _is_finished(job):
        jobs.update_job(job["id"], changes)
        return
    # Hermes has no function that revives every finished job.
    afresh = {"enabled": True, "state": "scheduled", "paused_at": None, "run_claim": None, "fire_claim": None}
    _replace(jobs, job | afresh)
    try:
        jobs.update_job(job["id"], changes)
    except Exception:
        _replace(jobs, job)
        raise


def _repeat_for(job: dict[str, Any], kind: str) -> dict[str, Any]:
    """A finished job starts afresh. A one-off's limit of one run comes and goes with it; any other limit stays."""
    repeat = _repeat_of(job)
    if kind == "once" and repeat.get("times") in (None, 1):
        # With the earlier runs still counted, Hermes would take the one run for used up.
        return {"times": 1, "completed": 0}
    if (_kind_of(job) == "once" or _is_finished(job)) and repeat.get("times") == 1:
        return {"times": None, "completed": 0}
    return repeat | {"completed": 0} if _is_finished(job) else repeat


def _replace(jobs: Any, job: dict[str, Any]) -> None:
    entries = jobs.load_jobs()
    jobs.save_jobs([job if isinstance(entry, dict) and entry.get("id") == job["id"] else entry for entry in entries])
