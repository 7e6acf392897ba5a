"""See which cron jobs are in trouble and why, and change them."""

import argparse
import difflib
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from app.cli.commands import Console, Options, verbs_of
from app.cli.text_verbs import add_text_verbs
from app.text.cron_words import (
    RUN_HEADINGS,
    costs_in_words,
    incident_in_words,
    job_facts,
    run_cells,
    silence_in_words,
    what_running_does,
)
from app.text.words import relative
from engine.errors import NotFound, Refused
from engine.home.crons.checkup import Checkup, JobReport, check_jobs
from engine.home.crons.details import JobDetails, job_details
from engine.home.crons.editing import CronEditor
from engine.home.crons.history import History, job_history
from engine.home.crons.jobs import HEALTHS, Job, read_jobs
from engine.home.crons.runs import OUTPUT_SHOWN_BYTES, read_output, saved_outputs
from engine.home.crons.schedule import date_in_words, schedule_for, zone_of
from engine.home.lenient_reading import moment_of
from engine.home.problems import gist
from engine.storage.files import size_in_words, utc_stamp

_FILTERS = (*HEALTHS, "trouble", "delivery_error", "unattached")


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(list_).add_argument("--only", choices=_FILTERS, type=str.lower, help="one of the health bar's counts")
    add(show, "job")
    add(runs, "job")
    add(output, "job", "name?").add_argument("--diff", metavar="NAME", help="show what changed since this output")
    add(pause, "job").add_argument("--reason", default="")
    add(resume, "job")
    add(run, "job").add_argument("--yes", action="store_true", help="do not ask first")
    add(schedule, "job", "when").add_argument("--preview", action="store_true", help="only show the next times")
    add_text_verbs(add, "job", ("prompt", "deliver", "schedule", "script"))


def list_(options: Options, console: Console) -> None:
    """List the jobs with their health and problems."""
    checkup = _checkup(console)
    reports = [report for report in checkup.reports if not options.only or options.only in report.tags]

    def row(report: JobReport) -> tuple[str, ...]:
        job, trouble = report.job, report.trouble
        upcoming = relative(job.next_run_at) if job.active and job.next_run_at else ""
        status = job.health if job.last_status in ("", "ok", job.health) else f"{job.health} ({job.last_status})"
        return (
            job.id,
            job.name if len(job.name) <= 40 else f"{console.safe(job.name)[:39]}…",
            status,
            job.schedule.words,
            upcoming,
            trouble.message if trouble else "",
        )

    headings = ("Id", "Name", "Health", "Schedule", "Next run", "Trouble")
    document = [report.to_json() for report in reports if console.as_json]
    console.result(document, lambda: console.table(headings, map(row, reports), "No cron jobs."))
    if checkup.scheduler and not console.as_json:
        console.note(checkup.scheduler, "warn")


def show(options: Options, console: Console) -> None:
    """Show one job: its problems, its settings and its thread."""
    checkup = _checkup(console)
    report = checkup.find(options.job)
    job, history = report.job, _history(console, report.job)
    details = job_details(console.home, job, checkup.jobs)
    for note in details.notes:
        console.note(note, "warn")

    def for_people() -> None:
        console.say(job.name, "bold")
        console.say(report.status_words, job.health)
        for problem in report.problems:
            console.say(f"! {problem.message}", problem.tone)
        facts = [("Schedule", job.schedule.words), *job_facts(job, checkup)]
        facts += [("Script", job.script), ("Skills", ", ".join(job.skills))]
        facts += [("Delivery", f"{target.text} → {target.words}") for target in report.targets]
        facts += [("If it fails", f"{target.text} → {target.words}") for target in report.failure_targets]
        facts += [("Webhook", route.name if route.served else f"{route.name}, not served") for route in details.routes]
        facts += [
            ("Incident", incident_in_words(incident, job, checkup.zone).replace("\n", " "))
            for incident in details.incidents
        ]
        facts += [("Notepad", f"{entry.key}: {entry.value}") for entry in details.notepad]
        console.say()
        for name, value in facts:
            if value:
                console.say(f"{name:<14}{', '.join(value.splitlines())}")
        if silence := silence_in_words(history, bool(job.monitor)):
            console.say(f"\n{silence}")
        console.say(f"\n{costs_in_words(history.costs, job)}\n\n{job.prompt}".rstrip())

    failed_at, failure = job.last_failure
    document = {
        "prompt": job.prompt,
        "config": job.config,
        "targets": report.targets,
        "failure_targets": report.failure_targets,
        "last_error": job.last_error or None,
        "last_failure": {"at": _stamp(failed_at), "error": failure} if failure else None,
        "last_dispatch": job.raw.get("last_dispatch"),
        "held_until": _stamp(moment_of(job.raw.get("quota_hold_until"))),
        "model": report.model,
        "monitor": {"source": job.monitor, "changed_at": _stamp(job.monitor_changed_at)} if job.monitor else None,
        "continuity": job.continuity,
    }
    console.result(report.to_json() | document | _details_json(details) | _history_json(history), for_people)


