"""Flows to and from their JSON files."""

from pathlib import Path
from typing import Any

from engine.errors import InvalidInput
from engine.flow.first_schema import from_first_schema, has_new_nodes, needs_second_schema
from engine.flow.model import LITERAL, Edge, Flow, Node
from engine.flow.values import check_size
from engine.storage.files import MIB, pretty_json, read_json

SCHEMA = "clew-flow/2"
FIRST_SCHEMA = "clew-flow/1"
"""A flow that needs nothing newer is saved with this, so that an older Clew can open it."""
READABLE_SCHEMAS = (SCHEMA, FIRST_SCHEMA, "arachne-flow/1", "flowcanvas/1")
MAX_FILE_BYTES = 32 * MIB
MAX_NODES = 50_000
MAX_COORDINATE = 1e8

_KINDS: dict[Any, str] = {str: "text", int: "a whole number", dict: "an object", list: "a list"}


def read_flow(path: Path) -> Flow:
    return flow_from_json(read_json(path, MAX_FILE_BYTES), str(path))


def flow_from_json(document: Any, source: str = "The flow") -> Flow:
    try:
        return _flow(document)
    except InvalidInput as error:
        raise InvalidInput(f"{source} is not a usable flow: {error}") from None


def flow_to_json(flow: Flow) -> dict[str, Any]:
    header = {name: getattr(flow, name) for name in ("id", "revision", "created_at", "updated_at")}
    schema = SCHEMA if needs_second_schema(flow) else FIRST_SCHEMA
    return {
        "schema": schema,
        "name": flow.name,
        "description": flow.description,
        **{name: value for name, value in header.items() if value},
        **flow.extra,
        "nodes": [_node_to_json(node, schema) for node in flow.nodes.values()],
        "edges": [_edge_to_json(edge) for edge in flow.edges],
    }


def flow_to_bytes(flow: Flow) -> bytes:
    """The content of its file."""
    data = pretty_json(flow_to_json(flow)) + b"\n"
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(f"The flow is over {MAX_FILE_BYTES >> 20} MiB, and could not be opened again.")
    return data


def coordinate(value: Any, where: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= MAX_COORDINATE:
        raise InvalidInput(f"{where} must be a number within ±{MAX_COORDINATE:,.0f}.")
    return value


def _flow(document: Any) -> Flow:
    if not isinstance(document, dict) or "nodes" not in document:
        raise InvalidInput('it must be a JSON object with a "nodes" list.')
    check_size(document, max_values=5_000_000, max_characters=MAX_FILE_BYTES)
    rest = dict(document)
    schema = _take(rest, "schema", str, "", "the flow")
    if schema and schema not in READABLE_SCHEMAS:
        raise InvalidInput(f"its schema is {schema!r}; this Clew reads {', '.join(READABLE_SCHEMAS)}.")
    entries = _take(rest, "nodes", list, [], "the flow")
    if len(entries) > MAX_NODES:
        raise InvalidInput(f"it has {len(entries):,} nodes; the limit is {MAX_NODES:,}.")
    nodes = [_node(entry, f"node {number}") for number, entry in enumerate(entries, 1)]
    wires = _take(rest, "edges", list, [], "the flow")
    edges = tuple(_edge(entry, number) for number, entry in enumerate(wires, 1))
    _refuse_repeats("nodes", [node.id for node in nodes])
    _refuse_repeats("wires", [edge.id for edge in edges])
    texts = {name: _take(rest, name, str, "", "the flow") for name in ("id", "description", "created_at", "updated_at")}
    flow = Flow(
        name=_take(rest, "name", str, "", "the flow") or "Untitled flow",
        revision=_take(rest, "revision", int, 0, "the flow"),
        nodes={node.id: node for node in nodes},
        edges=edges,
        extra=rest,
        **texts,
    )
    is_current = schema == SCHEMA if schema else has_new_nodes(flow)
    return flow if is_current else from_first_schema(flow)


def _node(entry: Any, where: str) -> Node:
    rest = _object(entry, where)
    return Node(
        _take(rest, "id", str, None, where),
        _take(rest, "type", str, None, where),
        _take(rest, "title", str, "", where),
        coordinate(rest.pop("x", 0) or 0, f'"x" of {where}'),
        coordinate(rest.pop("y", 0) or 0, f'"y" of {where}'),
        _take(rest, "params", dict, {}, where),
        rest,
    )


def _edge(entry: Any, number: int) -> Edge:
    where = f"wire {number}"
    rest = _object(entry, where)
    source, target = _take(rest, "from", dict, None, where).copy(), _take(rest, "to", dict, None, where).copy()
    return Edge(
        source=_take(source, "node", str, None, where),
        source_port=_take(source, "port", str, None, where),
        target=_take(target, "node", str, None, where),
        target_port=_take(target, "port", str, None, where),
        id=_take(rest, "id", str, f"e_{number}", where),
        extra=rest,
    )


def _object(entry: Any, where: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InvalidInput(f"{where} must be an object.")
    return dict(entry)


def _take(fields: dict[str, Any], key: str, kind: type, default: Any, where: str) -> Any:
    if isinstance(value := fields.pop(key, None), kind):
        return value
    if value is None and default is not None:
        return default
    raise InvalidInput(f'"{key}" of {where} must be {_KINDS[kind]}.')


def _refuse_repeats(what: str, ids: list[str]) -> None:
    seen: set[str] = set()
    for identifier in ids:
        if identifier in seen:
            raise InvalidInput(f"two {what} have the id {identifier!r}.")
        seen.add(identifier)


def _node_to_json(node: Node, schema: str) -> dict[str, Any]:
    title = {"title": node.title} if node.title else {}
    extra = {key: value for key, value in node.extra.items() if key != LITERAL or schema == SCHEMA}
    return {"id": node.id, "type": node.type, **title, "x": node.x, "y": node.y, "params": node.params, **extra}


def _edge_to_json(edge: Edge) -> dict[str, Any]:
    return {
        "id": edge.id,
        "from": {"node": edge.source, "port": edge.source_port},
        "to": {"node": edge.target, "port": edge.target_port},
        **edge.extra,
    }
