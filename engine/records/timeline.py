"""When each node of a run worked, and which of them the run had to wait for."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from engine.records.header import RunSetup
from engine.records.steps import ACTIVE
from engine.records.view import RunView


class Stretch(Struct, frozen=True):
    """The time in which one node worked."""

    node: str
    status: str
    start: float
    end: float
    """Both in seconds since the run began."""
    critical: bool


def timeline(view: RunView, elapsed: float) -> list[Stretch]:
    """The nodes that have started, in that order. `elapsed` is where those still at work end."""
    statuses = {key: view.status(key) for key, node in view.nodes.items() if node.steps}
    ends = {
        key: max(view.nodes[key].last, elapsed if status in ACTIVE else 0)
        for key, status in statuses.items()
        if status != "skipped"
    }
    path = critical_path(ends, list(_waits(view.setup)))
    stretches = (Stretch(key, statuses[key], view.nodes[key].first, end, key in path) for key, end in ends.items())
    return sorted(stretches, key=lambda stretch: stretch.start)


def critical_path(ends: dict[str, float], wires: list[tuple[str, str]]) -> set[str]:
    """The node that ended last, the one of its feeders that ended last, and so on back."""
    feeders = defaultdict(list)
    for source, target in wires:
        if source in ends and target in ends:
            feeders[target].append(source)
    path: set[str] = set()
    # In a loop a node and its feeder are at work together. Of equals, the one further on is the later.
    feeding = {source for sources in feeders.values() for source in sources}
    candidates = sorted(ends, key=feeding.__contains__)
    while candidates:
        path.add(last := max(candidates, key=ends.__getitem__))
        candidates = [source for source in feeders[last] if source not in path]
    return path


def _waits(setup: RunSetup) -> Iterator[tuple[str, str]]:
    """Who waits for whom. A For each also waits for all that is wired into its loop from outside."""
    for edge in setup.flow.edges:
        entered = set(setup.loops.get(edge.target, ())) - {edge.source, *setup.loops.get(edge.source, ())}
        yield from ((edge.source, waiter) for waiter in (edge.target, *entered))
