"""A run's record is a journal of steps. The canvas, the terminal and history all fold the same steps."""

from typing import Any

ItemPath = tuple[int, ...]
"""Which item of each enclosing loop, counted from 0. Empty outside loops."""

Step = tuple[str, ItemPath, str, float, float, dict[str, Any] | None, dict[str, Any] | None]
"""Node id, item, status, start and end in seconds since the run began, outputs, and other facts.

A plain tuple, since a run makes one for every node and item.
"""

# Facts by which a call is known again. They are not shown.
ITEM_ID = "item_id"
MOVED_FROM = "moved_from"
"""The item id under which an earlier attempt recorded the same call."""
CALLED_AT = "called_at"
"""When the call last did anything, in seconds since the epoch. A reused result keeps its time."""
HAS_EFFECT = "has_effect"
REDO = "redo"

SPENT = ("input_tokens", "output_tokens", "cost_usd")
"""The facts that add up."""

ACTIVE = ("running", "waiting")
INSIDE = "›"
"""Joins the id of a node that runs a flow to the id of a node in that flow."""


def item_number(item: ItemPath) -> str:
    """As people count."""
    return ".".join(str(index + 1) for index in item)
