"""The shape of a value, and how a value differs from one."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.values import json_setting
from engine.storage.redact import redact, start_with_whole_secrets

ValueForm = Literal[
    "null", "boolean", "number", "text", "number as text", "HTML", "XML", "list", "object", "empty text", "empty list"
]
Bounds = tuple[int | float | None, int | float | None]
"""The least and the most. None is no limit."""

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?")
_HTML = re.compile(r"(?is)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|title|h1|div|p|table|center)[\s>]")
_TITLE = re.compile(r"(?i)<(?:title|h1)[^<>]*>([^<]{1,200})")
_MOMENT = re.compile(
    r"\d{4}[-/.]\d\d[-/.]\d\d(?:[T_-]\d\d[-:]?\d\d[-:]?[\d.]*(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d?[/.]\d\d?[/.]\d{4}"
    r"|(?<!\d)(?:20\d\d[01]\d[0-3]\d(?:[T_-]?\d{4,6})?|[12]\d{9}(?:\d{3}|\.\d+)?)(?!\d)"
    r"|\b\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?|\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b"
    r"|(?:\b\d\d? +)?\b(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b(?: +\d\d?\b)?"
)
_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[0-9a-f]{0,63}[a-f])[0-9a-f]{7,64}\b")
_PLURAL = re.compile(r"(‹n› [a-z]{2,})s\b")
_ERROR_LINE = re.compile(
    r"(?im)^\W{0,4}(?:[\w./-]{1,40}: )?(error(?=\W*:| \d)|fatal(?=:)|traceback \(most|\w{1,30}(?:error|exception)(?=:)"
    r"|\(\d+\) (?:could|failed))|(command not found|no such file or directory|: permission denied)"
)
_ERROR_WORDS = re.compile(
    r"(?i)\b(error|fail(?:ed|ure)|denied|refused|timed out|unauthori[sz]ed|forbidden|not found|unavailable|bad gateway"
    r"|rate limit|too many requests|could not|couldn't|cannot|unable to|invalid|expired|maintenance|no space left"
    r"|went wrong|try again|quota)"
)
_WORRYING_WORDS = re.compile(r"(?i)\b(warn|critical|fatal|down\b|degraded|unhealthy|offline|inactive|corrupt|abort)")
_SHORT_TEXT = 300
_LONGEST_LINE = 200
_ERROR_FIELDS = ("error", "errors", "exception", "error_message")


class ValueShape(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a value must be like. Text that holds a JSON list or object counts as that."""

    types: list[ValueForm] = []
    """Empty allows any."""
    fields: dict[str, "ValueShape"] = {}
    optional_fields: dict[str, "ValueShape"] = {}
    items: "ValueShape | None" = None
    between: Bounds | None = None
    equals: bool | None = None
    errors: Literal["allowed", "refused", "refused with warnings"] = "allowed"
    """What becomes of text that reads like an error."""
    usual_words: list[str] = []
    """Those that are no sign of an error here."""
    lines: dict[str, list[Bounds]] = {}
    """Lines as `line_patterns` gives them, each with the bounds of its numbers."""
    required_lines: list[str] = []
    other_lines: bool = True


def read_shape(setting: Any) -> ValueShape:
    try:
        return msgspec.convert(json_setting(setting, "The shape"), ValueShape)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"That is no shape: {error}.") from None


def with_error_output(value: Any, stderr: Any) -> Any:
    """A command's two outputs as one, which is how an agent's terminal gives them."""
    return f"{value}\n{stderr}" if stderr and isinstance(value, str) else value


def with_form(value: Any) -> tuple[ValueForm, Any]:
    """What kind of value it is, and the value as that kind."""
    if isinstance(value, str):
        text = value.strip().removeprefix("\ufeff")
        if text.startswith(("[", "{")):
            try:
                return with_form(msgspec.json.decode(text))
            except (msgspec.DecodeError, RecursionError):
                return "text", text
        if _HTML.match(text) or text.startswith(("<?xml", "<rss", "<feed")):
            return "HTML" if _HTML.match(text) else "XML", text
        return "number as text" if NUMBER.fullmatch(text) else "text" if text else "empty text", text
    if isinstance(value, list):
        return "list" if value else "empty list", value
    if isinstance(value, dict):
        return "object", value
    return "null" if value is None else "boolean" if isinstance(value, bool) else "number", value


