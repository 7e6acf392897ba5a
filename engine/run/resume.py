"""What earlier attempts of a run did, so that resuming it repeats none of that."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.tools import without_provider
from engine.nodes.definition import ShellTrace, Values, shell_identity
from engine.records.steps import (
    CALLED_AT,
    HAS_EFFECT,
    ITEM_ID,
    MOVED_FROM,
    REDO,
    ItemPath,
    Step,
    StepFacts,
    facts_without,
    item_number,
)
from engine.records.store import RunSetup
from engine.run.cache import content_of
from engine.run.tasks import Task
from engine.storage.files import digest

Decision = Literal["repeat", "done"]
SIGNATURE_MARK = "2-"
"""Tells a signature from those of the first release."""


class UnknownCall(Struct, frozen=True):
    """A call that was under way when its run ended."""

    id: str
    title: str


class UnknownOutcomes(Refused):
    """A resume needs a person to say, of each of these calls, whether it had its effect."""

    code = "unknown_outcome"
    calls: list[UnknownCall]

    def __init__(self, calls: list[UnknownCall]) -> None:
        titles = ", ".join(call.title for call in calls[:10])
        super().__init__(f"Nobody knows whether these calls had their effect: {titles}. A person must decide.")
        self.calls = calls


class RecordedCall(Struct, eq=False):
    """One call, as the journal last saw it."""

    item: ItemPath
    item_id: str
    status: str
    outputs: Values
    facts: StepFacts
    kept: dict[str, Any] = {}
    """What the call reported while it ran."""

    @classmethod
    def of(cls, step: Step) -> "RecordedCall | None":
        """None for a step that is no call."""
        if not step.facts or "signature" not in step.facts:
            return None
        item_id = step.facts.get(ITEM_ID) or position_id(step.item)
        return cls(step.item, item_id, step.status, step.outputs or {}, step.facts)

    @property
    def succeeded(self) -> bool:
        return self.status in ("done", "cached")

    @property
    def finished(self) -> bool:
        """A failure that the flow dealt with is finished too: the run has gone on from it."""
        return self.succeeded or "routed" in self.facts or "carried_on" in self.facts

    @property
    def called_at(self) -> float:
        return float(self.facts.get(CALLED_AT, 0))


def position_id(item: ItemPath) -> str:
    """Stands for the item id in a record that has none."""
    return f"#{item_number(item)}" if item else ""


def signature(task: Task, inputs: Values, shell: tuple[ShellTrace, ...] = ()) -> str:
    return signature_of(task.vertex, inputs, shell)


def signature_of(vertex: Vertex, inputs: Values, shell: tuple[ShellTrace, ...] = ()) -> str:
    """Equal for the same call, whatever has happened to the world since.

    Settings at their default are left out, so it outlasts a new one, whether Clew or Hermes adds it.
    """
    defaults = {setting.name: setting.default for setting in vertex.spec.settings}
    chosen = {name: value for name, value in content_of(vertex).items() if value not in (None, defaults.get(name))}
    return SIGNATURE_MARK + digest([without_provider(vertex.spec.id), chosen, inputs, *shell_identity(shell)])[:20]


class EarlierAttempts:
    """The calls of a run's earlier attempts: by node, item id and signature, the latest last."""

    def __init__(self, steps: Iterable[Step] = (), retry_failed: bool = True) -> None:
        self.retry_failed = retry_failed
        self.calls: dict[str, dict[str, dict[str, RecordedCall]]] = {}
        self.to_redo: set[tuple[str, str]] = set()
        """The nodes and item ids whose call is to be made again, whatever the cache holds."""
        self.has_waited = False
        """The run went on purpose into a long Wait, so what it read before that stands."""
        self.with_shorter_lists: set[str] = set()
        """The nodes whose loops have lost items to another run. An item in such a one's place is not an edit of it."""
        self.last_effect_at = 0.0
        self.with_effects: set[str] = set()
        """The nodes that have made a call which may have changed something."""
        for step in steps:
            if call := RecordedCall.of(step):
                self._add(step.node, call)

    def call_of(self, node_id: str, item_id: str, signature: str) -> RecordedCall | None:
        return self.calls.get(node_id, {}).get(item_id, {}).get(signature)

    def _add(self, node_id: str, call: RecordedCall) -> None:
        items, facts = self.calls.setdefault(node_id, {}), call.facts
        own = items.setdefault(call.item_id, {})
        source = items.get(facts[MOVED_FROM], {}) if MOVED_FROM in facts else own
        before = source.pop(facts["signature"], None) or own.pop(facts["signature"], None)
        call.kept = before.kept if before and not before.succeeded else {}
        call.kept |= facts.get("kept", {})
        if REDO in facts and not call.finished:
            own.clear()
            self.to_redo.add((node_id, call.item_id))
        elif self.to_redo:
            self.to_redo.discard((node_id, call.item_id))
        own[facts["signature"]] = call
        if HAS_EFFECT in facts:
            self.with_effects.add(node_id)
            self.last_effect_at = max(self.last_effect_at, call.called_at)

    def decide(self, decisions: Mapping[str, Decision], setup: RunSetup) -> None:
        """Raises UnknownOutcomes unless each such call has a decision, under its id or under `*`."""
        undecided = []
        for node_id, items in self.calls.items():
            for call in (next(reversed(calls.values())) for calls in items.values() if calls):
                under_way = call.status == "running" and not call.facts.get("between_attempts")
                unknown = under_way or call.facts.get("outcome") == "unknown"
                if not unknown or call.finished or call.kept.get("resumable"):
                    continue
                call_id = node_id + position_id(call.item)
                decision = decisions.get(call_id) or decisions.get("*")
                if decision is None:
                    item = f" (item {item_number(call.item)})" if call.item else ""
                    undecided.append(UnknownCall(call_id, setup.title(node_id) + item))
                elif decision == "done":
                    call.status = "done"
                    call.facts = facts_without(call.facts, call.facts.keys() - {"signature", CALLED_AT, HAS_EFFECT})
                    call.facts |= {"note": "You marked it as done. Its result is unknown.", "assumed": True}
                    self.to_redo.discard((node_id, call.item_id))
        if undecided:
            raise UnknownOutcomes(undecided)

    def forget(self, node_id: str, items: set[ItemPath]) -> list[RecordedCall]:
        """Have a node's calls made again, for these items and those inside them. Gives the calls."""
        forgotten = []
        for item_id, calls in self.calls.get(node_id, {}).items():
            latest = next(reversed(calls.values()), None)
            if latest and any(latest.item[:depth] in items for depth in range(len(latest.item) + 1)):
                forgotten.append(latest)
                self.to_redo.add((node_id, item_id))
                calls.clear()
        return forgotten
