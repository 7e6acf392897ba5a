"""What could be typed next in an expression: names, fields, filters and tests, and the fields of earlier nodes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.expressions.lexing import STRING, expects_value, expression_spans, span_at
from engine.flow.expressions.operators import child, json_in_text
from engine.flow.expressions.preview import BuiltinHelp, builtins_help
from engine.flow.expressions.spelling import FieldSteps, is_plain_name, spelled
from engine.flow.graph import Graph, Vertex
from engine.flow.mapping import ITEM, OutputField, items_port, name_for, takes_fields, usable_sources, wire_into
from engine.flow.ports import AFTER
from engine.flow.setting import ALL_NAMES, Setting
from engine.flow.setting_preview import brief
from engine.flow.values import media_of

Samples = Mapping[str, Mapping[str, Any]]
"""The values at hand, by node id and output."""

MOST_SUGGESTED = 50
_MOST_SOURCES, _MOST_FIELDS, _DEEPEST = 200, 2000, 5
_ROWS_LOOKED_AT = 20
_LONGEST_JSON_TEXT = 100_000
_LOOKED_BACK = 400
_STEP = rf"\.(\w+)|\[(-?\d+)\]|\[({STRING})\]"
_CHAIN = rf"(?<![\w.\]'\")])([^\W\d]\w*)((?:{_STEP})*)"
_AFTER_DOT = re.compile(rf"{_CHAIN}(?P<opening>\.|\[['\"])(?P<typed>(?<=\.)\w*|(?<!\.)[^'\"]*)$")
_IN_ATTRIBUTE = re.compile(
    rf"{_CHAIN}\s*\|(?:[^|]*\|)*?\s*(?:\w+\([^()]*attribute=|(?:selectattr|rejectattr|groupby)\()['\"](?P<typed>[^'\"]*)$"
)
_FOR = re.compile(rf"\{{%[-+]?\s*for\s+(\w+)\s+in\s+{_CHAIN}")
_SET = re.compile(r"\{%[-+]?\s*set\s+(\w+)")
_NOTHING = object()


class Suggestion(Struct, frozen=True):
    kind: Literal["name", "field", "filter", "function", "test", "node"]
    label: str
    text: str
    """It takes the place of what is typed from `start` to the cursor."""
    start: int
    detail: str = ""
    help: str = ""
    source: OutputField | None = None
    """For a node that is not wired yet."""


class OfferedField(Struct, frozen=True):
    field: OutputField
    label: str
    detail: str


def suggestions_at(
    graph: Graph, node_id: str, setting: Setting, text: str, cursor: int, inputs: Mapping[str, Any], samples: Samples
) -> list[Suggestion]:
    """The best first. None outside an expression, or within its quotes."""
    vertex = graph.vertices[node_id]
    spans = expression_spans(text, setting.syntax != "expression", vertex.node.literal_in(setting.name))
    if (span := span_at(spans, cursor)) is None:
        return []
    before = text[max(span.inner_start, cursor - _LOOKED_BACK) : cursor]
    names = _names_in_scope(vertex, setting, text[:cursor], inputs)
    if found := _IN_ATTRIBUTE.search(before):
        rows = _resolved(names, found[1], found[2])
        start, fields = cursor - len(found["typed"]), _fields_of(_any_item(rows))
        return _ranked((Suggestion("field", key, key, start, brief(fields[key])) for key in fields), found["typed"])
    if found := _AFTER_DOT.search(before):
        unwired = () if found[1] in names else _unwired_nodes(graph, vertex, setting, samples, cursor - len(found[0]))
        if node := next((one for one in unwired if one.label == found[1]), None):
            return _ranked(_fields_of_unwired(node, found[2], samples), found["typed"])
        quote = found["opening"][1:] or ("'" if setting.kind == "json" else '"')
        start, fields = (
            cursor - len(found["opening"] + found["typed"]),
            _fields_of(_resolved(names, found[1], found[2])),
        )
        offered = (Suggestion("field", key, spelled("", [key], quote), start, brief(fields[key])) for key in fields)
        return _ranked(offered, found["typed"])
    unquoted = re.sub(STRING, "0", before)
    word = re.search(r"\w*$", before)
    assert word
    lead, start = unquoted[: len(unquoted) - len(word[0])].rstrip(), cursor - len(word[0])
    if "'" in unquoted or '"' in unquoted or lead.endswith(".") or word[0][:1].isdigit():
        return []
    if lead.endswith("|"):
        return _ranked(_builtins("filter", start), word[0])
    if re.search(r"\bis(\s+not)?$", lead):
        return _ranked(_builtins("test", start), word[0])
    if not expects_value(lead) or (not lead and text.startswith("{%", span.start)):
        return []
    known = (
        Suggestion("name", name, name, start, "" if value is _NOTHING else brief(value), _origin(graph, vertex, name))
        for name, value in names.items()
    )
    functions = (one for one in _builtins("function", start) if one.label != "secret" or setting.filled_by_node)
    return _ranked((*known, *_unwired_nodes(graph, vertex, setting, samples, start), *functions), word[0])


def offered_fields(graph: Graph, node_id: str, samples: Samples) -> list[OfferedField]:
    """Every output that a node could use, each with the fields that its data has. The nearest with data come first."""
    offered: list[OfferedField] = []
    sources = usable_sources(graph, node_id)[:_MOST_SOURCES]
    for source in sorted(sources, key=lambda source: source.node.id not in samples):
        for port in source.outputs:
            value = samples.get(source.node.id, {}).get(port, _NOTHING)
            room = max(1, min(200, _MOST_FIELDS - len(offered)))
            for path, part in islice(_parts_of(value, ()), room):
                detail = source.title if part is _NOTHING else f"{source.title} · {brief(part)}"
                offered.append(
                    OfferedField(OutputField(source.node.id, port, path), spelled(name_for(source, port), path), detail)
                )
    return offered


def _parts_of(value: Any, path: FieldSteps) -> Iterator[tuple[FieldSteps, Any]]:
    yield path, value
    if isinstance(value, list) and value and len(path) < _DEEPEST:
        yield from _parts_of(item := _any_item(value), (*path, 0))
        yield from (((*path, None, key), value) for key in _fields_of(item))
    elif len(path) < _DEEPEST:
        for key, part in _fields_of(value).items():
            yield from _parts_of(part, (*path, key))


def _names_in_scope(vertex: Vertex, setting: Setting, before: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
    names: dict[str, Any] = {name: _NOTHING for name in setting.given if name != ALL_NAMES}
    if ALL_NAMES in setting.given:
        return dict.fromkeys((*filter(is_plain_name, vertex.outputs), "round"), _NOTHING)
    if port := items_port(vertex, setting):
        names |= {ITEM: _any_item(inputs.get(port)), "index": 1}
    for name in vertex.inputs:
        if name != AFTER.name and is_plain_name(name) and wire_into(vertex, name):
            names.setdefault(name, inputs.get(name, _NOTHING))
    if "{%" in before:
        names |= dict.fromkeys(_SET.findall(before), _NOTHING)
        for found in _FOR.finditer(before):
            names[found[1]] = _any_item(_resolved(names, found[2], found[3]))
            names["loop"] = {"index": 1, "index0": 0, "first": True, "last": False, "length": 1}
    return names


def _resolved(names: Mapping[str, Any], name: str, steps: str) -> Any:
    value = names.get(name, _NOTHING)
    for step in _path_of(steps):
        if not isinstance(value := _decoded(value), dict | list):
            return _NOTHING
        try:
            value = child(value, step, name)
        except InvalidInput:
            return _NOTHING
    return value


def _path_of(steps: str) -> FieldSteps:
    return tuple(int(place) if place else field or key[1:-1] for field, place, key in re.findall(_STEP, steps))


def _decoded(value: Any) -> Any:
    """A path into text reads the JSON in it."""
    if not isinstance(value, str):
        return value
    if len(value) <= _LONGEST_JSON_TEXT and value.lstrip().startswith(("{", "[", "```")):
        with suppress(InvalidInput):
            return json_in_text(value)
    return None


def _fields_of(value: Any) -> dict[str, Any]:
    value = _decoded(value)
    return dict(islice((media_of(value) or value).items(), _MOST_FIELDS)) if isinstance(value, dict) else {}


def _any_item(items: Any) -> Any:
    """A list's first item, with the fields that only the next ones have."""
    if not isinstance(items := _decoded(items), list) or not items:
        return _NOTHING
    if not isinstance(items[0], dict) or media_of(items[0]):
        return items[0]
    merged: dict[str, Any] = {}
    for item in items[:_ROWS_LOOKED_AT]:
        merged |= {key: value for key, value in _fields_of(item).items() if key not in merged}
    return merged


