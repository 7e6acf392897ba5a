"""The state of a run: one frame for the flow, and one for each item of each loop."""

from typing import Any

from msgspec import Struct

from engine.nodes.definition import Values
from engine.run.plan import Task
from engine.run.steps import Item

NOT_TAKEN: Values = {}
"""The outputs of a node on a branch that was not taken."""


class Failed(dict[str, Any]):
    """The outputs of a node that failed, or that a failure kept from running: none."""

    def __init__(self, culprit: str) -> None:
        self.culprit = culprit


class Frame(Struct, eq=False, gc=False):
    results: tuple[list[Any], ...]
    """Outputs by slot, for each enclosing frame and last for this one."""
    waits: list[int]
    item: Item
    loop: "Loop | None"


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
