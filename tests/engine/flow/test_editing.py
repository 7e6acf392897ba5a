from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import Conflict
from engine.flow.groups import groups_of
from engine.flow.merge import merge_flows
from engine.flow.model import Flow
from engine.flow.operations import OpError, apply_ops
from tests.support.edits import START, edits, op_for
from tests.support.flows import build


@given(st.lists(edits, max_size=12))
def test_no_series_of_operations_breaks_the_structure(workspace, series):
    flow = START
    for edit in series:
        with suppress(OpError):
            flow = apply_ops(flow, [op_for(flow, edit)], workspace.catalog).flow
    assert [
        issue.message for issue in workspace.catalog.graph(flow).errors if "needs a wire" not in issue.message
    ] == []
    assert [group["nodes"] for group in flow.extra.get("groups", [])] == [list(g.nodes) for g in groups_of(flow)]


@given(edits, edits)
def test_a_merge_keeps_both_edits_or_says_that_it_cannot(workspace, one, other):
    try:
        mine, theirs = (apply_ops(START, [op_for(START, edit)], workspace.catalog).flow for edit in (one, other))
    except OpError:
        return
    assert merge_flows(START, mine, START).same_content(mine) and merge_flows(START, mine, mine).same_content(mine)
    with suppress(Conflict):
        merged = merge_flows(START, mine, theirs)
        for side in (mine, theirs):
            assert START.nodes.keys() - side.nodes.keys() <= START.nodes.keys() - merged.nodes.keys()
            assert all(edge in merged.edges for edge in side.edges if edge not in START.edges)
            for key, node in side.nodes.items():
                for field in ("params", "x"):
                    if key not in START.nodes or getattr(node, field) != getattr(START.nodes[key], field):
                        assert getattr(merged.nodes[key], field) == getattr(node, field)


def test_operations_are_all_or_nothing_and_name_the_one_at_fault(workspace):
    ops = [
        {"op": "add_node", "type": "input.text", "ref": "t", "title": "Topic"},
        {"op": "add_node", "type": "logic.merge", "ref": "m"},
        {"op": "connect", "from": "Topic.text", "to": "m.value"},
        {"op": "connect", "from": {"node": "t", "port": "text"}, "to": "m.value"},
    ]
    applied = apply_ops(Flow(), ops, workspace.catalog)
    assert len(applied.flow.edges) == 1 and set(applied.refs.values()) == set(applied.flow.nodes)
    with pytest.raises(OpError, match="cycle") as caught:
        apply_ops(Flow(), [*ops, {"op": "connect", "from": "m.value", "to": "m.value"}], workspace.catalog)
    assert caught.value.index == 4


def test_wiring_the_error_port_turns_the_route_on(workspace):
    flow = apply_ops(START, [{"op": "connect", "from": "a.error", "to": "c.x"}], workspace.catalog).flow
    assert flow.nodes["a"].params["on_error"] == "route"
    assert all("needs a wire" in issue.message for issue in workspace.catalog.graph(flow).errors)


def test_layout_puts_each_node_right_of_what_feeds_it(workspace):
    flow = apply_ops(workspace.templates.get("json-loop-collect").flow, [{"op": "auto_layout"}], workspace.catalog).flow
    assert all(flow.nodes[edge.source].x < flow.nodes[edge.target].x for edge in flow.edges)
    assert len({(node.x, node.y) for node in flow.nodes.values()}) == len(flow.nodes)


@pytest.mark.parametrize(
    ("cases", "ports"),
    [
        ("new\ncat\ndog", {"a": "case2", "b": "case3", "c": "default"}),
        ("dog", {"b": "case1", "c": "default"}),
        ("dog\ncat", {"a": "case2", "b": "case1", "c": "default"}),
        ("kitten\ndog", {"a": "case1", "b": "case2", "c": "default"}),
    ],
)
def test_a_wire_stays_with_its_case(workspace, cases, ports):
    nodes = {"s": ("logic.switch", {"cases": "cat\ndog"})} | dict.fromkeys("abc", "output.preview")
    flow = build(nodes, "s.case1 a.value", "s.case2 b.value", "s.default c.value")
    flow = apply_ops(flow, [{"op": "update_node", "node": "s", "params": {"cases": cases}}], workspace.catalog).flow
    assert {edge.target: edge.source_port for edge in flow.edges} == ports


def test_a_moved_wire_keeps_its_turn_at_a_merge(workspace):
    flow = build(dict.fromkeys("abc", "input.text") | {"m": "logic.merge"}, "a.text m.value", "b.text m.value")
    ops = [{"op": "connect", "from": "c.text", "to": "m.value", "edge": "e0"}, {"op": "remove_node", "node": "a"}]
    assert [edge.source for edge in apply_ops(flow, ops, workspace.catalog).flow.edges] == ["c", "b"]


def test_one_and_true_are_different_settings():
    one, true, again = (build({"n": ("input.json", {"value": value})}) for value in (1, True, 1))
    assert one.same_content(again) and not one.same_content(true)
