import itertools

import pytest

from engine.errors import InvalidInput
from engine.flow.document import read_flow
from engine.flow.library import write_flow
from engine.flow.operations import apply_ops
from engine.run.pins import pin_of_result, pin_of_value
from tests.support.flows import add_blocking_type, build, run

NESTED = build(
    {"in": "input.json", "rows": "logic.foreach", "cells": "logic.foreach", "a": "ask"}
    | {"row": "logic.collect", "all": "logic.collect"},
    *("in.value rows.list", "rows.item cells.list", "cells.item a.value", "a.value row.value", "row.list all.value"),
)


@pytest.fixture(autouse=True)
def _numbered_answers(workspace):
    count = itertools.count(1)
    add_blocking_type(workspace, "ask", lambda call: {"value": f"{call.inputs['value']}{next(count)}"})


def with_pin(workspace, pin):
    return apply_ops(NESTED, [{"op": "update_node", "node": "a", "pin": pin}], workspace.catalog).flow


def answers(workspace, flow, rows):
    record = run(workspace, flow, inputs={"in": rows}, max_parallel=1)
    return record["error"] or record["nodes"]["all"]["outputs"]["list"]


def pin_last(workspace, node):
    view = workspace.runs.view(workspace.runs.recent()[0].id)
    return pin_of_result(workspace.catalog.graph(NESTED).vertices[node], view, workspace.data_dir)


def test_a_pin_holds_each_items_own_result(workspace, tmp_path):
    assert answers(workspace, NESTED, [["p", "p"], ["q"]]) == [["p1", "p2"], ["q3"]]
    write_flow(tmp_path / "flow.json", with_pin(workspace, pin_last(workspace, "a")))
    pinned = read_flow(tmp_path / "flow.json")
    assert answers(workspace, pinned, [["q"], ["p", "p"]]) == [["q3"], ["p1", "p2"]]
    assert workspace.forecast(workspace.catalog.graph(pinned)).calls == 0
    assert "(item 2.1): Its pin has no result for this item" in answers(workspace, pinned, [["q"], ["r"]])


def test_one_result_is_not_handed_to_every_item_unless_it_was_typed_for_them(workspace):
    single = with_pin(workspace, {"value": "mine"})
    assert answers(workspace, single, [["p"]]) == [["mine"]]
    assert "each item of its loop needs its own" in answers(workspace, single, [["p", "q"]])
    typed = pin_of_value(workspace.catalog.graph(NESTED).vertices["a"], {"value": "mine"}, workspace.data_dir)
    assert answers(workspace, with_pin(workspace, typed), [["p", "q"]]) == [["mine", "mine"]]


def test_a_pin_that_a_run_would_ignore_is_refused(workspace):
    answers(workspace, NESTED, [["p"]])
    with pytest.raises(InvalidInput, match="break the loop"):
        pin_last(workspace, "row")
    assert pin_last(workspace, "all") == {"list": [["p1"]]}
