"""The `clew flow` verb for what a flow remembers."""

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from app.text.clock import clock_time
from engine.errors import InvalidInput
from engine.flow.values import sample

_KINDS = {"items": "Items seen", "changed": "Last value", "value": "Value"}


def add_verbs(add: AddVerb) -> None:
    parser = add(memory, "flow", "entry?")
    parser.add_argument("--reset", action="store_true", help="forget it all, or only ENTRY: a node or a value's name")


def memory(options: Options, console: Console) -> None:
    """Show what a flow remembers between runs, or have it forgotten."""
    from engine.api import memory as remembered

    source = flow_source(options.flow)
    if options.reset:
        count = remembered.reset(console.api, source, options.entry or None)
        console.result({"forgotten": count}, f"Items and values forgotten: {count:,}.")
        return
    if options.entry:
        raise InvalidInput("An entry is named only with --reset.")
    entries = remembered.show(console.api, source)
    rows = (
        [entry.title, _KINDS[entry.kind], f"{entry.count:,}", clock_time(entry.updated), sample(entry.latest[0])]
        for entry in entries
    )
    headings = ("Entry", "Holds", "Count", "Updated", "Latest")
    console.result(entries, lambda: console.table(headings, rows, "It remembers nothing."))
