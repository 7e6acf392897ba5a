"""The `clew flow` verb for what a flow remembers."""

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from app.text.clock import clock_time
from app.text.words import brief

_KINDS = {"items": "Items seen", "changed": "Last value", "value": "Value"}


def add_verbs(add: AddVerb) -> None:
    add(memory, "flow").add_argument(
        "--reset", nargs="?", const="", metavar="ENTRY", help="forget it all, or only this node's or this value"
    )


def memory(options: Options, console: Console) -> None:
    """Show what a flow remembers between runs, or have it forgotten."""
    from engine.api import memory as remembered

    source = flow_source(options.flow)
    if options.reset is not None:
        count = remembered.reset(console.api, source, options.reset or None)
        console.result({"forgotten": count}, f"Items and values forgotten: {count:,}.")
        return
    entries = remembered.show(console.api, source)
    rows = (
        [entry.title, _KINDS[entry.kind], f"{entry.count:,}", clock_time(entry.updated), brief(entry.latest[0])]
        for entry in entries
    )
    headings = ("Entry", "Holds", "Count", "Updated", "Latest")
    console.result(entries, lambda: console.table(headings, rows, "It remembers nothing."))
