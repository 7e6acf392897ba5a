"""Two texts, matched line by line and word by word."""

import re
from itertools import accumulate, repeat, zip_longest

from widgets.code.hunks import FindHunks

NO_LINE = -1
Pair = tuple[int, int, bool]
"""A line of the old text and one of the new, either of which may be NO_LINE, and whether they differ."""
Ranges = list[tuple[int, int]]

_WORD = re.compile(r"\w+|\s+|.")
_EFFORT_FOR_WORDS = 5000
_LEAST_IN_COMMON = 0.3


class TextComparison:
    def __init__(self, old: str, new: str, find_hunks: FindHunks) -> None:
        # A BOM and CRLF are shown only where the texts differ in them.
        if old[:1] == new[:1] == "\ufeff":
            old, new = old[1:], new[1:]
        if "\r" in old + new and all(text.count("\n") == text.count("\r\n") for text in (old, new)):
            old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        self.old, self.new = old.split("\n") if old else [], new.split("\n") if new else []
        # A last line end counts as a line only where the other text lacks it.
        if all(not lines or not lines[-1] for lines in (self.old, self.new)):
            del self.old[-1:], self.new[-1:]
        changed = self._changed = [
            (range(hunk.old_start, hunk.old_end), range(hunk.new_start, hunk.new_end))
            for hunk in find_hunks(self.old, self.new)
        ]
        self.find_hunks = find_hunks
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


def changed_words(old: str, new: str, find_hunks: FindHunks) -> tuple[Ranges, Ranges]:
    """Where two lines differ. Nothing, for lines so unlike that all would be marked."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    hunks = find_hunks(before, after, _EFFORT_FOR_WORDS)
    removed = _marks(old, before, [(hunk.old_start, hunk.old_end) for hunk in hunks])
    added = _marks(new, after, [(hunk.new_start, hunk.new_end) for hunk in hunks])
    kept = len(old.strip()) - sum(end - start for start, end in removed)
    return (removed, added) if kept >= _LEAST_IN_COMMON * min(len(old.strip()), len(new.strip())) else ([], [])


def _marks(line: str, words: list[str], changed: Ranges) -> Ranges:
    """Ranges of words as ranges of characters. Two with only spaces between them become one."""
    starts = list(accumulate(map(len, words), initial=0))
    marks: Ranges = []
    for first, last in changed:
        start, end = starts[first], starts[last]
        if marks and not line[marks[-1][1] : start].strip():
            start, _ = marks.pop()
        if start < end:
            marks.append(_without_padding(line, start, end))
    return marks


def _without_padding(line: str, start: int, end: int) -> tuple[int, int]:
    words = line[start:end].strip()
    return (at := line.index(words, start), at + len(words)) if words else (start, end)
