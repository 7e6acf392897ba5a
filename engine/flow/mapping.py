"""Uses a field of one node in a setting of another: the expression that reads it, and the wire that brings it."""

import re
import unicodedata
from collections.abc import Container
from itertools import chain, count

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.bound import leaves_quote_open
from engine.flow.expressions.lexing import ExpressionSpan, expects_value, expression_spans, span_at
from engine.flow.expressions.parsing import KEYWORDS, PLACEHOLDER, local_names
from engine.flow.expressions.spelling import FieldSteps, is_plain_name, spelled
from engine.flow.graph import LOOP_FAULTS, Graph, Vertex
from engine.flow.model import Edge
from engine.flow.operations import Op, OpError, apply_ops
from engine.flow.ports import AFTER, FieldPorts, bare_names
from engine.flow.setting import ALL_NAMES, Setting
from engine.flow.values import can_wire, is_empty, to_text

ITEM = "item"
_KEEP_THEIR_ITEMS = ("list.filter", "list.sort", "list.deduplicate", "state.new_items")
_RESERVED = (*KEYWORDS, "is", "self", AFTER.name)
_LONGEST_NAME = 24


class OutputField(Struct, frozen=True):
    """A node's output, or a part of it."""

    node: str
    port: str
    path: FieldSteps = ()


class FieldReading(Struct, frozen=True):
    """How one setting reads a field."""

    name: str
    path: FieldSteps
    wire: Op | None = None
    """The `connect` that it needs, unless the wire is there."""

    @property
    def key(self) -> str:
        """What to call its value in an object."""
        return next((step for step in reversed(self.path) if isinstance(step, str) and step), self.name)


class TextChange(Struct, frozen=True):
    """`text` takes the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


def takes_fields(vertex: Vertex, setting: Setting) -> bool:
    return setting.syntax != "plain" and ALL_NAMES not in setting.given and vertex.spec.role not in ("input", "note")


def usable_sources(graph: Graph, node_id: str) -> list[Vertex]:
    """The nodes that could feed this one with no cycle and no mix of loops. The nearest earlier ones come first."""
    later, loops = graph.downstream([node_id]), graph.vertices[node_id].loops
    earlier = graph.upstream([node_id])
    collects = (vertex for key in earlier - {node_id} if (vertex := graph.vertices[key]).spec.role == "collect")
    ended = {vertex.loops[-1] for vertex in collects if vertex.loops}

    def fits(vertex: Vertex) -> bool:
        shared = min(len(loops), len(vertex.loops_after))
        return vertex.loops_after[:shared] == loops[:shared] and ended.isdisjoint(vertex.loops_after)

    found = [vertex for key in reversed(graph.order) if key not in later and fits(vertex := graph.vertices[key])]
    return sorted((vertex for vertex in found if vertex.outputs), key=lambda vertex: vertex.node.id not in earlier)


def items_port(vertex: Vertex, setting: Setting) -> str:
    """The input whose items a setting sees as `item`. Empty if it sees none."""
    if ITEM not in setting.given:
        return ""
    return "b" if setting.name.endswith("_b") and "b" in vertex.inputs else vertex.spec.inputs[0].name


def wire_into(vertex: Vertex, port: str) -> Edge | None:
    return next((edge for edge in vertex.incoming if edge.target_port == port), None)


def name_for(source: Vertex, port: str) -> str:
    """What to call an output in an expression: by its node's title, and a loop's item `item`."""
    if source.spec.role == "loop" and port == ITEM:
        return ITEM
    name = _as_name(source.title)
    return name if port == next(iter(source.outputs)) else f"{name}_{_as_name(port)}"


def reading_of(graph: Graph, node_id: str, setting: Setting, field: OutputField) -> FieldReading:
    """The name and the path by which a setting reads a field. Raises InvalidInput where it can't."""
    vertex, source = graph.vertices[node_id], graph.vertices.get(field.node)
    if not takes_fields(vertex, setting):
        raise InvalidInput(f"{setting.title} is used as it is typed, so it takes no field.")
    if source is None or field.port not in source.outputs:
        raise InvalidInput("That field is no longer in the flow.")
    if field.node in graph.downstream([node_id]):
        which = "its own output" if source is vertex else f"{source.title}, which comes after it"
        raise InvalidInput(f"{vertex.title} can't use {which}.")
    if field.path and not isinstance(field.path[0], str):
        if (port := items_port(vertex, setting)) and not wire_into(vertex, port):
            return FieldReading(ITEM, field.path[1:], _connect(field, node_id, port))
        if port and _gives_items(graph, field, vertex, port):
            return FieldReading(ITEM, field.path[1:])
        for loop in reversed(vertex.loops):
            if _gives_items(graph, field, graph.vertices[loop], "list"):
                return reading_of(graph, node_id, setting, OutputField(loop, ITEM, field.path[1:]))
    # A file can't be wired into text, but its path can.
    is_file = not can_wire(source.outputs[field.port].type, "text")
    path = field.path or (("path",) if is_file else ())
    for edge in vertex.incoming:
        if (edge.source, edge.source_port) == (field.node, field.port) and _can_read(vertex, setting, edge, path):
            return FieldReading(edge.target_port, path)
    name = _free_name(vertex, setting, source, field.port)
    return FieldReading(name, path, _connect(field, node_id, name))


