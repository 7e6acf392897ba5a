"""How a Run flow node refers to its flow: by id, which outlasts a rename, though a person may give a name."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from engine.flow.interface import RUN_FLOW
from engine.flow.model import Flow, Node
from engine.flow.values import to_text

FLOW_NAME = "flow_name"
"""In an exported node: what its flow was called, for a library that does not have that id."""

LookUp = Callable[[str], str | None]


def references_of(flow: Flow) -> list[str]:
    """The ids and names by which it refers to other flows."""
    return [reference for node in _callers(flow) for reference in _references(node)]


def with_ids(flow: Flow, id_of: LookUp) -> Flow:
    """The flow with each reference turned into an id. One that `id_of` does not know is left as it is."""

    def bound(node: Node) -> Node:
        flow_id = next(filter(None, map(id_of, _references(node))), None)
        if flow_id is None:
            return node
        extra = {key: value for key, value in node.extra.items() if key != FLOW_NAME}
        return replace(node, params=node.params | {"flow": flow_id}, extra=extra)

    return _changed(flow, map(bound, _callers(flow)))


def with_names(flow: Flow, name_of: LookUp) -> Flow:
    """The flow with a name added to each reference to another flow, for a file that leaves this library."""

    def named(node: Node) -> Node:
        name = name_of(to_text(node.params.get("flow")))
        return replace(node, extra=node.extra | {FLOW_NAME: name}) if name else node

    return _changed(flow, map(named, _callers(flow)))


def _callers(flow: Flow) -> list[Node]:
    return [node for node in flow.nodes.values() if node.type == RUN_FLOW]


def _references(node: Node) -> list[str]:
    return [text for given in (node.params.get("flow"), node.extra.get(FLOW_NAME)) if (text := to_text(given).strip())]


def _changed(flow: Flow, nodes: Iterable[Node]) -> Flow:
    changes = {node.id: node for node in nodes if node != flow.nodes[node.id]}
    return replace(flow, nodes=flow.nodes | changes) if changes else flow
