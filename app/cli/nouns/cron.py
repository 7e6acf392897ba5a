"""See which cron jobs are in trouble and why, and change them."""

import argparse
import itertools
import time
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from app.cli.commands import Console, Options, verbs_of
from app.cli.convert_verb import add_convert_verb
from app.cli.job_verbs import add_changing_verbs, problems_json, remedy_command
from app.cli.journal_verbs import add_journal_verbs
from app.cli.mark_verbs import add_marking_verbs
from app.cli.text_verbs import add_text_verbs
from app.cli.trial_verbs import add_trial_verbs
from app.text.cron_words import (
    RUN_HEADINGS,
    costs_in_words,
    failures_in_words,
    incident_in_words,
    job_facts,
    run_cells,
    silence_in_words,
    what_running_does,
)
from app.text.expectation_words import expectations_in_words
from app.text.words import relative
from engine.api import crons
from engine.api.crons import (
    HEALTH_WORDS,
    HEALTHS,
    JOB_COLUMNS,
    OUTPUT_SHOWN_BYTES,
    RUN_FILTERS,
    CronRuns,
    JobRow,
    JobView,
    Moment,
)
from engine.api.own_files import size_in_words
from engine.errors import Refused
from engine.line_diff import unified_diff

_FILTERS = (*HEALTHS, "trouble", "delivery_error", "unattached")


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    listing = add(list_)
    listing.add_argument("--only", choices=_FILTERS, type=str.lower, help="one of the health bar's counts")
    listing.add_argument("--search", metavar="WORDS", default="", help="only jobs that have each, in any field")
    listing.add_argument("--sort", choices=JOB_COLUMNS, type=str.lower)
    listing.add_argument("--reverse", action="store_true", help="sort the other way round")
    add(show, "job")
    add(runs, "job").add_argument("--only", choices=RUN_FILTERS, type=str.lower, help="only the runs that ended so")
    add(output, "job", "name?").add_argument("--diff", metavar="NAME", help="show what changed since this output")
    add_changing_verbs(add)
    add(run, "job").add_argument("--yes", action="store_true", help="do not ask first")
    add(schedule, "job", "when").add_argument("--preview", action="store_true", help="only show the next times")
    add_trial_verbs(add)
    add_convert_verb(add)
    add_marking_verbs(add)
    add_journal_verbs(add, "job")
    add_text_verbs(add, "job", ("prompt", "deliver", "schedule", "script"))


def list_(options: Options, console: Console) -> None:
    """List the jobs with their health and problems."""
    listing = crons.listing(console.api, search=options.search)
    _warn(console, listing.notes)
    jobs = [job for job in listing.jobs if not options.only or options.only in job.tags]
    if options.sort:
        keys = {job.id: job.sort_key(options.sort) for job in jobs}
        jobs.sort(key=lambda job: keys[job.id][1], reverse=options.reverse)
        jobs.sort(key=lambda job: keys[job.id][0])

    def row(job: JobRow) -> tuple[str, ...]:
        health = HEALTH_WORDS[job.health]
        return (
            job.id,
            job.name if len(job.name) <= 40 else f"{job.name[:39]}…",
            health if job.last_status in ("", "ok", job.health) else f"{health} ({job.last_status})",
            job.schedule_words,
            relative(job.next_run_at) if job.active and job.next_run_at else "",
            job.trouble.message if job.trouble else "",
        )

    headings = ("Id", "Name", "Health", "Schedule", "Next run", "Trouble")
    document = [_row_json(job) for job in jobs] if console.as_json else None
    console.result(document, lambda: console.table(headings, map(row, jobs), "No cron jobs."))
    if listing.scheduler and not console.as_json:
        console.note(listing.scheduler, "warn")


