"""Reads and writes YAML 1.2. Dates and numbers with leading zeros stay the text that was typed."""

import io
import re
import warnings
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from engine.errors import InvalidInput
from engine.flow.values import MAX_DEPTH, check_size, defuse
from engine.nodes.file_data.json_files import as_items
from engine.nodes.file_data.options import FileOptions
from engine.nodes.foreign_values import as_json_value

MAX_YAML_VALUES = 1_000_000


class _Constructor(SafeConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        is_padded = node.id == "scalar" and re.fullmatch("0[0-9]+", node.value)
        if is_padded or str(node.tag).endswith((":timestamp", ":value")):
            return node.value
        return super().construct_object(node, deep)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def read_yaml(text: str, options: FileOptions) -> Any:
    """Several documents give a list."""
    try:
        try:
            documents = _documents(text, options, pure=False)
        except YAMLError:
            # The quick parser refuses some valid texts.
            documents = _documents(text, options, pure=True)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}," if mark else ""
        raise InvalidInput(f"{options.name}{where} is not valid YAML: {getattr(error, 'problem', error)}.") from None
    value = documents if len(documents) > 1 else next(iter(documents), None)
    return defuse(check_size(as_json_value(value, options.name)))


def yaml_text(value: Any) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    # Written as 1.1, text such as `no` gets quotes, and so means the same to readers of both versions.
    yaml.version, yaml.Representer, yaml.default_flow_style, yaml.width = (1, 1), _Representer, False, 120
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(value, stream)
    return re.sub(r"\A%YAML 1.1\n---\s", "", stream.getvalue())


def appended_items(text: str, value: Any, options: FileOptions) -> str:
    """The lines that add the value's items to the list in this text."""
    first = re.search(r"^(?!#|---|%|\s*(?:#|$))( *)(-\s)?", text, re.MULTILINE)
    if first and (not first[2] or re.search(r"^(?:---|\.\.\.)", text[first.end() :], re.MULTILINE)):
        raise InvalidInput(f"{options.name} is not one list with a dash before each item, so nothing can be appended.")
    lines = yaml_text(items).splitlines(keepends=True) if (items := as_items(value)) else []
    return "".join((first[1] if first else "") + line for line in lines)


def _documents(text: str, options: FileOptions, pure: bool) -> list[Any]:
    _check_expansion(text, options, pure)
    yaml = YAML(typ="safe", pure=pure)
    yaml.Constructor = _Constructor
    with warnings.catch_warnings(action="ignore"):
        return [document for document in yaml.load_all(text) if document is not None]


def _check_expansion(text: str, options: FileOptions, pure: bool) -> None:
    """Counts the values with each alias spelled out, before any is made."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in YAML(typ="safe", pure=pure).parse(text):
        options.heed_stop()
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if count > MAX_YAML_VALUES:
            raise InvalidInput(
                f"With its aliases, {options.name} holds more than {MAX_YAML_VALUES:,} values, the limit."
            )
        if len(opened) > MAX_DEPTH:
            raise InvalidInput(f"{options.name} is nested more than {MAX_DEPTH} levels deep.")