def line_patterns(text: str) -> Iterator[tuple[str, list[float]]]:
    """Each line with marks for its dates, times, ids and numbers, and those numbers."""
    for line in redact(text).splitlines():
        if line := " ".join(_ID.sub("‹id›", _MOMENT.sub("‹time›", line)).split()):
            numbers = [float(number.replace(",", "")) for number in NUMBER.findall(line)]
            yield _PLURAL.sub(r"\1", NUMBER.sub("‹n›", line))[:_LONGEST_LINE], numbers[:_LONGEST_LINE]


def error_words(text: str, with_warnings: bool) -> set[str]:
    """In a long text, such as news or a log, only a line that begins like an error counts."""
    if _HTML.match(text):
        text = "\n".join(_TITLE.findall(text)[:2])
    found = {first or second for first, second in _ERROR_LINE.findall(text)}
    if with_warnings or (len(text) <= _SHORT_TEXT and text.count("\n") < 2):
        found.update(_ERROR_WORDS.findall(text))
    if with_warnings:
        found.update(_WORRYING_WORDS.findall(text))
    return {word.lower() for word in found}


def differences(value: Any, shape: ValueShape, path: str = "") -> Iterator[str]:
    """Each way in which the value is not of the shape, as a sentence."""
    form, value = with_form(value)
    name = path or "It"
    if shape.types and form not in shape.types:
        shown = f": {_quoted(value)}" if form in ("text", "number as text") else "."
        yield f"{name} is {_in_words(form)}, and not {' or '.join(map(_in_words, shape.types))}{shown}"
    elif form == "object":
        for key in _ERROR_FIELDS:
            if value.get(key) and key not in shape.fields and key not in shape.optional_fields:
                yield f"{name} reports an error: {_quoted(str(value[key]))}"
        yield from (f"{name} lacks the field {key}." for key in shape.fields if key not in value)
        for key, part in (shape.fields | shape.optional_fields).items():
            if key in value:
                yield from differences(value[key], part, f"{path}.{key}" if path else key)
    elif form == "list" and shape.items:
        for place, item in enumerate(value):
            yield from differences(item, shape.items, f"{path}[{place}]")
    elif form == "boolean" and shape.equals not in (None, value):
        yield f"{name} is {str(value).lower()}, unlike any before."
    elif form == "number" and shape.between and not _is_within(value, shape.between):
        yield f"{name} is {value:,}, unlike any before."
    elif isinstance(value, str) and value:
        yield from _text_differences(value, shape, name)


def _text_differences(text: str, shape: ValueShape, name: str) -> Iterator[str]:
    if shape.errors != "allowed":
        for word in sorted(error_words(text, shape.errors != "refused") - set(shape.usual_words)):
            line = next((line for line in text.splitlines() if word in line.lower()), text)
            yield f"{name} reads like an error: {_quoted(line)}"
    if not (shape.lines or shape.required_lines):
        return
    found = list(line_patterns(text))
    for pattern, numbers in found:
        if pattern not in shape.lines and not shape.other_lines:
            yield f"{name} has a line unlike any before: {_quoted(pattern)}"
        for number, bounds in zip(numbers, shape.lines.get(pattern, ()), strict=False):
            if not _is_within(number, bounds):
                yield f"{name} has {number:,.12g}, unlike any before, in the line {_quoted(pattern)}"
    present = {pattern for pattern, _ in found}
    yield from (f"{name} lacks the line {_quoted(line)}" for line in shape.required_lines if line not in present)


def _is_within(number: float, bounds: Bounds) -> bool:
    least, most = bounds
    return (least is None or number >= least) and (most is None or number <= most)


def _in_words(form: str) -> str:
    named = {"HTML": "an HTML page", "object": "a JSON object", "empty text": "empty", "empty list": "an empty list"}
    return named.get(form) or (form if form in ("null", "text", "XML") else f"a {form}")


def _quoted(text: str) -> str:
    return f"“{' '.join(redact(start_with_whole_secrets(text, 160)).split())}”"
