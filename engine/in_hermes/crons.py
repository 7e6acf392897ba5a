"""Changes cron jobs under Hermes' lock, with the checks that its own `update_job` skips."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from . import private
from .calls import BridgeCall, HermesChanged, Refusal, method, moved
from .job_draft import JobDraft
from .job_file import conversion_in, converted, entries_of, id_of, unconverted
from .needs import explain_failure

_ZONE_AT_START = os.environ.get("HERMES_TIMEZONE", "")
_STATE_FIELDS = ("enabled", "paused_reason")
_PENDING_RUN = ("fire_claim", "run_claim", "pending_slot", "manual_run_at", "manual_run_prompt", "unreachable_retry")


@method
def write(call: BridgeCall, changes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Make these changes in one save. One that is refused leaves its job as it was, and stops no other.

    Records go both ways as JSON text, since a stored string may hold what the bridge's strict JSON can't carry.
    """
    with _locked() as jobs:
        draft = JobDraft(jobs, _entries(jobs))
        outcomes = [_outcome(jobs, draft, change) for change in changes]
        draft.save()
    return outcomes


@method
def mend_id(call: BridgeCall, record: str) -> str:
    """Give a job an id that Hermes can use. Gives its record."""
    seen = json.loads(record)
    with _locked() as jobs:
        # Taking the lock has made text of an id that was none.
        if not isinstance(seen["id"], str):
            return json.dumps(_stored(jobs, str(seen["id"])))
        draft = JobDraft(jobs, _entries(jobs))
        renewed = draft.with_new_id(seen)
        draft.save()
    return json.dumps(renewed)


def _outcome(jobs: Any, draft: JobDraft, change: dict[str, Any]) -> dict[str, Any]:
    action, job_id = change["action"], change["id"]
    before = draft.get(job_id)
    try:
        if action == "create":
            after = draft.edited(None, lambda: _create(jobs, change["fields"]))
            if beside := json.loads(change["beside"]):
                copy = after | beside
                after = draft.edited(after, lambda: jobs.save_jobs([copy]))
        elif action == "restore":
            after = draft.restore(Path(change["trash"]), lambda job: _without_missed_runs(jobs, job))
        elif before is None:
            raise Refusal(f"Hermes has no job {job_id}.", "not_found")
        else:
            conversion = conversion_in(before)
            as_read = unconverted(before) if conversion else before
            for key, value in json.loads(change["expected"]).items():
                if as_read.get(key) != value:
                    raise Refusal(f"The job's {key} changed meanwhile. Nothing was written.", "conflict")
            if action == "delete":
                draft.delete(job_id, Path(change["trash"]) if change["trash"] else None, change["fields"])
                after = None
            elif action == "convert":
                after = draft.edited(before, lambda: _convert(jobs, job_id, json.loads(change["beside"])))
            else:
                update = _update_converted if conversion else _update
                after = draft.edited(before, lambda: update(jobs, job_id, change["fields"]))
    except HermesChanged:
        raise
    except Refusal as refusal:
        return {"id": job_id, "error": str(refusal), "code": refusal.code}
    except ValueError as error:
        return {"id": job_id, "error": str(error), "code": "bad_request"}
    except (AttributeError, TypeError, KeyError, OverflowError) as error:
        why = explain_failure("crons", error) if before is None else None
        return {"id": job_id, "error": why or f"Hermes can't read the job as it is stored: {error}.", "code": "refused"}
    return {"id": after["id"] if after else job_id, "before": json.dumps(before), "after": json.dumps(after)}


def _create(jobs: Any, fields: dict[str, Any]) -> None:
    _check(fields, fields)
    given = {key: value for key, value in fields.items() if value is not None and key not in _STATE_FIELDS}
    if fields.get("enabled", True):
        jobs.create_job(**{"prompt": ""} | given)
        return
    # Hermes makes no one-off whose time has passed, but a paused job may have one.
    job_id = jobs.create_job(**{"prompt": ""} | given | {"schedule": "every 1440m"})["id"]
    _pause(jobs, job_id, fields.get("paused_reason"))
    _reschedule(jobs, _stored(jobs, job_id), {"schedule": fields["schedule"]})


def _update(jobs: Any, job_id: str, fields: dict[str, Any]) -> None:
    """A job is paused first and resumed last, so that its new schedule is judged as that of a paused job."""
    job, enabled = _stored(jobs, job_id), fields.get("enabled")
    if enabled is False:
        _pause(jobs, job_id, fields.get("paused_reason"))
        job = _stored(jobs, job_id)
    if changes := {key: value for key, value in fields.items() if enabled is None or key not in _STATE_FIELDS}:
        _check(changes, after := job | changes)
        if {"prompt", "skills", "script"} & changes.keys() and not (
            str(after.get("prompt") or "").strip() or after.get("skills") or after.get("script")
        ):
            raise Refusal("The job would have nothing to do: it needs a prompt, a skill or a script.", "bad_request")
        if "repeat" in changes:
            counted = _repeat_for(job, _kind_given(jobs, changes)) if "schedule" in changes else _repeat_of(job)
            changes["repeat"] = counted | {"times": changes["repeat"]}
            # Hermes reads the old one first, and fails on any that is no object.
            jobs.save_jobs([job := job | {"repeat": _repeat_of(job)}])
        if "schedule" in changes:
            _reschedule(jobs, job, changes)
        else:
            jobs.update_job(job_id, _readable_schedule(job) | changes)
    if enabled:
        _resume(jobs, _stored(jobs, job_id))


def _convert(jobs: Any, job_id: str, conversion: dict[str, Any]) -> None:
    """With no conversion, the job is the agent's again."""
    job = unconverted(_stored(jobs, job_id))
    jobs.save_jobs([converted(job, conversion) if conversion else job])


