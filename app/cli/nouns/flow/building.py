"""`clew flow` verbs for working on a flow: pins, what will run, sub-flows and pictures."""

import os
from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from engine.api import flows, nodes, own_files, runs
from engine.errors import InvalidInput, Refused


def add_verbs(add: AddVerb) -> None:
    add(plan, "flow")
    add(pin, "flow", "node").add_argument("--value", help="pin this to its first output, not its last result")
    add(unpin, "flow", "node")
    add(extract, "flow", "name").add_argument("nodes", nargs="+", metavar="NODE")
    add(picture, "flow", "file")


def plan(options: Options, console: Console) -> None:
    """Show how many tool and model calls the next run would make, and which nodes have changed."""
    source = flow_source(options.flow)
    foreseen = runs.forecast(console.api, source)

    def for_people() -> None:
        outlines = flows.describe(console.api, source).outlines
        stale = ", ".join(outlines[key].title for key in foreseen.stale)
        console.say(f"Changed since the last run: {stale or 'none'}")
        console.say(f"Tools and models: {foreseen.in_words}")
        for key, calls in foreseen.calls_by_node.items():
            console.say(f"  {outlines[key].title}: {f'{calls:,}' if calls else 'not known yet'}")
        if foreseen.likely_calls > foreseen.calls:
            console.say(f"Going by the last run, expect {foreseen.likely_calls:,}.")
        if foreseen.repeats:
            console.say(f"Paid for before, and made again: {foreseen.repeats:,}")
        if foreseen.problem:
            console.say(f"The run would fail. {foreseen.problem}", "bad")

    console.result(foreseen, for_people)


def pin(options: Options, console: Console) -> None:
    """Pin a node's output while you build. Unattended runs ignore it."""
    saved = runs.pin_saved(console.api, options.flow, options.node, options.value)
    if not saved.in_loop:
        message = "Pinned."
    elif options.value is None:
        message = "Pinned each item's own result."
    else:
        message = "Pinned that one value for every item of the loop."
    _saved(saved.flow_id, saved.revision, message, console)


def unpin(options: Options, console: Console) -> None:
    """Let a pinned node run again."""
    flow = flows.apply(console.api, options.flow, [{"op": "update_node", "node": options.node, "pin": False}]).flow
    _saved(flow.id, flow.revision, "Unpinned.", console)


def extract(options: Options, console: Console) -> None:
    """Turn some nodes into a flow of their own, which a Run flow node then runs."""
    extracted = flows.extract(console.api, options.flow, options.nodes, options.name)
    _saved(
        extracted.outer.id, extracted.outer.revision, f"Made {extracted.inner.name} ({extracted.inner.id}).", console
    )


def picture(options: Options, console: Console) -> None:
    """Draw a flow into a new PNG or SVG file."""
    path = Path(options.file)
    if path.suffix.lower() not in (".png", ".svg"):
        raise InvalidInput("The file's name must end in .png or .svg.")
    if path.exists():
        raise Refused(f"{path} exists. Choose another name.")
    graph = nodes.catalog(console.api).graph(flows.get(console.api, flow_source(options.flow)))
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


def _saved(flow_id: str, revision: int, message: str, console: Console) -> None:
    console.result({"id": flow_id, "revision": revision}, message)
