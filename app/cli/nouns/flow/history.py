"""`clew flow` verbs for past runs."""

from textwrap import indent

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from engine.api import flows, runs
from engine.flow.values import to_text
from engine.line_diff import unified_diff
from engine.records.transcript import transcript_text


def add_verbs(add: AddVerb) -> None:
    add(inspect, "run", "node")
    add(compare, "run", "other")
    add(deliver, "run").add_argument("--all", action="store_true", help="also to the targets that have had it")
    add(stop_waiting, "flow")


def inspect(options: Options, console: Console) -> None:
    """Show one node of a run: its inputs, outputs and timing, for each loop item."""
    items = runs.inspect(console.api, options.run, options.node)

    def for_people() -> None:
        for item in items:
            which = f"Item {item['item']}: " if item["item"] else ""
            console.say(f"{which}{item['status']} in {item['ms']:,.1f} ms", "bold")
            for name, value in item.items():
                if name == "transcript":
                    console.say(f"transcript:\n{indent(transcript_text(value), '  ')}")
                elif name in ("system", "prompt"):
                    console.say(f"{name}:\n{indent(value, '  ')}")
                elif value and name not in ("item", "status", "ms"):
                    console.say(f"{name}: {to_text(value)}")

    console.result(items, for_people)


def compare(options: Options, console: Console) -> None:
    """Compare two runs, node by node."""
    comparisons = runs.compare(console.api, options.run, options.other)

    def for_people() -> None:
        for one in comparisons:
            console.say(f"{one.title}: {'the same' if one.same else 'differs'}", "dim" if one.same else "bold")
            _print_diff(one.before, one.after, console)

    console.result(comparisons, for_people)


def deliver(options: Options, console: Console) -> int:
    """Send the result of a schedule's or a route's run to the targets that it did not reach. No node runs again."""
    sent = runs.deliver_again(console.api, options.run, options.all)
    document = {
        "id": options.run,
        "delivered": sent.delivered,
        "undelivered": sent.undelivered,
        "error": sent.failure or None,
    }
    console.result(document, sent.failure or f"Delivered to {', '.join(sent.delivered)}.")
    return 1 if sent.failure else 0


def stop_waiting(options: Options, console: Console) -> None:
    """Stop all of a flow's runs that wait for an answer. Each can be resumed for 30 days."""
    stopped = runs.stop_waiting(console.api, flows.get(console.api, flow_source(options.flow)).id)
    console.result({"stopped": stopped}, f"Waiting runs stopped: {len(stopped):,}.")


def _print_diff(old: str, new: str, console: Console) -> None:
    for line in unified_diff(old.splitlines(), new.splitlines()):
        console.say(line, {"+": "good", "-": "bad", "@": "dim"}.get(line[0], ""))
