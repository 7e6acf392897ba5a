"""The verbs of `clew cron` that make, edit, pause, delete and restore jobs."""

import argparse
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from app.cli.commands import AddVerb, Console, Options, assignment
from app.text.words import count, relative
from engine.api import crons
from engine.api.crons import JOB_FIELDS, BulkResult, JobRef, JobRemedy, SavedJob
from engine.api.own_files import MIB, read_text
from engine.api.pipelines import Problem
from engine.errors import InvalidInput

_FIELDS_HELP = f"as in jobs.json: {', '.join(JOB_FIELDS)}. FIELD= clears one, and skills+=A or skills-=A changes a list"


def add_changing_verbs(add: AddVerb) -> None:
    making = add(create)
    making.add_argument("--name")
    making.add_argument("--schedule", metavar="WHEN", help='such as "every 2h", "weekdays at 9am" or "0 9 * * 1-5"')
    prompt = making.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", metavar="TEXT")
    prompt.add_argument("--prompt-file", metavar="FILE")
    making.add_argument("--skill", action="append", default=[], help="may be given several times")
    making.add_argument("--deliver", action="append", default=[], metavar="TARGETS", help="else it is only saved")
    making.add_argument("--template", default="", help="one that `clew cron templates` lists")
    making.add_argument("--paused", action="store_true", help="do not run it until it is resumed")
    copying = add(duplicate, "job")
    copying.add_argument("--name")
    for verb in (making, copying):
        # With "*", argparse would take none straight after JOB, and refuse those that follow an option.
        more = verb.add_argument("fields", metavar="FIELD=VALUE", nargs="+", type=assignment, help=_FIELDS_HELP)
        more.required, more.default = False, []
    add(templates)
    setting = add(set_, "job")
    setting.add_argument("fields", metavar="FIELD=VALUE", nargs="+", help=f"{_FIELDS_HELP}. More jobs may come first")
    _for_jobs(add(pause)).add_argument("--reason", default="")
    for handler in (resume, delete, restore):
        _for_jobs(add(handler))
    add(deleted)


def create(options: Options, console: Console) -> None:
    """Make a job."""
    prompt = read_text(Path(options.prompt_file), MIB) if options.prompt_file else options.prompt
    named = {
        "name": options.name,
        "schedule": options.schedule,
        "prompt": prompt and prompt.encode(errors="replace").decode(),
        "skills": ",".join(options.skill) or None,
        "deliver": ",".join(options.deliver) or None,
        "enabled": False if options.paused else None,
    }
    given = [(name, value) for name, value in named.items() if value is not None]
    job = crons.create(console.api, _fields([*given, *options.fields]), options.template)
    _tell(console, job, f"Created {job.name} ({job.id}).")


def templates(options: Options, console: Console) -> None:
    """List the templates that a job can be made from."""
    from engine.api import job_forms

    found = job_forms.form(console.api).templates
    rows = ((each.id, each.title, each.description, ", ".join(each.asks)) for each in found)
    console.result(found, lambda: console.table(("Id", "Title", "What it does", "Needs"), rows, ""))


def duplicate(options: Options, console: Console) -> None:
    """Make a paused copy of a job, with none of its runs."""
    named = [] if options.name is None else [("name", options.name)]
    job = crons.duplicate(console.api, options.job, _fields([*named, *options.fields]))
    _tell(console, job, f"Created {job.name} ({job.id}).")


def set_(options: Options, console: Console) -> int:
    """Set fields of a job, or of several."""
    first = next((place for place, word in enumerate(options.fields) if "=" in word), 0)
    jobs = [options.job, *options.fields[:first]]
    try:
        fields = _fields(map(assignment, options.fields[first:]))
    except argparse.ArgumentTypeError as error:
        raise InvalidInput(f"{error}.") from None
    if len(jobs) > 1:
        return _tell_of_many(console, crons.edit_many(console.api, _refs(jobs), fields), "Changed")
    job = crons.edit(console.api, options.job, fields)
    return _tell(console, job, f"Saved {job.name}.")


