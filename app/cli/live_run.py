"""Follows a run at a terminal: live progress, questions, Ctrl+C, and the final report."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from app.cli.commands import Console
from app.text.clock import clock_time
from engine.api import runs
from engine.api.runs import RepeatsPaidCalls, RunReport
from engine.errors import ClewError, Refused
from engine.flow.values import to_json
from engine.records.header import RunHeader
from engine.records.steps import Answer, EditedValue, Question, Rejection

_LIVE_S = 0.05
_UNWATCHED_S = 60
_WITHHELD_SHOWN = 200


def start_after_asking(start: Callable[[bool], RunHeader], yes: bool, console: Console) -> RunHeader:
    """`start` takes whether many paid calls may be made again. Only a person is ever asked that."""
    try:
        return start(yes)
    except RepeatsPaidCalls as question:
        if not console.confirm(f"{question} Go on?"):
            raise Refused("Nothing was run.") from None
    return start(True)


def follow(header: RunHeader, console: Console) -> RunHeader:
    """Stay with a run until it ends. A person at the terminal is asked whatever it stops to wait for."""
    header = follow_attempt(header.id, console)
    while header.status == "waiting" and console.has_person and not runs.activity(console.api, header.id).unattended:
        question = next(iter(runs.questions(console.api, header.id)), None)
        if question is None or (given := ask_at_terminal(question, console)) is None:
            break
        runs.answer(console.api, header.id, question.id, given)
        header = follow_attempt(header.id, console)
    return header


def ask_at_terminal(question: Question, console: Console) -> Answer | None:
    """None leaves it for later."""
    text = f"\n{question.title}: {question.description}\n\n{question.command}\n\n"
    if question.kind == "command":
        return console.confirm(f"{text}Allow it once?")
    if question.expires_at:
        text += f"With no answer by {clock_time(question.expires_at)}, it is rejected.\n"
    reply = console.ask(f"{text}[a]pprove, [r]eject and any reason (r too dear), [e]dit, or Enter for later:")
    word, _, reason = reply.strip().partition(" ")
    choice = word.lower()[:1]
    if choice in ("r", "n") and reason:
        return Rejection(reason)
    if choice == "e":
        typed = console.ask("The value to go on with:")
        return EditedValue(typed if isinstance(question.value, str) else to_json(typed))
    return {"a": True, "y": True, "r": False, "n": False}.get(choice)


def report(run_id: str, console: Console, every_node: bool = False) -> int:
    """Print a run's record or its results. Gives the exit status."""
    if console.as_json:
        status = print_record(run_id, console)
    else:
        found = runs.report(console.api, run_id, every_node)
        _print_nodes_and_results(found, every_node, console)
        _print_ending(found, console)
        status = found.header.status
    return 0 if status == "done" else 1


def print_record(run_id: str, console: Console) -> str:
    """Print a run as JSON. Gives its status."""
    record = runs.record(console.api, run_id)
    console.result(record, "")
    return str(record["status"])


def follow_attempt(run_id: str, console: Console) -> RunHeader:
    is_live = sys.stderr.isatty() and not console.as_json
    is_watched = is_live or console.has_person
    cursor = None
    with _stopping_on_signals(run_id, console), _asking_aside(run_id, console) as ask:
        while True:
            header = runs.wait(console.api, run_id, _LIVE_S if is_watched else _UNWATCHED_S)
            if is_watched:
                activity = runs.activity(console.api, run_id, cursor)
                cursor = activity.cursor
                if is_live:
                    for step in activity.news:
                        number = f" #{step.item}" if step.item else ""
                        console.note(f"{step.status:>9}  {step.title}{number}  {step.progress}", step.status)
            if header.status != "running":
                return header
            if is_watched:
                for question in activity.approvals:
                    ask(question)


@contextmanager
def _stopping_on_signals(run_id: str, console: Console) -> Iterator[None]:
    def stop() -> None:
        with suppress(ClewError):
            runs.stop(console.api, run_id)

    def on_signal(*_: object) -> None:
        # The signal may have interrupted another call.
        threading.Thread(target=stop, daemon=True).start()

    handlers = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _asking_aside(run_id: str, console: Console) -> Iterator[Callable[[Question], None]]:
    """Approvals are asked one by one on a thread, so that the run's end is noticed while one is open."""
    pending: SimpleQueue[Question | None] = SimpleQueue()

    def ask_each() -> None:
        while question := pending.get():
            given = ask_at_terminal(question, console) is True
            # It may have been answered in the window meanwhile.
            with suppress(ClewError):
                runs.answer(console.api, run_id, question.id, given)

    if console.has_person:
        threading.Thread(target=ask_each, daemon=True).start()
    try:
        yield pending.put
    finally:
        pending.put(None)


def _print_nodes_and_results(found: RunReport, every_node: bool, console: Console) -> None:
    if every_node:
        rows = (
            [node.title, node.status, f"{node.ms:,.1f}", node.error or node.note or node.model] for node in found.nodes
        )
        console.table(("Node", "Status", "ms", ""), rows, "The flow has no nodes.")
    for result in found.results:
        if len(found.results) > 1 or every_node:
            console.say(f"\n{result.title}", "bold")
        console.give(result.text)
    if not every_node:
        for node in found.nodes:
            if node.status == "error":
                console.note(f"{node.title}: {node.error}", "bad")
            if node.note:
                console.note(f"{node.title}: {node.note}", "warn")
    for node in found.nodes:
        if node.printed:
            console.note(f"{node.title} printed:\n{node.printed.rstrip()}", "dim")
    for step in found.withheld[:_WITHHELD_SHOWN]:
        console.say(f"{step.title}{f' #{step.item}' if step.item else ''}: {step.would}")
    if len(found.withheld) > _WITHHELD_SHOWN:
        console.say(f"… and {len(found.withheld) - _WITHHELD_SHOWN:,} more, which --json lists.")


def _print_ending(found: RunReport, console: Console) -> None:
    header, unusable = found.header, found.unusable
    is_told = found.a_node_failed and not header.error.startswith((runs.LIMIT_REACHED, runs.BUDGET_USED))
    fault = f" {header.error}" if header.error and not is_told else ""
    dry = "dry run " if header.dry_run else ""
    took = f" in {header.ms:,.1f} ms" if header.ms else ""
    console.note(f"{header.flow_name}: {dry}{header.status}{took} (run {header.id}).{fault}", header.status)
    if header.warning:
        console.note(header.warning, "warn")
    if header.wakes_at and not found.asks:
        console.note(f"It waits until {clock_time(header.wakes_at)}.", "dim")
    elif header.status not in ("done", "running") and (unusable is None or unusable.resume_may_help):
        verb = "answer" if header.status == "waiting" else "resume"
        console.note(f"`clew flow {verb} {header.id}` takes it further.", "dim")
    if unusable:
        console.note(unusable.advice(header.id), "warn")
