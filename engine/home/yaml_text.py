"""YAML 1.1, as Hermes writes it: read it, and change one key without touching the other bytes."""

import json
import re
import textwrap
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput

_PLAIN_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w-]*")
# ruamel.yaml takes these for a boolean or a number, and PyYAML for text.
_DISPUTED = re.compile(r"[yYnN]|[-+]?[\d_]+[eE][-+]?\d+|[-+]?[\d_]*\.[\d_]*[eE]\d+")


class YamlDocument(Struct, frozen=True):
    """A parsed text, and what in it Hermes releases read differently."""

    value: Any
    """Of a key that is given twice, the last counts. It is shared between callers: never change it."""
    repeated_key: str = ""
    """The first such key and its lines, in words."""
    has_disputed_words: bool = False
    """It holds a bare `y`, `n` or `1e3`."""


@lru_cache(maxsize=16)
def parse_document(text: str, source: str, disputed_as_text: bool = False) -> YamlDocument:
    from ruamel.yaml.error import YAMLError

    try:
        try:
            return _parsed(text, disputed_as_text, pure=False)
        except YAMLError:
            # The quick parser refuses some valid texts, such as [{url: http://host}].
            return _parsed(text, disputed_as_text, pure=True)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        raise InvalidInput(f"{source} is not valid YAML: {where}{getattr(error, 'problem', error)}.") from None


def parse_yaml(text: str, source: str) -> Any:
    return parse_document(text, source).value


def section(config: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        config = config.get(key) if isinstance(config, dict) else None
    return config if isinstance(config, dict) else {}


def _parsed(text: str, disputed_as_text: bool, pure: bool) -> YamlDocument:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor

    repeats: list[str] = []
    disputed: list[str] = []

    class Constructor(SafeConstructor):
        def flatten_mapping(self, node: Any) -> None:
            # A mapping that is merged into another comes here again, with its own merged keys in it.
            if not node.merge:
                node.value = _without_repeats(node.value, repeats)
            super().flatten_mapping(node)

        def construct_object(self, node: Any, deep: bool = False) -> Any:
            if node.id == "scalar" and not node.style and _DISPUTED.fullmatch(node.value):
                disputed.append(node.value)
                if disputed_as_text:
                    return node.value
            return super().construct_object(node, deep)

    yaml = YAML(typ="safe", pure=pure)
    yaml.version, yaml.Constructor, yaml.allow_duplicate_keys = (1, 1), Constructor, True
    with warnings.catch_warnings(action="ignore"):
        value = yaml.load(text)
    return YamlDocument(value, repeats[0] if repeats else "", bool(disputed))


def _without_repeats(pairs: list[tuple[Any, Any]], repeats: list[str]) -> list[tuple[Any, Any]]:
    last: dict[Any, tuple[Any, Any]] = {}
    for key, value in pairs:
        identity = (key.tag, key.value) if key.id == "scalar" else id(key)
        if identity in last:
            earlier, _ = last[identity]
            repeats.append(
                f"{key.value} on line {earlier.start_mark.line + 1} and again on line {key.start_mark.line + 1}"
            )
        last[identity] = key, value
    return list(last.values())


def with_key(text: str, keys: Sequence[str], value: Any) -> str:
    """The same YAML with the value at `keys` set. Comments, order and layout elsewhere stay, and JSON stays JSON."""
    from ruamel.yaml import YAML

    bom, body = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    wanted = _nested(parse_yaml(body, "config.yaml"), keys, value)
    newline = "\r\n" if "\r\n" in body else "\n"
    mapping, depth = YAML(pure=True).compose(body), 0
    # Go down to the innermost mapping that is there already. An empty `{}` is replaced whole.
    while (found := _last_pair(mapping, keys[depth])) and depth + 1 < len(keys) and _is_filled_mapping(found[1]):
        mapping, depth = found[1], depth + 1
    key = keys[depth]
    entry = section(wanted, *keys[:depth])[key]
    in_braces = mapping is not None and mapping.id == "mapping" and mapping.flow_style
    edited = (_set_in_braces if in_braces else _set_in_block)(body, mapping, key, entry, newline)
    try:
        safe = parse_yaml(edited, "config.yaml") == wanted
    except InvalidInput:
        safe = False
    if not safe:
        raise InvalidInput(f"config.yaml is laid out so that {'.'.join(keys)} can't be set safely. Set it by hand.")
    return bom + edited


def _set_in_block(text: str, mapping: Any, key: str, value: Any, newline: str) -> str:
    def entry(indent: int) -> str:
        return textwrap.indent(_as_block(key, value), " " * indent).replace("\n", newline)

    if found := _last_pair(mapping, key):
        start = found[0].start_mark
        return text[: start.index] + entry(start.column).lstrip(" ") + text[_end_of_entry(text, *found) :]
    if _is_filled_mapping(mapping):
        end = _end_of_line(text, _end_of_entry(text, *mapping.value[-1]))
        indent = mapping.value[0][0].start_mark.column
    else:
        end, indent = len(text.rstrip("\r\n")), 0
    return text[:end] + (newline if end else "") + entry(indent) + (text[end:] or newline)


def _set_in_braces(text: str, mapping: Any, key: str, value: Any, newline: str) -> str:
    entry = f"{_as_json(key)}: {_as_json(value)}"
    if found := _last_pair(mapping, key):
        return text[: found[0].start_mark.index] + entry + text[_end_of_entry(text, *found) :]
    if not mapping.value:
        end = mapping.end_mark.index - 1
        return text[:end] + entry + text[end:]
    last_key, last_value = mapping.value[-1]
    on_own_line = last_key.start_mark.line > mapping.start_mark.line
    gap = newline + " " * last_key.start_mark.column if on_own_line else " "
    end = _end_of_entry(text, last_key, last_value)
    return f"{text[:end]},{gap}{entry}{text[end:]}"


def _last_pair(mapping: Any, key: str) -> tuple[Any, Any] | None:
    pairs = mapping.value if _is_filled_mapping(mapping) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _nested(config: Any, keys: Sequence[str], value: Any) -> Any:
    return section(config) | {keys[0]: _nested(section(config).get(keys[0]), keys[1:], value)} if keys else value


def _as_block(key: str, value: Any) -> str:
    name = key if _PLAIN_KEY.fullmatch(key) else _as_json(key)
    if isinstance(value, dict) and value:
        return f"{name}:\n" + textwrap.indent("\n".join(_as_block(str(k), item) for k, item in value.items()), "  ")
    return f"{name}: {_as_json(value)}"


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _is_filled_mapping(node: Any) -> bool:
    return node is not None and node.id == "mapping" and bool(node.value)


def _end_of_entry(text: str, key: Any, value: Any) -> int:
    # A block's own end mark lies past the comments that follow it.
    while value.id != "scalar" and not value.flow_style:
        key, value = value.value[-1] if value.id == "mapping" else (None, value.value[-1])
    is_blank = value.id == "scalar" and value.start_mark.index == value.end_mark.index
    if key is not None and (is_blank or value.start_mark.index < key.start_mark.index):
        return text.find(":", key.end_mark.index) + 1
    return len(text[: value.end_mark.index].rstrip())


def _end_of_line(text: str, index: int) -> int:
    return index + len(text[index:].partition("\n")[0].rstrip("\r"))
