"""Places nodes in columns, left to right along the wires."""

from collections import defaultdict
from collections.abc import Mapping

from engine.flow.graph import Graph

ORIGIN = 80
COLUMN_PITCH = 300
ROW_GAP = 36
_CARD_WITH_RESULTS = 240


def arrange(graph: Graph, heights: Mapping[str, float] | None = None) -> dict[str, tuple[float, float]]:
    """A position for each node. Without measured `heights`, each card gets room for its ports and a result."""
    vertices = graph.vertices
    column_of: dict[str, int] = {}
    # Nodes in a cycle have no order, and come last.
    for node_id in dict.fromkeys([*graph.order, *vertices]):
        feeders = (column_of.get(edge.source, -1) for edge in vertices[node_id].incoming)
        column_of[node_id] = max(feeders, default=-1) + 1
    columns = defaultdict(list)
    for node_id, column in column_of.items():
        columns[column].append(node_id)

    places: dict[str, tuple[float, float]] = {}

    def level(node_id: str) -> float:
        feeders = [places[edge.source][1] for edge in vertices[node_id].incoming if edge.source in places]
        return sum(feeders) / len(feeders) if feeders else ORIGIN

    for column in sorted(columns):
        top: float = ORIGIN
        for node_id in sorted(columns[column], key=lambda key: (level(key), vertices[key].node.y)):
            vertex = vertices[node_id]
            top = max(top, round(level(node_id)))
            places[node_id] = (ORIGIN + column * COLUMN_PITCH, top)
            guess = _CARD_WITH_RESULTS + 22 * max(len(vertex.inputs), len(vertex.outputs))
            top += round(max((heights or {}).get(node_id, 0), guess)) + ROW_GAP
    return places
