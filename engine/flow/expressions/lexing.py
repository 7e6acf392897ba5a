"""Finds the expressions in a text that may be half typed, and the words in them."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from engine.flow.expressions.parsing import KEYWORDS, mark_of, openings_in

WordKind = Literal["brace", "name", "field", "filter", "keyword", "string", "number"]
STRING = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_INSIDE = {
    "{{": re.compile(rf"(?>(?:{STRING}|\{{(?![{{%])[^{{}}]*\}}|(?!\}}\}}|\{{[{{%]).)*)(\}}\}})?", re.DOTALL),
    "{%": re.compile(rf"(?>(?:{STRING}|(?!%\}}|\{{[{{%]).)*)(%\}})?", re.DOTALL),
}
_OPENING = re.compile(r"\{\{|\{%")
_RAW = re.compile(r"\{%[-+]?\s*raw\s*-?%\}")
_END_OF_RAW = re.compile(r"\{%[-+]?\s*endraw")
_WORD = re.compile(
    rf"(?P<string>{STRING}|['\"][^\n]*)|(?P<number>\d[\d_]*(?:\.\d+)?)|\.\s*(?P<field>\w+)|\|\s*(?P<filter>\w+)"
    r"|\b(?P<keyword>is(?:\s+not)?)\s+(?P<test>\w+)|(?P<name>\w+)"
)


class ExpressionSpan(Struct, frozen=True):
    """Where one expression or `{% … %}` stands in a text."""

    start: int
    end: int
    inner_start: int
    inner_end: int
    """The inner part leaves out the braces."""
    is_closed: bool = True


class ExpressionWord(Struct, frozen=True):
    start: int
    end: int
    kind: WordKind


def expression_spans(text: str, has_braces: bool = True, literal: frozenset[str] = frozenset()) -> list[ExpressionSpan]:
    """`literal` marks the openings that are text. One that is not closed reaches to the end of its line."""
    if not has_braces:
        return [ExpressionSpan(0, len(text), 0, len(text))]
    as_text = {found.start() for found in openings_in(text) if mark_of(found) in literal} if literal else set()
    spans, position = [], 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if opening.start() in as_text:
            continue
        inside = _INSIDE[opening[0]].match(text, position)
        assert inside
        if inside[1]:
            span = ExpressionSpan(opening.start(), inside.end(), position, inside.start(1))
        else:
            end = position + len(inside[0].partition("\n")[0])
            span = ExpressionSpan(opening.start(), end, position, end, is_closed=False)
        spans.append(span)
        position = span.end
        if _RAW.match(text, span.start):
            position = end_of_raw.start() if (end_of_raw := _END_OF_RAW.search(text, position)) else len(text)
    return spans


def span_at(spans: list[ExpressionSpan], position: int) -> ExpressionSpan | None:
    """The expression that a cursor stands in."""
    return next((span for span in spans if span.inner_start <= position <= span.inner_end), None)


def expects_value(before: str) -> bool:
    """Whether a value may follow this start of an expression, as against an operator, a filter or a quote's end."""
    lead = re.sub(STRING, "0", before).rstrip()
    if "'" in lead or '"' in lead:
        return False
    return not re.search(r"[\w\])}.|]$", lead) or bool(re.search(r"(?<![\w.])(and|or|not|in|if|elif|else)$", lead))


def words_in(text: str, span: ExpressionSpan) -> Iterator[ExpressionWord]:
    if span.start < span.inner_start:
        yield ExpressionWord(span.start, span.inner_start, "brace")
    for found in _WORD.finditer(text, span.inner_start, span.inner_end):
        if found["test"]:
            yield ExpressionWord(*found.span("keyword"), "keyword")
            yield ExpressionWord(*found.span("test"), "filter")
        elif found["name"] in (*KEYWORDS, "is", "raw", "endraw", "endset"):
            yield ExpressionWord(*found.span(), "keyword")
        elif found["name"] and text.startswith("(", found.end()):
            yield ExpressionWord(*found.span(), "filter")
        else:
            yield ExpressionWord(*found.span(found.lastgroup or 0), found.lastgroup)  # type: ignore[arg-type]
    if span.inner_end < span.end:
        yield ExpressionWord(span.inner_end, span.end, "brace")
