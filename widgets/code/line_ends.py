"""Puts a text's own line ends and BOM back after editing, since Qt knows one kind of line end."""

import re
from collections import Counter
from collections.abc import Sequence

from widgets.code.hunks import ChangedLines, FindHunks

# Everything at which Qt starts a new block.
_BREAK = re.compile("(\r\n|[\n\r\u2029\ufdd0\ufdd1])")
_BOM = "\ufeff"


class LineEnds:
    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        pieces = _BREAK.split(text[len(self._bom) :])
        self.lines, self._ends = pieces[::2], pieces[1::2]

    def restore(self, lines: list[str], find_hunks: FindHunks | None) -> str:
        """Each line that is still there keeps its end. A new line gets the usual one."""
        counts = Counter(self._ends)
        usual = "\r\n" if counts["\r\n"] > counts["\n"] else "\n"
        if counts.keys() <= {usual}:
            return self._bom + usual.join(lines)
        if lines == self.lines:
            ends = [*self._ends, usual]
        elif find_hunks:
            ends = self._ends_after(find_hunks(self.lines, lines), usual)
        else:
            ends = [usual] * len(lines)
        ends[-1] = ""
        for index in range(len(lines) - 1):
            # These two would be read back as one end.
            if ends[index] == "\r" and not lines[index + 1] and ends[index + 1] == "\n":
                ends[index + 1] = "\r\n"
        return self._bom + "".join(line + end for line, end in zip(lines, ends, strict=True))

    def _ends_after(self, hunks: Sequence[ChangedLines], usual: str) -> list[str]:
        """Lines that were changed one for one keep their ends too."""
        ends = [*self._ends, usual]
        for hunk in reversed(hunks):
            if (added := hunk.new_end - hunk.new_start) != hunk.old_end - hunk.old_start:
                ends[hunk.old_start : hunk.old_end] = [usual] * added
        return ends
