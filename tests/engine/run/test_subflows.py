import itertools
import threading
import time

import pytest
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput
from engine.flow.extract import extract
from engine.flow.operations import apply_ops
from engine.nodes.definition import Consent
from engine.run.plan import InvalidFlow
from tests.support.flows import add_blocking_type, build, run, statuses


def store_inner(workspace, middle="call", name="Inner"):
    nodes = {"in": ("input.text", {"value": "default"}), "work": middle, "out": "output.preview"}
    return workspace.library.add(build(nodes, "in.text work.value", "work.value out.value", name=name))


def outer(inner, items=("a", "b"), **params):
    nodes = {
        "list": ("input.json", {"value": list(items)}),
        "each": "logic.foreach",
        "sub": ("flow.run", {"flow": inner.id, **params}),
        "all": "logic.collect",
    }
    return build(nodes, "list.value each.list", "each.item sub.Text", "sub.Preview all.value")


def test_a_flow_runs_inside_a_loop_and_can_be_stepped_into(workspace):
    add_blocking_type(workspace, "call", lambda call: {"value": call.inputs["value"].upper()})
    inner = store_inner(workspace)
    record = run(workspace, outer(inner))
    assert set(statuses(record).values()) == {"done"} and record["nodes"]["all"]["outputs"] == {"list": ["A", "B"]}
    assert workspace.runs.view(record["id"]).inner["sub"].outputs("work") == {"value": ["A", "B"]}
    assert run(workspace, build({"sub": ("flow.run", {"flow": "Inner"})}))["nodes"]["sub"]["outputs"] == {
        "Preview": "DEFAULT"
    }


def test_max_parallel_holds_across_levels(workspace):
    one_at_a_time = threading.Lock()

    def perform(call):
        assert one_at_a_time.acquire(blocking=False)
        time.sleep(0.002)
        one_at_a_time.release()
        return call.inputs

    add_blocking_type(workspace, "call", perform)
    middle = workspace.library.add(outer(store_inner(workspace), "abc"))
    record = run(workspace, build({key: ("flow.run", {"flow": middle.id}) for key in "xyz"}), max_parallel=1)
    assert [node["outputs"] for node in record["nodes"].values()] == [{"Collect": ["a", "b", "c"]}] * 3


def test_a_sub_flow_ends_only_when_its_open_loop_has(workspace):
    nodes = {"in": ("input.text", {"value": "a\nb"}), "each": "logic.foreach", "out": "output.preview"}
    inner = workspace.library.add(build(nodes, "in.text each.list", "each.item out.value"))
    assert run(workspace, build({"sub": ("flow.run", {"flow": inner.id})}))["nodes"]["sub"]["outputs"] == {
        "Preview": ["a", "b"]
    }


def test_recursion_is_refused(workspace):
    first = workspace.library.add(build({}, name="First"))
    second = workspace.library.add(build({"sub": ("flow.run", {"flow": first.id})}))
    first = workspace.library.save(replace(first, nodes=build({"sub": ("flow.run", {"flow": second.id})}).nodes), first)
    with pytest.raises(InvalidFlow, match="can't run itself"):
        run(workspace, first)


def test_an_inner_failure_names_its_node_can_be_routed_and_resumes(workspace):
    broken, calls = ["b"], []

    def perform(call):
        calls.append(call.inputs["value"])
        if call.inputs["value"] in broken:
            raise ClewError("broken")
        return call.inputs

    add_blocking_type(workspace, "call", perform)
    inner = store_inner(workspace)
    assert run(workspace, outer(inner, on_error="route"))["nodes"]["all"]["outputs"] == {"list": ["a"]}
    assert workspace.runs.recent()[0].status == "done"
    record = run(workspace, outer(inner))
    assert record["error"] == "Inner › call (item 2): broken"
    broken.clear()
    calls.clear()
    assert workspace.prepare_resume(record["id"]).execute().status == "done" and calls == ["b"]


def test_grants_are_not_inherited_either_way(workspace):
    add_blocking_type(
        workspace, "guarded", lambda call: call.inputs, consents=lambda vertex: [Consent("tool", 1, "May it?")]
    )
    inner = store_inner(workspace, "guarded")
    flow = outer(inner)
    ((consent, _),) = workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["sub"])
    workspace.grants.give(inner.id, "work", "tool", 1)
    assert "blocked" in run(workspace, flow)["error"]
    workspace.grants.give(flow.id, "sub", consent.kind, consent.scope)
    assert run(workspace, flow)["status"] == "done"
    workspace.grants.revoke(inner.id)
    assert "blocked" in run(workspace, flow)["error"]


