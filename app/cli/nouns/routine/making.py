"""`clew routine` verbs that look at chats, and make and list routines."""

import argparse
import re
from pathlib import Path

from app.cli.commands import AddVerb, Console, Options, assignment
from app.cli.nouns.routine.showing import checkpoint_of, record_of, show_routine
from engine.api import own_files, past_chats, routines
from engine.errors import InvalidInput

_MAX_DATABASE_BYTES = 150 * own_files.MIB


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
    page = past_chats.search(console.api, options.words or "", options.kind, options.limit)
    records = [
        {
            "id": c.id,
            "title": c.title,
            "source": c.source,
            "started_at": c.started_at,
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
    found = past_chats.calls(console.api, options.chat)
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
        for number, call in enumerate(found.calls)
    ]
    rows = (
        [n, "yes" if call.suggested else "no", call.outcome, call.tool, call.gist, call.inexact or call.obstacle]
        for n, call in enumerate(found.calls)
    )
    headings = ("Call", "Kept", "Outcome", "Tool", "Arguments", "")
    document = {"chat": found.chat.id, "folder": found.folder, "calls": records}
    console.result(document, lambda: console.table(headings, rows, "That chat called no tool."))


def save(options: Options, console: Console) -> None:
    """Keep a chat's tool calls as a routine."""
    if stray := [call for call, _ in options.checkpoint if not call.isdecimal()]:
        raise InvalidInput(f"--checkpoint names call {stray[0]}, which is not among those kept.")
    checkpoints = {int(call): checkpoint_of(text) for call, text in options.checkpoint}
    saved = routines.save(console.api, options.name, options.chat, options.steps, checkpoints, options.replace)
    show_routine(console, saved.details, f"Saved {saved.details.routine.name}.")
    if saved.chat_note:
        console.note(saved.chat_note, "warn")
    for call in saved.left_out:
        console.note(f"Left out call {call.number} ({call.tool}): {call.cause}", "warn")


def list_(options: Options, console: Console) -> None:
    """List the routines."""
    listed = routines.list_all(console.api)
    records = [record_of(summary) for summary in listed.routines]
    rows = (
        [each.name, each.steps, each.status, ", ".join(each.parameters), each.updated_at] for each in listed.routines
    )
    empty = "No routines yet. Make one with `clew routine save NAME --chat last`."
    console.result(records, lambda: console.table(("Name", "Steps", "Status", "Parameters", "Changed"), rows, empty))
    for problem in listed.problems:
        console.note(problem, "bad")


def show(options: Options, console: Console) -> None:
    """Show a routine's steps."""
    show_routine(console, routines.show(console.api, options.name))


def import_(options: Options, console: Console) -> int:
    """Bring in Taskreel's routines, from this home or from a data.db."""
    is_sent = options.file and console.api.is_remote
    content = own_files.read_database(Path(options.file), _MAX_DATABASE_BYTES) if is_sent else None
    reports = routines.import_taskreel(console.api, options.file, content)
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
