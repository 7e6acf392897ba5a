"""What earlier attempts of a run did, so that resuming it repeats none of that."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from engine.errors import Refused
from engine.nodes.definition import ShellTrace, Values, shell_identity
from engine.run.cache import content_of
from engine.run.steps import Item, Step, item_number
from engine.run.store import RunSetup
from engine.run.tasks import Task
from engine.storage.files import digest

Decision = Literal["repeat", "done"]


class UnknownCall(Struct, frozen=True):
    id: str
    title: str


class UnknownOutcomes(Refused):
    code = "unknown_outcome"

    def __init__(self, calls: list[UnknownCall]) -> None:
        titles = ", ".join(call.title for call in calls[:10])
        super().__init__(f"Nobody knows whether these calls had their effect: {titles}. A person must decide.")
        self.calls = calls


class Recalled(Struct):
    step: Step
    facts: dict[str, Any] = {}
    """What the call reported while it ran."""


def signature(task: Task, inputs: Values, shell: tuple[ShellTrace, ...] = ()) -> str:
    """Equal for the same call, whatever has happened to the world since."""
    return digest([task.kind.id, content_of(task.vertex), inputs, *shell_identity(shell)])[:20]


def _is_finished(step: Step) -> bool:
    """A failure that the flow dealt with is finished too: the run has gone on from it."""
    return step[2] in ("done", "cached") or not {"routed", "carried_on"}.isdisjoint(step[6] or ())


class Memory:
    def __init__(self, steps: Iterable[Step] = (), retry_failed: bool = True) -> None:
        self._retry_failed = retry_failed
        self._calls: dict[tuple[str, Item], dict[str, Recalled]] = {}
        for step in steps:
            if (info := step[6]) and "signature" in info:
                known = self._calls.setdefault(step[:2], {})
                # Moved to the end, so that the last entry is the latest.
                recalled = known.pop(info["signature"], Recalled(step))
                known[info["signature"]] = recalled
                recalled.step = step
                recalled.facts |= info.get("kept", {})

    def decide(self, decisions: Mapping[str, Decision], setup: RunSetup) -> None:
        """Raises UnknownOutcomes unless each such call has a decision, under its id or under `*`."""
        undecided = []
        for (node_id, item), known in self._calls.items() if self._retry_failed else ():
            recalled = next(reversed(known.values()))
            _, _, status, started, ended, _, info = recalled.step
            assert info
            in_flight = (status == "running" and not info.get("between_attempts")) or info.get("outcome") == "unknown"
            if in_flight and not _is_finished(recalled.step) and not recalled.facts.get("resumable"):
                call_id = f"{node_id}#{item_number(item)}" if item else node_id
                decision = decisions.get(call_id) or decisions.get("*")
                if decision is None:
                    undecided.append(
                        UnknownCall(call_id, setup.title(node_id) + (f" (item {item_number(item)})" if item else ""))
                    )
                elif decision == "done":
                    facts = {"signature": info["signature"], "note": "You marked it as done. Its result is unknown."}
                    recalled.step = (node_id, item, "done", started, ended, None, facts | {"assumed": True})
        if undecided:
            raise UnknownOutcomes(undecided)

    def outcome(self, task: Task, item: Item, call: str) -> Step | None:
        """How this call ended before, if it is not to be made again."""
        known = self._calls.get((task.node_id, item), {})
        # What must happen only once is not repeated even with other inputs.
        for recalled in known.values() if task.kind.effects == "once" else filter(None, [known.get(call)]):
            if _is_finished(recalled.step) or (recalled.step[2] == "error" and not self._retry_failed):
                return recalled.step
        return None

    def facts(self, task: Task, item: Item, call: str) -> dict[str, Any]:
        recalled = self._calls.get((task.node_id, item), {}).get(call)
        return dict(recalled.facts) if recalled else {}