def runs(options: Options, console: Console) -> None:
    """List a job's runs with their outputs, tokens and cost."""
    job = _job(options, console)
    history = _history(console, job)

    def for_people() -> None:
        rows = ((*run_cells(run, job), run.output.name if run.output else "") for run in history.runs)
        console.table((*RUN_HEADINGS, "Name"), rows, "No runs are recorded.")
        console.say(costs_in_words(history.costs, job))

    console.result(_history_json(history), for_people)


def output(options: Options, console: Console) -> None:
    """Print a saved output; without a name, the newest."""
    job = _job(options, console)
    outputs = {found.name: found for found in saved_outputs(console.home, job.id)}
    if not outputs:
        raise NotFound(f"{job.name} has no saved output.")
    name = options.name or next(iter(outputs))
    text = read_output(console.home, job.id, name)
    if options.diff:
        # Masked first: a diff's marks would keep a secret of several lines from being recognised.
        old, new = (console.safe(t).splitlines() for t in (read_output(console.home, job.id, options.diff), text))
        text = "\n".join(difflib.unified_diff(old, new, options.diff, name, lineterm=""))
    cut = any(outputs[shown].cut for shown in (name, options.diff) if shown in outputs)
    console.result({"name": name, "text": text, "cut": cut}, text)
    if cut:
        console.note(f"Only the first {size_in_words(OUTPUT_SHOWN_BYTES)} are shown.", "warn")


def pause(options: Options, console: Console) -> None:
    """Pause a job."""
    job = _job(options, console)
    _editor(console).pause(job.id, options.reason)
    console.result({"id": job.id}, f"Paused {job.name}.")


def resume(options: Options, console: Console) -> None:
    """Resume a paused job."""
    job, editor = _job(options, console), _editor(console)
    note = editor.resume_note(job)
    editor.resume(job.id)
    console.result({"id": job.id, "note": note or None}, f"Resumed {job.name}. {note}".strip())


def run(options: Options, console: Console) -> int:
    """Run a job now, and wait for its end."""
    report = _checkup(console).find(options.job)
    job = report.job
    if not options.yes and not console.has_person:
        raise Refused("Running a job may cost money and send messages. Add --yes to run it unasked.")
    if not options.yes and not console.confirm(f"{what_running_does(report)}\n\nRun {job.name} now?"):
        raise Refused("Nothing was run.")
    result = _editor(console).run_now(job.id)
    fault = gist(result["error"] or result["delivery_error"] or "")
    outcome = "failed" if not result["ok"] else "ran, but was not delivered" if fault else "ran"
    console.result({"id": job.id, **result}, f"{job.name} {outcome}. {fault}".strip())
    return 0 if outcome == "ran" else 1


def schedule(options: Options, console: Console) -> None:
    """Change a job's schedule to such as "every 2h", "0 9 * * 1-5" or "2030-01-31 09:00"."""
    job, zone = _job(options, console), zone_of(console.home)
    new = schedule_for(console.home, options.when)
    if not options.preview:
        _editor(console).reschedule(job, new.text)
    times = new.upcoming(5)
    console.result(
        {
            "id": job.id,
            "schedule": new.text,
            "next": [utc_stamp(at) for at in times],
            "saved": not options.preview,
            "warnings": new.warnings,
        },
        "\n  ".join(
            [f"{'Not saved' if options.preview else 'Saved'}: {new.words}", *(date_in_words(at, zone) for at in times)]
        ),
    )
    for warning in new.warnings:
        console.note(warning, "warn")


def _checkup(console: Console) -> Checkup:
    checkup = check_jobs(console.home, remember=False)
    for note in checkup.notes:
        console.note(note, "warn")
    return checkup


def _history(console: Console, job: Job) -> History:
    history = job_history(console.home, job, zone_of(console.home))
    for note in history.notes:
        console.note(note, "warn")
    return history


def _history_json(history: History) -> dict[str, Any]:
    rows = [
        {
            "status": run.status,
            "started_at": utc_stamp(run.started_at),
            "scheduled_at": _stamp(run.due_at),
            "seconds": run.seconds,
            "delivery": run.delivery or None,
            "error": gist(run.error) or None,
            "output": run.output and {"name": run.output.name, "size": run.output.size},
            "tokens": run.spend and run.spend.tokens,
            "cost_usd": run.spend and run.spend.cost_usd,
        }
        for run in history.runs
    ]
    return {"runs": rows, "last_30_days": history.costs}


def _details_json(details: JobDetails) -> dict[str, Any]:
    def with_stamps(record: Struct) -> dict[str, Any]:
        return {key: _stamp(value) if key.endswith("_at") else value for key, value in asdict(record).items()}

    incidents, notepad = list(map(with_stamps, details.incidents)), list(map(with_stamps, details.notepad))
    return {"incidents": incidents, "notepad": notepad, "routes": details.routes}


def _stamp(moment: float | None) -> str | None:
    return utc_stamp(moment) if moment else None


def _job(options: Options, console: Console) -> Job:
    return read_jobs(console.home, zone_of(console.home)).find(options.job)


def _editor(console: Console) -> CronEditor:
    return CronEditor(console.home, console.workspace.bridge)
