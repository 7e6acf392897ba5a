"""Two texts, matched line by line and word by word."""

import re
from itertools import accumulate, repeat, zip_longest

from widgets.diff.shortest_edit import Change, shortest_edit

NO_LINE = -1
Pair = tuple[int, int, bool]
"""A line of the old text and one of the new, either of which may be NO_LINE, and whether they differ."""
Ranges = list[tuple[int, int]]

_WORD = re.compile(r"\w+|\s+|.")
_EFFORT_FOR_LINES, _EFFORT_FOR_WORDS = 400_000, 10_000
_LEAST_IN_COMMON = 0.3


class TextComparison:
    def __init__(self, old: str, new: str) -> None:
        # A BOM and CRLF are shown only where the texts differ in them.
        if old[:1] == new[:1] == "\ufeff":
            old, new = old[1:], new[1:]
        if not any(text.count("\n") != text.count("\r\n") for text in (old, new)):
            old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        self.old, self.new = old.split("\n") if old else [], new.split("\n") if new else []
        # A last line end counts as a line only where the other text lacks it.
        if all(not lines or not lines[-1] for lines in (self.old, self.new)):
            del self.old[-1:], self.new[-1:]
        changed = self._changed = _changed_lines(self.old, self.new)
        self.changes = len(changed)
        self.removed = sum(len(before) for before, _ in changed)
        self.added = sum(len(after) for _, after in changed)
        self.counterparts: tuple[dict[int, int], dict[int, int]] = ({}, {})
        """For a changed line of each text, the line of the other that stands in its place."""
        for before, after in changed:
            self.counterparts[0].update(zip(before, after, strict=False))
            self.counterparts[1].update(zip(after, before, strict=False))

    def rows(self, unified: bool) -> tuple[list[Pair], list[range]]:
        """The rows to show, and those of each change."""
        rows: list[Pair] = []
        changes = []
        old_end = new_end = 0
        for before, after in self._changed:
            rows += zip(range(old_end, before.start), range(new_end, after.start), repeat(False))
            start, old_end, new_end = len(rows), before.stop, after.stop
            if unified:
                rows += [*zip(before, repeat(NO_LINE), repeat(True)), *zip(repeat(NO_LINE), after, repeat(True))]
            else:
                rows += [(old, new, True) for old, new in zip_longest(before, after, fillvalue=NO_LINE)]
            changes.append(range(start, len(rows)))
        rows += zip(range(old_end, len(self.old)), range(new_end, len(self.new)), repeat(False))
        return rows, changes


def _changed_lines(old: list[str], new: list[str]) -> list[Change]:
    from patiencediff import PatienceSequenceMatcher

    changes: list[Change] = []
    for tag, a, a_end, b, b_end in PatienceSequenceMatcher(None, old, new).get_opcodes():
        before, after = old[a:a_end], new[b:b_end]
        if tag == "replace" and not set(before).isdisjoint(after):
            effort = _EFFORT_FOR_LINES * (len(before) + len(after)) // (len(old) + len(new))
            changes += [
                (range(a + x.start, a + x.stop), range(b + y.start, b + y.stop))
                for x, y in shortest_edit(before, after, effort)
            ]
        elif tag != "equal":
            changes.append((range(a, a_end), range(b, b_end)))
    return changes


def changed_words(old: str, new: str) -> tuple[Ranges, Ranges]:
    """Where two lines differ. Nothing, for lines so unlike that all would be marked."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    middles = before[head : len(before) - tail], after[head : len(after) - tail]
    steps = shortest_edit(*middles, _EFFORT_FOR_WORDS)
    marks: tuple[Ranges, Ranges] = ([], [])
    for side, words in enumerate((before, after)):
        starts = list(accumulate(map(len, words), initial=0))
        for step in steps:
            start, end = starts[head + step[side].start], starts[head + step[side].stop]
            if marks[side] and not (old, new)[side][marks[side][-1][1] : start].strip():
                start = marks[side].pop()[0]
            if start < end:
                marks[side].append(_without_padding((old, new)[side], start, end))
    kept = len(old.strip()) - sum(end - start for start, end in marks[0])
    return marks if kept >= _LEAST_IN_COMMON * min(len(old.strip()), len(new.strip())) else ([], [])


def _without_padding(line: str, start: int, end: int) -> tuple[int, int]:
    words = line[start:end].strip()
    return (at := line.index(words, start), at + len(words)) if words else (start, end)


def _in_common(first: list[str], second: list[str]) -> int:
    unequal = (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(first), len(second)))
