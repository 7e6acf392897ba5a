"""Changes jobs through the bridge, under Hermes' own lock and checks."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypedDict

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import Bridge, HermesError
from engine.bridge.source import HermesFeature
from engine.errors import ClewError, Conflict, InvalidInput, NotFound, Refused
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import Job, read_jobs, split_targets
from engine.home.crons.journaling import record_jobs
from engine.home.crons.preflight import why_id_fails
from engine.home.crons.runs import newest_script_error
from engine.home.crons.schedule import schedule_for, zone_of
from engine.home.crons.timing import has_stray_next_run
from engine.home.guarded import ChangedOnDisk, GuardedWriter, TextVersion, versions
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home

_ERRORS = {error.code: error for error in (Conflict, InvalidInput, NotFound, Refused)}
_UNWATCHED = {"enabled", "paused_reason", "repeat"}
"""A pause is meant whatever came between, and each run changes the count in `repeat`."""
_KEEPS_RUN_MISSED_IN_PAUSE = HermesFeature("cron/jobs.py", "elapsed while paused")


class RunNowOutcome(TypedDict):
    """The bridge's answer to a run by hand."""

    ok: bool
    """Whether the work succeeded, delivered or not."""
    error: str | None
    delivery_error: str | None


class JobChange(Struct, frozen=True):
    """One change to one job. Pausing and resuming are updates of the field `enabled`."""

    action: Literal["create", "update", "delete", "restore", "convert"]
    job: Job | None = None
    """As it was read. None for a new one."""
    fields: dict[str, Any] = {}
    """By their names in jobs.json. For a deletion, what is kept beside the job."""
    watched: tuple[str, ...] = ()
    """The change is refused unless these are still as in `job`. So are the fields that it sets, but for a pause's."""
    former: Sequence[str] = ()
    """Delivery targets that the job once had. They are taken as they are, so that a change can be undone."""
    trash: Path | None = None
    """The folder that keeps the deleted job. A deletion without one is for good."""
    beside: dict[str, Any] = {}
    """For a new job: keys that are stored as they are. To convert one: its conversion, or nothing to undo that."""


class ChangeOutcome(Struct, frozen=True):
    job_id: str
    before: dict[str, Any] | None = None
    """The record as Hermes' lock found it."""
    after: dict[str, Any] | None = None
    error: ClewError | None = None
    """Why nothing was changed."""


