"""Finds every sequence of headings, list items or rows in a skill that could be its steps."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise, takewhile

from msgspec import Struct

from engine.home.skills import step_keywords
from engine.home.skills.outline import MarkdownBlock, Outline, SkillSection, plain

_NUMBER = r"\d{1,2}(?:\.\d{1,2})?[a-z]?"
_MARKERS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<number>{_NUMBER})(?:\ufe0f?\u20e3|[.):]\s|\s[-–—·]\s|[、．）]|[.)](?=[^\d\s]))(?P<word>)",
        r"(?P<number>[①-⑳❶-❿])(?P<word>)",
        r"第?\s?(?P<number>\d{1,2}|[一二三四五六七八九十])\s?(?P<word>步|阶段|階段|단계)",
        r"(?P<number>[一二三四五六七八九十])、(?P<word>)",
        rf"(?P<word>[^\W\d_]{{1,14}}(?: [Cc]ase)?)\s?[#№]?(?P<number>{_NUMBER})(?:/\d+)?(?=\s*(?:$|[-–—:：.)(→·|])|\s)",
        r"(?P<word>\w{3,14}) (?P<number>[IVX]{1,4}|[A-H]|(?i:one|two|three|four|five|six|seven|eight))"
        r"(?=$|[:.)]| [-–—])",
    )
]
_SPELLED = ("one two three four five six seven eight", "i ii iii iv v vi vii viii ix x", "a b c d e f g h")
_ORNAMENT = re.compile(r"[^\w①-⑳❶-❿]*")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")


class CandidateStep(Struct):
    start: int
    end: int
    text: str
    """Its first line, without its number."""
    section: SkillSection
    """What it is in."""
    number: float = 0
    word: str = ""
    """What stands beside the number, such as "step"."""


class CandidateSteps(Struct):
    form: str
    """headings, list, paragraphs, fence, table, subsections or bullets."""
    entries: list[CandidateStep]


def runs_of(outline: Outline) -> list[CandidateSteps]:
    found = [*_headings(outline), *_lists(outline), *_marked_lines(outline), *_unnumbered(outline)]
    return [run for run in found if len(run.entries) > 1]


def _marked(line: str, start: int, end: int, section: SkillSection) -> CandidateStep | None:
    ornament = _ORNAMENT.match(line)
    assert ornament
    rest = line[ornament.end() : 400]
    bare = rest.replace("**", "  ", 1) if line[: ornament.end()].count("**") else rest
    for marker in _MARKERS:
        if found := marker.match(bare):
            text = rest[found.end() :].lstrip(" -–—:：.)·→|")
            if "**" in line[: ornament.end()] and "**" not in rest[: found.end()]:
                text = text[2:].lstrip(" -–—:.") if text.startswith("**") else f"**{text}"
            return CandidateStep(start, end, text or line, section, _value(found["number"]), found["word"].lower())
    return None


def _value(number: str) -> float:
    if digits := re.match(r"\d+(\.\d+)?", number):
        letter = number[digits.end() :]
        return (
            int(digits[0].partition(".")[0]) + int((digits[1] or ".0")[1:]) / 100 + (ord(letter) / 1e5 if letter else 0)
        )
    names = next((names for names in map(str.split, _SPELLED) if number.lower() in names), None)
    return names.index(number.lower()) + 1 if names else unicodedata.numeric(number[0], -1)


def _counting(form: str, entries: list[CandidateStep]) -> Iterator[CandidateSteps]:
    """Splits entries wherever their numbers start again. One number may be skipped or repeated."""
    open_runs: dict[str, CandidateSteps] = {}
    for entry in entries:
        run = open_runs.get(entry.word)
        last = run.entries[-1] if run else None
        near = last and (form == "headings" or entry.word or last.section.parent is entry.section.parent)
        gap = entry.number - last.number if last else -1
        together = last and last.section is entry.section
        if run and near and (0 < gap < (3 if together else 2) or (gap == 0 and together and entry.number > 1)):
            run.entries.append(entry)
        elif entry.number < 2:
            open_runs[entry.word] = CandidateSteps(form, [entry])
            yield open_runs[entry.word]


def _headings(outline: Outline) -> list[CandidateSteps]:
    levels: dict[int, list[CandidateStep]] = {}
    for section in outline.sections:
        if entry := _marked(section.title, section.start, section.end, section.parent or outline.document):
            levels.setdefault(section.level, []).append(entry)
    return [run for entries in levels.values() for run in _counting("headings", entries)]


def _lists(outline: Outline) -> list[CandidateSteps]:
    """A list that text or code interrupts goes on if its numbers do."""
    runs: list[CandidateSteps] = []
    for place, block in enumerate(outline.blocks):
        if block.kind != "ordered_list":
            continue
        entries = []
        for start, end in block.items:
            number, text = re.split(r"[.)]", outline.lines[start], maxsplit=1)
            entries.append(CandidateStep(start, end, text.strip(), block.section, int(number)))
        last = runs[-1].entries[-1] if runs else None
        related = last and block.section.parent in (last.section.parent, last.section)
        if last and related and entries[0].number == last.number + 1:
            last.end = block.start if last.section is block.section else last.end
            runs[-1].entries += entries
        else:
            runs.append(CandidateSteps("list", entries))
        entries[-1].end = _end_of_last_item(outline, place, is_interrupted=len(runs[-1].entries) > len(entries))
    return runs


def _end_of_last_item(outline: Outline, place: int, is_interrupted: bool) -> int:
    """Code that follows a list is its last item's, and so is what that item announces with a colon.

    Prose after that is a closing remark, unless the list's other items have such unindented parts too.
    """
    block = outline.blocks[place]
    ends_item = ("ordered_list", "hr") if is_interrupted else ("ordered_list", "hr", "paragraph")
    later = (outline.blocks[n] for n in range(place + 1, len(outline.blocks)))
    parts = list(takewhile(lambda each: each.section is block.section and each.kind not in ends_item, later))
    announces = outline.text(*block.items[-1]).rstrip("*\n ").endswith((":", "："))
    return parts[-1].end if parts and (announces or parts[0].kind == "fence") else block.items[-1][1]


def _marked_lines(outline: Outline) -> list[CandidateSteps]:
    """Paragraphs and bullets that open with a number, and numbered lines of a fence or a table."""
    runs: list[CandidateSteps] = []
    loose: list[CandidateStep] = []
    for block in outline.blocks:
        if block.kind in ("fence", "table"):
            runs += _counting(block.kind, _inside(outline, block))
        elif block.kind in ("paragraph", "bullet_list"):
            for start in [start for start, _ in block.items] or range(block.start, block.end):
                line = _BULLET.sub("", outline.lines[start], 1) if block.items else outline.lines[start]
                entry = _marked(line, start, block.section.end, block.section)
                if entry and (not entry.word or line.startswith("**") or step_keywords.STEP.fullmatch(entry.word)):
                    loose.append(entry)
    runs += _counting("paragraphs", loose)
    for run in runs:
        for entry, following in pairwise(run.entries):
            entry.end = min(entry.end, following.start)
    return runs


def _inside(outline: Outline, block: MarkdownBlock) -> list[CandidateStep]:
    if block.kind == "fence":
        lines = ((start, outline.lines[start]) for start in range(block.start + 1, block.end - 1))
        found = [_marked(line, start, block.end - 1, block.section) for start, line in lines if line[:2].strip()]
    else:
        rows = ((start, outline.lines[start].strip(" |").replace("|", ". ", 1)) for start, _ in block.items[1:])
        found = [_marked(re.sub(r"\s+\. ", ". ", row[:400], count=1), n, n + 1, block.section) for n, row in rows]
    return [entry for entry in found if entry]


def _unnumbered(outline: Outline) -> Iterator[CandidateSteps]:
    """The parts of a section. Only its title can make steps of these."""
    children: dict[SkillSection, list[CandidateStep]] = {}
    for section in outline.sections:
        if section.parent and section.parent.level > 1 and not step_keywords.ASIDE.search(plain(section.title).lower()):
            entry = CandidateStep(section.start, section.end, section.title, section.parent)
            children.setdefault(section.parent, []).append(entry)
    yield from (CandidateSteps("subsections", entries) for entries in children.values())
    for block in outline.blocks:
        if block.kind == "bullet_list":
            items = ((start, end, _BULLET.sub("", outline.lines[start], 1)) for start, end in block.items)
            yield CandidateSteps(
                "bullets", [CandidateStep(start, end, text, block.section) for start, end, text in items]
            )
