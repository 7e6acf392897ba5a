"""`clew flow` verbs for a flow's saved versions."""

from app.cli.commands import AddVerb, Console, Options
from engine.api import versions
from engine.flow.changes import node_text
from engine.line_diff import unified_diff

_TONES = {"+": "good", "-": "bad", "@": "dim"}


def add_verbs(add: AddVerb) -> None:
    add(versions_, "flow")
    parser = add(diff, "flow")
    parser.add_argument("old", type=int, metavar="REVISION")
    parser.add_argument("new", type=int, nargs="?", metavar="OTHER", help="the newest, if left out")
    add(revert, "flow").add_argument("revision", type=int, metavar="REVISION")


def versions_(options: Options, console: Console) -> None:
    """List a flow's saved versions."""
    kept = versions.kept(console.api, options.flow)
    rows = ([version.revision, version.saved_at, version.author, version.nodes] for version in kept)
    console.result(kept, lambda: console.table(("Revision", "Saved", "By", "Nodes"), rows, "No versions are kept."))


def diff(options: Options, console: Console) -> None:
    """Show the nodes that were added, removed and changed between two versions."""
    pair = versions.compare(console.api, options.flow, options.old, options.new)
    node_ids = pair.changes.node_ids

    def for_people() -> None:
        old, new = (node_text(flow, node_ids).splitlines() for flow in (pair.before, pair.after))
        for line in unified_diff(old, new):
            console.say(line, _TONES.get(line[0], ""))

    console.result(pair.changes, for_people if node_ids else "No node differs.")


def revert(options: Options, console: Console) -> None:
    """Make an earlier version the newest. The flow's grants are dropped."""
    flow = versions.revert(console.api, options.flow, options.revision).flow
    console.result(
        {"id": flow.id, "revision": flow.revision}, f"Revision {options.revision} is now revision {flow.revision}."
    )
