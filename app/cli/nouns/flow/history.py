"""`clew flow` verbs for past runs."""

from app.cli.commands import AddVerb, Console, Options
from engine.errors import NotFound, Refused
from engine.flow.operations import find_node
from engine.flow.values import to_text
from engine.records.compare import compare_runs
from engine.records.view import RunView


def add_verbs(add: AddVerb) -> None:
    add(inspect, "run", "node")
    add(compare, "run", "other")
    add(deliver, "run").add_argument("--all", action="store_true", help="also to the targets that have had it")
    add(stop_waiting, "flow")


def inspect(options: Options, console: Console) -> None:
    """Show one node of a run: its inputs, outputs and timing, for each loop item."""
    view = RunView.load(console.workspace.runs, options.run)
    node_id = find_node(view.setup.flow.nodes, options.node).id
    if node_id not in view.nodes:
        raise NotFound(f"{options.node} was not part of that run.")
    items = view.items_record(node_id)

    def for_people() -> None:
        for item in items:
            console.say(
                f"{'Item ' + item['item'] + ': ' if item['item'] else ''}{item['status']} in {item['ms']:,.1f} ms",
                "bold",
            )
            for name, value in item.items():
                if value and name not in ("item", "status", "ms"):
                    console.say(f"{name}: {to_text(value)}")

    console.result(items, for_people)


def compare(options: Options, console: Console) -> None:
    """Compare two runs, node by node."""
    comparisons = compare_runs(*(RunView.load(console.workspace.runs, key) for key in (options.run, options.other)))

    def for_people() -> None:
        for one in comparisons:
            console.say(f"{one.title}: {'the same' if one.same else 'differs'}", "dim" if one.same else "bold")
            _print_diff(one.before, one.after, console)

    console.result(comparisons, for_people)


def deliver(options: Options, console: Console) -> int:
    """Send the result of a schedule's or a route's run to the targets that it did not reach. No node runs again."""
    from engine.run.outbox import deliver_again

    workspace = console.workspace
    targets, failure = deliver_again(workspace, workspace.runs, options.run, options.all)
    unsent = workspace.runs.header(options.run).unsent
    document = {"id": options.run, "delivered": [name for name in targets if name not in unsent], "undelivered": unsent}
    console.result(document | {"error": failure or None}, failure or f"Delivered to {', '.join(targets)}.")
    return 1 if failure else 0


def stop_waiting(options: Options, console: Console) -> None:
    """Stop all of a flow's runs that wait for an answer. Each can be resumed for 30 days."""
    if console.by_agent:
        raise Refused("Those runs wait for the user, and only the user can stop them.")
    stopped = console.workspace.runs.stop_waiting(console.workspace.library.open(options.flow).id)
    console.result({"stopped": stopped}, f"Waiting runs stopped: {len(stopped):,}.")


def _print_diff(old: str, new: str, console: Console) -> None:
    import difflib

    for line in list(difflib.unified_diff(console.safe(old).splitlines(), console.safe(new).splitlines(), lineterm=""))[
        2:
    ]:
        console.say(line, {"+": "good", "-": "bad", "@": "dim"}.get(line[0], ""))
