"""One blocking call of a run, from its place in the queue to its last attempt."""

from typing import Any

from msgspec import Struct

from engine.nodes.definition import Call, Values
from engine.run.frames import Frame
from engine.run.journal import Journal
from engine.run.tasks import Task


class Job(Struct, eq=False):
    task: Task
    frame: Frame
    inputs: Values
    signature: str
    kept: dict[str, Any]
    """What the call has reported, over all its attempts."""
    call: Call | None = None
    """The attempt under way. News from any other is stale."""
    attempt: int = 0
    started: float = 0
    due: float = float("inf")
    """When the attempt times out, or the next one starts."""

    def facts(self, more: dict[str, Any] | None = None) -> dict[str, Any]:
        facts: dict[str, Any] = {"signature": self.signature, **(self.task.facts or {}), **(more or {})}
        if self.attempt > 1:
            facts["attempt"] = self.attempt
        if self.task.kind.private_inputs:
            facts["private"] = True
        return facts

    def note(self, journal: Journal, status: str, more: dict[str, Any] | None = None) -> None:
        journal.steps.append(
            (self.task.node_id, self.frame.item, status, self.started, journal.now(), None, self.facts(more))
        )