def show(options: Options, console: Console) -> None:
    """Show one job: its problems, its settings, and what it runs."""
    view = crons.show(console.api, options.job)
    _warn(console, (*view.file_notes, *view.history.notes, *view.detail_notes))
    job = view.job

    def for_people() -> None:
        console.say(job.name, "bold")
        console.say(view.status_words, job.health)
        for place, problem in enumerate(job.problems):
            console.say(f"! {problem.message}", problem.tone)
            for remedy in view.remedies:
                if remedy.problem == place and (command := remedy_command(job.id, remedy)):
                    console.say(f"  {remedy.words}: {command}", "dim")
        facts = [("Id", job.id), ("Schedule", job.schedule_words), *job_facts(view)]
        facts += [("Script", job.script), ("Skills", ", ".join(job.skills))]
        facts += [("Delivery", f"{target.text} → {target.words}") for target in view.targets]
        facts += [("If it fails", f"{target.text} → {target.words}") for target in view.failure_targets]
        facts += [("Webhook", route.name if route.served else f"{route.name}, not served") for route in view.routes]
        facts += [("Incident", incident_in_words(incident).replace("\n", " ")) for incident in view.incidents]
        facts += [("Expected", words) for words in expectations_in_words(view.history.expectations)]
        facts += [("Notepad", f"{note.entry.key}: {note.entry.value}") for note in view.notepad]
        console.say()
        for name, value in facts:
            if value:
                console.say(f"{name:<14}{', '.join(value.splitlines())}")
        if silence := silence_in_words(view.history):
            console.say(f"\n{silence}")
        console.say(f"\n{costs_in_words(view.history)}\n\n{job.prompt}".rstrip())

    last_error = crons.last_error(console.api, job.id) if view.last_error and console.as_json else None
    console.result(_view_json(view, last_error), for_people)


def runs(options: Options, console: Console) -> None:
    """List a job's runs with their outputs, tokens and cost."""
    history = crons.runs(console.api, options.job)
    _warn(console, history.notes)

    def for_people() -> None:
        numbers = {id(run): number for number, run in enumerate(history.runs, 1)}
        rows = (
            (*run_cells(run, history.no_agent), run.output.name if run.output else "", numbers[id(run)])
            for run in history.only(options.only)
        )
        console.table(
            (*RUN_HEADINGS, "Name", "Number"), rows, "No run ended so." if history.runs else "No runs are recorded."
        )
        suspects = [run for run in history.only(options.only) if run.evidence]
        for evidence, alike in itertools.groupby(suspects, key=lambda run: run.evidence):
            first, *more = (numbers[id(run)] for run in alike)
            console.say(f"Run {first}{f' and {len(more)} more' if more else ''}: {evidence}", "warn")
        console.say(f"{failures_in_words(history)} {costs_in_words(history)}".strip())

    console.result(_history_json(history, options.only), for_people)


def output(options: Options, console: Console) -> None:
    """Print a saved output; without a name, the newest."""
    saved = crons.output(console.api, options.job, options.name or "")
    text, cut = saved.text, saved.cut
    if options.diff:
        earlier = crons.output(console.api, options.job, options.diff)
        changes = list(unified_diff(earlier.text.splitlines(), saved.text.splitlines()))
        text = "\n".join([f"--- {earlier.name}", f"+++ {saved.name}", *changes]) if changes else ""
        cut = cut or earlier.cut
    console.result({"name": saved.name, "text": text, "cut": cut}, text)
    if cut:
        console.note(f"Only the first {size_in_words(OUTPUT_SHOWN_BYTES)} are shown.", "warn")


def run(options: Options, console: Console) -> int:
    """Run a job now, and wait for its end."""
    view = crons.show(console.api, options.job)
    _warn(console, view.file_notes)
    job = view.job
    if not options.yes and not console.actor.is_person:
        raise Refused("Running a job may cost money and send messages. Add --yes to run it unasked.")
    if not options.yes and not console.confirm(f"{what_running_does(view)}\n\nRun {job.name} now?"):
        raise Refused("Nothing was run.")
    result = crons.run_now(console.api, job.id)
    outcome = "failed" if not result.ok else "ran, but was not delivered" if result.fault else "ran"
    document = {"id": job.id, "ok": result.ok, "error": result.error, "delivery_error": result.delivery_error}
    console.result(document | {"evidence": result.evidence or None}, f"{job.name} {outcome}. {result.fault}".strip())
    if result.evidence and not console.as_json:
        console.note(f"It seems not to have done its task. {result.evidence}", "warn")
    return 0 if outcome == "ran" else 1


