"""What a flow's nodes called and got in its latest runs."""

from collections import Counter
from contextlib import suppress

from msgspec import Struct

from engine.errors import ClewError
from engine.records.store import RunStore
from engine.run.plan import Plan
from engine.run.resume import RecordedCall
from engine.run.tasks import all_tasks


class LastCalls(Struct, frozen=True):
    """The calls of a flow's latest runs."""

    by_node: dict[str, dict[str, RecordedCall]] = {}
    """Each node's latest call for each item id. An older one may have been undone by it."""
    results: dict[str, int] = {}
    """How many results each node had in one run."""


def last_calls(store: RunStore, plan: Plan, most_runs: int) -> LastCalls:
    """Goes back until a run that is done has covered each node of the plan that makes calls."""
    last = LastCalls()
    wanted = {task.node_id for task in all_tasks(plan.top) if task.kind.perform}
    for header in store.recent(plan.setup.flow.id, most_runs):
        if not wanted:
            break
        if header.dry_run:
            continue
        in_run: dict[tuple[str, str], RecordedCall] = {}
        # A damaged record only means that less is known.
        with suppress(ClewError):
            for step in store.steps(header.id)[0]:
                if step.node in wanted and (call := RecordedCall.of(step)) and "pinned" not in call.facts:
                    in_run[step.node, call.item_id] = call
        for (node_id, item_id), call in in_run.items():
            last.by_node.setdefault(node_id, {}).setdefault(item_id, call)
        for node_id, count in Counter(node_id for (node_id, _), call in in_run.items() if call.succeeded).items():
            last.results[node_id] = max(count, last.results.get(node_id, 0))
        if header.status == "done":
            wanted -= {node_id for node_id, _ in in_run}
    return last
