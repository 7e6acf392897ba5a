"""`clew routine` verbs that look at chats, and make and list routines."""

import argparse
import re
from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.routine.shared import assignment, checkpoint_of, keeper_of, show_routine, summary_of
from engine.errors import InvalidInput
from engine.nodes.steps.permission import waiting_steps
from engine.routines.chats import list_chats
from engine.routines.transcript import read_transcript
from engine.routines.words import gist
from engine.storage.files import utc_stamp


def add_verbs(add: AddVerb) -> None:
    parser = add(chats, "words?")
    parser.add_argument("--kind", choices=("all", "chats", "crons"), default="all")
    parser.add_argument("--limit", type=_count, default=30, metavar="N")
    add(calls, "chat")
    parser = add(save, "name")
    parser.add_argument("--chat", required=True, metavar="ID", help="a chat's id, or `last`")
    parser.add_argument("--steps", type=_numbers, metavar="0,2-4", help="the calls to keep; else those that succeeded")
    parser.add_argument(
        "--checkpoint",
        action="append",
        default=[],
        type=assignment,
        metavar="CALL=KIND[:VALUE]",
        help="exit_ok, not_error, file_exists:PATH or output_contains:TEXT",
    )
    parser.add_argument("--replace", action="store_true", help="overwrite the routine of this name")
    add(list_)
    add(show, "name")
    add(import_, "file?")


def chats(options: Options, console: Console) -> None:
    """List past chats and cron runs, newest first, or search them."""
    page = list_chats(console.home, options.words or "", options.kind, options.limit)
    records = [
        {
            "id": c.id,
            "title": c.title,
            "source": c.source,
            "started_at": utc_stamp(c.started),
            "tool_calls": c.tool_calls,
        }
        for c in page.chats
    ]
    rows = ([r["id"], r["started_at"], r["source"], r["tool_calls"], r["title"]] for r in records)
    console.result(
        records, lambda: console.table(("Chat", "Started", "From", "Calls", "Title"), rows, "No chat found.")
    )
    if page.note:
        console.note(page.note, "warn")


def calls(options: Options, console: Console) -> None:
    """Show the tool calls of a chat: an id, or `last`."""
    thread = read_transcript(console.home, options.chat)
    records = [
        {
            "call": number,
            "tool": call.tool,
            "args": call.args,
            "outcome": call.outcome,
            "result": call.result,
            "kept": call.suggested,
            "problem": call.inexact or call.obstacle or None,
        }
        for number, call in enumerate(thread.calls)
    ]
    rows = (
        [n, "yes" if call.suggested else "no", call.outcome, call.tool, gist(call.args), call.inexact or call.obstacle]
        for n, call in enumerate(thread.calls)
    )
    headings = ("Call", "Kept", "Outcome", "Tool", "Arguments", "")
    document = {"chat": thread.chat.id, "folder": thread.folder, "calls": records}
    console.result(document, lambda: console.table(headings, rows, "That chat called no tool."))


def save(options: Options, console: Console) -> None:
    """Keep a chat's tool calls as a routine."""
    thread = read_transcript(console.home, options.chat)
    numbers = thread.suggested if options.steps is None else options.steps
    if stray := [call for call, _ in options.checkpoint if call not in map(str, numbers)]:
        raise InvalidInput(f"--checkpoint names call {stray[0]}, which is not among those kept.")
    checkpoints = {int(call): checkpoint_of(text) for call, text in options.checkpoint}
    routine = keeper_of(console).save(options.name, thread, numbers, checkpoints, options.replace)
    show_routine(console, routine, f"Saved {routine.name}.")
    if thread.note:
        console.note(thread.note, "warn")
    for number, call in enumerate(thread.calls) if options.steps is None else ():
        if not call.suggested:
            console.note(f"Left out call {number} ({call.tool}): {call.obstacle or call.outcome}", "warn")


def list_(options: Options, console: Console) -> None:
    """List the routines."""
    shelf = keeper_of(console).store.shelf()
    records = [summary_of(routine, waiting_steps(console.workspace, routine)) for routine in shelf.routines]
    rows = ([r["name"], r["steps"], r["status"], ", ".join(r["parameters"]), r["updated_at"]] for r in records)
    empty = "No routines yet. Make one with `clew routine save NAME --chat last`."
    console.result(records, lambda: console.table(("Name", "Steps", "Status", "Parameters", "Changed"), rows, empty))
    for problem in shelf.problems:
        console.note(problem, "bad")


def show(options: Options, console: Console) -> None:
    """Show a routine's steps."""
    show_routine(console, keeper_of(console).find(options.name))


def import_(options: Options, console: Console) -> int:
    """Bring in Taskreel's routines, from this home or from a data.db."""
    from engine.importers.taskreel import import_routines

    reports = import_routines(console.home, keeper_of(console).store, Path(options.file) if options.file else None)
    rows = ([report.name, report.status, note] for report in reports for note in report.notes or [""])
    console.result(reports, lambda: console.table(("Name", "Status", ""), rows, "Taskreel has no routines."))
    return int(any(report.status == "error" for report in reports))


def _numbers(text: str) -> list[int]:
    parts = [re.fullmatch(r"\s*(\d{1,5})(?:-(\d{1,5}))?\s*", part) for part in text.split(",")]
    ranges = [range(int(part[1]), int(part[2] or part[1]) + 1) for part in parts if part]
    if len(ranges) < len(parts) or not all(ranges):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of calls, such as 0,2-4")
    return list(dict.fromkeys(number for numbers in ranges for number in numbers))


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100,000")
    return int(text)
