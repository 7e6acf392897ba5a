"""Changes jobs through the bridge, under Hermes' own lock and checks."""

import json
import time
from collections.abc import Sequence
from typing import Any, TypedDict

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import Bridge, HermesError
from engine.bridge.source import HermesFeature
from engine.errors import Conflict, InvalidInput, NotFound
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import Job, read_jobs, split_targets
from engine.home.crons.runs import newest_script_error
from engine.home.crons.schedule import schedule_for, zone_of
from engine.home.crons.timing import has_stray_next_run
from engine.home.guarded import ChangedOnDisk, GuardedWriter, TextVersion, versions
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home

_ERRORS = {error.code: error for error in (Conflict, InvalidInput, NotFound)}
_KEEPS_RUN_MISSED_IN_PAUSE = HermesFeature("cron/jobs.py", "elapsed while paused")


class RunNowOutcome(TypedDict):
    """The bridge's answer to a run by hand."""

    ok: bool
    """Whether the work succeeded, delivered or not."""
    error: str | None
    delivery_error: str | None


class CronEditor:
    """Changes one profile's jobs."""

    def __init__(self, home: Home, bridge: Bridge) -> None:
        self.home = home
        self._bridge = bridge

    def update(self, job: Job, changes: dict[str, Any], former: Sequence[str] = ()) -> None:
        """Set these fields. Raises Conflict unless each is still as it is in `job`; others may have moved on.

        `former` are delivery targets that the job once had. They are taken as they are, so that a change can be undone.
        """
        watched = {*changes, "skill"} if "skills" in changes else changes
        # As text, because a stored string may hold what the bridge's strict JSON can't carry.
        expected = json.dumps({key: job.raw.get(key) for key in watched})
        self._call("update", job_id=job.id, expected=expected, changes=self._checked(changes, former))

    def reschedule(self, job: Job, when: str) -> None:
        """Set the schedule, keeping the old one in the history. Raises Conflict unless that is still `job`'s."""
        text = schedule_for(self.home, when).text
        if text != job.schedule.text:
            JobText(self, job.id, "schedule").write(job.schedule.text, text)
        # The same again repairs a job that has no proper next run, but would put off one that has.
        elif (
            job.raw.get("state") == "completed"
            or not (job.next_run_at and isinstance(job.raw["schedule"], dict))
            or has_stray_next_run(job, zone_of(self.home))
        ):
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
        return self._call("create", fields=self._checked(fields | timing | {"deliver": deliver}))

    def remove(self, job_id: str) -> bool:
        """Remove a job. Hermes deletes its saved outputs with it."""
        return self._call("remove", job_id=job_id)

    def pause(self, job_id: str, reason: str = "") -> None:
        self._call("pause", job_id=job_id, reason=reason.strip() or None)

    def resume(self, job_id: str) -> None:
        """Resume a paused job, or start a finished one afresh."""
        self._call("resume", job_id=job_id)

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

    def _checked(self, fields: dict[str, Any], former: Sequence[str] = ()) -> dict[str, Any]:
        fields = dict(fields)
        if "schedule" in fields:
            fields["schedule"] = schedule_for(self.home, fields["schedule"]).text
        if "deliver" in fields:
            typed = split_targets(fields["deliver"].splitlines())
            # Hermes takes these two in lower case only.
            targets = dict.fromkeys(t.lower() if t.lower() in ("local", "origin") else t for t in typed)
            channels = read_channels(self.home)
            for target in targets:
                if target in former:
                    continue
                if target.endswith(":") or not (
                    channels.knows(target) or channels.including(self.platforms()).knows(target)
                ):
                    offered = ", ".join(choice.text for choice in channels.choices())
                    raise InvalidInput(f"{target!r} is no delivery target. Use {offered}, all, or platform:chat.")
            fields["deliver"] = ",".join(targets)
        return fields

    def _call(self, name: str, **params: Any) -> Any:
        try:
            return self._bridge.call(f"crons.{name}", params)
        except HermesError as error:
            jobs = read_jobs(self.home).jobs if error.code == NotFound.code else ()
            _refuse_repeated_id(next((job for job in jobs if job.id == params.get("job_id")), None))
            if error.code in _ERRORS:
                raise _ERRORS[error.code](str(error)) from None
            raise


def _refuse_repeated_id(job: Job | None) -> None:
    if job and job.repeats_id:
        why = f"Hermes can't reach {job.name}, since an earlier job has its id."
        raise InvalidInput(f"{why} Give it an id of its own in cron/jobs.json. Nothing was changed.") from None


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