def written_into(
    vertex: Vertex, setting: Setting, reading: FieldReading, text: str, start: int, end: int, is_json: bool = False
) -> TextChange:
    """The change that puts a field into a text, at the cursor or over the selection from `start` to `end`.

    `text` is the whole setting or one of its rows. `is_json` says that it is the setting's JSON.
    """
    expression = spelled(reading.name, reading.path)
    if setting.syntax == "expression":
        # Never into the middle of a word.
        while start == end and text[start - 1 : start].isalnum() and re.match(r"[\w.]", text[start:]):
            start = end = start + 1
        return _beside_words(text, start, end, expression)
    if _is_placeholder(vertex, setting, text):
        return TextChange(0, len(text), written_into(vertex, setting, reading, "", 0, 0, is_json).text)
    spans = expression_spans(text, literal=vertex.node.literal_in(setting.name))
    span = span_at(spans, start)
    is_inside = span is not None and (start < end or _has_gap(text, span, start))
    if not is_inside and (cut := next((one for one in spans if one.start < start < one.end), None)):
        start = end = cut.end
    outside = _without_expressions(text, spans)
    is_quoted = is_json and leaves_quote_open(outside[:start])
    if is_quoted:
        expression = spelled(reading.name, reading.path, "'")
        expression = _json(expression)[1:-1] if _object_in(text) is not None else expression
    if is_inside:
        return _beside_words(text, start, end, expression)
    names = bare_names(text) if isinstance(vertex.spec.more_inputs, FieldPorts) else None
    if names is not None and "{" not in PLACEHOLDER.sub("", text):
        return _with_key({name: f"{{{{ {name} }}}}" for name in names}, reading, text)
    if is_json and not is_quoted and start == end and (fields := _object_in(text)) is not None:
        return _with_key(fields, reading, text)
    return TextChange(start, end, f"{{{{ {expression} }}}}")


def mapping_ops(graph: Graph, node_id: str, setting: Setting, value: object, reading: FieldReading) -> list[Op]:
    """The one edit that gives a setting its new value and adds the wire. Raises InvalidInput if that breaks a loop."""
    vertex = graph.vertices[node_id]
    ops: list[Op] = [{"op": "update_node", "node": node_id, "params": {setting.name: value}}]
    if setting.shown_if and setting.syntax == "expression":
        # The choice may have followed from this very setting.
        ops[0]["params"][setting.shown_if[0]] = vertex.params[setting.shown_if[0]]
    overriding = wire_into(vertex, setting.name)
    is_overridden = overriding and any(port.name == setting.name for port in vertex.spec.inputs)
    if overriding and is_overridden and reading.name != setting.name and setting.name not in _names_read(vertex):
        ops.insert(0, {"op": "disconnect", "edge": overriding.id})
    if reading.wire is None:
        return ops
    ops.append(reading.wire)
    try:
        after = Graph(apply_ops(graph.flow, ops, graph.specs).flow, graph.specs)
    except OpError as error:
        raise InvalidInput(f"The field can't go there. {error.cause}") from None
    for issue in after.errors:
        if issue.message in LOOP_FAULTS and issue not in graph.issues:
            source = graph.vertices[reading.wire["from"]["node"]].title
            raise InvalidInput(f"{source} runs in another loop than {vertex.title}. Use a Collect after it.")
    return ops


def _connect(field: OutputField, node_id: str, port: str) -> Op:
    return {"op": "connect", "from": {"node": field.node, "port": field.port}, "to": {"node": node_id, "port": port}}


