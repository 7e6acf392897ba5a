import pytest
from msgspec.structs import replace

from engine.flow.operations import apply_ops
from engine.records.options import RunOptions
from engine.run.forecast import RepeatsPaidCalls, refuse_costly_repeat
from tests.support.flows import add_blocking_type, build, run


@pytest.fixture
def made(workspace):
    calls = []

    def perform(call):
        calls.append(call.vertex.node.id)
        return {"value": call.params.get("gives") or f"{call.params.get('prompt')} {call.inputs.get('value')}"}

    add_blocking_type(workspace, "model", perform, reuse="always", effects="none")
    add_blocking_type(workspace, "tool", perform, reuse="opt_in")
    return calls


def rows(source, body=("model", {}), port="value"):
    nodes = {"in": source, "each": "logic.foreach", "a": body, "all": "logic.collect"}
    out = "value" if port == "value" else "Preview"
    return build(nodes, "in.value each.list", f"each.item a.{port}", f"a.{out} all.value")


def listed(count):
    return "input.json", {"value": list(range(count))}


def edit(workspace, flow, node, **params):
    return apply_ops(flow, [{"op": "update_node", "node": node, "params": params}], workspace.catalog).flow


def foresee(workspace, flow):
    return workspace.forecast(workspace.catalog.graph(flow))


def test_calls_are_counted_per_item_less_what_the_cache_serves(workspace, made):
    flow = rows(listed(30))
    first = foresee(workspace, flow)
    assert (first.in_words, first.repeats, first.calls_by_node, made) == ("30 calls", 0, {"a": 30}, [])
    run(workspace, flow)
    assert foresee(workspace, flow).calls_by_node == {}
    longer = foresee(workspace, edit(workspace, flow, "in", value=list(range(-25, 30))))
    assert (longer.calls, longer.repeats) == (25, 0)
    edited = foresee(workspace, edit(workspace, flow, "a", prompt="New"))
    assert (edited.calls, edited.repeats, edited.stale) == (30, 30, ["a", "all"])


def test_a_list_that_a_tool_gives_is_not_known_but_the_last_run_tells_what_to_expect(workspace, made):
    flow = rows(("tool", {"gives": list(range(30))}))
    assert foresee(workspace, flow).in_words == "at least 1 call"
    run(workspace, flow)
    assert foresee(workspace, flow).likely_calls == 1
    edited = foresee(workspace, edit(workspace, flow, "a", prompt="New"))
    assert (edited.in_words, edited.likely_calls, edited.repeats) == ("at least 1 call", 31, 30)


def test_calls_in_a_sub_flow_count_and_its_edits_make_the_outer_node_stale(workspace, made):
    nodes = {"Text": "input.text", "b": "model", "c": "model", "out": "output.preview"}
    inner = workspace.library.add(build(nodes, "Text.text b.value", "b.value c.value", "c.value out.value", name="In"))
    flow = rows(listed(12), ("flow.run", {"flow": inner.id}), "Text")
    assert foresee(workspace, flow).in_words == "24 calls"
    run(workspace, flow)
    workspace.library.save(edit(workspace, inner, "b", prompt="New"), inner)
    edited = foresee(workspace, flow)
    assert (edited.in_words, edited.repeats, edited.stale) == ("24 calls", 24, ["a", "all"])


def test_only_the_branch_that_is_taken_counts(workspace, made):
    def branching(source):
        nodes = {"in": source, "if": ("logic.if", {"compare": "rain"}), "wet": "model", "dry": "model"}
        return build(nodes, "in.value if.value", "if.true wet.value", "if.false dry.value")

    assert foresee(workspace, branching(("input.any", {"value": "rain"}))).calls_by_node == {"wet": 1}
    unknown = foresee(workspace, branching("model"))
    assert (unknown.in_words, unknown.calls_by_node) == ("at least 1 call", {"in": 1, "wet": 0, "dry": 0})


def test_moving_or_renaming_a_node_makes_nothing_stale(workspace, made):
    run(workspace, flow := rows(listed(2)))
    moved = replace(flow, nodes=flow.nodes | {"a": replace(flow.nodes["a"], x=5, title="Moved")})
    assert (foresee(workspace, moved).stale, foresee(workspace, moved).calls) == ([], 0)


def test_a_loop_that_is_too_long_is_foreseen_to_fail(workspace, made):
    foreseen = foresee(workspace, rows(listed(101)))
    assert foreseen.calls == 0 and "101 items" in foreseen.problem


@pytest.mark.parametrize(("count", "options", "asks"), [(20, {}, False), (21, {}, True), (21, {"fresh": True}, False)])
def test_more_than_twenty_repeats_are_asked_about(workspace, made, count, options, asks):
    run(workspace, flow := rows(listed(count)))
    # A run of another part in between does not hide them.
    run(workspace, flow, to_node="in")
    prepared = workspace.prepare_run(edit(workspace, flow, "a", prompt="New"), RunOptions(**options))
    if asks:
        with pytest.raises(RepeatsPaidCalls, match="21 calls"):
            refuse_costly_repeat(prepared)
    else:
        refuse_costly_repeat(prepared)
    assert len(made) == count
    assert prepared.execute().status == "done" and len(made) == 2 * count


def test_a_resume_after_an_edit_is_asked_about_too(workspace, made):
    flow = rows(listed(25))
    flow = build(
        {key: (node.type, node.params) for key, node in flow.nodes.items()} | {"bad": ("json.pick", {"path": "x"})},
        "in.value each.list",
        "each.item a.value",
        "a.value all.value",
        "all.list bad.data",
    )
    run_id = run(workspace, flow)["id"]
    refuse_costly_repeat(workspace.prepare_resume(run_id, edit(workspace, flow, "bad", path="0")))
    with pytest.raises(RepeatsPaidCalls, match="25 calls"):
        refuse_costly_repeat(workspace.prepare_resume(run_id, edit(workspace, flow, "a", prompt="New")))
