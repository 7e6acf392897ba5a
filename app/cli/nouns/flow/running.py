"""`clew flow` verbs that run flows and read their records."""

import argparse

from app.cli.commands import AddVerb, Console, Options, assignment
from app.cli.live_run import confirm_repeats, report, watch
from engine.errors import InvalidInput
from engine.flow.operations import find_node
from engine.records.options import RunOptions
from engine.records.steps import ACTIVE
from engine.records.view import RunView, header_record


def add_verbs(add: AddVerb) -> None:
    parser = add(run, "flow")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        type=assignment,
        metavar="NAME=VALUE",
        help="set an input node, by title or id",
    )
    parser.add_argument("--fresh", action="store_true", help="reuse no earlier result")
    parser.add_argument("--from", dest="from_node", metavar="NODE", help="run this node and those after it anew")
    parser.add_argument("--to", dest="to_node", metavar="NODE", help="run only this node and what feeds it")
    parser.add_argument("--max-parallel", type=_positive, metavar="N", help="tool and model calls at once")
    parser.add_argument(
        "--unattended", action="store_true", help="refuse approvals, and reuse nothing unless a node opts in"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask before paid calls are made again")
    add(status, "run")
    add(runs, "flow?")
    add(stop, "run")
    add(clear_cache, "flow?").add_argument("--node", help="only this node's results")


def run(options: Options, console: Console) -> int:
    """Run a flow: a file, a name or an id."""
    workspace = console.workspace
    chosen = {name: getattr(options, name) for name in ("fresh", "from_node", "to_node", "max_parallel", "unattended")}
    how = RunOptions(inputs=dict(options.input), person_present=console.has_person, **chosen)
    prepared = workspace.prepare_run(workspace.library.open(options.flow), how)
    if not options.yes:
        confirm_repeats(prepared, console)
    return report(watch(prepared, console), console)


def status(options: Options, console: Console) -> None:
    """Show the record of a run."""
    report(RunView.load(console.workspace.runs, options.run), console, every_node=True)


def runs(options: Options, console: Console) -> None:
    """List recent runs, of one flow or of all."""
    workspace = console.workspace
    headers = workspace.runs.listed(workspace.library.open(options.flow).id if options.flow else None)
    records = [header_record(header) for header in headers]
    rows = (
        [r["id"], r["flow_name"], r["status"], r["started_at"], f"{r['ms']:,.1f}", r["origin"], r["error"]]
        for r in records
    )
    headings = ("Run", "Flow", "Status", "Started", "ms", "From", "Error")
    console.result(records, lambda: console.table(headings, rows, "No runs yet. Start one with `clew flow run`."))


def stop(options: Options, console: Console) -> None:
    """Stop a run, whichever process it is in."""
    header = console.workspace.runs.header(options.run)
    active = header.status in ACTIVE
    if active:
        console.workspace.runs.signal(header.id, "stop")
    message = "Told it to stop." if active else f"It has already ended: {header.status}."
    console.result({"id": header.id, "stopping": active}, message)


def clear_cache(options: Options, console: Console) -> None:
    """Forget cached results: a node's, a flow's, or all."""
    if options.node and not options.flow:
        raise InvalidInput("--node needs a flow.")
    flow = console.workspace.library.open(options.flow) if options.flow else None
    node_id = find_node(flow.nodes, options.node).id if flow and options.node else None
    count = console.workspace.cache.clear(flow.id if flow else None, node_id)
    console.result({"cleared": count}, f"Cleared {count} cached results.")


def _positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 64:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 64")
    return int(text)
