"""The line diff: which lines differ between two texts. Merges, diff panes and printed diffs all use it.

Whether two edits touch depends on where a diff puts each of them, so this one makes git's choices: a shortest edit
script (Myers, 1986) over the lines that could match, with each block then slid to where git leaves it.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, pairwise, repeat
from operator import sub
from typing import Generic, TypeVar

from msgspec import Struct

_Line = TypeVar("_Line", str, bytes)
_Box = tuple[int, int, int, int]
"""The part of the search that is `old[left:right]` against `new[top:bottom]`."""
_Blocks = dict[int, int]
"""Sizes of the runs of changed lines, by how many unchanged lines come before each. Both texts share these slots."""

_USUAL_EFFORT = 400_000
_LONGEST_SEARCH = 256
_NEIGHBOURHOOD = 100
_STRIDES = (128, 12)
_NOVEL = 0
_LONG_TEXT = 2000
_ANCHOR_SPACING = 64
_CONTEXT_LINES = 3


class Hunk(Struct, frozen=True, gc=False):
    """The lines `old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class DiffLines(Generic[_Line]):
    """The lines of one text, kept for comparing it with several others."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        self.all: Sequence[_Line] = lines

    @cached_property
    def coded(self) -> tuple[dict[_Line, int], list[int], set[int]]:
        """A number for each distinct line, the text as those numbers, and their set. They compare far quicker."""
        codes: dict[_Line, int] = {}
        return codes, list(map(codes.setdefault, self.all, count(_NOVEL + 1))), set(codes.values())


def find_hunks(old: Sequence[str], new: Sequence[str], effort: int = _USUAL_EFFORT) -> list[Hunk]:
    """Where two lists of lines, or of words, differ. `effort` bounds the steps of the search.

    It is for screens, so long texts are first cut at lines that occur once in each. That is quicker, if less like git.
    """
    return hunks_between(DiffLines(old), DiffLines(new), effort, cut_first=True)


def unified_diff(old: Sequence[str], new: Sequence[str], short_ranges: bool = True) -> Iterator[str]:
    """The `@@` lines and the marked lines of a unified diff, without the two lines that name the files.

    No line end is added. With `short_ranges`, a range of one line is written `3` and not `3,1`.
    """

    def span(start: int, end: int) -> str:
        if short_ranges and end - start == 1:
            return str(end)
        return f"{start + 1},{end - start}" if end > start else f"{start},0"

    groups: list[list[Hunk]] = []
    for hunk in hunks_between(DiffLines(old), DiffLines(new)):
        if groups and hunk.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT_LINES:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    for group in groups:
        first, last = group[0], group[-1]
        before, after = min(_CONTEXT_LINES, first.old_start), min(_CONTEXT_LINES, len(old) - last.old_end)
        done, end = first.old_start - before, last.old_end + after
        yield f"@@ -{span(done, end)} +{span(first.new_start - before, last.new_end + after)} @@"
        for hunk in group:
            yield from map(" ".__add__, old[done : hunk.old_start])
            yield from map("-".__add__, old[hunk.old_start : hunk.old_end])
            yield from map("+".__add__, new[hunk.new_start : hunk.new_end])
            done = hunk.old_end
        yield from map(" ".__add__, old[done:end])


def hunks_between(
    old: DiffLines[_Line], new: DiffLines[_Line], effort: int = _USUAL_EFFORT, cut_first: bool = False
) -> list[Hunk]:
    """The hunks that turn one text into the other, in order."""
    codes, a, distinct = old.coded
    b = list(map(codes.get, new.all, repeat(_NOVEL)))
    head = common_start(a, 0, b, 0, min(len(a), len(b)))
    tail = common_end(a, len(a), b, len(b), min(len(a), len(b)) - head)
    old_aside, old_rest = _set_aside(a, head, len(a) - tail, distinct.difference(b), b)
    new_aside, new_rest = _set_aside(b, head, len(b) - tail, {_NOVEL}, a)
    search = _Search(old_rest, new_rest, effort, cut_first)
    removed, added = _blocks(old_aside, search.removed, head), _blocks(new_aside, search.added, head)
    removed = _slide(old.all, removed, added)
    added = _slide(new.all, added, removed)
    hunks, old_shift, new_shift = [], 0, 0
    for slot in sorted(removed.keys() | added.keys()):
        old_start, new_start = slot + old_shift, slot + new_shift
        old_shift += removed.get(slot, 0)
        new_shift += added.get(slot, 0)
        hunks.append(Hunk(old_start, slot + old_shift, new_start, slot + new_shift))
    return hunks


def common_start(a: Sequence[object], i: int, b: Sequence[object], j: int, most: int) -> int:
    """How many lines agree from `a[i]` and `b[j]` on. Slices are compared first, which is far quicker than a loop."""
    same = 0
    for stride in _STRIDES:
        while (far := same + stride) < most and a[i + far] == b[j + far]:
            if a[i + same : i + far] != b[j + same : j + far]:
                break
            same = far
    while same < most and a[i + same] == b[j + same]:
        same += 1
    return same


def common_end(a: Sequence[object], i: int, b: Sequence[object], j: int, most: int) -> int:
    """How many lines agree just before `a[i]` and `b[j]`."""
    same = 0
    for stride in _STRIDES:
        while (far := same + stride) < most and a[i - far] == b[j - far]:
            if a[i - far : i - same] != b[j - far : j - same]:
                break
            same = far
    while same < most and a[i - same - 1] == b[j - same - 1]:
        same += 1
    return same


def _set_aside(
    lines: list[int], start: int, end: int, unmatched: set[int], other: list[int]
) -> tuple[list[int], list[int]]:
    """The places of the lines that count as changed without a search, and the other lines."""
    places = list(compress(count(start), map(unmatched.__contains__, lines[start:end])))
    if 2 in map(sub, places[2:], places):
        places = sorted([*places, *_filler(lines, start, end, places, other)])
    rest: list[int] = []
    for place in places:
        rest += lines[start:place]
        start = place + 1
    return places, rest + lines[start:end]


def _filler(lines: list[int], start: int, end: int, unmatched: list[int], other: list[int]) -> Iterator[int]:
    """Very common lines, such as blank ones, in the midst of new text. Matching them would only cut it up."""
    often = min(1 << (len(lines).bit_length() + 1) // 2, 1024)
    common = {line for line, times in Counter(other).items() if times >= often}
    if not common:
        return
    for before, after in pairwise(unmatched):
        if after - before == 1 or after - before > _NEIGHBOURHOOD or not common.issuperset(lines[before + 1 : after]):
            continue
        near = bisect_right(unmatched, before)
        novel = set(unmatched[max(0, near - _NEIGHBOURHOOD) : near + _NEIGHBOURHOOD])
        for place in range(before + 1, after):
            new_lines, common_lines = 0, 2
            above = range(place - 1, max(place - _NEIGHBOURHOOD, start) - 1, -1)
            for side in (above, range(place + 1, min(place + _NEIGHBOURHOOD + 1, end))):
                for neighbour in side:
                    if neighbour in novel:
                        new_lines += 1
                    elif lines[neighbour] in common:
                        common_lines += 1
                    else:
                        break
            if new_lines > 3 * common_lines:
                yield place


class _Search:
    """Halves the problem at the middle of a shortest edit script, again and again.

    The work is bounded. What is left when it runs out counts as changed: that may show a needless conflict, but it
    can't lose a line.
    """

    def __init__(self, old: list[int], new: list[int], effort: int, cut_first: bool) -> None:
        self._old, self._new = old, new
        self._steps_left = effort + 2 * len(old)
        self.removed: list[int] = []
        self.added: list[int] = []
        boxes = [] if old == new else [(0, len(old), 0, len(new))]
        while boxes:
            left, right, top, bottom = boxes.pop()
            same = common_start(old, left, new, top, min(right - left, bottom - top))
            left, top = left + same, top + same
            same = common_end(old, right, new, bottom, min(right - left, bottom - top))
            right, bottom = right - same, bottom - same
            box = (left, right, top, bottom)
            cuts = []
            if left < right and top < bottom:
                cuts = self._anchors(box, _ANCHOR_SPACING) if cut_first and right - left > _LONG_TEXT else []
                cuts = cuts or self._middle(box) or self._anchors(box)
            if cuts:
                boxes += self._cut(box, cuts)
            else:
                self.removed += range(left, right)
                self.added += range(top, bottom)

    def _cut(self, box: _Box, cuts: list[tuple[int, int]]) -> list[_Box]:
        """The boxes between the cuts in which the texts differ."""
        left, right, top, bottom = box
        corners = pairwise([(left, top), *cuts, (right, bottom)])
        return [(x, far_x, y, far_y) for (x, y), (far_x, far_y) in corners if self._old[x:far_x] != self._new[y:far_y]]

    def _middle(self, box: _Box) -> list[tuple[int, int]]:
        """Where the searches from both corners meet. Each maps a diagonal, x - y, to the furthest x on it."""
        left, right, top, bottom = box
        old, new = self._old, self._new
        first, last = left - top, right - bottom
        odd = (first - last) % 2
        forward, backward = {first: left}, {last: right}
        for cost in range(1, _LONGEST_SEARCH + 1):
            if self._steps_left < 0:
                break
            self._steps_left -= 2 * cost
            earlier, forward = forward, {}
            for diagonal in _diagonals(first, cost, box):
                x = max(earlier.get(diagonal - 1, -2) + 1, earlier.get(diagonal + 1, -1))
                y = x - diagonal
                if x < right and y < bottom and old[x] == new[y]:
                    x += common_start(old, x, new, y, min(right - x, bottom - y))
                forward[diagonal] = x
                if odd and backward.get(diagonal, x + 1) <= x:
                    return [(x, x - diagonal)]
            earlier, backward = backward, {}
            for diagonal in _diagonals(last, cost, box):
                x = min(earlier.get(diagonal - 1, right + 1), earlier.get(diagonal + 1, right + 2) - 1)
                y = x - diagonal
                if x > left and y > top and old[x - 1] == new[y - 1]:
                    x -= common_end(old, x, new, y, min(x - left, y - top))
                backward[diagonal] = x
                if not odd and forward.get(diagonal, x - 1) >= x:
                    return [(x, x - diagonal)]
        return []

    def _anchors(self, box: _Box, spacing: int = 1) -> list[tuple[int, int]]:
        """For texts too long or too far apart to search: cut at the lines that occur once in each."""
        left, right, top, bottom = box
        if self._steps_left < -4 * (len(self._old) + len(self._new)):
            return []
        self._steps_left -= (right - left + bottom - top) // 4
        matches = _unique_matches(self._old[left:right], self._new[top:bottom], spacing)
        return [(left + x, top + y) for x, y in matches]


def _unique_matches(old: list[int], new: list[int], spacing: int = 1) -> list[tuple[int, int]]:
    """The places of as many lines as can be that occur once in each text, and in the same order in both.

    Of the old text, only one line in `spacing` is considered.
    """
    considered = set(old[::spacing]).__contains__
    old_counts, new_counts = Counter(filter(considered, old)), Counter(filter(considered, new))
    places = compress(count(), map(considered, new))
    place_in_new = {new[y]: y for y in places if new_counts[new[y]] == 1 == old_counts[new[y]]}
    # A longest increasing subsequence. `ends[n]` is the lowest place in `new` at which a chain of n + 1 lines ends.
    ends: list[int] = []
    matches: list[tuple[int, int, int]] = []
    for x in range(0, len(old), spacing):
        if (y := place_in_new.get(old[x])) is not None:
            length = bisect_left(ends, y)
            ends[length : length + 1] = [y]
            matches.append((x, y, length))
    chain: list[tuple[int, int]] = []
    for x, y, length in reversed(matches):
        if length == len(ends) - len(chain) - 1:
            chain.append((x, y))
    return chain[::-1]


def _diagonals(centre: int, cost: int, box: _Box) -> range:
    left, right, top, bottom = box
    highest = min(centre + cost, right - top)
    return range(highest - (centre + cost - highest) % 2, max(centre - cost, left - bottom) - 1, -2)


def _blocks(aside: list[int], found: list[int], head: int) -> _Blocks:
    """`found` counts among the lines that were searched."""
    if found:
        slots = list(map(sub, aside, count()))
        aside = sorted(aside + [head + place + bisect_right(slots, head + place) for place in found])
    return Counter(map(sub, aside, count()))


def _slide(lines: Sequence[Hashable], blocks: _Blocks, others: _Blocks) -> _Blocks:
    """A block among repeated lines could sit in several places. It joins any block that it can reach, and ends
    opposite a block of the other text, or else as low as it goes."""
    waiting = list(blocks.items())[::-1]
    placed: list[tuple[int, int]] = []
    shift, total = 0, len(lines)
    while waiting:
        slot, size = waiting.pop()
        size_before = 0
        while size != size_before:
            size_before = size
            while slot and lines[slot + shift - 1] == lines[slot + shift + size - 1]:
                slot -= 1
                if placed and placed[-1][0] == slot:
                    joined = placed.pop()[1]
                    size, shift = size + joined, shift - joined
            opposite = slot if slot in others else None
            while slot + shift + size < total and lines[slot + shift] == lines[slot + shift + size]:
                slot += 1
                if waiting and waiting[-1][0] == slot:
                    size += waiting.pop()[1]
                if slot in others:
                    opposite = slot
        placed.append((slot if opposite is None else opposite, size))
        shift += size
    return dict(placed)
