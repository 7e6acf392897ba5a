"""A skill as a procedure of steps, or as a reference of sections."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Collection
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from engine.flow.wording import one_line
from engine.home.skills.outline import Fence, Outline, SkillLines, plain
from engine.storage.redact import redact

RULES = {
    "step-headings": "Headings that count steps or phases",
    "numbered-headings": "Numbered headings that read as a sequence",
    "numbered-list": "The numbered list that reads most like the procedure",
    "numbered-paragraphs": "Paragraphs that open with a step number",
    "fenced-list": "Numbered lines in a code block under a procedure's heading",
    "numbered-table": "Numbered rows of a table",
    "subsections": "The subsections of a procedure's heading",
    "bullets": "The bullets under a procedure's heading",
    "sections": "No single procedure, so these are its sections",
    "whole": "No procedure and no sections",
}
_RULE_OF_FORM = {
    "headings": "numbered-headings",
    "list": "numbered-list",
    "paragraphs": "numbered-paragraphs",
    "fence": "fenced-list",
    "table": "numbered-table",
}
_HEADED = ("step-headings", "numbered-headings", "subsections", "sections")
_PROGRAMS = frozenset(
    "bash sh shell zsh fish console terminal powershell pwsh ps1 bat cmd python py python3 javascript js node "  # noqa: SIM905
    "typescript ts ruby perl php go rust sql r lua applescript".split()
)
_COMMAND = re.compile(
    r"\s*(?:\$ |\./|(?:python3?|bash|sh|node|npx|npm|uvx?|pip|git|gh|curl|docker|make|hermes|ssh|sudo|cd) \S)"
)
_RUNS_INLINE = re.compile(
    r"(?im)(?:^[^\w\n`]{0,20}(?:\d{1,3}[.)][^\w\n`]{0,20})?|\b(?:run|execute)\W{1,4})`([^`\n]{3,300})`"
)
_LEAD_IN = 30
_NAME = r"([a-z0-9][\w./:-]{1,80})"
_CALLS = re.compile(
    rf"""skill_view\(\s*(?:name\s*=\s*)?["']{_NAME}["']|[`*]{_NAME}[`*]+ skill\b"""
    rf"|\b(?:[Ss]kill|навык|скилл?)\w?:? [`*]+{_NAME}[`*]"
)
_MENTIONS = re.compile(
    rf"\b(?i:load|use|invoke|call|follow|via|apply|with|to)\s(?:the\s)?(?:[`*]+/?{_NAME}[`*]|{_NAME} skill\b)"
)
# A skill that is named as history, or as one to avoid, is not called.
_NOT_A_CALL_BEFORE = re.compile(
    r"(?i)(?:\b(?:supersed\w+|replac(?:es|ed|ement for)|succe(?:eds|ssor)|absorb\w+|subsum\w+|obsolete\w*|formerly"
    r"|previously|originally|deprecat\w+|retired|renamed|(?:merged|forked|ported|adapted|derived) from|based on|unlike"
    r"|instead of|rather than|confused with|(?:not|never|n['’]t|no longer) (?:use|load|need|call))\b"
    r"(?:(?!\b(?:use|load|see|call|by|with|to|for)\b)[^.;:!?—]){0,80}|\b(?:old|older|former|legacy|as the)\s)$"
)
_NOT_A_CALL_AFTER = re.compile(
    r"(?i)(?: skill)?,? \(?(?:(?:which |that )?(?:is|was|has been|are|were) (?:now )?)?"
    r"(?:superseded|replaced|deprecated|retired|removed|obsolete|merged|renamed|no longer)\b"
)


class SkillStep(Struct, frozen=True):
    line: int
    """Counted from 1, frontmatter included."""
    last_line: int
    label: str
    kind: Literal["prompt", "script", "skill"]
    detail: str = ""
    calls: tuple[str, ...] = ()


class SkillSteps(Struct, frozen=True):
    kind: Literal["procedure", "reference"]
    rule: str
    steps: tuple[SkillStep, ...] = ()
    sections: tuple[SkillStep, ...] = ()
    """Of a reference skill, which has no steps."""

    @property
    def parts(self) -> tuple[SkillStep, ...]:
        return self.steps or self.sections


class Shape(Struct, frozen=True, array_like=True):
    """Where a text's parts are. Finding that is most of the work, so it is worth remembering."""

    checksum: int
    rule: str
    parts: list[tuple[int, int, str]]
    """Start, end and the masked first line of each."""
    fences: list[Fence]

    @property
    def steps(self) -> int:
        """The number of steps: 0 for a reference skill."""
        return 0 if self.rule in ("sections", "whole") else len(self.parts)


def shape_of(text: str) -> Shape:
    # Its patterns take long to compile, and a listing does not need them.
    from engine.home.skills.step_scoring import Judge

    outline = Outline(text)
    if run := Judge(outline).procedure():
        worded = run.form == "headings" and run.entries[0].word
        rule = "step-headings" if worded else _RULE_OF_FORM.get(run.form, run.form)
        parts = [(entry.start, entry.end, entry.text) for entry in run.entries]
    else:
        sections = [section for section in outline.sections if section.parent is outline.document]
        if len(sections) == 1:
            sections = [section for section in outline.sections if section.parent is sections[0]] or sections
        rule, parts = "sections" if sections else "whole", [(each.start, each.end, each.title) for each in sections]
        filled = (n for n in range(outline.first, len(outline.lines)) if outline.lines[n].strip())
        if not parts and (start := next(filled, None)) is not None:
            parts = [(start, len(outline.lines), outline.lines[start])]
    return Shape(_checksum(text), rule, [(start, end, redact(line)) for start, end, line in parts], outline.fences)


def parse_workflow(
    text: str, other_skills: Collection[str] = (), own_name: str = "", known: Shape | None = None
) -> SkillSteps:
    """Parse a SKILL.md into its steps, or else its sections.

    Labels and details have their secrets masked. With the names of other skills, more calls are recognised.
    """
    shape, lines = known if known and known.checksum == _checksum(text) else shape_of(text), SkillLines(text)
    parts = tuple(_describe(lines, shape, part, other_skills, own_name) for part in shape.parts)
    return SkillSteps("procedure", shape.rule, parts) if shape.steps else SkillSteps("reference", shape.rule, (), parts)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _describe(
    outline: SkillLines, shape: Shape, part: tuple[int, int, str], others: Collection[str], own_name: str
) -> SkillStep:
    (first, end, opening), headed = part, shape.rule in _HEADED
    end = outline.trimmed(first, end)
    fences = shape.fences[bisect_left(shape.fences, (first,)) : bisect_left(shape.fences, (end,))]
    fenced = {line for start, stop, _ in fences for line in range(start, stop)}
    rest = _gist([outline.lines[n].strip() for n in range(first + 1, end) if n not in fenced], headed)
    # Masked before any cut, which could leave part of a secret that no longer looks like one.
    if headed:
        label, detail = plain(opening), plain(redact(rest)[:1000])
    else:
        label, detail = _lead(redact(f"{opening} {rest}")[:1200])
    programs = [
        outline.text(start + 1, stop - 1)
        for start, stop, language in fences
        if language in _PROGRAMS or (not language and _COMMAND.match(outline.text(start + 1, start + 2)))
    ]
    whole = outline.text(first, end)
    named = _names_called(_CALLS, whole)
    mentioned = [name for name in _names_called(_MENTIONS, whole) if name in others]
    # A single word, such as "plan", is too often something else.
    calls = [name for name in named if name in others or "-" in name or f"skill_view({name}" in whole or not others]
    calls += [name for name in mentioned if "-" in name or f"{name} skill" in whole]
    calls = [name for name in dict.fromkeys(calls) if name != own_name]
    runs_inline = any(_COMMAND.match(code) or "scripts/" in code for code in _RUNS_INLINE.findall(whole))
    return SkillStep(
        first + 1,
        end,
        one_line(label, 80) or f"Line {first + 1}",
        "skill" if calls else "script" if programs or runs_inline else "prompt",
        one_line(detail or (" ".join(redact(outline.text(*fences[0][:2])).split("\n")[1:-1]) if fences else ""), 200),
        tuple(calls),
    )


def _names_called(pattern: re.Pattern[str], text: str) -> list[str]:
    names = []
    for found in pattern.finditer(text):
        start = found.start(found.lastindex or 0)
        before = text[max(0, start - 120) : start].rpartition("\n\n")[2].rstrip("`*/")
        if not _NOT_A_CALL_BEFORE.search(before) and not _NOT_A_CALL_AFTER.match(text, found.end()):
            names.append("".join(filter(None, found.groups())))
    return names


def _gist(prose: list[str], headed: bool) -> str:
    """The opening words or, where there are none before the first subheading, the subheadings."""
    lines = [line for line in prose if line and not line.startswith(("|", "<!--", "---"))]
    if headed:
        # Such as "With curl:", which means nothing without the code after it.
        lines = [line for line in lines if len(line) > _LEAD_IN or not line.rstrip("*").endswith((":", "："))]
    if lines and lines[0].startswith("#"):
        return " · ".join(line.lstrip("# ") for line in lines if line.startswith("#"))
    return " ".join(line.lstrip(">-+ ") for line in takewhile(lambda line: not line.startswith("#"), lines[:8]))


def _lead(text: str) -> tuple[str, str]:
    """A bold opening, or else the first clause, and what follows it."""
    if bold := re.match(r"\*\*(.+?)\*\*", text):
        label, rest = plain(bold[1]), plain(text[bold.end() :])
    else:
        label, rest = [*re.split(r"(?<=\w\w)[.:;!]\s|[。：]|\s[—–]\s", plain(text), maxsplit=1), ""][:2]
        rest = plain(text) if len(label) > 28 else rest
    return label.rstrip(" .:："), rest.lstrip(" .:：—–-")
