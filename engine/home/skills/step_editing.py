"""Adds, removes and moves the steps of a SKILL.md. The numbers follow, and the other bytes stay."""

import re
from itertools import pairwise

from msgspec import Struct

from engine.errors import InvalidInput, Refused
from engine.home.skills.document import spans_of
from engine.home.skills.frontmatter import with_line_feeds
from engine.home.skills.outline import Outline
from engine.home.skills.step_candidates import runs_of
from engine.home.skills.steps import parse_workflow

_WORDS = "one two three four five six seven eight"
_COUNTING = [
    *(style.split() for style in (_WORDS, _WORDS.title(), _WORDS.upper(), "I II III IV V VI VII VIII IX X")),
    *map(list, ("ABCDEFGH", "一二三四五六七八九十", "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳", "❶❷❸❹❺❻❼❽❾❿")),
]
"""The ways of counting other than by digits."""
_NUMBER = re.compile(
    rf"(?P<whole>\d+|[一二三四五六七八九十①-⑳❶-❿]|(?<=\w\s)(?:[IVX]{{1,4}}|[A-H]|(?i:{_WORDS.replace(' ', '|')}))\b)"
    r"(?P<part>(?:\.\d{1,2}\b)?(?:[a-z]\b)?)"
)
_AFTER_NUMBER = re.compile(r"[\ufe0f\u20e3]*(?:/\d+)?(?: ?(?:步|阶段|階段|단계))?[-–—:：.)、．）·→| \t\xa0]*")
_UNNUMBERED_START = re.compile(r"\s*(?:#+|[-*+])\s+(?:\[ \]\s+)?")
_FILLER = re.compile(r"(?:\s|---+|\*\*\*+)*")
_LINE_END = re.compile(r"\r\n?|\n")
_INDENT = re.compile(r"(?<=[\r\n])( +)(?=\S)")
_NESTED_BLOCK = re.compile(r"\n[ \t]*\r?\n +\S|[\r\n] +(?:[-*+] |\d+[.)] |```|~~~|[>|#<])")
"""What only its indent keeps in a list item. A line that merely goes on with a paragraph needs none."""
_MENTION = re.compile(r"(?i)\b(?:steps?|phases?) \d")


class _Step(Struct, frozen=True):
    """A step's text, cut around its number."""

    before: str
    whole: str
    part: str
    """What makes it a step between two others: the ".5" of "2.5", or the "b" of "2b"."""
    after: str

    @property
    def text(self) -> str:
        return self.before + self.whole + self.part + self.after


