"""The JSON in a model's answer, whatever code fence, thinking block or sentences surround it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.storage.files import parse_json

_THINKING_TAGS = "think|thinking|thought|reasoning|reasoning_scratchpad|思考|反思|推理|推敲"
_LEADING_THOUGHT = re.compile(rf"\s*+(?:<|\[(?=think\]))({_THINKING_TAGS})[>\]]", re.IGNORECASE)
_LATER_THOUGHT_OR_FENCE = re.compile(r"^(?:<(think|thinking)>|[ \t]*+(?:```|~~~))", re.IGNORECASE | re.MULTILINE)
# Some models' prompts open the block for them, so their answer holds only its end.
_BARE_THOUGHT_END = re.compile(r"^</think>|</think>(?=[ \t\r]*+$|[\[{]|```)", re.MULTILINE)

_FENCE_LINE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[ \t\r]*+$", re.MULTILINE)
_OPENER = re.compile(r"[\[{]")
_STRING_OR_BRACKET = re.compile(r'"(?>(?:[^"\\\n]|\\.)*)"?|[\[\]{}\n]')
_STARTS_LIKE_JSON = re.compile(
    r"""(?! \[ [-\d.]++ , [ ]? [-\d.]++ \) )  # an interval
    [\[ \t]*+ (?:
        \{ [ \t]*+ (?: ["'“}\r\n] | \w++: | $ )
        | ["'“\]\r\n] | $
        | (?: -?\d[\d.eE+-]*+ | true | false | null ) \s*+ (?: [,\]] | $ )
    )""",
    re.VERBOSE,
)
_MARK = re.compile(r"\[\s*+\d*+\s*+\]|\{\s*+\}")
_CITATIONS = re.compile(r"\[\s*+\d{1,3}(?>(?:\s*+,\s*+\d{1,3})+)\s*+\]")
_LEADS_UP_TO = re.compile(r"(?:[:：=`!]|\b(?:is|are|json))[\s*]*$", re.IGNORECASE)
_DECORATION = " \t\r`*_"
_COLONS = (":", "：")
_CALLS_OUT = (*_COLONS, "!", "?", "！", "？", "؟")
_SENTENCE_ENDS = (*_CALLS_OUT, ".", "。", "…", "।", "۔", "։", "።")
_HEADING_OR_TAG = re.compile(r"#+ .*|</?[\w-]+>")
# As in row["name"], f([1]), names=["a"] or a cell of a CSV file.
_ENDS_AS_CODE = re.compile(r"""[A-Za-z0-9_\])=,/\\$-][("']?\Z""")
_MAX_PROSE_LINES = 6
_NEARBY = 200


class JsonInText(Struct, frozen=True):
    """The value that a text holds. It may be null."""

    value: Any


class _Fence(Struct, frozen=True):
    start: int
    end: int
    language: str
    body: str


class _Span(Struct, frozen=True):
    """Brackets that start as JSON does, whether or not they go on so."""

    start: int
    end: int


def json_in(text: str, expected: bool = False) -> JsonInText | None:
    """The one JSON value in a text, or None for ordinary text. Broken JSON, or two values, is InvalidInput.

    One line among many that happens to hold JSON is ordinary text, unless `expected` says that only JSON would do.
    A text that could as well be either is InvalidInput too.
    """
    if found := _decoded(text):
        return found
    text = without_thinking(text.removeprefix("\ufeff"))
    if found := _decoded(text):
        return found
    fenced, prose = _split_fences(text)
    brackets = list(_spans(prose))
    spans = [span for span in brackets if not _is_ordinary_mark(prose, span)]
    if fenced:
        pieces = [*fenced, *filter(_decoded, (prose[span.start : span.end] for span in spans))]
    elif spans and (expected or _is_presented(prose, spans)):
        pieces = [prose[span.start : span.end] for span in spans]
    elif _may_be_presented(prose, spans or brackets):
        raise InvalidInput("The text mixes JSON with other words, and it is not clear which of them is meant.")
    else:
        return None
    if len(pieces) > 1:
        raise InvalidInput(f"The text holds {len(pieces):,} JSON values, and only one can be used.")
    return JsonInText(parse_json(pieces[0], "What the text holds")) if pieces else None


def lines_in(text: str) -> list[str]:
    """The lines that are not blank, without a thinking block or a code fence around them all."""
    text = without_thinking(text.removeprefix("\ufeff")).strip()
    fence = next(_fences(text), None)
    if fence and (fence.start, fence.end) == (0, len(text)):
        text = fence.body
    return [kept for line in text.splitlines() if (kept := line.strip())]


def without_thinking(text: str) -> str:
    """What a model said, less what it thought aloud. A text that merely mentions the tags is unchanged."""
    start = 0
    while opened := _LEADING_THOUGHT.match(text, start):
        closed = _end_of_thought(text, opened)
        if closed is None:
            return ""
        start = closed
    if not start and (bare := _BARE_THOUGHT_END.search(text)) and not _decoded(text):
        before = text[: bare.start()]
        in_string = re.sub(r"\\.", "", before.rpartition("\n")[2]).count('"') % 2 == 1
        if "<think>" not in before and not in_string and before.count("```") % 2 == 0:
            start = bare.end()
    return _without_later_thoughts(text[start:].lstrip() if start else text)


def _end_of_thought(text: str, opened: re.Match[str]) -> int | None:
    closed = re.compile(rf"[<\[]/{opened[1]}[>\]]", re.IGNORECASE).search(text, opened.end())
    return closed.end() if closed else None


def _without_later_thoughts(text: str) -> str:
    kept, start, position, in_fence = [], 0, 0, False
    while found := _LATER_THOUGHT_OR_FENCE.search(text, position):
        position = found.end()
        if not found[1]:
            in_fence = not in_fence
        elif not in_fence:
            if (closed := _end_of_thought(text, found)) is None:
                break
            kept.append(text[start : found.start()])
            start = position = closed
    return "".join([*kept, text[start:]]).strip() if kept else text


def _decoded(text: str) -> JsonInText | None:
    try:
        return JsonInText(msgspec.json.decode(text))
    except (msgspec.DecodeError, RecursionError, UnicodeEncodeError):
        return None


def _fences(text: str) -> Iterator[_Fence]:
    opened = None
    for line in _FENCE_LINE.finditer(text):
        if opened is None:
            opened = line
        elif line[1].startswith(opened[1]) and not line[2]:
            yield _Fence(opened.start(), line.end(), opened[2].lower(), text[opened.end() + 1 : line.start()])
            opened = None
    if opened:
        # Its end may share a line with the value.
        body = re.split(rf"(?<![`~]){opened[1]}[ \t\r]*+$", text[opened.end() + 1 :], maxsplit=1, flags=re.MULTILINE)[0]
        yield _Fence(opened.start(), opened.end() + 1 + len(body), opened[2].lower(), body)


def _split_fences(text: str) -> tuple[list[str], str]:
    """The fenced pieces that are meant as JSON, and the text outside every fence."""
    fenced, outside, start = [], [], 0
    for fence in _fences(text):
        body = fence.body.strip()
        bracketed = body.startswith(("[", "{"))
        if fence.language.startswith("json"):
            meant = fence.language != "jsonl"
        elif fence.language:
            meant = bracketed and _decoded(body) is not None
        else:
            meant = _decoded(body) is not None or (bracketed and _STARTS_LIKE_JSON.match(body) is not None)
        if meant:
            fenced.append(body)
        outside.append(text[start : fence.start])
        start = fence.end
    return fenced, "".join([*outside, text[start:]])


def _spans(text: str) -> Iterator[_Span]:
    """Never looks inside brackets, so that a part of a broken value is not taken for the whole."""
    position = 0
    while opener := _OPENER.search(text, position):
        start = opener.start()
        like_json = _STARTS_LIKE_JSON.match(text, start) is not None
        position = _end_of_brackets(text, start, like_json)
        is_code = _ENDS_AS_CODE.search(text[max(start - 2, 0) : start]) and not text.endswith("```json", 0, start)
        is_link = text.startswith("(", position)
        if like_json and not is_code and not is_link:
            piece = text[start:position]
            goes_on = "\n" not in piece or _is_laid_out(piece) or _decoded(piece)
            yield _Span(start, position if goes_on else text.index("\n", start))


def _end_of_brackets(text: str, start: int, across_lines: bool) -> int:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token[0] in "[{":
            depth += 1
        elif token[0] in "]}":
            depth -= 1
            if not depth:
                return token.end()
        elif token[0] == "\n" and not across_lines:
            return token.start()
    return len(text)


def _is_ordinary_mark(text: str, span: _Span) -> bool:
    """Whether it is a citation or a tick box, such as [1] or [ ], that no words lead up to."""
    piece = text[span.start : span.end]
    is_mark = _MARK.fullmatch(piece)
    if "\n" in piece or not (is_mark or _CITATIONS.fullmatch(piece)):
        return False
    before, after = text[max(0, span.start - _NEARBY) : span.start], text[span.end : span.end + _NEARBY]
    starts_line = not before.rpartition("\n")[2].strip(_DECORATION)
    rest_of_line = after.partition("\n")[0].strip(_DECORATION)
    if starts_line:
        return bool(rest_of_line.strip("."))
    if is_mark and rest_of_line[:1] not in ("", ".", "。") and not rest_of_line[0].isupper():
        return True
    ends_the_text = not is_mark and not after.strip() and before.rstrip().endswith(_SENTENCE_ENDS)
    return not (ends_the_text and "\n" not in before) and not _LEADS_UP_TO.search(before)


def _is_presented(text: str, spans: list[_Span]) -> bool:
    """Whether the text is there to hand over JSON, rather than being lines of which some hold brackets."""
    pieces = [text[span.start : span.end] for span in spans]
    if any(map(_is_laid_out, pieces)):
        return True
    lines = _lines_around(text, spans)
    prose = [line for line in lines if line.strip("\0")]
    if len(lines) == 1:
        return True
    if not prose:
        return False  # JSON Lines
    is_brief = len(prose) <= _MAX_PROSE_LINES
    is_mark = all(map(_MARK.fullmatch, pieces))
    if is_brief and all(_is_sentence(line, or_phrase=not is_mark or len(prose) == 1) for line in prose):
        return True
    if len(spans) > 1:
        return False
    if is_brief and "\0" in lines and not is_mark:
        # An object between other lines may be an entry of a log.
        return pieces[0].startswith("[") or "\0" in (lines[0], lines[-1]) or _stands_apart(lines)
    return _stands_apart(lines) or (len(prose) == 1 and lines[-1] == "\0")


def _may_be_presented(text: str, spans: list[_Span]) -> bool:
    """Whether lines would be as much of a guess as the JSON would."""
    pieces = [text[span.start : span.end] for span in spans]
    if all(map(_MARK.fullmatch, pieces)):
        return False
    lines = [line for line in _lines_around(text, spans) if line]
    prose = [line for line in lines if line != "\0"]
    is_brief = len(prose) <= _MAX_PROSE_LINES
    if "\0" in lines:
        return bool(prose) and (is_brief or (len(spans) == 1 and pieces[0].startswith("[")))
    if len(spans) > 1 or not is_brief or not pieces[0].startswith("["):
        return False
    if _CITATIONS.fullmatch(pieces[0]):
        return all("\0" in line or line.endswith(_CALLS_OUT) or _HEADING_OR_TAG.fullmatch(line) for line in lines)
    return any(line.rstrip("".join(_SENTENCE_ENDS)).endswith("\0") for line in lines)


def _lines_around(text: str, spans: list[_Span]) -> list[str]:
    """Each value becomes one character, so that what is left of its line can be judged."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return [line.strip(_DECORATION) for line in "\0".join(between).strip().split("\n")]


def _is_laid_out(piece: str) -> bool:
    first_line, newline, _ = piece.partition("\n")
    return bool(newline) and first_line.rstrip().endswith(("[", "{", ","))


def _stands_apart(lines: list[str]) -> bool:
    """Whether the value ends a paragraph, and has that to itself or follows a colon."""
    padded = ["", *lines, ""]
    place = next(index for index, line in enumerate(padded) if "\0" in line)
    above, line, below = padded[place - 1 : place + 2]
    if line == "\0":
        return (not above and not below) or (above.endswith(_COLONS) and _is_sentence(above))
    lead = line.removesuffix("\0").strip(_DECORATION)
    return not above and not below and lead.endswith(_COLONS) and _is_sentence(lead)


def _is_sentence(line: str, or_phrase: bool = False) -> bool:
    """By its punctuation, in any language. A bullet, a level or a time starts a line of a list or a log."""
    words = line.replace("\0", " ").strip(_DECORATION)
    if not words or re.match(r"[-\[]|\d+[-:/.)]", words):
        return False
    if words.endswith(_SENTENCE_ENDS) or _HEADING_OR_TAG.fullmatch(words):
        return True
    return or_phrase and "\0" not in line and len(words.split(None, 2)) > 2
