"""Pins: outputs that stand in for a node's work while its flow is being built.

Outside a loop a pin is the outputs themselves. Inside one it holds them by item id, or typed once for every item.
"""

from typing import Any

NodePin = dict[str, Any]
BY_ITEM, EVERY_ITEM = "$items", "$every_item"


def pinned_results(pin: NodePin) -> list[dict[str, Any]]:
    """Each set of outputs that a pin holds."""
    by_item = pin.get(BY_ITEM)
    results = by_item.values() if isinstance(by_item, dict) else [pin.get(EVERY_ITEM, pin)]
    return [outputs for outputs in results if isinstance(outputs, dict)]