class StepEditor:
    """Each method gives the new text of the file. Steps count from 0."""

    def __init__(self, text: str) -> None:
        found = parse_workflow(text)
        if not found.steps:
            raise InvalidInput("This skill has no steps to arrange. Edit its text.")
        spans, self._rule = spans_of(text, found.steps), found.rule
        self._steps = [self._cut(text[start:end]) for start, end in spans]
        self._head, self._tail = text[: spans[0][0]], text[spans[-1][1] :]
        self._gaps = [text[end:start] for (_, end), (start, _) in pairwise(spans)]
        """What is between the steps. It stays in its place."""
        if any(step.text.startswith("<") for step in self._steps):
            raise Refused("These steps are marked by tags, so they can only be arranged in the text.")

    @property
    def mentions_numbers(self) -> bool:
        """Whether the text refers to a step by its number, which no edit here follows."""
        pieces = [self._head, self._tail, *self._gaps, *(step.after for step in self._steps)]
        return any(map(_MENTION.search, pieces))

    def move(self, index: int, to: int) -> str:
        """`to` is its place afterwards. Each place keeps its number."""
        self._check(index, to)
        moved = list(self._steps)
        moved.insert(to, moved.pop(index))
        steps = [self._numbered(step, place.whole, place.part) for step, place in zip(moved, self._steps, strict=True)]
        return self._joined(steps, self._gaps)

    def remove(self, index: int) -> str:
        self._check(index)
        later = self._shifted(self._steps[index + 1 :], 0 if self._steps[index].part else -1)
        gaps = list(self._gaps)
        beside = [place for place in (index, index - 1) if 0 <= place < len(gaps)]
        head, tail = self._head, self._tail
        if spare := [place for place in beside if _FILLER.fullmatch(gaps[place])]:
            del gaps[spare[0]]
        elif index == 0:
            head += _LINE_END.sub("", gaps.pop(0), count=1)
        elif index == len(gaps):
            tail = gaps.pop() + _LINE_END.sub("", tail, count=1)
        else:
            gaps[index - 1 : index + 1] = [gaps[index - 1] + _LINE_END.sub("", gaps[index], count=1)]
        return self._joined([*self._steps[:index], *later], gaps, head, tail)

    def add(self, index: int, words: str) -> str:
        """A step of one line, written like its neighbour. `index` is its place afterwards."""
        if index != len(self._steps):
            self._check(index)
        if not (words := " ".join(words.split())):
            raise InvalidInput("Say what the step does.")
        neighbour = self._steps[max(index - 1, 0)]
        new = self._like(neighbour, words)
        if index:
            [new] = self._shifted([new], 1)
        nearest = sorted(range(len(self._gaps)), key=lambda place: abs(place - index))
        fillers = [self._gaps[place] for place in nearest if _FILLER.fullmatch(self._gaps[place])]
        gaps = list(self._gaps)
        gaps.insert(max(index - 1, 0), fillers[0] if fillers else 2 * _LINE_END.findall(gaps[0])[0])
        return self._joined([*self._steps[:index], new, *self._shifted(self._steps[index:], 1)], gaps)

    def _check(self, *places: int) -> None:
        for place in places:
            if not 0 <= place < len(self._steps):
                raise InvalidInput(f"There is no step {place + 1}. The skill has {len(self._steps)}.")

    def _cut(self, text: str) -> _Step:
        found = None if self._rule in ("subsections", "bullets") else _NUMBER.search(text)
        if not found:
            return _Step("", "", "", text)
        return _Step(text[: found.start()], found["whole"], found["part"], text[found.end() :])

    def _like(self, neighbour: _Step, words: str) -> _Step:
        if not neighbour.whole:
            start = _UNNUMBERED_START.match(neighbour.after)
            return _Step("", "", "", (start[0] if start else "- ") + words)
        line = _LINE_END.split(neighbour.after)[0]
        found = _AFTER_NUMBER.match(line)
        assert found
        lead, is_bold = found[0], "**" in neighbour.before
        if is_bold and (closed := re.match(r"\*\*[-–—:.| ]*", line[len(lead) :])):
            lead, is_bold = lead + closed[0], False
        if lead == line:
            lead = lead.rstrip() + " " if lead.strip() else ": "
        end = "**" if is_bold else ""
        if self._rule == "numbered-table":
            words, end = words.replace("|", r"\|"), end + " |" * line[len(lead) :].count("|")
        return _Step(neighbour.before, neighbour.whole, "", lead + words + end)

    def _shifted(self, steps: list[_Step], by: int) -> list[_Step]:
        # Markdown lets a list give every item the same number, and counts for itself.
        if not by or len({(step.whole, step.part) for step in self._steps}) == 1:
            return steps
        return [self._numbered(step, _counted_on(step.whole, by), step.part) for step in steps]

    def _numbered(self, step: _Step, whole: str, part: str) -> _Step:
        after, margin = step.after, len(step.before) + len(whole) + 2
        if self._rule == "numbered-list" and (wider := len(whole) - len(step.whole)) > 0:
            # What is nested under "9. " would fall out of "10. ".
            indents = [len(indent) for indent in _INDENT.findall(after)]
            if _NESTED_BLOCK.search(after) and any(margin - wider <= indent < margin for indent in indents):
                after = _INDENT.sub(lambda indent: indent[1] + " " * wider, after)
        return _Step(step.before, whole, part, after)

    def _joined(self, steps: list[_Step], gaps: list[str], head: str | None = None, tail: str | None = None) -> str:
        """The file, if its steps are still found where they were put."""
        pieces, starts = [self._head if head is None else head], []
        line = with_line_feeds(pieces[0]).count("\n")
        for step, gap in zip(steps, [*gaps, self._tail if tail is None else tail], strict=True):
            starts.append(line)
            pieces.append(step.text + gap)
            line += with_line_feeds(pieces[-1]).count("\n")
        text = "".join(pieces)
        if len(steps) > 1 and all([each.start for each in run.entries] != starts for run in runs_of(Outline(text))):
            raise Refused("Nothing was changed: the steps would no longer read as one sequence. Do this in the text.")
        return text


def _counted_on(number: str, by: int) -> str:
    if number.isdecimal():
        digits = str(max(int(number) + by, 0)).zfill(len(number) if number.startswith("0") else 1)
        # The digits of other scripts follow their zero in the same order.
        zero = ord(number[0]) - int(number[0])
        return "".join(chr(zero + int(digit)) for digit in digits)
    style = next((style for style in _COUNTING if number in style), [])
    if not style or not 0 <= style.index(number) + by < len(style):
        raise Refused(f"Clew can't count on from {number}. Number the steps with digits.")
    return style[style.index(number) + by]