def pause(options: Options, console: Console) -> int:
    """Pause a job, or several."""
    if len(options.jobs) > 1:
        fields = {"enabled": False, "paused_reason": options.reason}
        return _tell_of_many(console, crons.edit_many(console.api, _refs(options.jobs), fields), "Paused")
    job = crons.pause(console.api, options.jobs[0], options.reason)
    console.result({"id": job.id}, f"Paused {job.name}.")
    return 0


def resume(options: Options, console: Console) -> int:
    """Resume a paused job, or several."""
    if len(options.jobs) > 1:
        return _tell_of_many(console, crons.edit_many(console.api, _refs(options.jobs), {"enabled": True}), "Resumed")
    job = crons.resume(console.api, options.jobs[0])
    console.result({"id": job.id, "note": job.note or None}, f"Resumed {job.name}. {job.note}".strip())
    return 0


def delete(options: Options, console: Console) -> int:
    """Delete a job, or several. Each can be restored for 30 days."""
    if len(options.jobs) > 1:
        return _tell_of_many(console, crons.delete_many(console.api, _refs(options.jobs)), "Deleted")
    job = crons.delete(console.api, options.jobs[0])
    return _tell(console, job, f"Deleted {job.name}. For 30 days, `clew cron restore {job.id}` brings it back.")


def restore(options: Options, console: Console) -> int:
    """Bring back a deleted job, or several, with its id and its outputs."""
    if len(options.jobs) > 1:
        return _tell_of_many(console, crons.restore_many(console.api, _refs(options.jobs)), "Restored")
    job = crons.restore(console.api, options.jobs[0])
    return _tell(console, job, f"Restored {job.name}.")


def deleted(options: Options, console: Console) -> None:
    """List the jobs that can be restored."""
    found = crons.deleted(console.api)
    rows = ((job.id, job.name, job.schedule_words, relative(job.deleted_at)) for job in found.jobs)
    console.result(found.jobs, lambda: console.table(("Id", "Name", "Schedule", "Deleted"), rows, "No deleted jobs."))
    for note in found.notes:
        console.note(note, "warn")


def problems_json(problems: Iterable[Problem]) -> list[dict[str, str]]:
    return [{"kind": problem.kind, "message": problem.message} for problem in problems]


def remedy_command(job_id: str, remedy: JobRemedy) -> str:
    """The command that does it. Empty for one that only opens something."""
    if remedy.action == "run":
        return shlex.join(["clew", "cron", "run", job_id])
    values = [f"{name}={_typed(value)}" for name, value in remedy.fields.items()]
    if remedy.action == "choose":
        values = [f"{remedy.target}={remedy.target.upper()}"]
    return shlex.join(["clew", "cron", "set", job_id, *values]) if values else ""


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _for_jobs(verb: argparse.ArgumentParser) -> argparse.ArgumentParser:
    verb.add_argument("jobs", metavar="JOB", nargs="+")
    return verb


def _refs(jobs: Iterable[str]) -> list[JobRef]:
    return [JobRef(job) for job in jobs]


def _fields(given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in given:
        if name in fields:
            raise InvalidInput(f"{name} is given twice. For a list, put commas between its entries.")
        fields[name] = value
    return fields


def _tell(console: Console, job: SavedJob, words: str) -> int:
    console.result({"id": job.id, "name": job.name, "notes": job.notes, "problems": problems_json(job.problems)}, words)
    if not console.as_json:
        for note in job.notes:
            console.note(note, "warn")
        for problem in job.problems:
            console.note(f"! {problem.message}", problem.tone)
    return 0


def _tell_of_many(console: Console, result: BulkResult, verb: str) -> int:
    done = [{"id": job.id, "name": job.name, "notes": job.notes} for job in result.done]
    console.result({"done": done, "refused": result.refused}, f"{verb} {count(len(done), 'job')}.")
    for job in result.done:
        for note in job.notes:
            console.note(f"{job.name}: {note}", "warn")
    for refused in result.refused:
        console.note(f"{refused.name}: {refused.error}", "bad")
    return 1 if result.refused else 0
