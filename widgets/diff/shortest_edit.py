"""Myers' algorithm, for where a patience diff finds no unique line to hold on to, and for words."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

Change = tuple[range, range]
"""What is taken out of the old sequence, and what of the new one takes its place."""


def hunks_for_now(old: Sequence[str], new: Sequence[str], effort: int = 4_000_000) -> list[Any]:
    changes = shortest_edit(old, new, effort)
    return [SimpleNamespace(old_start=a.start, old_end=a.stop, new_start=b.start, new_end=b.stop) for a, b in changes]


def shortest_edit(old: Sequence[str], new: Sequence[str], effort: int) -> list[Change]:
    """If that takes more than `effort` steps, all of one is replaced by all of the other."""
    # By diagonal (x - y): how far it has got, and the equal stretches on its way, as a linked list.
    reach: dict[int, tuple[int, Any]] = {1: (0, None)}
    distance = 0
    while effort > 0:
        for diagonal in range(-distance, distance + 1, 2):
            inserts = diagonal == -distance or (
                diagonal != distance and reach[diagonal - 1][0] < reach[diagonal + 1][0]
            )
            x, trail = reach[diagonal + 1 if inserts else diagonal - 1]
            x += not inserts
            start, y = x, x - diagonal
            while x < len(old) and y < len(new) and old[x] == new[y]:
                x, y = x + 1, y + 1
            reach[diagonal] = (x, trail := (start, start - diagonal, x, y, trail) if x > start else trail)
            if x >= len(old) and y >= len(new):
                return _between(trail, len(old), len(new))
            effort -= 4 + x - start
        distance += 1
    return [(range(len(old)), range(len(new)))]


def _between(trail: Any, old_end: int, new_end: int) -> list[Change]:
    changes = []
    while trail:
        old_start, new_start, x, y, trail = trail
        changes.append((range(x, old_end), range(y, new_end)))
        old_end, new_end = old_start, new_start
    changes.append((range(old_end), range(new_end)))
    return [change for change in reversed(changes) if any(change)]
