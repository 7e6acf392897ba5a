"""Places nodes in columns, left to right along the wires. A large flow wraps, as text does, to the shape of a window.

A group or a loop is laid out by itself first, and then placed as one block, so its outline holds no other card.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from msgspec import Struct

from engine.flow.card_size import CARD_WIDTH, COLLAPSED_HEIGHT, CardPlace, card_height
from engine.flow.graph import Graph
from engine.flow.groups import groups_of

ORIGIN = 80
COLUMN_PITCH = 300
COLUMN_GAP = COLUMN_PITCH - CARD_WIDTH
ROW_GAP = 44
_BAND_GAP = 64
_ROW_PITCH = 240
_SMALL_WINDOW = (1000.0, 620.0)
"""The canvas of a 1366 by 768 window."""
_LARGE_ENOUGH = 0.56
"""A flow that fits at this zoom is not wrapped to make it larger still."""
_COST_OF_A_BREAK = 0.98
_MOST_SEARCHED = 80
_MOST_NOTES_KEPT_NEAR = 50


class _Margins(Struct, frozen=True):
    top: float = 0
    side: float = 0
    bottom: float = 0


_GROUP_MARGINS, _LOOP_MARGINS = _Margins(54, 34, 24), _Margins(18, 16, 24)


class _Part(Struct, eq=False):
    """A node, or a group or loop with the parts inside it."""

    nodes: list[str]
    height: float = 0
    """Of a part that is one card."""
    parts: "list[_Part]" = []
    margins: _Margins = _Margins()
    is_loose_note: bool = False
    feeders: "list[_Part]" = []
    columns: "list[list[_Part]]" = []


class _Block(Struct, frozen=True):
    """A part that has been laid out."""

    width: float
    height: float
    inset: float
    """From its top to its first card, by which it lines up with its neighbours."""
    places: dict[str, CardPlace]
    breaks: int = 0


def arrange(graph: Graph, room: tuple[float, float] = _SMALL_WINDOW, collapsing: bool = True) -> dict[str, CardPlace]:
    """A place for each node, so that the whole shows large in a view of the size `room`.

    With `collapsing`, a collapsed group takes the room of one card, and its nodes keep their places within it.
    """
    if not graph.vertices:
        return {}
    whole = _nest(graph, collapsing)

    def merit(block: _Block) -> float:
        return min(_LARGE_ENOUGH, room[0] / block.width, room[1] / block.height) * _COST_OF_A_BREAK**block.breaks

    def zoom(block: _Block) -> float:
        return min(room[0] / block.width, room[1] / block.height)

    size = len(graph.vertices)
    blocks = (_lay_out(whole, width, height) for width, height in _limits(size, room))
    best = max(blocks, key=merit if size <= _MOST_SEARCHED else zoom)
    places = {key: (round(ORIGIN + x), round(ORIGIN + y)) for key, (x, y) in best.places.items()}
    if collapsing and (collapsed := [group for group in groups_of(graph.flow) if group.collapsed]):
        opened = arrange(graph, room, collapsing=False)
        for group in collapsed:
            (x, y), inside = places[group.nodes[0]], [opened[key] for key in group.nodes]
            left, top = map(min, zip(*inside, strict=True))
            places |= {key: (x + round(opened[key][0] - left), y + round(opened[key][1] - top)) for key in group.nodes}
    return dict(places)


def loop_bodies(graph: Graph) -> dict[str, list[str]]:
    """By For each node: itself, what runs for each of its items, and its Collect."""
    bodies: dict[str, list[str]] = {}
    for key, vertex in graph.vertices.items():
        for loop in vertex.loops:
            bodies.setdefault(loop, [loop]).append(key)
    return bodies


def _limits(size: int, room: tuple[float, float]) -> Iterator[tuple[float, float]]:
    """The widths at which to wrap, and the heights at which to split a column, that are worth a try."""
    across = math.ceil(math.sqrt(size * room[0] / room[1] * _ROW_PITCH / COLUMN_PITCH))
    down = math.ceil(size / across)
    spread = (4, 3, 2, 1, 0, -1) if size <= _MOST_SEARCHED else (0,)
    widths = [(across + more) * COLUMN_PITCH + 2 * COLUMN_GAP for more in spread if across + more > 1]
    heights = [(down + more) * _ROW_PITCH for more in (2, 1, 0, -1, -2) if down + more > 1 and size <= _MOST_SEARCHED]
    return product([math.inf, *widths], [math.inf, *(heights or [max(2, down) * _ROW_PITCH])])


def _nest(graph: Graph, collapsing: bool) -> _Part:
    """The flow as parts within parts. A loop that lies partly in a group is no part of its own."""
    # Nodes in a cycle have no order, and come last.
    rank = {key: index for index, key in enumerate(dict.fromkeys([*graph.order, *graph.vertices]))}
    outermost = {
        key: _Part([key], card_height(vertex), is_loose_note=vertex.spec.role == "note" and not vertex.incoming)
        for key, vertex in graph.vertices.items()
    }
    groups = groups_of(graph.flow)
    group_of = {key: group for group in groups for key in group.nodes}
    outlines = [(list(group.nodes), _GROUP_MARGINS, collapsing and group.collapsed) for group in groups]
    for body in loop_bodies(graph).values():
        members, met = set(body), {group_of[key].id: group_of[key] for key in body if key in group_of}
        if all(members.issuperset(group.nodes) or members.issubset(group.nodes) for group in met.values()):
            outlines.append((body, _LOOP_MARGINS, False))
    outlines.sort(key=lambda outline: (len(outline[0]), outline[1] is _GROUP_MARGINS))
    for nodes, margins, is_collapsed in [*outlines, (list(rank), _Margins(), False)]:
        nodes = sorted(nodes, key=rank.__getitem__)
        if is_collapsed:
            part = _Part(nodes, COLLAPSED_HEIGHT)
        else:
            part = _Part(nodes, parts=list(dict.fromkeys(outermost[key] for key in nodes)), margins=margins)
            _find_columns(graph, part, outermost)
        outermost |= dict.fromkeys(nodes, part)
    return part


def _find_columns(graph: Graph, whole: _Part, part_of: dict[str, _Part]) -> None:
    parts, fed = set(whole.parts), defaultdict(list)
    for part in whole.parts:
        sources = (part_of[edge.source] for key in part.nodes for edge in graph.vertices[key].incoming)
        part.feeders = [source for source in dict.fromkeys(sources) if source is not part and source in parts]
        for feeder in part.feeders:
            fed[feeder].append(part)
    column_of: dict[_Part, int] = {}
    for part in _feeders_first(whole.parts):
        column_of[part] = max((column_of.get(feeder, -1) for feeder in part.feeders), default=-1) + 1
    # An input stands just before the first node that needs it.
    for part in whole.parts:
        if not part.feeders and fed[part]:
            column_of[part] = min(column_of[other] for other in fed[part]) - 1

    def place(part: _Part) -> CardPlace:
        node = graph.flow.nodes[part.nodes[0]]
        return node.x, node.y

    if others := [part for part in whole.parts if not part.is_loose_note]:
        for note in [part for part in whole.parts if part.is_loose_note][:_MOST_NOTES_KEPT_NEAR]:
            column_of[note] = column_of[min((math.dist(place(note), place(o)), n, o) for n, o in enumerate(others))[2]]
    columns = defaultdict(list)
    for part in sorted(whole.parts, key=lambda part: place(part)[1]):
        columns[column_of[part]].append(part)
    whole.columns = [columns[index] for index in sorted(columns)]


def _feeders_first(parts: list[_Part]) -> Iterator[_Part]:
    """A wire that leaves a group and comes back to it makes a circle, which is cut where it is met."""
    seen: set[_Part] = set()
    for last in reversed(parts):
        trail = [] if last in seen else [(last, iter(last.feeders))]
        seen.add(last)
        while trail:
            if (feeder := next((each for each in trail[-1][1] if each not in seen), None)) is None:
                yield trail.pop()[0]
            else:
                seen.add(feeder)
                trail.append((feeder, iter(feeder.feeders)))


def _lay_out(whole: _Part, most_width: float, most_height: float) -> _Block:
    if not whole.parts:
        return _Block(CARD_WIDTH, whole.height, 0, dict.fromkeys(whole.nodes, (0, 0)))
    margins = whole.margins
    blocks = {part: _lay_out(part, most_width, most_height) for part in whole.parts}
    columns = list(_split_columns(whole, blocks, most_height))
    bands = _wrap(columns, blocks, most_width)
    places: dict[str, CardPlace] = {}
    top, right, first_line = margins.top, 0.0, math.inf
    for band in bands:
        corners = _place_band(band, blocks)
        for part, (x, y) in corners.items():
            places |= {key: (margins.side + x + dx, top + y + dy) for key, (dx, dy) in blocks[part].places.items()}
            right, first_line = max(right, x + blocks[part].width), min(first_line, top + y + blocks[part].inset)
        top += max(y + blocks[part].height for part, (_, y) in corners.items()) + _BAND_GAP
    breaks = len(bands) - 1 + 2 * (len(columns) - len(whole.columns)) + sum(each.breaks for each in blocks.values())
    return _Block(right + 2 * margins.side, top - _BAND_GAP + margins.bottom, first_line, places, breaks)


def _wrap(columns: list[list[_Part]], blocks: dict[_Part, _Block], most_width: float) -> list[list[list[_Part]]]:
    bands: list[list[list[_Part]]] = [[]]
    used = 0.0
    for column in columns:
        width = max(blocks[part].width for part in column)
        if used and used + width > most_width:
            # It may still fit, under or over a wide part.
            corners = _place_band([*bands[-1], column], blocks)
            if max(x + blocks[part].width for part, (x, _) in corners.items()) > most_width:
                bands.append([])
                used = 0
        bands[-1].append(column)
        used += width + COLUMN_GAP
    return bands


def _split_columns(whole: _Part, blocks: dict[_Part, _Block], most_height: float) -> Iterator[list[_Part]]:
    """Each column in the order of what feeds it, and in several if it is too tall."""
    position: dict[_Part, float] = {}

    def level(part: _Part) -> float:
        known = [position[feeder] for feeder in part.feeders if feeder in position]
        return sum(known) / len(known) if known else 3 if part.is_loose_note else 2

    for column in whole.columns:
        piece: list[_Part] = []
        height = 0.0
        for index, part in enumerate(sorted(column, key=level)):
            if piece and height + blocks[part].height > most_height:
                yield piece
                piece, height = [], 0
            piece.append(part)
            height += blocks[part].height + ROW_GAP
            position[part] = index / len(column)
        yield piece


def _place_band(band: list[list[_Part]], blocks: dict[_Part, _Block]) -> dict[_Part, CardPlace]:
    """Each part is level with its first feeder, as far as that makes the band no taller."""
    line = max(blocks[column[0]].inset for column in band)
    stacked = [sum(blocks[part].height + ROW_GAP for part in column) for column in band]
    floor = max(line - blocks[column[0]].inset + height for column, height in zip(band, stacked, strict=True))
    corners: dict[_Part, CardPlace] = {}
    left = 0.0
    jutting: list[_Part] = []

    def clear_of(part: _Part) -> float:
        return corners[part][0] + blocks[part].width + COLUMN_GAP

    for column, still_to_come in zip(band, stacked, strict=True):
        top = line - blocks[column[0]].inset
        for part in column:
            levels = (corners[feeder][1] + blocks[feeder].inset for feeder in part.feeders if feeder in corners)
            wanted = min(levels, default=0) - blocks[part].inset
            # Rather than a wire with a small kink, the band grows a little.
            top = max(top, wanted if wanted <= floor - still_to_come + 2 * ROW_GAP else floor - still_to_come)
            in_the_way = (
                other
                for other in jutting
                if other in part.feeders
                or -blocks[part].height - ROW_GAP < top - corners[other][1] < blocks[other].height + ROW_GAP
            )
            corners[part] = (max([left, *map(clear_of, in_the_way)]), top)
            top += blocks[part].height + ROW_GAP
            still_to_come -= blocks[part].height + ROW_GAP
        left = min(map(clear_of, column))
        jutting = [part for part in (*jutting, *column) if clear_of(part) > left]
    return corners
