"""Parses a text with `{{ … }}` in it, or an expression with no braces."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from engine.errors import InvalidInput
from engine.flow.expressions.operators import missing_name, text_of
from engine.flow.expressions.program import ParsedText, Reads, value_text
from engine.flow.expressions.scope import TOO_LONG, NameScope
from engine.flow.values import MAX_CHARACTERS

ParseFunction = TypeVar("ParseFunction", bound=Callable[..., ParsedText | None])
PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
_OPENING = re.compile(r"\{+[{%#][^{}\n]{0,60}\}{0,2}")
_BINDING = re.compile(r"\{%[-+]?\s*(?:for|set)\s([\w\s,]{1,200}?)(?:\bin\b|=|-?%\})")
_IN_BRACES = re.compile(r"\{\{(.*)\}\}", re.DOTALL)
_CONSTANTS = ("true", "false", "none", "null", "True", "False", "None")
KEYWORDS = (*_CONSTANTS, "if", "elif", "else", "endif", "for", "in", "endfor", "and", "or", "not", "set", "loop")
# A code point for private use stands in for the braces that are text.
_TEXT_BRACE = "\U0010fffd"


def _remembered(size: int) -> Callable[[ParseFunction], ParseFunction]:
    """Caches faults too, since each keystroke has a half-typed text parsed several times."""

    def decorate(parse: ParseFunction) -> ParseFunction:
        @lru_cache(maxsize=size)
        def outcome(*arguments: Any, **named: Any) -> Any:
            try:
                return parse(*arguments, **named)
            except InvalidInput as error:
                return str(error)

        @wraps(parse)
        def parse_once(*arguments: Any, **named: Any) -> Any:
            if type(parsed := outcome(*arguments, **named)) is str:
                raise InvalidInput(parsed)
            return parsed

        return cast(ParseFunction, parse_once)

    return decorate


def has_braces(text: str) -> bool:
    return "{" in text and ("{{" in text or "{%" in text or "{#" in text)


def openings_in(text: str) -> Iterator[re.Match[str]]:
    """Each `{{name}}`, and each other `{{`, `{%` or `{#` with the start of what follows it."""
    position = 0
    for placeholder in PLACEHOLDER.finditer(text):
        yield from _OPENING.finditer(text, position, placeholder.start())
        yield placeholder
        position = placeholder.end()
    yield from _OPENING.finditer(text, position)


def mark_of(opening: re.Match[str]) -> str:
    """How a node notes that an opening is text. A copy of it could hold part of a secret, which no mask would find."""
    return f"{zlib.crc32(opening[0].encode(errors='replace')):08x}"


@_remembered(4096)
def parse_text(text: str, literal: frozenset[str] = frozenset(), keeps_type: bool = False) -> ParsedText | None:
    """None if all of it is plain text. `literal` has the `mark_of` each opening that is text too.

    With `keeps_type`, white space around a single `{{ … }}` does not count, and `{{ true }}` is no name.
    """
    last_comment_end = text.rfind("#}")
    live: list[re.Match[str]] = []
    as_text: list[re.Match[str]] = []
    for found in openings_in(text):
        # Such as the shell's ${#name}.
        is_no_comment = found[0].startswith("{#") and found.start() > last_comment_end
        (as_text if is_no_comment or (literal and mark_of(found) in literal) else live).append(found)
    if not live:
        return None
    if all(found.re is PLACEHOLDER and not (keeps_type and found[1] in _CONSTANTS) for found in live):
        return plain_program(text, live, keeps_type)
    from engine.flow.expressions.statements import compile_text

    pieces, position = [], 0
    for found in as_text:
        pieces += [text[position : found.start()], found[0].replace("{", _TEXT_BRACE)]
        position = found.end()
    return compile_text("".join(pieces) + text[position:], _TEXT_BRACE if as_text else "{", keeps_type)


@_remembered(1024)
def parse_expression(source: str) -> ParsedText:
    """Braces around the whole of it are allowed. Raises InvalidInput."""
    from engine.flow.expressions.statements import compile_expression

    braced = _IN_BRACES.fullmatch(source.strip())
    return compile_expression((braced[1] if braced else source).strip())


def source_of(written: Any) -> str:
    """An expression that a file gives as an object or a list, in which each text is an expression."""
    if isinstance(written, dict):
        return "{" + ", ".join(f"{key!r}: {source_of(part)}" for key, part in written.items()) + "}"
    if isinstance(written, list):
        return f"[{', '.join(map(source_of, written))}]"
    if not isinstance(written, str):
        return text_of(written) or "null"
    braced = _IN_BRACES.fullmatch(written.strip())
    return f"({(braced[1] if braced else written).strip()})" if written.strip() else '""'


def likely_names(text: str, has_no_braces: bool) -> list[str]:
    """The names in a text that can't be parsed, so that a node keeps its wires while an expression is half typed."""
    inside = text if has_no_braces else " ".join(re.findall(r"\{[{%]([^{}]*)", text))
    inside = re.sub(r"""'[^']*'?|"[^"]*"?|(?:[.|]|\bis(?: not)?\b)\s*\w*""", " ", inside)
    no_inputs = {*KEYWORDS, *local_names(text)}
    return [name for name in re.findall(r"\b([^\W\d]\w*+)(?!\s*(?:\(|=(?!=)))", inside) if name not in no_inputs]


def local_names(text: str) -> list[str]:
    """The names that a text's `for` and `set` blocks make."""
    return re.findall(r"\w+", " ".join(_BINDING.findall(text)))


def plain_program(text: str, placeholders: list[re.Match[str]], keeps_type: bool = False) -> ParsedText:
    """The program that fills just these matches, each with the value that its first group names."""
    names = [found[1] for found in placeholders]
    ends = [*(found.start() for found in placeholders[1:]), len(text)]
    first = text[: placeholders[0].start()]
    rest = [(found[1], text[found.end() : end]) for found, end in zip(placeholders, ends, strict=True)]

    def value_of(name: str, values: Mapping[str, Any]) -> Any:
        if name not in values:
            raise missing_name(name, values)
        return values[name]

    def plain_text(values: Mapping[str, Any]) -> str:
        filled = first
        for name, after in rest:
            value = values.get(name)
            filled += (value if type(value) is str else text_of(value_of(name, values))) + after
            if len(filled) > MAX_CHARACTERS:
                raise InvalidInput(TOO_LONG)
        return filled

    def pieces(scope: NameScope) -> list[str]:
        return [first, *(piece for name, after in rest for piece in (value_text(value_of(name, scope)), after))]

    around = first + rest[0][1]
    is_single = len(rest) == 1 and not (around.strip() if keeps_type else around)
    return ParsedText(
        Reads(dict.fromkeys(names, True)),
        (first, *(part for _, after in rest for part in (None, after))),
        pieces,
        (lambda scope: value_of(names[0], scope)) if is_single else None,
        plain_text,
    )