class CronEditor:
    """Changes one profile's jobs."""

    def __init__(self, home: Home, bridge: Bridge, check: Callable[[JobChange], None] = lambda change: None) -> None:
        """`check` raises for a change that whoever asks may not make."""
        self.home = home
        self._bridge, self._check = bridge, check

    def write(self, changes: Sequence[JobChange]) -> list[ChangeOutcome]:
        """Make these changes in one write of jobs.json. Every change to a job comes through here.

        One that is refused has an `error`, and stops no other. What stops them all is raised.
        """
        outcomes: dict[int, ChangeOutcome] = {}
        requests = {}
        targets = _KnownTargets(self.home, self.platforms)
        for place, change in enumerate(changes):
            try:
                _refuse_repeated_id(change.job)
                self._check(change)
                requests[place] = self._request(change, targets)
            except (InvalidInput, Refused, NotFound) as error:
                outcomes[place] = ChangeOutcome(change.job.id if change.job else "", error=error)
        replies = self._call("write", changes=list(requests.values())) if requests else []
        for place, reply in zip(requests, replies, strict=True):
            if "error" in reply:
                outcomes[place] = ChangeOutcome(reply["id"], error=_ERRORS[reply["code"]](reply["error"]))
            else:
                outcomes[place] = ChangeOutcome(reply["id"], json.loads(reply["before"]), json.loads(reply["after"]))
        record_jobs(self.home, ((each.job_id, each.before, each.after) for each in outcomes.values() if not each.error))
        return [outcomes[place] for place in range(len(changes))]

    def write_one(self, change: JobChange) -> ChangeOutcome:
        """Raises if the change is refused."""
        (outcome,) = self.write([change])
        if outcome.error:
            raise outcome.error
        return outcome

    def update(self, job: Job, changes: dict[str, Any], former: Sequence[str] = ()) -> None:
        """Set these fields. Raises Conflict unless each is still as it is in `job`; others may have moved on."""
        self.write_one(JobChange("update", job, changes, former=former))

    def reschedule(self, job: Job, when: str) -> None:
        """Set the schedule, keeping the old one in the history. Raises Conflict unless that is still `job`'s."""
        text = schedule_for(self.home, when).text
        if text != job.schedule.text:
            JobText(self, job.id, "schedule").write(job.schedule.text, text)
        elif needs_planning(self.home, job):
            self.update(job, {"schedule": text})

    def create(
        self,
        schedule: str,
        name: str,
        prompt: str = "",
        deliver: str = "local",
        script: str | None = None,
        no_agent: bool = False,
        skills: Sequence[str] | None = None,
        repeat: int | None = None,
    ) -> str:
        fields = {"name": name, "prompt": prompt, "script": script, "no_agent": no_agent, "skills": skills}
        timing = {"schedule": schedule, "repeat": repeat}
        return self.write_one(JobChange("create", None, fields | timing | {"deliver": deliver})).job_id

    def remove(self, job_id: str) -> bool:
        """Remove a job for good, with its saved outputs. Gives whether it was there."""
        try:
            self.write_one(JobChange("delete", self._job(job_id)))
        except NotFound:
            return False
        return True

    def mend_id(self, job: Job) -> str:
        """Give a job whose id Hermes can't use one that it can, and give that."""
        if not why_id_fails(job):
            raise InvalidInput("id can't be set: Hermes keeps it by itself.")
        after = json.loads(self._call("mend_id", record=json.dumps(job.raw | {"id": job.raw.get("id") or job.id})))
        if after["id"] != job.id:
            left = [] if job.repeats_id else [(job.id, job.raw, None)]
            record_jobs(self.home, [*left, (after["id"], None, after)])
        return after["id"]

    def pause(self, job_id: str, reason: str = "") -> None:
        self.update(self._job(job_id), {"enabled": False, "paused_reason": reason.strip() or None})

    def resume(self, job_id: str) -> None:
        """Resume a paused job, or start a finished one afresh."""
        self.update(self._job(job_id), {"enabled": True})

    def resume_note(self, job: Job) -> str:
        """What to tell whoever resumes this paused job, if anything."""
        missed = job.schedule.kind in ("cron", "interval") and job.next_run_at and job.next_run_at <= time.time()
        if missed and not job.active and installed_hermes(self.home).has(_KEEPS_RUN_MISSED_IN_PAUSE):
            return "A run fell due while it was paused, so Hermes may run it within a minute."
        return ""

    def run_now(self, job_id: str, cancellation: Cancellation | None = None) -> RunNowOutcome:
        """Run a job, and wait for its end."""
        job = next((each for each in read_jobs(self.home).jobs if each.id == job_id), None)
        _refuse_repeated_id(job)
        # A run changes its process' environment and approval mode, so it gets a process of its own.
        bridge = Bridge(self.home.path, self._bridge.find_runtime)
        try:
            result = bridge.call("crons.run_now", {"job_id": job_id}, cancellation=cancellation, timeout_s=None)
        finally:
            bridge.close()
        if result["ok"] and job and (error := newest_script_error(self.home, job)):
            return result | {"ok": False, "error": f"Its script failed, so the agent ran without its output: {error}"}
        return result

    def platforms(self) -> list[str]:
        """The platforms that Hermes can deliver to now, its plugins' included."""
        return self._call("platforms")

    def _job(self, job_id: str) -> Job:
        if job := next((job for job in read_jobs(self.home).jobs if job.id == job_id), None):
            return job
        raise NotFound(f"Hermes has no job {job_id}.")

    def _request(self, change: JobChange, targets: "_KnownTargets") -> dict[str, Any]:
        job, fields = change.job, dict(change.fields)
        if "schedule" in fields:
            is_paused_copy = job is None and fields.get("enabled") is False
            fields["schedule"] = schedule_for(self.home, fields["schedule"], may_have_passed=is_paused_copy).text
        for key in ("deliver", "failure_deliver"):
            if fields.get(key) is not None:
                fields[key] = targets.checked(fields[key], change.former)
        watched = {*change.watched, *(fields.keys() - _UNWATCHED if change.action == "update" else ())}
        watched |= {"skill"} if "skills" in watched else set()
        return {
            "action": change.action,
            "id": job.id if job else "",
            "fields": fields,
            "expected": json.dumps({key: job.raw.get(key) for key in watched} if job else {}),
            "beside": json.dumps(change.beside),
            "trash": change.trash and str(change.trash),
        }

    def _call(self, name: str, **params: Any) -> Any:
        try:
            return self._bridge.call(f"crons.{name}", params)
        except HermesError as error:
            if error.code in _ERRORS:
                raise _ERRORS[error.code](str(error)) from None
            raise