def test_ask_me_works_inside_a_sub_flow(workspace):
    nodes = {"in": "input.text", "ask": "logic.ask", "out": "output.preview"}
    inner = workspace.library.add(build(nodes, "in.text ask.value", "ask.approved out.value"))
    record = run(workspace, outer(inner))
    assert statuses(record)["sub"] == "waiting"
    for question, answer in zip(record["questions"], (False, True), strict=True):
        workspace.answer(record["id"], question["id"], answer).execute()
    assert workspace.runs.view(record["id"]).outputs("all") == {"list": ["b"]}


@pytest.mark.parametrize("chosen", [["title", "url", "link"], ["each", "title", "url", "link", "all"], ["records"]])
def test_a_selection_becomes_a_flow_with_the_same_result(workspace, chosen):
    flow = replace(workspace.templates.get("json-loop-collect").flow, id="f_outer")
    extraction = extract(workspace.catalog.graph(flow), chosen, "Part", workspace.catalog)
    smaller = apply_ops(flow, extraction.ops(workspace.library.add(extraction.flow).id), workspace.catalog).flow
    assert len(smaller.nodes) == len(flow.nodes) - len(chosen) + 1
    assert run(workspace, smaller)["nodes"]["result"]["outputs"] == run(workspace, flow)["nodes"]["result"]["outputs"]


@pytest.mark.parametrize("word", ['"12"', '"no"'])
def test_no_selection_among_branches_changes_the_result(workspace, word):
    nodes = {
        "in": ("input.json", {"value": word}),
        "if": ("logic.if", {"compare": "1"}),
        "yes": ("json.build", {"fields": "{{yes}}"}),
        "no": ("json.build", {"fields": "{{no}}"}),
        "first": "logic.merge",
        "out": "output.preview",
    }
    wires = ("in.value if.value", "if.true yes.yes", "if.false no.no", "yes.value first.value", "no.value first.value")
    flow = build(nodes, *wires, "in.value first.value", "first.value out.value")
    expected, made = run(workspace, flow)["nodes"]["out"]["outputs"], set()
    for chosen in (part for size in range(1, 5) for part in itertools.combinations(list(nodes)[1:5], size)):
        try:
            extraction = extract(workspace.catalog.graph(flow), chosen, "Part", workspace.catalog)
        except InvalidInput:
            continue
        made.add(chosen)
        smaller = apply_ops(flow, extraction.ops(workspace.library.add(extraction.flow).id), workspace.catalog).flow
        assert run(workspace, smaller)["nodes"]["out"]["outputs"] == expected, chosen
    assert made >= {("if",), ("yes",), ("if", "yes", "no"), ("if", "yes", "no", "first")}


def test_a_merge_of_only_some_branches_may_not_gate_a_selection(workspace):
    nodes = {
        "in": ("input.text", {"value": "c"}),
        "switch": ("logic.switch", {"cases": ["a", "b"]}),
        "some": "logic.merge",
        "after": "output.preview",
        "always": "output.preview",
    }
    wires = ("in.text switch.value", "switch.case1 some.value", "switch.case2 some.value", "some.value after.value")
    wires += ("in.text always.value",)
    with pytest.raises(InvalidInput, match="would be skipped"):
        extract(workspace.catalog.graph(build(nodes, *wires)), ["after", "always"], "Part", workspace.catalog)
    whole = workspace.catalog.graph(build(nodes, *wires, "switch.default some.value"))
    assert extract(whole, ["after", "always"], "Part", workspace.catalog).flow.nodes.keys() >= {"after", "always"}


@pytest.mark.parametrize(
    ("chosen", "message"), [(["each", "title"], "loop in two"), (["title", "all"], "lies between")]
)
def test_a_selection_that_cannot_stand_alone_is_refused(workspace, chosen, message):
    graph = workspace.catalog.graph(workspace.templates.get("json-loop-collect").flow)
    with pytest.raises(InvalidInput, match=message):
        extract(graph, chosen, "Part", workspace.catalog)
