"""Runs a flow at a terminal: live progress, approvals, Ctrl+C, and the final report."""

import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from app.cli.commands import Console
from engine.errors import Refused
from engine.flow.values import to_json, to_text
from engine.records.masking import record_for_program
from engine.records.steps import Step, item_number
from engine.records.view import RunView
from engine.run.questions import Answer
from engine.run.runner import Run

_SLOW_S = 0.05


def watch(run: Run, console: Console) -> RunView:
    """A person at the terminal is asked whatever the run stops to wait for."""
    view = _attempt(run, console)
    while view.header.status == "waiting" and console.has_person and not run.setup.options.unattended:
        question = view.questions()[0]
        if (given := ask_at_terminal(question, console)) is None:
            break
        if (more := console.workspace.answer(view.header.id, question["id"], given, person_present=True)) is None:
            break
        view = _attempt(more, console)
    return view


def ask_at_terminal(question: dict[str, Any], console: Console) -> Answer | None:
    """None leaves it for later."""
    text = "\n{title}: {description}\n\n{command}\n\n".format_map(question)
    if question["kind"] == "command":
        return console.confirm(f"{text}Allow it once?")
    choice = console.ask(f"{text}[a]pprove, [r]eject, [e]dit, or Enter for later:").strip().lower()[:1]
    if choice == "e":
        typed = console.ask("The value to go on with:")
        return {"value": typed if isinstance(question["value"], str) else to_json(typed)}
    return {"a": True, "y": True, "r": False, "n": False}.get(choice)


def confirm_repeats(run: Run, console: Console) -> None:
    """A person is asked before many paid calls are made again. A script or a schedule is not."""
    if console.has_person:
        from engine.run.forecast import RepeatsPaidCalls, refuse_costly_repeat

        try:
            refuse_costly_repeat(run)
        except RepeatsPaidCalls as question:
            if not console.confirm(f"{question} Go on?"):
                raise Refused("Nothing was run.") from None


def _attempt(run: Run, console: Console) -> RunView:
    view = RunView(run.header, run.setup)
    steps: list[Step] = []
    questions: SimpleQueue[dict[str, Any]] = SimpleQueue()
    live = sys.stderr.isatty() and not console.as_json

    def hear(batch: list[Step]) -> None:
        steps.extend(batch)
        for node_id, item, status, started, ended, _, info in batch if live or console.has_person else ():
            if info and info.get("question", {}).get("kind") == "command":
                questions.put(info["question"])
            elif live and (status in ("running", "cached") or ended - started > _SLOW_S):
                number = f" #{item_number(item)}" if item else ""
                console.note(
                    f"{status:>9}  {run.setup.title(node_id)}{number}  {(info or {}).get('progress', '')}", status
                )

    def ask() -> None:
        while question := questions.get():
            run.answer(question["id"], ask_at_terminal(question, console) is True)

    if console.has_person:
        threading.Thread(target=ask, daemon=True).start()
    handlers = {number: signal.signal(number, lambda *_: run.stop()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        view.update(run.execute(hear))
    finally:
        questions.put({})
        for number, handler in handlers.items():
            signal.signal(number, handler)
    view.apply(steps)
    return view


def report(view: RunView, console: Console, every_node: bool = False) -> int:
    """Gives the exit status."""
    unusable = None
    if view.has_failures:
        from engine.run.redo import unusable_results

        unusable = unusable_results(view)
    advice = {"redo": unusable.redo, "advice": unusable.advice(view.header.id)} if unusable else {}

    def for_people() -> None:
        if every_node:
            records = {key: view.node_record(key) for key in view.nodes}
            rows = (
                [view.setup.title(key), r["status"], f"{r['ms']:,.1f}", r["error"] or r.get("note") or r.get("model")]
                for key, r in records.items()
            )
            console.table(("Node", "Status", "ms", ""), rows, "The flow has no nodes.")
        results = view.result_nodes()
        for node_id in results:
            if len(results) > 1 or every_node:
                console.say(f"\n{view.setup.title(node_id)}", "bold")
            outputs = view.outputs(node_id)
            console.give(to_text(outputs["text"] if "text" in outputs else next(iter(outputs.values()), None)))
        for node_id in () if every_node else view.nodes:
            facts = view.facts(node_id)
            if view.status(node_id) == "error":
                console.note(f"{view.setup.title(node_id)}: {facts['error']}", "bad")
            if "note" in facts:
                console.note(f"{view.setup.title(node_id)}: {facts['note']}", "warn")
        header = view.header
        fault = (
            f" {header.error}" if header.error and not any(node.counts["error"] for node in view.nodes.values()) else ""
        )
        took = f" in {header.ms:,.1f} ms" if header.ms else ""
        console.note(f"{header.flow_name}: {header.status}{took} (run {header.id}).{fault}", header.status)
        if header.status not in ("done", "running") and (unusable is None or unusable.resume_may_help):
            verb = "answer" if header.status == "waiting" else "resume"
            console.note(f"`clew flow {verb} {header.id}` takes it further.", "dim")
        if unusable:
            console.note(unusable.advice(header.id), "warn")

    console.result(view.record() | advice if console.as_json else None, for_people, record_for_program)
    return 0 if view.header.status == "done" else 1