class _KnownTargets:
    """Checks delivery targets. What it takes to know them is fetched once, and only if need be."""

    def __init__(self, home: Home, ask_hermes: Callable[[], list[str]]) -> None:
        self._channels = cache(lambda: read_channels(home))
        self._with_plugins = cache(lambda: self._channels().including(ask_hermes()))

    def checked(self, typed: str, former: Sequence[str]) -> str:
        # Hermes takes these two in lower case only.
        named = split_targets(typed.splitlines())
        targets = dict.fromkeys(t.lower() if t.lower() in ("local", "origin") else t for t in named)
        for target in targets:
            if target in former:
                continue
            if target.endswith(":") or not (self._channels().knows(target) or self._with_plugins().knows(target)):
                offered = ", ".join(choice.text for choice in self._channels().choices())
                raise InvalidInput(f"{target!r} is no delivery target. Use {offered}, all, or platform:chat.")
        return ",".join(targets)


def needs_planning(home: Home, job: Job) -> bool:
    """Whether saving its schedule again repairs a job. For any other, that would only put off its next run."""
    is_unplanned = not (job.next_run_at and isinstance(job.raw.get("schedule"), dict))
    return job.raw.get("state") == "completed" or is_unplanned or has_stray_next_run(job, zone_of(home))


def _refuse_repeated_id(job: Job | None) -> None:
    if job and job.repeats_id:
        why = f"Hermes can't reach {job.name}, since an earlier job has its id."
        raise InvalidInput(f"{why} Give it an id of its own first. Nothing was changed.") from None


class JobText:
    """A job's `prompt`, `deliver` or `schedule`, as a text with a history."""

    def __init__(self, editor: CronEditor, job_id: str, field: str) -> None:
        self._editor, self._job_id, self._field = editor, job_id, field
        self._kind = f"cron-{field}"

    def read(self) -> str:
        home = self._editor.home
        job = self._job = read_jobs(home, zone_of(home)).find(self._job_id)
        return {"prompt": job.prompt, "deliver": ",".join(job.deliver), "schedule": job.schedule.text}[self._field]

    def write(self, expected: str, text: str) -> None:
        # A reader of its own, so that the job that is compared is the one that Hermes is told to expect.
        own = JobText(self._editor, self._job_id, self._field)
        GuardedWriter(self._editor.home.data_dir).write(self._kind, self._job_id, expected, text, own.read, own._store)

    def history(self) -> list[TextVersion]:
        return versions(self._editor.home, self._kind, self._job_id)

    def _store(self, text: str) -> None:
        former = split_targets([version.content for version in self.history()]) if self._field == "deliver" else ()
        try:
            self._editor.update(self._job, {self._field: text}, former)
        except Conflict:
            raise ChangedOnDisk(self._job.name, self.read()) from None
