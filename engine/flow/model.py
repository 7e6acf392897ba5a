"""A flow as plain, immutable data. An edit makes a new flow that shares whatever it did not change."""

from typing import Any

from msgspec import Struct, json

Params = dict[str, Any]
LITERAL = "literal"
"""In a node's `extra`: by setting, a mark for each `{{`, `{%` and `{#` that stays text, as in `clew-flow/1`."""


class Node(Struct, frozen=True):
    id: str
    type: str
    title: str = ""
    # Both, so that a whole number is still one after its serialised form.
    x: int | float = 0
    y: int | float = 0
    params: Params = {}
    extra: dict[str, Any] = {}
    """Keys that Clew does not know, kept so that saving loses nothing, and those that few nodes have."""

    @property
    def bypassed(self) -> bool:
        return self.extra.get("bypass") is True

    @property
    def pin(self) -> dict[str, Any] | None:
        """Outputs that stand in for the node's work while the flow is being built."""
        pin = self.extra.get("pin")
        return pin if isinstance(pin, dict) else None

    def literal_in(self, setting: str) -> frozenset[str]:
        by_setting = self.extra.get(LITERAL)
        openings = by_setting.get(setting) if isinstance(by_setting, dict) else None
        return frozenset(map(str, openings)) if isinstance(openings, list) else frozenset()


class Edge(Struct, frozen=True):
    id: str
    source: str
    source_port: str
    target: str
    target_port: str
    extra: dict[str, Any] = {}


class Flow(Struct, frozen=True):
    id: str = ""
    name: str = "Untitled flow"
    description: str = ""
    revision: int = 0
    created_at: str = ""
    updated_at: str = ""
    nodes: dict[str, Node] = {}
    edges: tuple[Edge, ...] = ()
    """Their order is the order of values on a port that takes several wires."""
    extra: dict[str, Any] = {}

    def same_content(self, other: "Flow") -> bool:
        if self is other:
            return True
        names = ("name", "description", "nodes", "edges", "extra")
        if not all(getattr(self, name) == getattr(other, name) for name in names):
            return False
        # To Python, 1, 1.0 and True are equal. To a node they are not.
        pairs = ((node, other.nodes[key]) for key, node in self.nodes.items())
        return all(mine is theirs or _spelling(mine) == _spelling(theirs) for mine, theirs in pairs)


def _spelling(node: Node) -> bytes:
    return json.encode((node.params, node.extra), order="sorted")
