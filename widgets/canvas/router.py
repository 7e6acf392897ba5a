"""Gives wires their paths. Only those in sight are routed, a few milliseconds' worth at a time."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator

from PySide6.QtCore import QRectF

from widgets.canvas.card import CardItem
from widgets.canvas.routing import MARGINS, Box, Point, corners_between, is_curve_clear
from widgets.canvas.wire import WireItem

_DETOURS = (120, 700)
"""How far beyond its ends a wire looks for a way: first near, then further."""

_Lane = tuple[int, int]
"""0 and an x for a run down, or 1 and a y for a run across."""


class Router:
    def __init__(self, cards_in: Callable[[QRectF], Iterable[CardItem]]) -> None:
        self._cards_in = cards_in
        self.waiting: dict[WireItem, None] = {}
        self._area = QRectF()
        self._due: dict[WireItem, None] = {}
        """The waiting wires that cross the area. A drag's frame must not go through all of a large flow's."""
        self._routed: set[WireItem] = set()
        self._runs: dict[_Lane, dict[WireItem, tuple[float, float]]] = {}
        self._borders: list[tuple[_Lane, tuple[float, float]]] = []
        """Of the outlines near the wires that are being routed. A wire along one would hide it."""

    def ask(self, wire: WireItem) -> None:
        self.forget(wire)
        self.waiting[wire] = None
        if wire.span.intersects(self._area):
            self._due[wire] = None

    def ask_near(self, areas: Iterable[QRectF]) -> None:
        """Cards came to or left these areas."""
        if self._routed:
            whole = QRectF()
            for area in areas:
                whole = whole.united(area)
            whole.adjust(-40, -40, 40, 40)
            for wire in [wire for wire in self._routed if wire.span.intersects(whole)]:
                self.ask(wire)

    def forget(self, wire: WireItem) -> None:
        self.waiting.pop(wire, None)
        self._due.pop(wire, None)
        if wire in self._routed:
            self._routed.remove(wire)
            for lane in wire.lanes:
                del self._runs[lane][wire]
                if not self._runs[lane]:
                    del self._runs[lane]

    def route(self, area: QRectF, outlines: Iterable[QRectF], seconds: float) -> bool:
        """Route the wires that cross an area. False if the time ran out, and some have a plain curve for now."""
        if not self._area.contains(area):
            self._area, self._due = area, {wire: None for wire in self.waiting if wire.span.intersects(area)}
        due = [wire for wire in self._due if wire.span.intersects(area)]
        if not due:
            return True
        deadline, reach = time.thread_time() + seconds, _DETOURS[-1]
        whole = QRectF()
        for wire in due:
            whole = whole.united(wire.span)
        whole.adjust(-reach, -reach, reach, reach)
        boxes = [box_of(card.area) for card in self._cards_in(whole)]
        outlines = [outline for outline in outlines if outline.intersects(whole)]
        self._borders = [run for at in outlines for run in _runs_of(_corners_of(at))]
        for wire in due:
            if time.thread_time() < deadline:
                # It also keeps out of the groups and loops that it has nothing to do with.
                foreign = (at for at in outlines if not (at.contains(wire.line.p1()) or at.contains(wire.line.p2())))
                self._route(wire, boxes + [box_of(outline) for outline in foreign])
            elif not wire.has_path:
                wire.take_path(None)
        return due[-1] not in self.waiting

    def _route(self, wire: WireItem, boxes: list[Box]) -> None:
        start, end = wire.ends
        (left, right), (top, bottom) = (sorted(pair) for pair in zip(start, end, strict=True))
        corners = None
        for detour in _DETOURS:
            near = [
                box
                for box in boxes
                if box[0] < right + detour and box[2] > left - detour
                if box[1] < bottom + detour and box[3] > top - detour
            ]
            if is_curve_clear(start, end, near):
                break
            corners = self._least_shared(wire, near) or corners
            # A way that leaves the area that was looked at may run into a card beyond it.
            if corners and all(
                left - detour < x < right + detour and top - detour < y < bottom + detour for x, y in corners
            ):
                break
        wire.take_path(corners)
        del self.waiting[wire], self._due[wire]
        self._routed.add(wire)
        runs = dict(_runs_of(corners or []))
        wire.lanes = tuple(runs)
        for lane, run in runs.items():
            self._runs.setdefault(lane, {})[wire] = run

    def _least_shared(self, wire: WireItem, boxes: list[Box]) -> list[Point] | None:
        """Wires from one output, or to one input, may share a run. Others would be mistaken for each other."""
        best, least = None, math.inf
        for margin in MARGINS:
            if margin != MARGINS[0] and best is None and margin != min(MARGINS):
                continue
            if (corners := corners_between(*wire.ends, boxes, margin)) is None:
                if margin == min(MARGINS):
                    break
                continue
            shared = sum(
                max(0, min(high, other_high) - max(low, other_low))
                for lane, (low, high) in _runs_of(corners)
                for other_low, other_high in self._taken(lane, wire)
            )
            if shared < least:
                best, least = corners, shared
            if not shared:
                break
        return best

    def _taken(self, lane: _Lane, wire: WireItem) -> Iterator[tuple[float, float]]:
        for other, run in self._runs.get(lane, {}).items():
            if other.line.p1() != wire.line.p1() and other.line.p2() != wire.line.p2():
                yield run
        yield from (run for border, run in self._borders if border[0] == lane[0] and abs(border[1] - lane[1]) <= 2)


def box_of(area: QRectF) -> Box:
    return area.left(), area.top(), area.right(), area.bottom()


def _corners_of(area: QRectF) -> list[Point]:
    left, top, right, bottom = box_of(area)
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def _runs_of(corners: list[Point]) -> Iterator[tuple[_Lane, tuple[float, float]]]:
    for one, other in itertools.pairwise(corners):
        axis = int(one[1] == other[1])
        low, high = sorted((one[1 - axis], other[1 - axis]))
        yield (axis, round(one[axis] / 3)), (low, high)