def _origin(graph: Graph, vertex: Vertex, name: str) -> str:
    edge = wire_into(vertex, name)
    return f"From {graph.vertices[edge.source].title}." if edge else ""


def _unwired_nodes(
    graph: Graph, vertex: Vertex, setting: Setting, samples: Samples, start: int
) -> Iterator[Suggestion]:
    wired = {(edge.source, edge.source_port) for edge in vertex.incoming if edge.target_port != AFTER.name}
    for source in usable_sources(graph, vertex.node.id)[:_MOST_SOURCES] if takes_fields(vertex, setting) else ():
        for port in source.outputs:
            if (source.node.id, port) not in wired:
                name, at_hand = name_for(source, port), samples.get(source.node.id, {})
                detail = brief(at_hand[port]) if port in at_hand else ""
                field = OutputField(source.node.id, port)
                yield Suggestion("node", name, name, start, detail, f"Adds a wire from {source.title}.", field)


def _fields_of_unwired(node: Suggestion, steps: str, samples: Samples) -> Iterator[Suggestion]:
    assert node.source
    value = samples.get(node.source.node, {}).get(node.source.port)
    for key, part in _fields_of(_resolved({node.label: value}, node.label, steps)).items():
        source = replace(node.source, path=(*_path_of(steps), key))
        yield replace(node, kind="field", label=key, detail=brief(part), source=source)


@cache
def _all_builtins() -> list[BuiltinHelp]:
    return builtins_help()


def _builtins(kind: Literal["filter", "function", "test"], start: int) -> Iterator[Suggestion]:
    for one in _all_builtins():
        if one.kind == kind and one.name.isidentifier():
            arguments = one.usage.removeprefix(one.name)
            needs_some = arguments and "=" not in arguments.split(",")[0]
            text = f"{one.name}()" if needs_some or kind == "function" else one.name
            yield Suggestion(kind, one.name, text, start, arguments, one.help.replace("`", ""))


def _ranked(suggestions: Iterable[Suggestion], typed: str) -> list[Suggestion]:
    """What is typed whole, then what starts so, then what holds it."""
    wanted = typed.casefold()
    fitting = [one for one in suggestions if wanted in one.label.casefold()]
    fitting.sort(key=lambda one: (one.label != typed, not one.label.casefold().startswith(wanted)))
    return fitting[:MOST_SUGGESTED]
