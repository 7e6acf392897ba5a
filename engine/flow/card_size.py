"""How large a node's card is. That follows from the flow alone, so no run changes it."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping

from engine.flow.graph import Vertex
from engine.flow.ports import AFTER

CardPlace = tuple[float, float]

CARD_WIDTH = 236
COLLAPSED_HEIGHT = 174
"""Of the one card that stands for a collapsed group."""
_TITLE, _PORT_ROW, _STATUS = 50, 22, 26
_LEAST_ROOM, _INPUT_ROOM, _RESULT_ROOM, _PICTURE_ROOM = 36, 54, 76, 120
_PICTURED = ("image", "video", "model3d", "file")
_NOTE_LINE, _NOTE_LINE_LENGTH, _NOTE_LINES = 16, 28, 14
_LEAST_GAP = 12


def card_height(vertex: Vertex) -> int:
    """With room for the node's settings, and later for its result."""
    if vertex.spec.role == "note":
        lines = str(vertex.params.get("text") or "")[:3000].splitlines()
        needed = sum(math.ceil(len(line) / _NOTE_LINE_LENGTH) for line in lines)
        return _TITLE + 22 + _NOTE_LINE * max(2, min(needed, _NOTE_LINES))
    room = _INPUT_ROOM if vertex.spec.category in ("Inputs", "Triggers") else _RESULT_ROOM
    if vertex.spec.id == "output.preview" or any(port.type in _PICTURED for port in vertex.outputs.values()):
        room = _PICTURE_ROOM
    return _bare_height(vertex) + room


def heights_in_place(vertices: Mapping[str, Vertex], places: Mapping[str, CardPlace]) -> dict[str, float]:
    """For each placed node. A card that was put close above another gives up room, rather than cover it."""
    strips = defaultdict(list)
    for x, y in places.values():
        strips[x // CARD_WIDTH].append((y, x))
    for strip in strips.values():
        strip.sort()
    heights: dict[str, float] = {}
    for key, (x, y) in places.items():
        height: float = card_height(vertices[key])
        for side in (-1, 0, 1):
            strip = strips.get(x // CARD_WIDTH + side, [])
            first = bisect_right(strip, (y + _TITLE + _PORT_ROW, x))
            for top, left in strip[first : first + 4]:
                if top >= y + height + _LEAST_GAP:
                    break
                if abs(left - x) < CARD_WIDTH:
                    height = max(top - y - _LEAST_GAP, min(height, _bare_height(vertices[key]) + _LEAST_ROOM))
        heights[key] = height
    return heights


def _bare_height(vertex: Vertex) -> int:
    inputs = len(vertex.inputs) - (vertex.inputs.get(AFTER.name) == AFTER)
    return _TITLE + _PORT_ROW * max(inputs, len(vertex.outputs)) + _STATUS
