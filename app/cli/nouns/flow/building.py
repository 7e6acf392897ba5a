"""`clew flow` verbs for working on a flow: pins, what will run, sub-flows and pictures."""

import os
from pathlib import Path
from typing import Any

from app.cli.commands import AddVerb, Console, Options
from engine.api import flows, own_files
from engine.errors import InvalidInput, Refused
from engine.flow.model import Flow
from engine.flow.operations import find_node
from engine.flow.values import to_json
from engine.records.view import RunView
from engine.run.pins import pin_of_result, pin_of_value


def add_verbs(add: AddVerb) -> None:
    add(plan, "flow")
    add(pin, "flow", "node").add_argument("--value", help="pin this to its first output, not its last result")
    add(unpin, "flow", "node")
    add(extract, "flow", "name").add_argument("nodes", nargs="+", metavar="NODE")
    add(picture, "flow", "file")


def plan(options: Options, console: Console) -> None:
    """Show how many tool and model calls the next run would make, and which nodes have changed."""
    workspace = console.workspace
    graph = workspace.catalog.graph(workspace.library.open(options.flow))
    foreseen = workspace.forecast(graph)

    def for_people() -> None:
        stale = ", ".join(graph.vertices[key].title for key in foreseen.stale)
        console.say(f"Changed since the last run: {stale or 'none'}")
        console.say(f"Tools and models: {foreseen.in_words}")
        for key, calls in foreseen.calls_by_node.items():
            console.say(f"  {graph.vertices[key].title}: {f'{calls:,}' if calls else 'not known yet'}")
        if foreseen.likely_calls > foreseen.calls:
            console.say(f"Going by the last run, expect {foreseen.likely_calls:,}.")
        if foreseen.repeats:
            console.say(f"Paid for before, and made again: {foreseen.repeats:,}")
        if foreseen.problem:
            console.say(f"The run would fail. {foreseen.problem}", "bad")

    console.result(foreseen, for_people)


def pin(options: Options, console: Console) -> None:
    """Pin a node's output while you build. Unattended runs ignore it."""
    workspace = console.workspace
    flow = workspace.library.find(options.flow)
    vertex = workspace.catalog.graph(flow).vertices[find_node(flow.nodes, options.node).id]
    if options.value is None:
        held = pin_of_result(vertex, _last_run(flow, console), workspace.data_dir)
        message = "Pinned each item's own result." if vertex.loops_after else "Pinned."
    elif port := next(iter(vertex.outputs.values()), None):
        value = options.value if port.type == "text" else to_json(options.value)
        held = pin_of_value(vertex, {port.name: value}, workspace.data_dir)
        message = "Pinned that one value for every item of the loop." if vertex.loops_after else "Pinned."
    else:
        raise InvalidInput(f"{vertex.title} has no output to pin.")
    _saved(_set_pin(flow.id, vertex.node.id, held, console), message, console)


def unpin(options: Options, console: Console) -> None:
    """Let a pinned node run again."""
    _saved(_set_pin(options.flow, options.node, False, console), "Unpinned.", console)


def extract(options: Options, console: Console) -> None:
    """Turn some nodes into a flow of their own, which a Run flow node then runs."""
    extracted = flows.extract(console.api, options.flow, options.nodes, options.name)
    _saved(extracted.outer, f"Made {extracted.inner.name} ({extracted.inner.id}).", console)


def picture(options: Options, console: Console) -> None:
    """Draw a flow into a new PNG or SVG file."""
    path = Path(options.file)
    if path.suffix.lower() not in (".png", ".svg"):
        raise InvalidInput("The file's name must end in .png or .svg.")
    if path.exists():
        raise Refused(f"{path} exists. Choose another name.")
    graph = console.workspace.catalog.graph(console.workspace.library.open(options.flow))
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from app.shell.startup import start_qt

    start_qt()
    from app.runs.flow_cards import cards_of, frames_of, wires_of
    from widgets.canvas import Canvas
    from widgets.canvas.picture import picture_of

    canvas = Canvas("Picture")
    canvas.show_graph(cards_of(graph), wires_of(graph), frames_of(graph))
    own_files.write_atomic(path, picture_of(canvas, svg=path.suffix.lower() == ".svg"), 0o644)
    console.result({"path": path.absolute()}, f"Wrote {path}.")


def _last_run(flow: Flow, console: Console) -> RunView | None:
    store = console.workspace.runs
    return next((RunView.load(store, header.id) for header in store.recent(flow.id, 1)), None)


def _set_pin(flow: str, node: str, held: dict[str, Any] | bool, console: Console) -> Flow:
    return flows.apply(console.api, flow, [{"op": "update_node", "node": node, "pin": held}]).flow


def _saved(flow: Flow, message: str, console: Console) -> None:
    console.result({"id": flow.id, "revision": flow.revision}, message)
