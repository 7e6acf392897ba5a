"""Runs a flow at a terminal: live progress, approvals, Ctrl+C, and the final report."""

import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from app.cli.commands import Console
from engine.flow.values import to_text
from engine.run.runner import Run
from engine.run.steps import Step
from engine.run.view import RunView

_SLOW_S = 0.05


def watch(run: Run, console: Console) -> RunView:
    view = RunView(run.header, run.setup)
    steps: list[Step] = []
    questions: SimpleQueue[dict[str, Any]] = SimpleQueue()
    live = sys.stderr.isatty() and not console.as_json

    def hear(batch: list[Step]) -> None:
        steps.extend(batch)
        for node_id, item, status, started, ended, _, info in batch if live or console.has_person else ():
            if info and "question" in info:
                questions.put(info["question"] | {"title": _title(view, node_id)})
            elif live and (status in ("running", "cached") or ended - started > _SLOW_S):
                number = f" #{item[-1] + 1}" if item else ""
                console.note(
                    f"{status:>9}  {_title(view, node_id)}{number}  {(info or {}).get('progress', '')}", status
                )

    def ask() -> None:
        while question := questions.get():
            text = "\n{title} needs your approval: {description}\n\n{command}\n\nAllow it once?".format_map(question)
            run.answer(question["id"], console.confirm(text))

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

    def for_people() -> None:
        if every_node:
            records = {key: view.node_record(key) for key in view.nodes}
            rows = (
                [_title(view, key), r["status"], f"{r['ms']:,.1f}", r["error"] or r.get("note") or r.get("model")]
                for key, r in records.items()
            )
            console.table(("Node", "Status", "ms", ""), rows, "The flow has no nodes.")
        results = view.result_nodes()
        for node_id in results:
            if len(results) > 1 or every_node:
                console.say(f"\n{_title(view, node_id)}", "bold")
            outputs = view.outputs(node_id)
            console.say(to_text(outputs["text"] if "text" in outputs else next(iter(outputs.values()), None)))
        for node_id in () if every_node else view.nodes:
            facts = view.facts(node_id)
            if view.status(node_id) == "error":
                console.note(f"{_title(view, node_id)}: {facts['error']}", "bad")
            if "note" in facts:
                console.note(f"{_title(view, node_id)}: {facts['note']}", "warn")
        header = view.header
        fault = (
            f" {header.error}" if header.error and not any(node.counts["error"] for node in view.nodes.values()) else ""
        )
        console.note(
            f"{header.flow_name}: {header.status} in {header.ms:,.1f} ms (run {header.id}).{fault}", header.status
        )

    console.result(view.record() if console.as_json else None, for_people)
    return 0 if view.header.status == "done" else 1


def _title(view: RunView, node_id: str) -> str:
    node = view.setup.flow.nodes[node_id]
    return node.title or f"{node.type} {node.id}"
