"""Two texts, matched line by line and word by word."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, repeat, zip_longest

NO_LINE = -1
Pair = tuple[int, int, bool]
"""A line of the old text and one of the new, either of which may be NO_LINE, and whether they differ."""
Ranges = list[tuple[int, int]]

_WORD = re.compile(r"\w+|\s+|.")
_MOST_WORDS_MATCHED = 300
_LEAST_IN_COMMON = 0.3


class Comparison:
    def __init__(self, old: str, new: str) -> None:
        from patiencediff import PatienceSequenceMatcher

        if not any(text.count("\n") != text.count("\r\n") for text in (old, new)):
            old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        self.old, self.new = old.split("\n") if old else [], new.split("\n") if new else []
        # A last line end counts as a line only where the other text lacks it.
        if all(not lines or not lines[-1] for lines in (self.old, self.new)):
            del self.old[-1:], self.new[-1:]
        self._steps = [
            (tag != "equal", range(old_start, old_end), range(new_start, new_end))
            for tag, old_start, old_end, new_start, new_end in PatienceSequenceMatcher(
                None, self.old, self.new
            ).get_opcodes()
        ]
        changed = [(before, after) for differs, before, after in self._steps if differs]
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
        for differs, before, after in self._steps:
            start = len(rows)
            if not differs:
                rows += zip(before, after, repeat(False))
                continue
            if unified:
                rows += [*zip(before, repeat(NO_LINE), repeat(True)), *zip(repeat(NO_LINE), after, repeat(True))]
            else:
                rows += [(old, new, True) for old, new in zip_longest(before, after, fillvalue=NO_LINE)]
            changes.append(range(start, len(rows)))
        return rows, changes


def changed_words(old: str, new: str) -> tuple[Ranges, Ranges]:
    """Where two lines differ. Nothing, for lines so unlike that all would be marked."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    middles = before[head : len(before) - tail], after[head : len(after) - tail]
    steps = [(0, len(middles[0]), 0, len(middles[1]))]
    if max(map(len, middles)) <= _MOST_WORDS_MATCHED:
        steps = [step[1:] for step in SequenceMatcher(None, *middles, False).get_opcodes() if step[0] != "equal"]
    marks: tuple[Ranges, Ranges] = ([], [])
    for side, words in enumerate((before, after)):
        starts = list(accumulate(map(len, words), initial=0))
        for step in steps:
            start, end = starts[head + step[2 * side]], starts[head + step[2 * side + 1]]
            if marks[side] and not (old, new)[side][marks[side][-1][1] : start].strip():
                start = marks[side].pop()[0]
            if start < end:
                marks[side].append((start, end))
    kept = len(old.strip()) - sum(end - start for start, end in marks[0])
    return marks if kept >= _LEAST_IN_COMMON * min(len(old.strip()), len(new.strip())) else ([], [])


def _in_common(first: list[str], second: list[str]) -> int:
    unequal = (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(first), len(second)))
