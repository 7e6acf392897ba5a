"""The top-level blocks of a SKILL.md, by a CommonMark parser. Lines count from 0 here, frontmatter included."""

import re
from functools import cache
from typing import Any

from msgspec import Struct

from engine.home.skills.frontmatter import body_offset, with_line_feeds

_LOOKED_AT = 60
"""Block structure shows at the start of a line, and the parser's time goes by the character."""
_TAG = re.compile(r'<(/?)([a-z][\w-]{3,40})( name="([^"]*)")?[^<>]{0,200}>\s*')
Fence = tuple[int, int, str]
"""Start, end and language, at any depth."""


class SkillSection(Struct, eq=False):
    title: str
    level: int
    start: int
    end: int
    parent: "SkillSection | None" = None

    @property
    def lineage(self) -> "list[SkillSection]":
        """Itself and the sections around it, nearest first, without the document."""
        return [self, *self.parent.lineage] if self.parent else []


class MarkdownBlock(Struct):
    kind: str
    """paragraph, ordered_list, bullet_list, fence, table, ..."""
    start: int
    end: int
    section: SkillSection
    items: list[tuple[int, int]]
    """Where each list item or table row starts and ends."""


class SkillLines:
    def __init__(self, text: str) -> None:
        text = with_line_feeds(text)
        # Text pasted from a web page or a word processor brings no-break spaces.
        lines = text.removeprefix("\ufeff").replace("\xa0", " ").split("\n")
        self.lines = [line.removesuffix("\r") for line in lines]
        self.first = text.count("\n", 0, body_offset(text))
        self._tags_to_headings()

    def text(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start:end])

    def trimmed(self, start: int, end: int) -> int:
        """`end`, moved back over blank lines and rules."""
        while end > start + 1 and self.lines[end - 1].strip() in ("", "---", "***"):
            end -= 1
        return end

    def _tags_to_headings(self) -> None:
        """Some skills are divided by tags such as <process>, in which Markdown would see no lists."""
        divided = fenced = False
        for number, line in enumerate(self.lines[self.first :], self.first):
            if line.startswith("## ") and not divided:
                return
            fenced ^= line.lstrip().startswith(("```", "~~~"))
            if not fenced and (tag := _TAG.fullmatch(line)) and not _is_html(tag[2]):
                title = re.sub("[_-]", " ", tag[4] or tag[2]).capitalize()
                self.lines[number], divided = "" if tag[1] else f"{'###' if tag[3] else '##'} {title}", True


class Outline(SkillLines):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.document = SkillSection("", 0, self.first, len(self.lines))
        self.sections: list[SkillSection] = []
        self.blocks: list[MarkdownBlock] = []
        self.fences: list[Fence] = []
        self._read(_parser().parse("\n".join(map(_shortened, self.lines[self.first :]))))

    def _read(self, tokens: list[Any]) -> None:
        current = self.document
        for token in tokens:
            if not token.map or token.type == "inline":
                continue
            start, end = token.map[0] + self.first, token.map[1] + self.first
            kind = token.type.removesuffix("_open")
            if kind == "fence":
                self.fences.append((start, end, "".join(token.info.lower().split()[:1])))
            if kind == "heading" and not token.level:
                level = int(token.tag[1])
                while current.parent and current.level >= level:
                    current.end, current = start, current.parent
                title = re.sub(r"^#+\s*|\s#+$", "", self.lines[start].strip()[:300])
                current = SkillSection(title, level, start, len(self.lines), current)
                self.sections.append(current)
            elif not token.level:
                self.blocks.append(MarkdownBlock(kind, start, end, current, []))
            elif (kind, token.level) in (("list_item", 1), ("tr", 2)):
                self.blocks[-1].items.append((start, end))


def _is_html(tag: str) -> bool:
    from markdown_it.common.html_blocks import block_names

    return tag in block_names


def _shortened(line: str) -> str:
    # The end of a comment or a tag, and the cells of a table, matter wherever they are.
    return line if len(line) <= _LOOKED_AT or ">" in line or "|" in line or "```" in line else line[:_LOOKED_AT] + "."


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join", "reference"])


def plain(markdown: str) -> str:
    """A line of Markdown as it reads."""
    if "](" in markdown:
        markdown = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown)
    if "*" in markdown or "`" in markdown or ">" in markdown:
        # The look ahead lets most characters be passed at once.
        marks = r"(?=[*`])(?:\*\*|`|(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*]))|^\s*>"
        markdown = re.sub(marks, "", markdown)
    return " ".join(markdown.split())