def _update_converted(jobs: Any, job_id: str, fields: dict[str, Any]) -> None:
    """It is the agent's job that is edited. One that then has no agent has no use for its flow either."""
    conversion = conversion_in(_stored(jobs, job_id)) or {}
    _convert(jobs, job_id, {})
    _update(jobs, job_id, fields)
    if not fields.get("no_agent"):
        _convert(jobs, job_id, conversion)


def _pause(jobs: Any, job_id: str, reason: str | None) -> None:
    job = _stored(jobs, job_id)
    if _is_finished(job):
        raise Refusal("The job has finished, so there is nothing to pause.")
    # Pausing it again would forget since when it is paused, and why.
    if reason or job.get("enabled", True) or job.get("state") != "paused":
        jobs.pause_job(job_id, reason)


def _resume(jobs: Any, job: dict[str, Any]) -> None:
    is_paused = not job.get("enabled", True) or job.get("state") == "paused" or job.get("paused_at")
    schedule = job.get("schedule")
    if _is_finished(job):
        schedule = jobs.parse_schedule(schedule) if isinstance(schedule, str) else schedule
        if not jobs.compute_next_run(schedule):
            raise Refusal("The job has finished, and its time has passed. Give it a new schedule to run it again.")
        _reschedule(jobs, job, {"schedule": schedule, "repeat": _repeat_of(job) | {"completed": 0}})
    elif is_paused and _kind_of(job) == "once" and not jobs.compute_next_run(schedule):
        raise Refusal("The job's time has passed. Give it a new schedule, and then resume it.")
    else:
        _repair(jobs, job)
        # Resuming a job that is not paused would put off its next run.
        if is_paused:
            jobs.resume_job(job["id"])


def _without_missed_runs(jobs: Any, job: dict[str, Any]) -> dict[str, Any]:
    """A deleted job as it comes back: it makes up for no time that passed while it was gone."""
    job = {key: value for key, value in job.items() if key not in _PENDING_RUN or value is None}
    now = moved("now", "hermes_time")()
    with suppress(TypeError, ValueError):
        if datetime.fromisoformat(job.get("next_run_at") or "").timestamp() > now.timestamp():
            return job
    if _is_finished(job) or not isinstance(job.get("schedule"), dict):
        return job
    job["next_run_at"] = None
    if not job.get("enabled", True):
        return job
    if _kind_of(job) == "once":
        reason = "Its time passed while it was deleted"
        return job | {"enabled": False, "state": "paused", "paused_at": now.isoformat(), "paused_reason": reason}
    with suppress(TypeError, ValueError, KeyError, OverflowError):
        job["next_run_at"] = jobs.compute_next_run(job["schedule"])
    # Hermes at once runs an interval job whose last run failed over a period ago. Its list of runs keeps the time.
    return job | {"last_run_at": None} if (_kind_of(job), job.get("last_status")) == ("interval", "error") else job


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


@method
def models(call: BridgeCall, provider: str) -> list[str]:
    return [str(name) for name in moved("provider_model_ids", "hermes_cli.models")(provider or None)]


def _check(changes: dict[str, Any], after: dict[str, Any]) -> None:
    """Only what changes is checked, so that a job with two faults can be mended one at a time."""
    prompt, script, monitor = changes.get("prompt") or "", changes.get("script"), changes.get("monitor_script")
    has_new_address = after.get("base_url") and {"provider", "base_url"} & changes.keys()
    if fault := (
        (prompt and private.SCAN_JOB_PROMPT.get()(prompt))
        or (script and private.CHECK_SCRIPT_PATH.get()(script))
        or (monitor and private.CHECK_SCRIPT_PATH.get()(monitor))
        or (has_new_address and private.CHECK_JOB_ADDRESS.get()(after.get("provider"), after["base_url"]))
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


def _entries(jobs: Any) -> list[dict[str, Any]]:
    if not isinstance(entries := jobs.load_jobs(), list) or not all(isinstance(job, dict) for job in entries):
        raise _unfit_shape()
    return entries


def _stored(jobs: Any, job_id: str) -> dict[str, Any]:
    job = next((job for job in _entries(jobs) if job.get("id") == job_id), None)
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


def _kind_given(jobs: Any, changes: dict[str, Any]) -> str:
    schedule = changes["schedule"]
    return (jobs.parse_schedule(schedule) if isinstance(schedule, str) else schedule)["kind"]


def _reschedule(jobs: Any, job: dict[str, Any], changes: dict[str, Any]) -> None:
    # Hermes plans no run for a paused job, and would keep the old schedule's for when it is resumed.
    changes = {"repeat": _repeat_for(job, _kind_given(jobs, changes)), "next_run_at": None} | changes
    if _is_finished(job):
        # Hermes has no function that revives every finished job. In a draft, this job is the only one.
        afresh = {"enabled": True, "state": "scheduled", "paused_at": None, "run_claim": None, "fire_claim": None}
        jobs.save_jobs([job | afresh])
    jobs.update_job(job["id"], changes)


def _repeat_for(job: dict[str, Any], kind: str) -> dict[str, Any]:
    """A finished job starts afresh. A one-off's limit of one run comes and goes with it; any other limit stays."""
    repeat = _repeat_of(job)
    if kind == "once" and repeat.get("times") in (None, 1):
        # With the earlier runs still counted, Hermes would take the one run for used up.
        return {"times": 1, "completed": 0}
    if (_kind_of(job) == "once" or _is_finished(job)) and repeat.get("times") == 1:
        return {"times": None, "completed": 0}
    return repeat | {"completed": 0} if _is_finished(job) else repeat