def _gives_items(graph: Graph, field: OutputField, vertex: Vertex, port: str) -> bool:
    """Whether the list on an input is the field's, or what filtering and sorting have left of it."""
    seen = set()
    while (edge := wire_into(vertex, port)) and edge.id not in seen:
        if (edge.source, edge.source_port) == (field.node, field.port):
            return True
        seen.add(edge.id)
        vertex, port = graph.vertices[edge.source], "list"
        if vertex.node.type not in _KEEP_THEIR_ITEMS:
            break
    return False


def _names_read(vertex: Vertex) -> set[str]:
    return {name for _, parsed in vertex.expressions if parsed for name in parsed.reads.names}


def _shadowed(vertex: Vertex, setting: Setting) -> set[str]:
    """The names that mean something else in this setting."""
    return {*_RESERVED, *setting.given, *local_names(to_text(vertex.node.params.get(setting.name)))}


def _can_read(vertex: Vertex, setting: Setting, edge: Edge, path: FieldSteps) -> bool:
    name = edge.target_port
    if not is_plain_name(name) or name in _shadowed(vertex, setting) or vertex.inputs[name].multi:
        return False
    own = next((port for port in vertex.spec.inputs if port.name == name), None)
    if own is None:
        return True
    # A wire that takes the place of a typed setting would stop doing so once it is read.
    replaces = name != setting.name and not is_empty(vertex.node.params.get(name))
    return (not replaces or name in vertex.diverted_inputs) and (own.type in ("any", "json") or not path)


def _free_name(vertex: Vertex, setting: Setting, source: Vertex, port: str) -> str:
    own = {one.name for one in vertex.spec.inputs}
    wired = {edge.target_port for edge in vertex.incoming}
    passes_on = "value" in own - wired and not vertex.inputs["value"].multi
    if passes_on and setting.syntax == "expression":
        return "value"
    name = name_for(source, port)
    taken = own | wired | _shadowed(vertex, setting) | {one.name for one in vertex.spec.settings}
    if name == ITEM and name in taken:
        name = f"{_as_name(source.title)}_{ITEM}"
    return _numbered_if_taken(name, taken)


def _numbered_if_taken(name: str, taken: Container[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _as_name(title: str) -> str:
    words = [word for word in re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).lower()) if word.isalnum()]
    while len(words) > 1 and len("_".join(words)) > _LONGEST_NAME:
        words.pop()
    name = "_".join(words)[:_LONGEST_NAME]
    return next(one for one in (name, f"input_{name}".rstrip("_"), "input") if is_plain_name(one))


def _is_placeholder(vertex: Vertex, setting: Setting, text: str) -> bool:
    """A new node's `{{prompt}}`, `null` or `{}`, which only waits to be replaced."""
    if not text or text != setting.default:
        return False
    names = bare_names(text) or []
    return not any(wire_into(vertex, name) for name in names) and bool(names or setting.kind == "json")


def _has_gap(text: str, span: ExpressionSpan, place: int) -> bool:
    """Whether a value is missing at this place of an expression."""
    is_followed = re.match(r"\s*[\w'\"]", text[place : span.inner_end])
    return expects_value(text[span.inner_start : place]) and not is_followed


def _beside_words(text: str, start: int, end: int, expression: str) -> TextChange:
    before = " " if start and not text[start - 1].isspace() and text[start - 1] not in "([" else ""
    after = " " if text[end:] and not text[end].isspace() and text[end] not in ")],." else ""
    return TextChange(start, end, f"{before}{expression}{after}")


def _without_expressions(text: str, spans: list[ExpressionSpan]) -> str:
    """With spaces in their place."""
    pieces, position = [], 0
    for span in spans:
        pieces += [text[position : span.start], " " * (span.end - span.start)]
        position = span.end
    return "".join([*pieces, text[position:]])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _object_in(text: str) -> dict[str, object] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        return None


def _with_key(fields: dict[str, object], reading: FieldReading, text: str) -> TextChange:
    """A value can't stand alone in an object, so it comes with a key."""
    key = _numbered_if_taken(reading.key, fields)
    value = "{{ " + spelled(reading.name, reading.path, "'") + " }}"
    if fields and _object_in(text) is not None:
        place = len(text[: text.rindex("}")].rstrip())
        gap = "\n  " if "\n" in text.strip() else " "
        return TextChange(place, place, f",{gap}{_json(key)}: {_json(value)}")
    return TextChange(0, len(text), msgspec.json.format(_json(fields | {key: value})))
