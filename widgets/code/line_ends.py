"""Qt knows one kind of line end. This puts a text's own back, and its BOM."""

import re
from collections import Counter

# Everything at which Qt starts a new block.
_BREAK = re.compile("(\r\n|[\n\r\u2029\ufdd0\ufdd1])")
_BOM = "\ufeff"


class LineEnds:
    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        pieces = _BREAK.split(text[len(self._bom) :])
        self.lines, self._ends = pieces[::2], pieces[1::2]

    def restore(self, lines: list[str]) -> str:
        """Each line that is still there keeps its end. A new line gets the usual one."""
        counts = Counter(self._ends)
        usual = "\r\n" if counts["\r\n"] > counts["\n"] else "\n"
        if counts.keys() <= {usual}:
            return self._bom + usual.join(lines)
        from patiencediff import PatienceSequenceMatcher

        ends, before = [usual] * len(lines), [*self._ends, usual]
        for _, old, old_end, new, new_end in PatienceSequenceMatcher(None, self.lines, lines).get_opcodes():
            if old_end - old == new_end - new:
                ends[new:new_end] = before[old:old_end]
        ends[-1] = ""
        for index in range(len(lines) - 1):
            # These two would be read back as one end.
            if ends[index] == "\r" and not lines[index + 1] and ends[index + 1] == "\n":
                ends[index + 1] = "\r\n"
        return self._bom + "".join(line + end for line, end in zip(lines, ends, strict=True))
