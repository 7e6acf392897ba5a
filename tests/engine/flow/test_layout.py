import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.card_size import CARD_WIDTH, COLLAPSED_HEIGHT, card_height, heights_in_place
from engine.flow.document import flow_from_json, flow_to_json
from engine.flow.groups import groups_of
from engine.flow.layout import loop_bodies
from engine.flow.making_room import place_on_wire, places_of
from engine.flow.model import Edge
from engine.flow.operations import apply_ops
from engine.flow.secret_inputs import with_titled_secrets_masked
from tests.support.flows import build
from tests.support.large_flows import chain, fan, mixed, tree

LAY_OUT = {"op": "auto_layout"}


def boxes_of(graph):
    boxes = {key: (v.node.x, v.node.y, CARD_WIDTH, card_height(v)) for key, v in graph.vertices.items()}
    for group in groups_of(graph.flow):
        if group.collapsed:
            boxes[group.id] = (*around([boxes.pop(key) for key in group.nodes])[:2], CARD_WIDTH, COLLAPSED_HEIGHT)
    return boxes


def around(boxes):
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    return left, top, max(box[0] + box[2] for box in boxes) - left, max(box[1] + box[3] for box in boxes) - top


def overlap(one, other):
    return all(one[n] < other[n] + other[n + 2] and other[n] < one[n] + one[n + 2] for n in (0, 1))


def overlapping(boxes):
    return [(a, b) for a, b in itertools.combinations(boxes, 2) if overlap(boxes[a], boxes[b])]


def strangers_among(members, boxes):
    area = around([boxes[key] for key in members])
    return [key for key in boxes.keys() - set(members) if overlap(area, boxes[key])]


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_no_cards_overlap_after_a_layout_nor_after_expanding_a_group(workspace, data):
    catalog = workspace.catalog
    kinds = st.sampled_from([spec.id for spec in catalog.offered]) | st.sampled_from(["logic.foreach", "logic.collect"])
    flow = build({f"n{n}": kind for n, kind in enumerate(data.draw(st.lists(kinds, min_size=2, max_size=24)))})
    ids, vertices = st.sampled_from(list(flow.nodes)), catalog.graph(flow).vertices
    pairs = data.draw(st.lists(st.tuples(ids, ids), max_size=30))
    pairs = [sorted(pair) for pair in pairs] if data.draw(st.integers(0, 5)) else pairs
    edges = [
        Edge(f"e{n}", a, next(iter(vertices[a].outputs), "x"), b, next(iter(vertices[b].inputs), "x"))
        for n, (a, b) in enumerate(pairs)
    ]
    grouping = [
        {"op": "group", "nodes": nodes, "collapsed": data.draw(st.booleans())}
        for nodes in data.draw(st.lists(st.lists(ids, min_size=1, max_size=6), max_size=3))
    ]
    flow = apply_ops(replace(flow, edges=tuple(edges)), [*grouping, LAY_OUT], catalog).flow
    boxes = boxes_of(catalog.graph(flow))
    assert not overlapping(boxes)
    for group in groups_of(flow):
        assert group.collapsed or not strangers_among(group.nodes, boxes)
        flow = apply_ops(flow, [{"op": "group", "group": group.id, "collapsed": False}], catalog).flow
        assert not overlapping(boxes_of(catalog.graph(flow)))


@pytest.mark.parametrize("make", [chain, fan, tree, mixed])
def test_thirty_nodes_take_the_shape_of_a_window(workspace, make):
    graph = workspace.catalog.graph(apply_ops(make(), [LAY_OUT], workspace.catalog).flow)
    boxes = boxes_of(graph)
    _, _, width, height = around(boxes.values())
    assert min(1000 / width, 620 / height) > 0.34
    assert not any(strangers_among(body, boxes) for body in loop_bodies(graph).values())


def test_no_cards_of_a_template_overlap(workspace):
    for template in workspace.templates.all():
        assert not overlapping(boxes_of(workspace.catalog.graph(template.flow))), template.flow.name


def test_a_card_placed_close_above_another_gives_up_room(workspace):
    graph = workspace.catalog.graph(build({"a": "output.preview", "b": "output.preview"}))
    heights = heights_in_place(graph.vertices, {"a": (0, 0), "b": (200, 160)})
    assert heights["a"] < 160 < heights["b"]


def test_a_card_inserted_into_any_wire_covers_none(workspace):
    graph = workspace.catalog.graph(apply_ops(mixed(), [LAY_OUT], workspace.catalog).flow)
    for edge in graph.flow.edges:
        place, moved = place_on_wire(graph, edge, 220)
        boxes = {key: (*at, *boxes_of(graph)[key][2:]) for key, at in (places_of(graph) | moved).items()}
        assert not overlapping(boxes | {"new": (*place, CARD_WIDTH, 220)}), edge


def test_a_group_stores_its_colour_and_that_it_is_collapsed(workspace):
    def after(flow, **change):
        return apply_ops(flow, [{"op": "group", "group": "Publish", **change}], workspace.catalog).flow

    flow = flow_from_json(flow_to_json(after(mixed(), collapsed=True, colour="green")))
    assert [(group.colour, group.collapsed) for group in groups_of(flow)] == [("teal", False), ("green", True)]
    assert after(flow, collapsed=False, colour="violet").extra["groups"][1].keys() == {"id", "name", "nodes"}
    with pytest.raises(InvalidInput, match="violet, blue"):
        after(flow, colour="#f00")


def test_pasted_nodes_get_titles_of_their_own_and_a_secret_stays_masked(workspace):
    flow = build({"a": "text.join", "b": ("input.text", {"value": "hunter22"}), "c": "input.text"})
    titling = [
        {"op": "update_node", "node": key, "title": title} for key, title in (("b", "Password"), ("c", "Step 3"))
    ]
    flow = apply_ops(flow, titling, workspace.catalog).flow
    twice = apply_ops(flow, [{"op": "paste", "flow": flow_to_json(flow)}] * 2, workspace.catalog).flow
    assert [node.title for node in twice.nodes.values()][3:] == [
        *("Join 2", "Copy 2 of Password", "Step 4"),
        *("Join 3", "Copy 3 of Password", "Step 5"),
    ]
    assert "hunter22" not in str(with_titled_secrets_masked(twice))
