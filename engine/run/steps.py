"""A run's record is a journal of steps. The canvas, the terminal and history all fold the same steps."""

from typing import Any

Item = tuple[int, ...]
"""Which item of each enclosing loop, counted from 0. Empty outside loops."""

Step = tuple[str, Item, str, float, float, dict[str, Any] | None, dict[str, Any] | None]
"""Node id, item, status, start and end in seconds since the run began, outputs, and other facts.

A plain tuple, since a run makes one for every node and item.
"""

ECHO = "echo"
"""The fact of a step whose one output holds its input, a long text. It names the node and port that gave that text, and
the output is only what stands before and after it. So a chain of nodes does not record one text again and again."""

ACTIVE = ("running", "waiting")
INSIDE = "›"
"""Joins the id of a node that runs a flow to the id of a node in that flow."""


def item_number(item: Item) -> str:
    """As people count."""
    return ".".join(str(index + 1) for index in item)
