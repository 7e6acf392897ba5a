"""The state of a run: one frame for the flow, and one for each item of each loop."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from engine.nodes.definition import Values
from engine.records.item_ids import NESTED, item_ids
from engine.records.steps import ItemPath
from engine.run.tasks import Task

NOT_TAKEN: Values = {}
"""The outputs of a node on a branch that was not taken."""


class FailedOutputs(dict[str, Any]):
    """The outputs of a node that failed, or that a failure kept from running: none."""

    def __init__(self, culprit: str, message: str) -> None:
        self.culprit = culprit
        self.message = message


class WithheldOutputs(dict[str, Any]):
    """The outputs of a step that a dry run did not do, or that needs the result of one: those that are known anyway."""

    def __init__(self, title: str, known: Values | None = None) -> None:
        super().__init__(known or {})
        self.title = title


class Frame(Struct, eq=False, gc=False):
    """The results so far of the flow, or of one item of a loop."""

    results: tuple[list[Any], ...]
    """Outputs by slot, for each enclosing frame and last for this one."""
    waits: list[int]
    item: ItemPath
    loop: "Loop | None"

    def enclosing(self) -> Iterator[tuple["Loop", int]]:
        """Each loop around this frame with its item, innermost first."""
        frame = self
        while frame.loop:
            yield frame.loop, frame.item[-1]
            frame = frame.loop.frame

    @property
    def item_id(self) -> str:
        """Names this frame's item, and those around it, by their values. Empty outside loops."""
        return NESTED.join(reversed([loop.ids[index] for loop, index in self.enclosing()]))

    def may_have_item(self, item_id: str) -> bool:
        """False if that item is surely not among those of the loops around this frame."""
        parts, loops = item_id.split(NESTED) if item_id else [], list(self.enclosing())[::-1]
        if len(parts) != len(loops):
            return False
        for part, (loop, index) in zip(parts, loops, strict=True):
            if part != loop.ids[index]:
                return part in loop.id_set
        return True


class Gathering(Struct):
    """What one Collect has of one loop so far."""

    outputs: list[Any]
    missing: int


class Loop(Struct, eq=False, dict=True):
    """A For each that has opened its list, or a Run flow that repeats. The items of that are its rounds."""

    task: Task
    frame: Frame
    items: list[Any]
    gatherings: dict[int, Gathering]
    opened: int = 0
    halted: "FailedOutputs | None" = None
    """Set by the first failure, in a loop that stops at one."""
    round_inputs: Values | None = None
    began: float = 0

    @property
    def on_item_error(self) -> str:
        return self.task.params["on_item_error"] if self.task.role == "loop" else "finish"

    @cached_property
    def ids(self) -> list[str]:
        return item_ids(self.items)

    @cached_property
    def id_set(self) -> set[str]:
        return set(self.ids)
