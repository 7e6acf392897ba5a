"""Folds a run's steps into the state of each node."""

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.interface import result_ids
from engine.flow.values import all_media
from engine.records.header import RunHeader, RunSetup
from engine.records.item_ids import NESTED, item_ids
from engine.records.repeated_values import without_repeats
from engine.records.steps import (
    ACTIVE,
    ENGINE_FACTS,
    INSIDE,
    RESUMABLE,
    SPENT,
    ItemPath,
    Question,
    Step,
    item_number,
    outer_id,
)

FACTS_NOT_SHOWN = {*ENGINE_FACTS, "question", "private", "lengths"}
_PRINTED_SHOWN = 64 * 1024


class RunCursor(Struct, frozen=True):
    """How far a run has been read."""

    run_id: str
    attempt: int
    batch: int


class RunUpdate(Struct, frozen=True):
    """A run's steps since a cursor, or all of its latest attempt."""

    header: RunHeader
    setup: RunSetup | None
    """Given when the steps start from the beginning. They then replace all that was read before."""
    steps: list[Step]
    batch: int
    is_taken_over: bool = False
    """It failed, and a converted job's agent went on with its work."""


class WithheldStep(Struct, frozen=True):
    """Something that a dry run did not do."""

    node: str
    title: str
    item: str
    would: str


class NodeView:
    """The state of one node in a run."""

    def __init__(self) -> None:
        self.steps: dict[ItemPath, Step] = {}
        """The latest step of each item."""
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.has_facts = False
        """Some step of it has, as each one that failed does."""
        self.latest: dict[str, Step] = {}
        """The latest step with each status."""
        self.first_error: Step | None = None
        """As the run's own error, which names the first item that failed."""
        self.active: dict[ItemPath, Step] = {}
        self.spent: dict[str, float] = {}
        self.first = self.last = 0.0
        self.items_opened = 0
        self.rounds: dict[ItemPath, int] = {}
        """For a Run flow that repeats: how many rounds each of its items has begun."""
        self.failed_items: set[ItemPath] = set()


