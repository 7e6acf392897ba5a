"""Moves cards aside for one that is inserted, and for a group that is expanded."""

from collections.abc import Iterable

from engine.flow.card_size import CARD_WIDTH, COLLAPSED_HEIGHT, CardPlace, card_height
from engine.flow.graph import Graph
from engine.flow.groups import Group, groups_of
from engine.flow.layout import COLUMN_GAP, COLUMN_PITCH, ROW_GAP
from engine.flow.model import Edge

_TITLE_ROOM, _SIDE_ROOM = 54, 34


def places_of(graph: Graph) -> dict[str, CardPlace]:
    return {key: (node.x, node.y) for key, node in graph.flow.nodes.items()}


def places_expanded(graph: Graph, groups: Iterable[Group]) -> dict[str, CardPlace]:
    """Where every node is once these collapsed groups are expanded. Cards move only if a group would cover one."""
    places, closed = places_of(graph), {group.id: group for group in groups_of(graph.flow) if group.collapsed}
    for group in groups:
        closed.pop(group.id, None)
        left, top = _corner(places, group.nodes)
        right = max(places[key][0] for key in group.nodes) + CARD_WIDTH
        bottom = max(places[key][1] + card_height(graph.vertices[key]) for key in group.nodes)
        members = set(group.nodes)
        others = [card for card in _cards(graph, places, closed.values()) if card[0][0] not in members]
        if any(
            left - CARD_WIDTH < x < right + _SIDE_ROOM and top - _TITLE_ROOM - height < y < bottom + 24
            for _, (x, y), height in others
        ):
            across, down = (
                right - left - CARD_WIDTH + 2 * _SIDE_ROOM,
                max(0, bottom - top - COLLAPSED_HEIGHT) + _TITLE_ROOM + 24,
            )
            _shift(places, group.nodes, _SIDE_ROOM, _TITLE_ROOM)
            for nodes, (x, y), _ in others:
                _shift(places, nodes, across if x >= left + CARD_WIDTH else 0, down if y > top + ROW_GAP else 0)
    return places


def place_on_wire(graph: Graph, edge: Edge, height: float) -> tuple[CardPlace, dict[str, CardPlace]]:
    """A place for a card in the middle of a wire, and the new places of the nodes that move aside for it."""
    before = places_of(graph)
    places, cards = dict(before), _cards(graph, before, [g for g in groups_of(graph.flow) if g.collapsed])
    source, target = (next(at for nodes, at, _ in cards if key in nodes) for key in (edge.source, edge.target))
    x, y = source[0] + COLUMN_PITCH, target[1] if target[0] > source[0] else source[1]

    def is_in_the_way(left: float, top: float, tall: float) -> bool:
        return abs(left - x) < COLUMN_PITCH - COLUMN_GAP / 2 and y - tall - ROW_GAP / 2 < top < y + height + ROW_GAP / 2

    if any(is_in_the_way(*at, tall) for _, at, tall in cards):
        later = [card for card in cards if card[1][0] >= source[0] + CARD_WIDTH]
        push = x + COLUMN_PITCH - min((at[0] for _, at, _ in later), default=x)
        for nodes, _, _ in later:
            _shift(places, nodes, max(0, push), 0)
        for _, (left, top), tall in sorted(cards, key=lambda card: card[1][1]):
            if left < source[0] + CARD_WIDTH and is_in_the_way(left, top, tall):
                y = top + tall + ROW_GAP
    return (x, y), {key: place for key, place in places.items() if place != before[key]}


def _cards(
    graph: Graph, places: dict[str, CardPlace], collapsed: Iterable[Group]
) -> list[tuple[tuple[str, ...], CardPlace, float]]:
    """What is on the canvas: the nodes that each card stands for, its place and its height."""
    cards: list[tuple[tuple[str, ...], CardPlace, float]]
    cards = [(group.nodes, _corner(places, group.nodes), COLLAPSED_HEIGHT) for group in collapsed]
    hidden = {key for nodes, _, _ in cards for key in nodes}
    return cards + [((key,), at, card_height(graph.vertices[key])) for key, at in places.items() if key not in hidden]


def _corner(places: dict[str, CardPlace], nodes: tuple[str, ...]) -> CardPlace:
    return min(places[key][0] for key in nodes), min(places[key][1] for key in nodes)


def _shift(places: dict[str, CardPlace], nodes: Iterable[str], right: float, down: float) -> None:
    places |= {key: (places[key][0] + right, places[key][1] + down) for key in nodes}
