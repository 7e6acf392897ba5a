"""`clew flow try`: one node, on the data at hand."""

import argparse
import re

from app.cli.commands import AddVerb, Console, Options
from app.cli.live_run import follow_attempt
from app.common.flow_files import flow_source
from engine.api import node_data, runs
from engine.flow.values import to_text
from engine.records.steps import ItemPath


def add_verbs(add: AddVerb) -> None:
    add(try_, "flow", "node").add_argument(
        "--item", type=_item, metavar="N", help="in a loop: which item, such as 17, or 2.1 if loops nest (default: 1)"
    )


def try_(options: Options, console: Console) -> int:
    """Run one node on the pins and the latest run's data. Nothing before it runs, and nothing is remembered."""
    started = node_data.try_node(console.api, flow_source(options.flow), options.node, options.item)
    header = follow_attempt(started.run.id, console)
    record = runs.record(console.api, header.id)["nodes"][started.node] | {"node": started.node}

    def for_people() -> None:
        for port, value in record["outputs"].items():
            if len(record["outputs"]) > 1:
                console.say(f"\n{port}", "bold")
            console.give(to_text(value))
        for name, tone in (("printed", "dim"), ("note", "dim"), ("warning", "warn"), ("error", "bad")):
            if record.get(name):
                console.note(record[name].rstrip(), tone)
        if header.status == "waiting":
            console.note("A try ends where the node waits. Run the flow to go on from there.", "warn")

    console.result(record, for_people)
    return 0 if header.status == "done" else 1


def _item(text: str) -> ItemPath:
    if not re.fullmatch(r"[1-9]\d{0,8}(\.[1-9]\d{0,8})*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no item's number, such as 17 or 2.1")
    return tuple(int(number) - 1 for number in text.split("."))
