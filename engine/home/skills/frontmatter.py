"""The YAML at the top of a SKILL.md: read as leniently as Hermes reads it, checked as strictly as Hermes checks it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from engine.errors import InvalidInput

MAX_DESCRIPTION = 1024
MAX_NAME = 64
MAX_CHARACTERS = 100_000
_MAX_DEPTH = 50

_FENCES = re.compile(r"\ufeff?---(.*+(?:\n.*+)*?)\n---[^\S\n]*\n")
# Plain scalars that are no text in YAML 1.1, which Hermes reads.
_NULL = frozenset(("", "~", "null", "Null", "NULL"))
_BOOLEANS = ("yes", "no", "true", "false", "on", "off")
_WORDS = _NULL | {spelling for word in _BOOLEANS for spelling in (word, word.title(), word.upper())}
_NUMBER_OR_DATE = re.compile(r"[-+]?(?:0[0-7_]*|[1-9][\d_]*|\d[\d_]*\.[\d_]*)|\d{4}-\d\d-\d\d")


class NotText(str):
    """A number, a date or a boolean, as it was typed."""


def with_line_feeds(text: str) -> str:
    """A lone CR ends a line, for Hermes as for Markdown. Every character keeps its place."""
    return re.sub("\r(?!\n)", "\n", text) if "\r" in text else text


def body_offset(text: str) -> int:
    found = _FENCES.match(with_line_feeds(text))
    return found.end() if found else int(text.startswith("\ufeff"))


def split(text: str, unique_keys: bool = False) -> tuple[dict[str, Any], int, str]:
    """The fields, where the body starts, and what is wrong. Bad YAML is read as lines of `key: value`."""
    found = _FENCES.match(with_line_feeds(text))
    if not found:
        opened = text.removeprefix("\ufeff").startswith("---")
        problem = "The frontmatter has no closing --- line." if opened else "The file does not start with frontmatter."
        return {}, body_offset(text), problem
    try:
        fields = _parse(found[1], unique_keys)
    except InvalidInput as error:
        pairs = (line.split(":", 1) for line in found[1].split("\n") if ":" in line)
        return {key.strip(): value.strip() for key, value in pairs}, found.end(), str(error)
    if not isinstance(fields, dict):
        return {}, found.end(), "The frontmatter is not a mapping of `key: value` lines."
    return fields, found.end(), ""


def faults_of(text: str, unique_keys: bool = False) -> list[str]:
    """Why Hermes would refuse to save the text."""
    fields, offset, problem = split(text, unique_keys)
    faults = [problem] if problem else []
    for key in ("name", "description"):
        if problem:
            break
        if key not in fields or (key == "name" and fields[key] is None):
            faults.append(f"The frontmatter has no {key}.")
        elif fields[key] is not None and type(fields[key]) is not str:
            faults.append(f"The {key} in the frontmatter must be text. Put it in quotes.")
    if len(str(fields.get("description"))) > MAX_DESCRIPTION:
        faults.append(f"The description is longer than Hermes' limit of {MAX_DESCRIPTION:,} characters.")
    if not text[offset:].strip():
        faults.append("There are no instructions after the frontmatter.")
    if len(text) > MAX_CHARACTERS:
        faults.append(f"The file is longer than Hermes' limit of {MAX_CHARACTERS:,} characters.")
    return faults


def names_in(value: Any) -> list[str]:
    """A list, or one name on its own."""
    items = value if isinstance(value, list) else [value]
    return [name for item in items if item is not None and (name := str(item).strip())]


def is_set(value: Any) -> bool:
    """Whether Hermes, which has real booleans and numbers, takes a field's value for true."""
    return bool(value) and not (type(value) is NotText and value.lower() in ("false", "no", "off", "0", "0.0"))


def _plain(value: str) -> str | None:
    """The meaning of an unquoted scalar."""
    if value in _NULL:
        return None
    return NotText(value) if value in _WORDS or _NUMBER_OR_DATE.fullmatch(value) else value


@cache
def _libyaml() -> tuple[Any, Any, Any]:
    from _ruamel_yaml import CParser
    from ruamel.yaml import events
    from ruamel.yaml.error import YAMLError

    return CParser, events, YAMLError


def _parse(source: str, unique_keys: bool = False) -> Any:
    make_parser, _, _ = _libyaml()
    try:
        return _build(make_parser(source).get_event, unique_keys)
    except InvalidInput as error:
        # This libyaml refuses `[https://…]`, which Hermes reads. The parser in Python is too slow for a huge text.
        if "found unexpected ':'" not in str(error) or len(source) > MAX_CHARACTERS:
            raise
    from ruamel.yaml import YAML

    events = YAML(typ="safe", pure=True).parse(source)
    return _build(lambda: next(events, None), unique_keys)


def _build(next_event: Callable[[], Any], unique_keys: bool) -> Any:
    """The value that a parser's events describe.

    With `yaml_text`'s loader the first scan takes four times as long, for types that nothing here needs.
    """
    _, events, yaml_error = _libyaml()
    scalar = events.ScalarEvent
    anchors: dict[str, Any] = {}
    values: list[Any] = []
    enclosing: list[tuple[list[Any], str | None]] = []
    try:
        while event := next_event():
            kind = type(event)
            if kind is scalar:
                anchor, value = event.anchor, event.value
                if not event.style and (value in _WORDS or value[0] in "+-0123456789"):
                    value = _plain(value)
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                if len(enclosing) >= _MAX_DEPTH:
                    raise InvalidInput(f"The frontmatter is nested more than {_MAX_DEPTH} deep.")
                enclosing.append((values, event.anchor))
                values = []
                continue
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                value = values if kind is events.SequenceEndEvent else _mapping(values, unique_keys)
                values, anchor = enclosing.pop()
            elif kind is events.AliasEvent:
                anchor, value = None, anchors[event.anchor]
            else:
                continue
            # Only what is flat can be repeated, so that aliases of aliases can't multiply.
            if anchor:
                flat = not isinstance(value, dict | list) or all(isinstance(item, str) for item in value)
                anchors[anchor] = value if flat and not isinstance(value, dict) else None
            values.append(value)
    except yaml_error as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        where = f"line {mark.line + 1}: " if mark else ""
        raise InvalidInput(f"The frontmatter is not valid YAML: {where}{cause}.") from None
    except (KeyError, TypeError):
        line, what = event.start_mark.line + 1, "an unknown alias, or a key that is not text"
        raise InvalidInput(f"The frontmatter is not valid YAML: line {line}: {what}.") from None
    return values[0] if values else None


def _mapping(keys_and_values: list[Any], unique_keys: bool) -> dict[Any, Any]:
    keys = keys_and_values[::2]
    mapping = dict(zip(keys, keys_and_values[1::2], strict=True))
    if unique_keys and len(mapping) < len(keys):
        repeated = Counter(keys).most_common(1)[0][0]
        raise InvalidInput(f"The frontmatter is not valid YAML: it has the key {repeated} twice.")
    return mapping
