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

_FENCES = re.compile(r"\ufeff?---(.*?)\n---[^\S\n]*\n", re.DOTALL)
# Plain scalars that are no text in YAML 1.1, which Hermes reads.
_NULL = frozenset(("", "~", "null", "Null", "NULL"))
_NOT_TEXT = re.compile(
    r"[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF"
    r"|[-+]?(?:0[0-7_]*|[1-9][\d_]*|\d[\d_]*\.[\d_]*)|\d{4}-\d\d-\d\d"
)
_ITEM = r"\w[\w ./+<>=-]*+"
# A key, and then nothing, plain text, quoted text, a list in brackets, a block of text, or a list with dashes.
# Before Python 3.11.5, `re` gets possessive groups wrong, but not atomic ones.
_SIMPLE_ENTRY = re.compile(
    r"(\n{1,3}( {0,8})([A-Za-z][\w-]{0,60}):(?: (?:(\w.*+)|(\"[^\"\\\n]*+\"|'[^'\n]*+')"
    rf"|(\[(?:{_ITEM}(?>(?:, ?{_ITEM})*))?\])|([>|]-?)((?>(?:\n  \S.*+)+)))"
    r"|((?>(?:\n\2  - (?:\w[^:#\n]*+|\"[^\"\\\n]*+\"))+)))?)"
)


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
        fields = _parse_simple(found[1]) or _parse(found[1], unique_keys)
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
    for key in () if problem else ("name", "description"):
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
    if len(value) > len("false") and value[0].isalpha():
        return value
    return None if value in _NULL else NotText(value) if _NOT_TEXT.fullmatch(value) else value


def _parse_simple(source: str) -> dict[str, Any] | None:
    """The few forms that most skills use, at three times libyaml's speed. None for anything else."""
    entries = _SIMPLE_ENTRY.findall(source)
    is_all_read = sum(len(found[0]) for found in entries) == len(source.rstrip("\n"))
    if not is_all_read or not source.replace("\n", "").isprintable():
        return None
    fields: dict[str, Any] = {}
    open_maps, indents, empty_key = [fields], [""], ""
    for entry, indent, key, plain, quoted, listed, style, block, dashed in entries:
        if indent > indents[-1] and empty_key:
            open_maps.append({})
            open_maps[-2][empty_key] = open_maps[-1]
            indents.append(indent)
        while indent < indents[-1]:
            del open_maps[-1], indents[-1]
        if indent != indents[-1] or (indent and style) or key in _NULL or key in open_maps[-1]:
            return None
        value: Any = None
        if plain:
            if ": " in plain or " #" in plain or plain[-1] in ": ":
                return None
            value = _plain(plain)
        elif quoted:
            value = quoted[1:-1]
        elif listed:
            value = [_plain(item.strip()) for item in listed[1:-1].split(",")] if listed != "[]" else []
        elif style:
            value = block[3:].replace("\n  ", " " if style[0] == ">" else "\n")
            value += "\n" * (len(style) == 1 and not source.endswith(entry))
        elif dashed:
            items = dashed.split(f"\n{indent}  - ")[1:]
            value = [item[1:-1] if item[0] == '"' else _plain(item.rstrip()) for item in items]
        open_maps[-1][key] = value
        empty_key = "" if plain or quoted or listed or style or dashed else key
    return fields


@cache
def _libyaml() -> tuple[Any, Any]:
    from _ruamel_yaml import CParser
    from ruamel.yaml.error import YAMLError

    return CParser, YAMLError


def _parse(source: str, unique_keys: bool = False) -> Any:
    make_parser, _ = _libyaml()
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
    # Built from the parser's events: a loader spends five times as long on types that nothing here needs.
    _, yaml_error = _libyaml()
    anchors: dict[str, Any] = {}
    open_values: list[list[Any]] = [[]]
    open_anchors: list[str | None] = []
    try:
        while event := next_event():
            kind = type(event).__name__
            if kind == "ScalarEvent":
                anchor, value = event.anchor, event.value
                if not event.style:
                    value = _plain(value)
            elif kind in ("MappingStartEvent", "SequenceStartEvent"):
                if len(open_values) > _MAX_DEPTH:
                    raise InvalidInput(f"The frontmatter is nested more than {_MAX_DEPTH} deep.")
                open_values.append([])
                open_anchors.append(event.anchor)
                continue
            elif kind in ("MappingEndEvent", "SequenceEndEvent"):
                anchor, value = open_anchors.pop(), open_values.pop()
                if kind == "MappingEndEvent":
                    keys = value[::2]
                    value = dict(zip(keys, value[1::2], strict=True))
                    if unique_keys and len(value) < len(keys):
                        repeated = Counter(keys).most_common(1)[0][0]
                        raise InvalidInput(f"The frontmatter is not valid YAML: it has the key {repeated} twice.")
            elif kind == "AliasEvent":
                anchor, value = None, anchors[event.anchor]
            else:
                continue
            # Only what is flat can be repeated, so that aliases of aliases can't multiply.
            if anchor:
                flat = not isinstance(value, dict | list) or all(isinstance(item, str) for item in value)
                anchors[anchor] = value if flat and not isinstance(value, dict) else None
            open_values[-1].append(value)
    except yaml_error as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        where = f"line {mark.line + 1}: " if mark else ""
        raise InvalidInput(f"The frontmatter is not valid YAML: {where}{cause}.") from None
    except (KeyError, TypeError):
        line, what = event.start_mark.line + 1, "an unknown alias, or a key that is not text"
        raise InvalidInput(f"The frontmatter is not valid YAML: line {line}: {what}.") from None
    return open_values[0][0] if open_values[0] else None
