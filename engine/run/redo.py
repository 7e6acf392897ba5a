"""Making finished calls of a run again, such as the answers that a later node could not use."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from engine.errors import InvalidInput, NotFound
from engine.flow.interface import result_ids
from engine.flow.model import Edge
from engine.flow.operations import find_node
from engine.records.steps import HAS_EFFECT, INSIDE, ItemPath, Step, item_number
from engine.records.view import RunView
from engine.run.resume import EarlierAttempts, RecordedCall

_WITH_ITEMS = re.compile(r"(.+):\s*([1-9]\d{0,8}(?:\s*[.,]\s*[1-9]\d{0,8})*)\s*", re.DOTALL)
_ITEMS_SPELLED_OUT = 20
_NO_CALLS = ("logic.", "state.")
"""Their steps may be recorded as calls are, but there is no better answer to ask them for."""
StepId = tuple[str, ItemPath]
"""A node's id in the journal, and an item."""


class UnusableResults(Struct, frozen=True):
    """The finished calls whose results led to a run's failures."""

    redo: list[str]
    """For `resume`: a `NODE[:ITEMS]` for each node."""
    titles: list[str]
    count: int
    reused: bool
    """Some came from the cache or from an earlier attempt."""
    are_answers: bool
    """None of the calls changes anything."""
    resume_may_help: bool
    """A call failed too, which a plain resume tries again."""
    shortcut: list[str]
    """The same calls, named by the nodes that failed."""

    def advice(self, run_id: str) -> str:
        """What happened and what to do, for a terminal or an agent."""
        noun = "answer" if self.are_answers else "result"
        what = f"the {noun}" if self.count == 1 else f"{self.count:,} {noun}s"
        kept = f"{'was' if self.count == 1 else 'were'} reused from before" if self.reused else "a resume keeps"
        names = self.redo if self.count <= _ITEMS_SPELLED_OUT else self.shortcut
        options = " ".join(f"--redo {shlex.quote(name)}" for name in names)
        return (
            f"The failure came from {what} of {', '.join(self.titles)}, which {kept}. "
            f"`clew flow resume {run_id} {options}` {'asks again for' if self.are_answers else 'repeats'} just "
            f"{'that' if self.count == 1 else 'those'}; `clew flow run --fresh` reuses nothing. "
            "After a fix to the flow, resume with `--current`."
        )


def unusable_results(view: RunView) -> UnusableResults | None:
    """Looks back from each failed step to the nearest calls that fed it."""
    if view.header.status not in ("error", "done"):
        return None
    tracer, call_failed = _Tracer(view), False
    calls: dict[StepId, RecordedCall] = {}
    failed_nodes: dict[str, bool] = {}  # Whether each is a local node.
    for journal_id, step in tracer.failures():
        feeders, own = tracer.calls_behind(journal_id, step.item), RecordedCall.of(step)
        call_failed |= own is not None
        # A call that fails on new input has most often met an outage.
        if feeders and (own is None or any(map(_was_reused, feeders.values()))):
            calls |= feeders
            failed_nodes[journal_id] = own is None
    if not calls:
        return None
    items: dict[str, list[str]] = defaultdict(list)
    for journal_id, item in sorted(calls):
        items[journal_id].append(item_number(item))
    redo = [f"{key}:{','.join(numbers)}" if numbers[0] else key for key, numbers in items.items()]
    return UnusableResults(
        redo=redo,
        titles=[view.setup.title(key) for key in items],
        count=len(calls),
        reused=any(map(_was_reused, calls.values())),
        are_answers=not any(HAS_EFFECT in call.facts for call in calls.values()),
        resume_may_help=call_failed,
        shortcut=list(failed_nodes) if all(failed_nodes.values()) else redo,
    )


def forget_calls(earlier: EarlierAttempts, view: RunView, references: Iterable[str]) -> list[RecordedCall]:
    """Has the calls named by each `NODE[:ITEMS]` made again, and gives them.

    A node that makes no calls stands for the calls that fed its failed items, and one that runs a flow for all in it.
    """
    tracer, wanted = _Tracer(view), defaultdict[str, set[ItemPath]](set)
    for reference in references:
        journal_id, items = _parse(view, reference)
        callers = [key for key in earlier.calls if f"{key}{INSIDE}".startswith(journal_id + INSIDE)]
        made = {call.item for key in callers for calls in earlier.calls[key].values() for call in calls.values()}
        failed = [] if callers else [step.item for key, step in tracer.failures() if key == journal_id]
        known = {item[:depth] for item in (*made, *failed) for depth in range(len(item) + 1)}
        if missing := sorted(items - known):
            where = f" for item {item_number(missing[0])}" if missing[0] else ""
            raise InvalidInput(f"{view.setup.title(journal_id)} made no call{where} in run {view.header.id}.")
        for key in callers:
            wanted[key] |= items
        for item in failed:
            if any(item[:depth] in items for depth in range(len(item) + 1)):
                for key, feeder_item in tracer.calls_behind(journal_id, item):
                    wanted[key].add(feeder_item)
    if not wanted:
        raise InvalidInput(f"No call of run {view.header.id} fed that failure, so there is none to make again.")
    return [call for key, items in wanted.items() for call in earlier.forget(key, items)]


