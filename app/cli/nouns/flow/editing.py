"""`clew flow` verbs that read and change one flow."""

import sys
from pathlib import Path
from typing import Any

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from engine.api import flows, own_files
from engine.api.flows import FlowDetails, FlowFaults
from engine.errors import InvalidInput
from engine.flow.describe import wires_into
from engine.flow.document import MAX_FILE_BYTES, flow_to_json


def add_verbs(add: AddVerb) -> None:
    add(show, "flow")
    add(validate, "flow")
    parser = add(apply, "flow?")
    parser.add_argument("--ops", default="-", metavar="OPS", help="a JSON list, a file that holds one, or - for stdin")
    parser.add_argument("--name", help="the name of a new flow")
    parser.add_argument(
        "--base-revision", type=int, metavar="N", help="refuse if the flow is no longer at this revision"
    )
    add(quote, "flow", "node?")
    add(nodes_, "query?")


def show(options: Options, console: Console) -> None:
    """Show a flow's nodes and wires."""
    source = flow_source(options.flow)
    if console.as_json:
        console.result(flow_to_json(flows.get(console.api, source)), "")
    else:
        _print_flow(flows.describe(console.api, source), console)


def validate(options: Options, console: Console) -> int:
    """Check a flow without running it."""
    faults = flows.validate(console.api, flow_source(options.flow))
    is_valid = not any(issue.level == "error" for issue in faults.issues)
    console.result({"ok": is_valid, "issues": faults.issues}, lambda: _print_issues(faults, console))
    return 0 if is_valid else 2


def apply(options: Options, console: Console) -> None:
    """Apply a list of operations to a flow, all or none. With no flow, make a new one."""
    ops = _read_ops(options.ops)
    applied = flows.apply(console.api, options.flow or "", ops, options.base_revision, options.name or "")
    flow = applied.flow
    document = {
        "id": flow.id,
        "revision": flow.revision,
        "flow": flow_to_json(flow),
        "results": applied.results,
        "refs": applied.refs,
        "issues": applied.faults.issues,
    }

    def for_people() -> None:
        console.say(f"Saved {flow.name} ({flow.id}) at revision {flow.revision}.")
        _print_issues(applied.faults, console)

    console.result(document, for_people)


def quote(options: Options, console: Console) -> None:
    """Turn each Template that feeds a command or code into one Tool step, which keeps its values text."""
    saved = flows.quote(console.api, options.flow, options.node or "")
    console.result(saved, f"Now a Tool step: {', '.join(saved.quoted)}. Allow it with `clew flow grant {saved.id}`.")


def nodes_(options: Options, console: Console) -> None:
    """List the types of node, with the tools that Hermes was last seen to have."""
    from engine.api import nodes

    query = (options.query or "").casefold()
    kinds = [k for k in nodes.catalog(console.api).offered if query in f"{k.id} {k.title} {k.category}".casefold()]
    if query and not kinds:
        raise InvalidInput(f"No node type matches {options.query!r}.")
    rows = [{name: getattr(kind, name) for name in ("id", "title", "category", "description")} for kind in kinds]
    console.result(
        rows, lambda: console.table(("Type", "Title", "Category", ""), (list(row.values()) for row in rows), "")
    )


def _read_ops(given: str) -> Any:
    """From standard input, the option itself or a file. The list may stand under "ops" in an object."""
    if given == "-":
        text = sys.stdin.buffer.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace")
        ops = own_files.parse_json(text, "Standard input")
    elif given.lstrip().startswith(("[", "{")):
        ops = own_files.parse_json(given, "--ops")
    else:
        ops = own_files.read_json(Path(given))
    return ops.get("ops", ops) if isinstance(ops, dict) else ops


def _print_flow(details: FlowDetails, console: Console) -> None:
    flow, outlines = details.flow, details.outlines
    console.say(f"{flow.name} ({flow.id}, revision {flow.revision})", "bold")
    console.say(flow.description)
    rows = []
    for key, wires in wires_into(flow).items():
        kind, subject = flow.nodes[key].type, outlines[key].subject
        inputs = ", ".join(f"{wire.target_port} ← {outlines[wire.source].title}.{wire.source_port}" for wire in wires)
        rows.append([key, outlines[key].title, f"{kind}: {subject}" if subject else kind, inputs])
    console.table(("Node", "Title", "Type", "Inputs"), rows, "It has no nodes.")


def _print_issues(faults: FlowFaults, console: Console) -> None:
    for issue, description in zip(faults.issues, faults.descriptions, strict=True):
        console.say(f"{issue.level}: {description}", issue.level)
    if not faults.issues:
        console.say("The flow is valid.", "good")
