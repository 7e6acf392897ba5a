"""One blocking call of a run, from its place in the queue to its last attempt."""

import time
from typing import Any

from msgspec import Struct, field

from engine.nodes.definition import Call, ShellTrace, Values
from engine.records.steps import CALLED_AT, HAS_EFFECT, ITEM_ID, MOVED_FROM, REDO, Step, StepFacts
from engine.run.frames import Frame
from engine.run.journal import Journal
from engine.run.resume import RecordedCall
from engine.run.tasks import Task


class BlockingCall(Struct, eq=False):
    """One node's call of a tool or a model, for one loop item."""

    task: Task
    frame: Frame
    inputs: Values
    signature: str
    item_id: str
    shell: tuple[ShellTrace, ...]
    kept: dict[str, Any] = {}
    """What the call has reported, over all its attempts."""
    spent: StepFacts = field(default_factory=StepFacts)
    """Tokens and cost, over all its attempts."""
    redo: bool = False
    """The user asked for this call to be made again."""
    moved_from: str | None = None
    """The id that its item had in an earlier attempt."""
    earlier: RecordedCall | None = None
    """This node's and item's last call in another run, for a run that starts midway."""
    call: Call | None = None
    """The attempt under way. News from any other is stale."""
    attempt: int = 0
    started: float = 0
    due: float = float("inf")
    """When the attempt times out, or the next one starts."""

    @property
    def is_free_read(self) -> bool:
        """Making it again after a crash does no harm."""
        return self.task.kind.unpaid and self.task.kind.effects == "none"

    def item_facts(self) -> StepFacts:
        facts: StepFacts = {ITEM_ID: self.item_id} if self.item_id else {}
        return facts if self.moved_from is None else facts | {MOVED_FROM: self.moved_from}

    def facts(self, more: StepFacts | None = None) -> StepFacts:
        kind = self.task.kind
        facts = StepFacts(signature=self.signature) | self.item_facts() | (self.task.facts or {})
        if kind.sees_effects:
            facts[CALLED_AT] = time.time()
        if kind.has_effect:
            facts[HAS_EFFECT] = True
        if self.redo:
            facts[REDO] = True
        if self.attempt > 1:
            facts["attempt"] = self.attempt
        if kind.private_inputs:
            facts["private"] = True
        return facts | (more or {})

    def note(self, journal: Journal, status: str, more: StepFacts | None = None) -> None:
        journal.steps.append(
            Step(self.task.node_id, self.frame.item, status, self.started, journal.now(), None, self.facts(more))
        )