def _was_reused(call: RecordedCall) -> bool:
    return call.status == "cached" or "reused" in call.facts


def _parse(view: RunView, reference: str) -> tuple[str, set[ItemPath]]:
    """The empty item stands for all."""
    try:
        return _journal_id(view, reference), {()}
    except (InvalidInput, NotFound):
        if not (match := _WITH_ITEMS.fullmatch(reference)):
            raise
    items = {tuple(int(number) - 1 for number in item.split(".")) for item in match[2].split(",")}
    return _journal_id(view, match[1]), items


def _journal_id(view: RunView, name: str) -> str:
    nodes = {key: view.setup.flow.nodes[key] for key in view.nodes}
    outer, *inner = re.split(f"{INSIDE}| > ", name, maxsplit=1)
    for key, part in view.inner.items():
        if inner and outer.strip() in (key, view.setup.title(key)):
            return key + INSIDE + _journal_id(part, inner[0].strip())
    untitled = [key for key in nodes if name not in nodes and view.setup.titles.get(key) == name]
    return untitled[0] if untitled else find_node(nodes, name).id


class _Tracer:
    """Follows the wires of a recorded run backwards, into and out of its sub-flows."""

    def __init__(self, view: RunView) -> None:
        self._nodes: dict[str, tuple[RunView, str]] = {}
        self._wires: dict[str, list[tuple[str, Edge]]] = defaultdict(list)
        """The wires into each node, with the id of the source in the journal."""
        self._traced: dict[tuple[frozenset[StepId], int], dict[StepId, RecordedCall]] = {}
        self._by_item: dict[tuple[str, int], dict[ItemPath, list[Step]]] = {}
        self._add(view, "")

    def _add(self, view: RunView, prefix: str) -> None:
        self._nodes |= {prefix + key: (view, key) for key in view.nodes}
        for edge in view.setup.flow.edges:
            if edge.source in view.nodes:
                self._wires[prefix + edge.target].append((prefix + edge.source, edge))
        for key, inner in view.inner.items():
            self._add(inner, prefix + key + INSIDE)

    def failures(self) -> Iterator[tuple[str, Step]]:
        """Without those that only report another's, and those that the flow routes on purpose."""
        for journal_id, (view, key) in self._nodes.items():
            node = view.nodes[key]
            if "error" in node.latest and key not in view.inner and view.setup.flow.nodes[key].type != "logic.collect":
                for step in node.steps.values():
                    if step.status == "error" and "routed" not in (step.facts or {}):
                        yield journal_id, step

    def calls_behind(self, journal_id: str, item: ItemPath) -> dict[StepId, RecordedCall]:
        """The nearest calls that fed a step. An item's own count before those that it shares with others."""
        return self._calls_behind(frozenset(self._feeders(journal_id, item)), len(item))

    def _calls_behind(self, feeders: frozenset[StepId], depth: int) -> dict[StepId, RecordedCall]:
        """Remembered, since many failed items share the steps outside their loop."""
        if (feeders, depth) in self._traced:
            return self._traced[feeders, depth]
        calls: dict[StepId, RecordedCall] = {}
        pending, seen, outside = list(feeders), set(feeders), set()
        while pending:
            journal_id, item = step_id = pending.pop()
            view, key = self._nodes[journal_id]
            step = view.nodes[key].steps[item]
            call = RecordedCall.of(step)
            if len(item) < depth:
                outside.add(step_id)
            elif step.facts and "pinned" in step.facts:
                continue
            elif call is None or view.setup.flow.nodes[key].type.startswith(_NO_CALLS):
                further = set(self._feeders(journal_id, item)) - seen
                seen |= further
                pending += further
            elif call.succeeded and "private" not in call.facts:
                calls[step_id] = call
        if outside and not calls:
            calls = self._calls_behind(frozenset(outside), depth - 1)
        self._traced[feeders, depth] = calls
        return calls

    def _feeders(self, journal_id: str, item: ItemPath) -> Iterator[StepId]:
        view, key = self._nodes[journal_id]
        if key in view.inner:
            inner = view.inner[key]
            for result in result_ids(inner.setup.flow):
                source = journal_id + INSIDE + result
                yield from ((source, step.item) for step in self._steps(source, item))
            return
        outer, inside, _ = journal_id.rpartition(INSIDE)
        is_fed_from_outside = inside and view.setup.flow.nodes[key].type.startswith("input.")
        for source, edge in self._wires[outer if is_fed_from_outside else journal_id]:
            for step in self._steps(source, item):
                if edge.source_port in (step.outputs or {}):
                    yield source, step.item

    def _steps(self, journal_id: str, item: ItemPath) -> list[Step]:
        """A node's one step for this item, or each of its steps in a loop further in."""
        if journal_id not in self._nodes:
            return []
        view, key = self._nodes[journal_id]
        depth = min(len(item), len(view.setup.loops[key]))
        if (journal_id, depth) not in self._by_item:
            by_item = self._by_item[journal_id, depth] = defaultdict(list)
            for inner, step in view.nodes[key].steps.items():
                by_item[inner[:depth]].append(step)
        return self._by_item[journal_id, depth].get(item[:depth], [])
