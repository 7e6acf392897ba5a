"""Hermes' config.yaml: read it, and change one key without touching the other bytes."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.errors import InvalidInput
from engine.storage.files import MIB, read_text

MAX_CONFIG_BYTES = 4 * MIB


def parse_yaml(text: str, source: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML(typ="safe")
    # Hermes accepts a repeated key.
    yaml.allow_duplicate_keys = True
    try:
        return yaml.load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        raise InvalidInput(f"{source} is not valid YAML: {where}{getattr(error, 'problem', error)}.") from None


def read_config(path: Path) -> dict[str, Any]:
    config = parse_yaml(read_text(path, MAX_CONFIG_BYTES), str(path)) if path.exists() else None
    if not isinstance(config, dict | None):
        raise InvalidInput(f"{path} must hold a mapping of settings.")
    return config or {}


def section(config: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        config = config.get(key) if isinstance(config, dict) else None
    return config if isinstance(config, dict) else {}


def with_key(text: str, keys: Sequence[str], value: Any) -> str:
    """The same YAML with the value at `keys` set. Comments, order and layout elsewhere stay."""
    from ruamel.yaml import YAML

    bom, body = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    wanted = _nested(parse_yaml(body, "config.yaml"), keys, value)
    newline = "\r\n" if "\r\n" in body else "\n"

    def entry(depth: int, indent: int) -> str:
        block = _render(keys[depth], section(wanted, *keys[:depth])[keys[depth]])
        return textwrap.indent(block, " " * indent).replace("\n", newline)

    mapping = YAML(pure=True).compose(body)
    for depth, key in enumerate(keys):
        pairs = mapping.value if _is_block(mapping, "mapping") else []
        found = next((pair for pair in pairs if pair[0].value == key), None)
        if found and depth + 1 < len(keys) and _is_block(found[1], "mapping"):
            mapping = found[1]
            continue
        if found:
            start, end = found[0].start_mark, _end_of_entry(body, *found)
            edited = body[: start.index] + entry(depth, start.column).lstrip(" ") + body[end:]
        else:
            end = _end_of_line(body, _end_of_entry(body, *pairs[-1])) if pairs else len(body.rstrip("\r\n"))
            added = entry(depth, pairs[0][0].start_mark.column if pairs else 0)
            edited = body[:end] + (newline if end else "") + added + (body[end:] or newline)
        break
    if parse_yaml(edited, "The edited config.yaml") != wanted:
        raise InvalidInput(f"config.yaml is laid out so that {'.'.join(keys)} can't be set safely. Set it by hand.")
    return bom + edited


def _nested(config: Any, keys: Sequence[str], value: Any) -> Any:
    return section(config) | {keys[0]: _nested(section(config).get(keys[0]), keys[1:], value)} if keys else value


def _render(key: str, value: Any) -> str:
    name = key if key.replace("-", "_").isidentifier() else json.dumps(key)
    if isinstance(value, dict) and value:
        return f"{name}:\n" + textwrap.indent("\n".join(_render(str(k), item) for k, item in value.items()), "  ")
    return f"{name}: {json.dumps(value, ensure_ascii=False, default=str)}"


def _is_block(node: Any, *kinds: str) -> bool:
    return node is not None and node.id in kinds and not node.flow_style


def _end_of_entry(text: str, key: Any, value: Any) -> int:
    # A block's own end mark lies past the comments that follow it.
    while _is_block(value, "mapping", "sequence"):
        key, value = value.value[-1] if value.id == "mapping" else (None, value.value[-1])
    is_blank = value.id == "scalar" and value.start_mark.index == value.end_mark.index
    if key is not None and (is_blank or value.start_mark.index < key.start_mark.index):
        return text.index(":", key.end_mark.index) + 1
    return len(text[: value.end_mark.index].rstrip())


def _end_of_line(text: str, index: int) -> int:
    return index + len(text[index:].partition("\n")[0].rstrip("\r"))
