"""What differs between two versions of a flow."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from engine.flow.model import Flow
from engine.flow.values import to_text


class Changes(Struct, frozen=True):
    """The ids of the nodes that differ. Moving a node is no change; rewiring its inputs is."""

    added: list[str]
    removed: list[str]
    changed: list[str]

    @property
    def node_ids(self) -> list[str]:
        return [*self.changed, *self.added, *self.removed]


def changes_between(before: Flow, after: Flow) -> Changes:
    old, new = _contents(before), _contents(after)
    return Changes(
        [key for key in new if key not in old],
        [key for key in old if key not in new],
        [key for key in new if key in old and new[key] != old[key]],
    )


def _contents(flow: Flow) -> dict[str, object]:
    """For each node, all that counts as a change."""
    sources: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(dict)
    for edge in flow.edges:
        sources[edge.target].setdefault(edge.target_port, []).append((edge.source, edge.source_port))
    return {key: (node.type, node.title, node.params, node.extra, sources[key]) for key, node in flow.nodes.items()}


def node_text(flow: Flow, keys: Sequence[str]) -> str:
    """Some nodes as lines of text, for a diff."""
    wires = defaultdict(list)
    for edge in flow.edges:
        source = flow.nodes.get(edge.source)
        wires[edge.target].append(
            f"{edge.target_port} ← {source.title if source and source.title else edge.source}.{edge.source_port}"
        )
    lines = []
    for node in (flow.nodes[key] for key in keys if key in flow.nodes):
        settings = (f"{name}: {to_text(value)}" for name, value in (node.params | node.extra).items())
        lines += [f"═══ {node.title or node.id} ({node.type})", *settings, *wires[node.id]]
    return "".join(f"{line}\n" for line in lines)
