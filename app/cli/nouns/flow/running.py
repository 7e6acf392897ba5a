"""`clew flow` verbs that run flows and read their records."""

import argparse
from functools import partial
from typing import Any

from app.cli.commands import AddVerb, Console, Options, assignment
from app.cli.live_run import follow, report, start_after_asking
from app.cli.nouns.flow.limits import add_limit_options
from app.common.flow_files import flow_source
from engine.api import cache, flows, runs
from engine.errors import InvalidInput
from engine.flow.operations import find_node
from engine.records.json_record import header_record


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
    parser.add_argument("--from", dest="from_node", metavar="NODE", help="run this node and those after it again")
    parser.add_argument("--to", dest="to_node", metavar="NODE", help="run only this node and what feeds it")
    parser.add_argument("--max-parallel", type=_positive, metavar="N", help="tool and model calls at once")
    parser.add_argument(
        "--unattended", action="store_true", help="refuse approvals, and reuse nothing unless a node opts in"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="read and compute, but write, send, command and remember nothing"
    )
    add_limit_options(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask before paid calls are made again")
    add(status, "run")
    add(runs_, "flow?")
    add(stop, "run")
    add(clear_cache, "flow?").add_argument("--node", help="only this node's results")


def run(options: Options, console: Console) -> int:
    """Run a flow: a file, a name or an id."""
    source, inputs = flow_source(options.flow), dict(options.input)
    if console.api.is_remote:
        from app.common.uploads import with_files_sent

        inputs = with_files_sent(console.api, source, inputs)
    choices = runs.RunChoices(
        inputs=inputs,
        fresh=options.fresh,
        from_node=options.from_node,
        to_node=options.to_node,
        max_parallel=options.max_parallel,
        unattended=options.unattended,
        dry_run=options.dry_run,
        max_calls=options.max_calls,
        max_cost_usd=options.max_cost,
    )
    start = partial(runs.start, console.api, source, choices)
    return report(follow(start_after_asking(start, options.yes, console), console).id, console)


def status(options: Options, console: Console) -> None:
    """Show the record of a run."""
    report(options.run, console, every_node=True)


def runs_(options: Options, console: Console) -> None:
    """List recent runs, of one flow or of all."""
    flow_id = flows.get(console.api, flow_source(options.flow)).id if options.flow else None
    headers = runs.listed(console.api, flow_id)
    records = [header_record(header) for header in headers]
    rows = (
        [r["id"], r["flow_name"], r["status"], r["started_at"], f"{r['ms']:,.1f}", r["origin"], _remark(r)]
        for r in records
    )
    headings = ("Run", "Flow", "Status", "Started", "ms", "From", "")
    console.result(records, lambda: console.table(headings, rows, "No runs yet. Start one with `clew flow run`."))


def stop(options: Options, console: Console) -> None:
    """Stop a run, whichever process it is in."""
    stopping = runs.stop(console.api, options.run)
    status = "running" if stopping else runs.header(console.api, options.run).status
    messages = {"running": "Told it to stop.", "waiting": "It waits for the user's answer, and only they can stop it."}
    console.result({"id": options.run, "stopping": stopping}, messages.get(status, f"It has already ended: {status}."))


def clear_cache(options: Options, console: Console) -> None:
    """Forget cached results: a node's, a flow's, or all."""
    if options.node and not options.flow:
        raise InvalidInput("--node needs a flow.")
    flow = flows.get(console.api, flow_source(options.flow)) if options.flow else None
    node_id = find_node(flow.nodes, options.node).id if flow and options.node else None
    count = cache.clear(console.api, flow.id if flow else None, node_id)
    console.result({"cleared": count}, f"Cleared {count} cached results.")


def _remark(record: dict[str, Any]) -> str:
    parts = (
        "Dry run." if "dry_run" in record else "",
        f"Until {record['wakes_at']}." if "wakes_at" in record else "",
        record["error"] or record.get("warning"),
    )
    return " ".join(filter(None, parts))


def _positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 64:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 64")
    return int(text)