class RunView:
    """The state of a run's latest attempt. It reads nothing: whoever holds it hands it the steps."""

    def __init__(self, header: RunHeader, setup: RunSetup, outer: "RunView | None" = None, prefix: str = "") -> None:
        self.header = header
        self.is_taken_over = False
        self._outer = outer
        self._prefix = prefix
        self._reset(setup)

    def _reset(self, setup: RunSetup) -> None:
        self.setup = setup
        self.nodes = {node_id: NodeView() for node_id in setup.loops}
        self._owners: dict[str, tuple[weakref.ref[RunView], str]] = self._outer._owners if self._outer else {}
        """For each id in the journal, the view that has the node and its id there."""
        # With a circle of references, each view would stay until a full collection, which stops the window.
        self._owners |= {self._prefix + node_id: (weakref.ref(self), node_id) for node_id in self.nodes}
        self.inner = {
            key: RunView(self.header, part, self, self._prefix + key + INSIDE) for key, part in setup.inner.items()
        }
        """The runs of sub-flows, by the node that runs each."""
        self.batch = 0

    @classmethod
    def of(cls, update: RunUpdate) -> "RunView":
        """From an update that starts at the beginning."""
        assert update.setup
        view = cls(update.header, update.setup)
        view.apply(update.steps)
        view.batch, view.is_taken_over = update.batch, update.is_taken_over
        return view

    def _owner_of(self, journal_id: str) -> tuple["RunView", str]:
        reference, node_id = self._owners[journal_id]
        owner = reference()
        assert owner
        return owner, node_id

    @property
    def can_be_resumed(self) -> bool:
        return self.header.status in RESUMABLE and not self.is_taken_over

    @property
    def cursor(self) -> RunCursor:
        return RunCursor(self.header.id, self.header.attempt, self.batch)

    def fold(self, update: RunUpdate) -> set[str]:
        """Take in what was read after `cursor`. Gives the nodes that changed."""
        changed: set[str] = set()
        if update.setup:
            self._reset(update.setup)
            changed = set(self.nodes)
        self.batch, self.is_taken_over = update.batch, update.is_taken_over
        return changed | self.apply(update.steps) | self.update(update.header)

    def update(self, header: RunHeader) -> set[str]:
        ended = header.status != self.header.status
        self.header = header
        for inner in self.inner.values():
            inner.update(header)
        return set(self.nodes) if ended else set()

    def apply(self, steps: Iterable[Step]) -> set[str]:
        changed = set()
        for step in steps:
            journal_id, item, status, facts = step.node, step.item, step.status, step.facts
            owner, node_id = self._owner_of(journal_id)
            node, loops = owner.nodes[node_id], owner.setup.loops[node_id]
            changed.add(node_id if owner is self else outer_id(journal_id))
            if not node.steps or step.started < node.first:
                node.first = step.started
            node.last = step.ended
            # A shorter item means that a whole loop was skipped, which is no item of this node.
            if len(item) == len(loops):
                if earlier := node.steps.get(item):
                    node.counts[earlier.status] -= 1
                node.counts[status] += 1
            node.steps[item] = node.latest[status] = step
            if status == "error" and node.first_error is None:
                node.first_error = step
            if status in ACTIVE:
                node.active[item] = step
            elif node.active:
                node.active.pop(item, None)
            is_failure = status == "error" and item and not (facts and facts.get("routed"))
            if is_failure and not (loop := self._node(loops[len(item) - 1])).rounds:
                loop.failed_items.add(item)
                changed.add(outer_id(loops[len(item) - 1]))
            if not facts:
                continue
            node.has_facts = True
            if "round" in facts:
                node.items_opened += facts["round"] - node.rounds.get(item, 0)
                node.rounds[item] = facts["round"]
            if status not in ACTIVE:
                node.items_opened += facts.get("count", 0)
                node.spent |= {name: node.spent.get(name, 0) + facts[name] for name in SPENT if name in facts}
        return changed

    @property
    def running(self) -> bool:
        return self.header.status == "running"

    @property
    def has_failures(self) -> bool:
        """Also those that a loop carried on from."""
        in_own = any("error" in node.latest for node in self.nodes.values())
        return in_own or any(inner.has_failures for inner in self.inner.values())

    @property
    def is_waiting(self) -> bool:
        """Some node waits for an answer or a time."""
        in_own = any(node.counts["waiting"] for node in self.nodes.values())
        return self.header.status in ACTIVE and (in_own or any(inner.is_waiting for inner in self.inner.values()))

    def progress(self) -> tuple[int, int]:
        """Nodes that have ended, and all nodes."""
        ended, is_running = 0, self.running
        for key, node in self.nodes.items():
            # A window asks at every step. Most nodes have one step, which says it all.
            if is_running and not self.setup.loops[key] and key not in self.inner:
                ended += bool(node.steps and not node.active)
            else:
                ended += self.status(key) not in ("queued", *ACTIVE)
        return ended, len(self.nodes)

    def items(self, node_id: str) -> tuple[int, int]:
        """For a node inside a loop: items that have ended, and items so far."""
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        return sum(node.counts.values()) - len(node.active), self._node(loops[-1]).items_opened if loops else 1

    def status(self, node_id: str) -> str:
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        ended, total = self.items(node_id)
        whole = bool(node.steps) and ended >= total
        if whole and loops:
            owner, loop_id = self._owner_of(loops[-1])
            whole = owner.status(loop_id) not in ("queued", "interrupted", *ACTIVE)
        if not whole and self.header.status not in ACTIVE:
            return "interrupted" if node.active and self.header.status == "interrupted" else "cancelled"
        if node.counts["waiting"] or (node_id in self.inner and self.inner[node_id].is_waiting):
            return "waiting"
        if not whole:
            return "running" if node.steps and self.running else "queued"
        return next((name for name in ("error", "cancelled", "done", "cached") if node.counts[name]), "skipped")

    def outputs(self, node_id: str) -> dict[str, Any]:
        """Inside a loop, each port has a list with one value per item, and null where there was none.

        A large value that many items repeat is given once: see `without_repeats`.
        """
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        if not loops:
            return (node.steps[()].outputs or {}) if node.steps else {}

        by_port: dict[str, dict[ItemPath, Any]] = defaultdict(dict)
        for item, step in sorted(node.steps.items()):
            for port, value in (step.outputs or {}).items():
                by_port[port][item] = value

        def nested(values: dict[ItemPath, Any], item: ItemPath) -> Any:
            if len(item) == len(loops):
                return values.get(item)
            listed = self._listed(loops[len(item)], item)
            return None if listed is None else [nested(values, (*item, index)) for index in range(len(listed))]

        return {port: nested(without_repeats(values), ()) for port, values in by_port.items()}

    def facts(self, node_id: str) -> dict[str, Any]:
        """Error, model, note and the like, from the step that best explains the node's status."""
        node = self.nodes[node_id]
        if not node.has_facts and not node.failed_items:
            return {}
        step = node.first_error or next(iter(node.active.values()), None) or node.latest.get(self.status(node_id))
        facts: dict[str, Any] = dict(step.facts or {}) if step else {}
        if step and step.item and step.status == "error":
            facts["error"] = f"Item {item_number(step.item)}: {facts['error']}"
        if "count" in facts:
            facts["count"] = node.items_opened
        if len(node.steps) > 1 and (prints := list(self._facts_named(node_id, "printed"))):
            facts["printed"] = "".join(text for _, text in prints)[:_PRINTED_SHOWN]
        if warned := next(self._facts_named(node_id, "warning"), None):
            facts.setdefault("warning", warned[1])
        if node.failed_items:
            facts["failed_items"] = [item_number(item) for item in sorted(node.failed_items)]
        return {name: fact for name, fact in facts.items() if name not in FACTS_NOT_SHOWN} | node.spent

    def _facts_named(self, node_id: str, name: str) -> Iterator[tuple[ItemPath, Any]]:
        steps: dict[ItemPath, Any] = self.nodes[node_id].steps
        return iter(sorted((item, one.facts[name]) for item, one in steps.items() if one.facts and name in one.facts))

    def withheld(self) -> list[WithheldStep]:
        """What a dry run would have done, also in its sub-flows."""
        found: list[WithheldStep] = []
        for key in self.nodes if self.setup.options.dry_run or self._outer else ():
            title = self.setup.title(key)
            for inner in self.inner[key].withheld() if key in self.inner else ():
                found.append(replace(inner, node=key + INSIDE + inner.node, title=f"{title} {INSIDE} {inner.title}"))
            found += (
                WithheldStep(key, title, item_number(item), text) for item, text in self._facts_named(key, "would")
            )
        return found

    def questions(self, node_id: str | None = None) -> list[Question]:
        """What waits for a person, at one node or at all."""
        if self.header.status not in ACTIVE:
            return []
        found: list[Question] = []
        for key in [node_id] if node_id else [key for key, node in self.nodes.items() if node.active]:
            active = self.nodes[key].active.values()
            if active and key in self.inner:
                found += (replace(question, node=key) for question in self.inner[key].questions())
            elif active:
                asked = (step.facts["question"] for step in active if step.facts and "question" in step.facts)
                found += (Question(**fields, node=key) for fields in asked)
        return found

    def inputs(self, node_id: str, item: ItemPath = ()) -> dict[str, Any]:
        """What arrived on a node's wires, for one item. Several wires to a port give a list."""
        step = self.nodes[node_id].steps.get(item)
        if step and step.facts and step.facts.get("private"):
            return {}
        arrived: dict[str, list[Any]] = {}
        for edge in self.setup.flow.edges:
            if edge.target == node_id and edge.source in self.nodes:
                arrived.setdefault(edge.target_port, []).extend(self.carried(edge.source, edge.source_port, item))
        return {port: values[0] if len(values) == 1 else values for port, values in arrived.items() if values}

    def length(self, node_id: str, port: str, item: ItemPath = ()) -> int | None:
        """How many items an output had, also in an abridged view. None if it was no list."""
        step = self.nodes[node_id].steps.get(item)
        if step and step.facts and "lengths" in step.facts:
            # Under a port that is named like a secret, a long number is masked.
            return length if type(length := step.facts["lengths"].get(port)) is int else None
        value = step.outputs.get(port) if step and step.outputs else None
        return len(value) if isinstance(value, list) else None

    def first_outputs(self, node_id: str) -> dict[str, Any]:
        """In a loop, those of the first item that has any."""
        steps = self.nodes[node_id].steps.values() if node_id in self.nodes else ()
        return next((step.outputs for step in steps if step.outputs), {})

    def outputs_by_item_id(self, node_id: str) -> dict[str, dict[str, Any]]:
        """The outputs of each item that has any. Outside loops, the one id is empty."""
        loops = self.setup.loops[node_id]

        @cache
        def ids_in(outer: ItemPath) -> list[str]:
            return item_ids(self._listed(loops[len(outer)], outer) or [])

        return {
            NESTED.join(ids_in(item[:depth])[index] for depth, index in enumerate(item)): step.outputs
            for item, step in sorted(self.nodes[node_id].steps.items())
            if step.outputs and len(item) == len(loops)
        }

    def spent(self) -> dict[str, float]:
        """Tokens and known cost, sub-flows included. What no node reported is left out."""
        total: Counter[str] = Counter()
        for part in (*(node.spent for node in self.nodes.values()), *(inner.spent() for inner in self.inner.values())):
            total.update(part)
        return dict(total)

    def carried(self, node_id: str, port: str, item: ItemPath) -> list[Any]:
        """The value that an output gave to a step for this item: one, or none."""
        depth = len(self.setup.loops[node_id])
        step = self.nodes[node_id].steps.get(item[:depth])
        if step is None or not step.outputs or port not in step.outputs:
            return []
        is_loop = step.facts is not None and "count" in step.facts and len(item) > depth
        return [step.outputs[port][item[depth]] if is_loop else step.outputs[port]]

    def _listed(self, loop_id: str, item: ItemPath) -> list[Any] | None:
        """The items that a loop opened, or the numbers of a Run flow's rounds."""
        loop = self._node(loop_id)
        if item in loop.rounds:
            return list(range(1, loop.rounds[item] + 1))
        step = loop.steps.get(item)
        return step.outputs.get("item") if step and step.outputs else None

    def _node(self, journal_id: str) -> NodeView:
        owner, node_id = self._owner_of(journal_id)
        return owner.nodes[node_id]

    def result_nodes(self) -> list[str]:
        """The results that this run reached. If it covered none, its last nodes."""
        flow = self.setup.flow
        feeding = {edge.source for edge in flow.edges if edge.target in self.nodes}
        ends = [key for key in result_ids(flow) if key in self.nodes] or [
            key for key in self.nodes if key not in feeding
        ]
        return [key for key in ends if self.status(key) in ("done", "cached")]

    def results(self) -> dict[str, Any]:
        """Each result's value, by its title."""
        results: dict[str, Any] = {}
        for node_id in self.result_nodes():
            outputs, title = self.outputs(node_id), self.setup.title(node_id)
            files = [value for value in outputs.values() if all_media(value)]
            value = files[0] if files else outputs.get("text", next(iter(outputs.values()), None))
            results[f"{title} ({node_id})" if title in results else title] = value
        return results

    def pinned_titles(self) -> list[str]:
        """The titles of the nodes that gave a pin and did not run."""
        return [self.setup.title(node_id) for node_id in self.nodes if "pinned" in self.facts(node_id)]