def schedule(options: Options, console: Console) -> None:
    """Change a job's schedule to such as "every 2h", "0 9 * * 1-5" or "2030-01-31 09:00"."""
    if options.preview:
        change = crons.preview_reschedule(console.api, options.job, options.when)
    else:
        change = crons.reschedule(console.api, options.job, options.when)
    new = change.schedule
    document = {
        "id": change.id,
        "schedule": new.text,
        "next": [_stamp(moment.at) for moment in new.upcoming],
        "saved": not options.preview,
        "warnings": new.warnings,
    }
    heading = f"{'Not saved' if options.preview else 'Saved'}: {new.words}"
    console.result(document, "\n  ".join([heading, *(moment.words for moment in new.upcoming)]))
    _warn(console, new.warnings)


def _warn(console: Console, notes: Iterable[str]) -> None:
    for note in notes:
        console.note(note, "warn")


def _row_json(job: JobRow) -> dict[str, Any]:
    return {
        "id": job.id,
        "name": job.name,
        "health": job.health,
        "last_status": job.last_status or None,
        "problems": problems_json(job.problems),
        "in_trouble": job.trouble is not None,
        "blocked": job.blocked,
        "running": job.running,
        "schedule": job.schedule,
        "schedule_words": job.schedule_words,
        "next_run_at": _stamp(job.next_run_at) if job.active else None,
        "last_run_at": _stamp(job.last_run_at),
        "skills": job.skills,
        "script": job.script or None,
        "deliver": job.deliver,
    }


def _view_json(view: JobView, last_error: str | None) -> dict[str, Any]:
    def with_stamps(record: Struct) -> dict[str, Any]:
        return {key: _stamp(value) if key.endswith("_at") else value for key, value in asdict(record).items()}

    def stamp_of(moment: Moment | None) -> str | None:
        return _stamp(moment.at) if moment else None

    failure, monitor = view.last_failure, view.monitor
    return {
        **_row_json(view.job),
        "prompt": view.job.prompt,
        "config": view.settings.stored,
        "targets": view.targets,
        "failure_targets": view.failure_targets,
        "last_error": last_error,
        "last_failure": {"at": stamp_of(failure.when), "error": failure.error} if failure and failure.error else None,
        "last_dispatch": view.last_dispatch,
        "held_until": _stamp(view.held_until),
        "model": view.model,
        "monitor": {"source": monitor.source, "changed_at": stamp_of(monitor.changed)} if monitor else None,
        "expectations": asdict(view.history.expectations),
        "continuity": view.continuity,
        "incidents": [with_stamps(each.incident) for each in view.incidents],
        "notepad": [with_stamps(note.entry) for note in view.notepad],
        "routes": view.routes,
        "remedies": [
            {"problem": view.job.problems[remedy.problem].kind, "words": remedy.words, "command": command}
            for remedy in view.remedies
            if (command := remedy_command(view.job.id, remedy))
        ],
        **_history_json(view.history),
    }


def _history_json(history: CronRuns, only: str = "") -> dict[str, Any]:
    rows = [
        {
            "status": run.status,
            "started_at": _utc(run.started.at),
            "scheduled_at": _stamp(run.due_at),
            "seconds": run.seconds,
            "delivery": run.delivery or None,
            "error": run.error or None,
            "evidence": run.evidence or None,
            "marked": run.marked or None,
            "output": run.output and {"name": run.output.name, "size": run.output.size},
            "tokens": run.spend and run.spend.tokens,
            "cost_usd": run.spend and run.spend.cost_usd,
        }
        for run in history.only(only)
    ]
    return {"runs": rows, "last_30_days": history.costs, "failure_rate": history.failure_rate}


def _stamp(at: float | None) -> str | None:
    return _utc(at) if at else None


def _utc(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
