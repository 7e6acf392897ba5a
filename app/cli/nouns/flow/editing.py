"""`clew flow` verbs that read and change one flow."""

import itertools
import sys
from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from engine.errors import Conflict, InvalidInput, Refused
from engine.flow.document import MAX_FILE_BYTES, flow_to_json
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from engine.flow.values import to_text
from engine.storage.files import parse_json, read_json


def add_verbs(add: AddVerb) -> None:
    add(show, "flow")
    add(validate, "flow")
    parser = add(apply, "flow?")
    parser.add_argument("--ops", default="-", metavar="OPS", help="a JSON list, a file that holds one, or - for stdin")
    parser.add_argument("--name", help="the name of a new flow")
    parser.add_argument(
        "--base-revision", type=int, metavar="N", help="refuse if the flow is no longer at this revision"
    )
    add(grant, "flow", "node?")
    add(revoke, "flow", "node?")
    add(nodes, "query?")


def show(options: Options, console: Console) -> None:
    """Show a flow's nodes and wires."""
    flow = console.workspace.library.open(options.flow)

    def for_people() -> None:
        graph = console.workspace.catalog.graph(flow)
        console.say(f"{flow.name} ({flow.id}, revision {flow.revision})", "bold")
        console.say(flow.description)
        rows = (
            [
                key,
                v.title,
                f"{v.node.type}: {v.subject}" if v.subject else v.node.type,
                ", ".join(f"{e.target_port} ← {graph.vertices[e.source].title}.{e.source_port}" for e in v.incoming),
            ]
            for key, v in graph.vertices.items()
        )
        console.table(("Node", "Title", "Type", "Inputs"), rows, "It has no nodes.")

    console.result(flow_to_json(flow), for_people)


def validate(options: Options, console: Console) -> int:
    """Check a flow without running it."""
    graph = console.workspace.checked_graph(console.workspace.library.open(options.flow))
    console.result({"ok": not graph.errors, "issues": graph.issues}, lambda: _list_issues(graph, console))
    return 2 if graph.errors else 0


def apply(options: Options, console: Console) -> None:
    """Apply a list of operations to a flow, all or none. With no flow, make a new one."""
    workspace, library = console.workspace, console.workspace.library
    if options.ops == "-":
        ops = parse_json(sys.stdin.buffer.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace"), "Standard input")
    else:
        ops = (
            parse_json(options.ops, "--ops")
            if options.ops.lstrip().startswith(("[", "{"))
            else read_json(Path(options.ops))
        )
    ops = ops.get("ops", ops) if isinstance(ops, dict) else ops
    base = library.find(options.flow) if options.flow else None
    if base and options.base_revision not in (None, base.revision):
        raise Conflict(f"The flow is at revision {base.revision}, not {options.base_revision}. Nothing was changed.")
    if '"tool:' in to_text(ops):
        workspace.refresh_tools()
    applied = apply_ops(base or Flow(name=options.name or Flow().name), ops, workspace.catalog)
    console.check_edit(base or Flow(), applied.flow)
    flow = library.save(applied.flow, base, console.author) if base else library.add(applied.flow, console.author)
    graph = workspace.catalog.graph(flow)
    document = {"flow": flow_to_json(flow), "results": applied.results, "refs": applied.refs, "issues": graph.issues}

    def for_people() -> None:
        console.say(f"Saved {flow.name} ({flow.id}) at revision {flow.revision}.")
        _list_issues(graph, console)

    console.result({"id": flow.id, "revision": flow.revision, **document}, for_people)


def grant(options: Options, console: Console) -> None:
    """Allow what a flow's nodes are blocked from. It asks at the terminal, so an agent or a script can't."""
    workspace = console.workspace
    graph = workspace.checked_graph(workspace.library.open(options.flow))
    vertices = (
        [graph.vertices[find_node(graph.flow.nodes, options.node).id]] if options.node else graph.vertices.values()
    )
    missing = [[(v, consent) for consent, held in workspace.consents(graph.flow.id, v) if not held] for v in vertices]
    given = []
    # A node's second grant is a question of its own.
    for row in itertools.zip_longest(*missing):
        asked = [pair for pair in row if pair]
        review = "".join(f"\n{v.title}\n{to_text(v.node.params)}\n{consent.question}\n" for v, consent in asked)
        if not console.confirm(f"{review}\nAllow {'this' if len(asked) == 1 else 'all of these'}?"):
            raise Refused(f"{', '.join(v.title for v, _ in asked)}: not allowed.")
        workspace.grants.give_all(graph.flow.id, [(v.node.id, consent.kind, consent.scope) for v, consent in asked])
        given += [{"node": v.node.id, "kind": consent.kind} for v, consent in asked]
    console.result(given, f"Granted {len(given)}." if given else "Nothing here needs a grant.")


def revoke(options: Options, console: Console) -> None:
    """Take back a node's grants, or all of a flow's."""
    flow = console.workspace.library.open(options.flow)
    console.workspace.grants.revoke(flow.id, find_node(flow.nodes, options.node).id if options.node else None)
    console.result({"id": flow.id}, "Revoked.")


def nodes(options: Options, console: Console) -> None:
    """List the types of node, with the tools that Hermes was last seen to have."""
    query = (options.query or "").casefold()
    kinds = [k for k in console.workspace.catalog.offered if query in f"{k.id} {k.title} {k.category}".casefold()]
    if query and not kinds:
        raise InvalidInput(f"No node type matches {options.query!r}.")
    rows = [{name: getattr(kind, name) for name in ("id", "title", "category", "description")} for kind in kinds]
    console.result(
        rows, lambda: console.table(("Type", "Title", "Category", ""), (list(row.values()) for row in rows), "")
    )


def _list_issues(graph: Graph, console: Console) -> None:
    for issue in graph.issues:
        console.say(f"{issue.level}: {graph.describe(issue)}", issue.level)
    if not graph.issues:
        console.say("The flow is valid.", "good")
