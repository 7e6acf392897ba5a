"""Finds a way for a wire round the cards: a curve where that is clear, and else straight runs with few bends."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""

MARGINS = (22, 36, 12, 29)
"""How far from the cards a wire runs. Wires that would lie on one another take different ones."""
_CLEARANCE = 7
_BEND = 60
_MOST_BOXES, _MOST_STEPS = 300, 2500
_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def pull_of(start: Point, end: Point) -> float:
    """How far a curve's handles reach."""
    across = end[0] - start[0]
    return max(across / 2, 32) if across >= 0 else min(60 - across / 3, 200)


def is_curve_clear(start: Point, end: Point, boxes: Sequence[Box]) -> bool:
    (x0, y0), (x3, y3) = start, end
    if x3 - x0 < 16:
        return False
    top, bottom, pull = min(y0, y3) - _CLEARANCE, max(y0, y3) + _CLEARANCE, pull_of(start, end)
    near = [box for box in boxes if box[0] < x3 - 1 and box[2] > x0 + 1 and box[1] < bottom and box[3] > top]
    steps = min(400, 8 + int((x3 - x0 + bottom - top) / 10)) if near else 0
    for step in range(1, steps):
        t = step / steps
        ease = t * t * (3 - 2 * t)
        x, y = x0 + (x3 - x0) * ease + 3 * pull * t * (1 - t) * (1 - 2 * t), y0 + (y3 - y0) * ease
        for left, upper, right, lower in near:
            if left - _CLEARANCE < x < right + _CLEARANCE and upper - _CLEARANCE < y < lower + _CLEARANCE:
                return False
    return True


def corners_between(start: Point, end: Point, boxes: Sequence[Box], margin: float) -> list[Point] | None:
    """From an output, heading right, to an input, heading right. None if there is no way, or it is too hard to find."""
    if len(boxes) > _MOST_BOXES:
        return None
    first, last = start[0] + _stub(start, 1, boxes, margin), end[0] - _stub(end, -1, boxes, margin)
    # No way leads round a card that lies over an end of the wire.
    boxes = [box for box in boxes if not (_covers(box, first, start[1]) or _covers(box, last, end[1]))]
    xs = sorted({first, last, *(box[0] - margin for box in boxes), *(box[2] + margin for box in boxes)})
    ys = sorted({start[1], end[1], *(box[1] - margin for box in boxes), *(box[3] + margin for box in boxes)})
    # For each line of the grid, a bit for each stretch of it that runs through a card.
    shut_across, shut_down = [0] * len(ys), [0] * len(xs)
    for left, top, right, bottom in boxes:
        columns = range(bisect_right(xs, left - _CLEARANCE), bisect_left(xs, right + _CLEARANCE))
        rows = range(bisect_right(ys, top - _CLEARANCE), bisect_left(ys, bottom + _CLEARANCE))
        for lines, crossed, shut in ((rows, columns, shut_across), (columns, rows, shut_down)):
            bits = (1 << crossed.stop) - (1 << max(0, crossed.start - 1))
            for line in lines:
                shut[line] |= bits
    goal = (xs.index(last), ys.index(end[1]))
    origin = (xs.index(first), ys.index(start[1]), 0)
    came_from: dict[tuple[int, int, int], tuple[int, int, int]] = {}
    # Of equally good steps the furthest along is taken first, which is why the cost is kept negative.
    pending = [(0.0, 0.0, origin, origin)]
    while pending and len(came_from) < _MOST_STEPS:
        _, spent, state, before = heapq.heappop(pending)
        if state in came_from:
            continue
        came_from[state] = before
        column, row, heading = state
        if (column, row) == goal and heading != 2:
            trail = [state]
            while trail[-1] != origin:
                trail.append(came_from[trail[-1]])
            return _corners([start, *((xs[at[0]], ys[at[1]]) for at in reversed(trail)), end])
        for turn in (0, 1, 3):
            ahead = (heading + turn) % 4
            i, j = column + _HEADINGS[ahead][0], row + _HEADINGS[ahead][1]
            if not (0 <= i < len(xs) and 0 <= j < len(ys)) or (i, j, ahead) in came_from:
                continue
            if (shut_across[j] >> min(i, column) if j == row else shut_down[i] >> min(j, row)) & 1:
                continue
            cost = abs(xs[i] - xs[column]) + abs(ys[j] - ys[row]) + (_BEND if turn else 0) - spent
            across, down = last - xs[i], end[1] - ys[j]
            bends = (3 if across < 0 else 1) if ahead % 2 else 2 if ahead else 4 if across < 0 else 2 if down else 0
            heapq.heappush(pending, (cost + abs(across) + abs(down) + bends * _BEND, -cost, (i, j, ahead), state))
    return None


def _covers(box: Box, x: float, y: float) -> bool:
    return box[0] - _CLEARANCE < x < box[2] + _CLEARANCE and box[1] - _CLEARANCE < y < box[3] + _CLEARANCE


def _stub(port: Point, direction: int, boxes: Sequence[Box], margin: float) -> float:
    """How far a wire goes straight from its port: the margin, or half the way to a card that is closer."""
    x, y = port
    level = (box for box in boxes if box[1] - _CLEARANCE < y < box[3] + _CLEARANCE)
    gaps = (box[0] - x if direction > 0 else x - box[2] for box in level)
    return min((gap / 2 for gap in gaps if 0 < gap <= margin + _CLEARANCE), default=margin)


def _corners(points: list[Point]) -> list[Point]:
    bends = (
        point
        for before, point, after in zip(points, points[1:], points[2:], strict=False)
        if before[0] != after[0] and before[1] != after[1]
    )
    return [points[0], *bends, points[-1]]
