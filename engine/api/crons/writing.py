"""Turns what a front end asks for into changes of jobs, and sees to what lies around each: scripts, routes, history."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.crons.finding import editor_of
from engine.api.crons.rules import check_copy, refuse_flows_script
from engine.api.toolset_names import about_unknown_toolsets
from engine.errors import ClewError, Conflict, InvalidInput, Refused
from engine.home.crons.deleted import KeptJob, drop_expired, new_folder, read_deleted
from engine.home.crons.editing import ChangeOutcome, JobChange, needs_planning
from engine.home.crons.fields import (
    CONTINUITY,
    DEFINITION,
    MAX_NAME,
    NEWER_FIELDS,
    read_fields,
    revision_of,
    unknown_fields,
    values_of,
)
from engine.home.crons.jobs import Job, JobFile, read_jobs
from engine.home.crons.schedule import schedule_for, zone_of
from engine.home.crons.templates import template_named
from engine.home.guarded import GuardedWriter, refuse_masks
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import text_of
from engine.home.scripts import Script, add_script
from engine.storage.files import new_id
from engine.triggers.scripts import link_of, linked_flow, parse_link, remove_script, write_script

_WITH_HISTORY = ("prompt", "deliver", "schedule")
_WATCHED = tuple(name for name in DEFINITION if name != "repeat")


class Written(Struct, frozen=True):
    """What came of one job."""

    id: str = ""
    name: str = ""
    notes: list[str] = []
    error: ClewError | None = None


class JobWriter:
    """Serves one call, for which jobs.json is read once."""

    def __init__(self, context: Context) -> None:
        self._context, self._home = context, context.home
        self._editor, self._hermes = editor_of(context), installed_hermes(context.home)

    def create(self, given: dict[str, Any], template_id: str) -> Written:
        template = template_named(template_id) if template_id else None
        fields = self._fields((template.fields if template else {}) | given, None)
        for name in ("schedule", *(template.asks if template else ())):
            if not fields.get(name):
                raise InvalidInput(f"The job needs a {name}.")
        with ExitStack() as undo:
            if template and template.script and fields.get("script") == template.fields["script"]:
                if self._context.actor.is_agent:
                    raise Refused("This template writes a script, which an agent can't do here.")
                fields["script"] = add_script(self._home, fields["script"], template.script, renames=True)
                undo.callback(Script(self._home, fields["script"]).path().unlink)
            written = self._create(fields)
            undo.pop_all()
        if template and "deliver" not in fields:
            return replace(written, notes=[*written.notes, "Its output is only saved. Set deliver to have it sent."])
        return written

    def duplicate(self, reference: str, given: dict[str, Any]) -> Written:
        job = self._find(reference)
        # What this Hermes ignores in the original, it would refuse in the copy.
        lacking = [name for name, feature in NEWER_FIELDS.items() if not self._hermes.has(feature)]
        fields = {name: value for name, value in values_of(job).items() if name not in lacking}
        fields |= {"name": self._free_name(job.name), "enabled": False, "paused_reason": f"A copy of {job.name}"}
        if job.continuity and self._hermes.has(CONTINUITY):
            fields["context_from"] = ["self" if job.is_itself(source) else source for source in job.context_from]
        fields |= self._fields(given, job)
        fields["paused_reason"] = None if fields["enabled"] else fields["paused_reason"]
        with ExitStack() as undo:
            if link := link_of(self._home, job.script):
                check_copy(self._context, job, link, fields)
                # A flow tells its jobs apart by their scripts.
                key = new_id(link.key.partition("_")[0] or "job", 8)
                stem = Path(job.script).stem.removesuffix(f"-{link.key}")
                fields["script"] = write_script(self._home, f"{stem}-{key}", replace(link, key=key))
                undo.callback(remove_script, self._home, fields["script"])
            written = self._create(fields, former=(*job.deliver, *job.failure_deliver), beside=unknown_fields(job))
            undo.pop_all()
        return written

    def edit(
        self, wanted: Sequence[tuple[str, str]], given: dict[str, Any], former: Sequence[str] = ()
    ) -> list[Written]:
        """`wanted` are references, each with a revision or none. `former` is as in JobChange."""
        if not given:
            raise InvalidInput("Name a field to set.")
        if len(wanted) > 1 and any(key.strip().lower() == "name" for key in given):
            raise InvalidInput("Several jobs can't be given one name.")
        # What is wrong whatever the job is said once.
        read_fields({key: value for key, value in given.items() if key[-1:] not in "+-"}, None, self._hermes)

        def plan(reference: str, revision: str) -> JobChange:
            job = self._find(reference, revision)
            fields = self._fields(given, job)
            if "paused_reason" in fields and "enabled" not in fields and job.active:
                raise InvalidInput("Only a paused job has a paused_reason. Set enabled=false with it.")
            if "schedule" in fields:
                is_same = schedule_for(self._home, fields["schedule"]).text == job.schedule.text
                if is_same and not needs_planning(self._home, job):
                    del fields["schedule"]
                elif is_same:
                    fields["schedule"] = job.schedule.text
            return JobChange(
                "update", job, fields, _WATCHED if revision else (), (*job.deliver, *job.failure_deliver, *former)
            )

        return self._write([partial(plan, *each) for each in wanted], self._edited)

    def delete(self, wanted: Sequence[tuple[str, str]]) -> list[Written]:
        def plan(reference: str, revision: str) -> JobChange:
            job = self._find(reference, revision)
            link = link_of(self._home, job.script)
            beside = {"link": msgspec.json.encode(link).decode()} if link else {}
            return JobChange("delete", job, beside, _WATCHED if revision else (), trash=new_folder(self._home))

        drop_expired(self._home)
        results = self._write([partial(plan, *each) for each in wanted], self._deleted)
        gone = {written.id for written in results if not written.error}
        left = [job for job in self._file.jobs if job.id not in gone]
        for script in {self._by_id[job_id].script for job_id in gone} - {job.script for job in left}:
            if link_of(self._home, script):
                remove_script(self._home, script)
        fed: dict[str, list[str]] = {}
        for job in left:
            for source in gone.intersection(job.context_from):
                fed.setdefault(source, []).append(f"{job.name} took its output as context.")
        return [replace(written, notes=[*written.notes, *fed.get(written.id, ())]) for written in results]

    def restore(self, references: Sequence[str]) -> list[Written]:
        drop_expired(self._home)
        kept_jobs, scripts = read_deleted(self._home), set[str]()
        notes: dict[str, list[str]] = {}

        def plan(reference: str) -> JobChange:
            kept = kept_jobs.find(reference)
            if kept.job.id not in self._by_id:
                notes[kept.job.id] = list(self._about_name(None, kept.job.name, "Rename that job first."))
            if kept.link and not link_of(self._home, kept.job.script):
                scripts.add(self._write_flows_script(kept))
            return JobChange("restore", kept.job, trash=kept.folder)

        try:
            results = self._write([partial(plan, reference) for reference in references], self._restored)
            return [replace(written, notes=[*notes.get(written.id, ()), *written.notes]) for written in results]
        finally:
            for script in scripts and scripts - {job.script for job in read_jobs(self._home).jobs}:
                remove_script(self._home, script)

    @cached_property
    def _file(self) -> JobFile:
        return read_jobs(self._home, zone_of(self._home))

    @cached_property
    def _by_id(self) -> dict[str, Job]:
        return {job.id: job for job in self._file.jobs}

    @cached_property
    def _routes(self) -> dict[str, str]:
        """The name of a route, by the id or name of the job that it runs, in lower case."""
        from engine.home.webhooks import read_routes

        return {route.cron_job.lower(): route.name for route in read_routes(self._home).routes if route.cron_job}

    def _find(self, reference: str, revision: str = "") -> Job:
        job = self._by_id.get(reference) or self._file.find(reference)
        if revision and revision != revision_of(job):
            raise Conflict(f"{job.name} has been changed meanwhile. Nothing was written.")
        return job

    def _fields(self, given: dict[str, Any], job: Job | None) -> dict[str, Any]:
        fields = read_fields(given, job, self._hermes)
        if fields.keys() <= {"enabled", "paused_reason"}:
            return fields
        before = values_of(job) if job else {}
        after = before | fields
        for name, value in fields.items():
            if isinstance(value, str) and isinstance(before.get(name), str):
                refuse_masks(before[name], value)
        if fields.keys() & {"script", "no_agent"} and after.get("no_agent") and not after.get("script"):
            raise InvalidInput("With no_agent, the script is the whole job, so it needs one.")
        if fields.get("monitor_script") or fields.get("monitor_url") or fields.get("no_agent"):
            if after.get("monitor_script") and after.get("monitor_url"):
                raise InvalidInput("A job watches a script or an address, not both. Clear one of them.")
            if after.get("no_agent") and (after.get("monitor_script") or after.get("monitor_url")):
                raise InvalidInput("A monitor only holds back an agent, so a job with no_agent can't have one.")
        for name in fields.keys() & {"script", "monitor_script"}:
            if fields[name] != before.get(name):
                refuse_flows_script(self._context, fields[name])
        if sources := fields.get("context_from"):
            known = ("self", *(job.context_from if job else ()))
            fields["context_from"] = list(dict.fromkeys(s if s in known else self._find(s).id for s in sources))
        if fields.get("origin") and self._context.actor.is_agent:
            raise Refused("Hermes leaves a job's origin to the user. Name the chat as a delivery target instead.")
        return fields

    def _create(
        self, fields: dict[str, Any], former: Sequence[str] = (), beside: dict[str, Any] | None = None
    ) -> Written:
        if not (text_of(fields.get("prompt")).strip() or fields.get("skills") or fields.get("script")):
            raise InvalidInput("The job would have nothing to do: it needs a prompt, a skill or a script.")
        notes = list(self._about_name(None, fields["name"])) if fields.get("name") else []
        outcome = self._editor.write_one(JobChange("create", None, fields, former=former, beside=beside or {}))
        assert outcome.after
        return Written(outcome.job_id, text_of(outcome.after["name"]), [*notes, *self._about_fields(fields)])

    def _write(
        self, plans: Sequence[Callable[[], JobChange]], finish: Callable[[JobChange, ChangeOutcome], Iterator[str]]
    ) -> list[Written]:
        """A job that is named twice is changed once. `finish` follows each change that was made, and gives notes."""
        planned: list[str | ClewError] = []
        changes: dict[str, JobChange] = {}
        notes: dict[str, list[str]] = {}
        for plan in plans:
            try:
                change = plan()
                assert change.job
                if change.action == "update" and "name" in change.fields:
                    notes[change.job.id] = list(self._about_name(change.job, change.fields["name"]))
                changes[change.job.id] = change
                planned.append(change.job.id)
            except ClewError as error:
                planned.append(error)
        results = {}
        for (job_id, change), outcome in zip(changes.items(), self._editor.write([*changes.values()]), strict=True):
            assert change.job
            if outcome.error:
                results[job_id] = Written(job_id, change.job.name, error=outcome.error)
            else:
                name = change.fields.get("name") or change.job.name
                results[job_id] = Written(job_id, name, [*notes.get(job_id, ()), *finish(change, outcome)])
        return [results[each] if isinstance(each, str) else Written(error=each) for each in planned]

    def _edited(self, change: JobChange, outcome: ChangeOutcome) -> Iterator[str]:
        job, fields = change.job, change.fields
        assert job and outcome.after
        for name in fields.keys() & _WITH_HISTORY:
            if (old := values_of(job)[name]) != fields[name]:
                GuardedWriter(self._home.data_dir).remember(f"cron-{name}", job.id, old)
        if fields.get("enabled") and "schedule" not in fields and (note := self._editor.resume_note(job)):
            yield note
        if fields.get("repeat") and (done := outcome.after["repeat"].get("completed") or 0) >= fields["repeat"]:
            yield f"It has run {done:,} times already, so this limit ends it."
        yield from self._about_fields(fields)

    def _deleted(self, change: JobChange, outcome: ChangeOutcome) -> Iterator[str]:
        assert change.job
        if route := self._routes.get(change.job.id.lower()) or self._routes.get(change.job.name.lower()):
            yield f"The webhook route {route} ran it, and now runs nothing."

    def _restored(self, change: JobChange, outcome: ChangeOutcome) -> Iterator[str]:
        assert change.job and outcome.after
        if change.job.enabled and not outcome.after.get("enabled", True):
            yield "Its time passed while it was deleted, so it is paused. Give it a new one."

    def _about_name(self, job: Job | None, name: str, remedy: str = "Choose another name.") -> Iterator[str]:
        """A webhook route may find its job by name, and then finds none that is renamed or has a namesake."""
        if job and job.name.lower() == name.lower():
            return
        if job and (route := self._routes.get(job.name.lower())):
            why = f"The webhook route {route} finds this job by its name."
            raise Refused(f"{why} Give that route the job's id, {job.id}, and then rename it.")
        if any(other.name.lower() == name.lower() for other in self._file.jobs):
            if route := self._routes.get(name.lower()):
                raise Refused(f"The webhook route {route} finds another job by the name {name}. {remedy}")
            yield f"Another job is named {name} too, so commands need the id."

    def _about_fields(self, fields: dict[str, Any]) -> Iterator[str]:
        with suppress(KeyError, InvalidInput):
            if assumed := schedule_for(self._home, fields["schedule"]).assumed:
                yield assumed
        yield from about_unknown_toolsets(self._context, fields.get("enabled_toolsets") or ())

    def _free_name(self, name: str) -> str:
        taken, stem = {job.name.casefold() for job in self._file.jobs}, name[: MAX_NAME - 15]
        names = (f"{stem} (copy{f' {number}' if number > 1 else ''})" for number in itertools.count(1))
        return next(name for name in names if name.casefold() not in taken)

    def _write_flows_script(self, kept: KeptJob) -> str:
        link = parse_link(kept.link)
        if link.trigger or link.run:
            raise Refused(f"{kept.job.name} belonged to a flow's trigger or run. Activate or run that flow instead.")
        linked_flow(self._context.workspace.library, link)
        return write_script(self._home, Path(kept.job.script).stem, link)
