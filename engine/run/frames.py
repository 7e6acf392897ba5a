"""The state of a run: one frame for the flow, and one for each item of each loop."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from engine.nodes.definition import Values
from engine.run.steps import Item
from engine.run.tasks import Task

NOT_TAKEN: Values = {}
"""The outputs of a node on a branch that was not taken."""


class Failed(dict[str, Any]):
    """The outputs of a node that failed, or that a failure kept from running: none."""

    def __init__(self, culprit: str, message: str) -> None:
        self.culprit = culprit
        self.message = message


class Frame(Struct, eq=False, gc=False):
    results: tuple[list[Any], ...]
    """Outputs by slot, for each enclosing frame and last for this one."""
    waits: list[int]
    item: Item
    loop: "Loop | None"

    def enclosing(self) -> Iterator[tuple["Loop", int]]:
        """Each loop around this frame with its item, innermost first."""
        frame = self
        while frame.loop:
            yield frame.loop, frame.item[-1]
            frame = frame.loop.frame


class Gathering(Struct):
    """What one Collect has of one loop so far."""

    outputs: list[Any]
    missing: int


class Loop(Struct, eq=False):
    task: Task
    frame: Frame
    items: list[Any]
    gatherings: dict[int, Gathering]
    opened: int = 0
    halted: "Failed | None" = None
    """Set by the first failure, in a loop that stops at one."""
