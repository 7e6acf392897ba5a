"""Resuming with calls made again, by request or because an edit has undone them."""

import shlex
from collections import Counter

import pytest
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.library import write_flow
from engine.records.unfinished import flow_statuses, unfinished_run
from engine.run.blocking_call import BlockingCall
from engine.run.redo import unusable_results
from engine.storage.files import file_digest
from tests.support.flows import add_blocking_type, build, run

PICK = ("json.pick", {"path": "msg"})


@pytest.fixture
def asked(workspace):
    """The first answer to a prompt that starts with "bad" is no JSON."""
    prompts = Counter()

    def perform(call):
        prompts[prompt := call.inputs["value"]] += 1
        return {"value": "no idea" if prompt.startswith("bad") and prompts[prompt] == 1 else {"msg": prompt}}

    add_blocking_type(workspace, "ask", perform, reuse="always", effects="none")
    return prompts


def rows(items, body=None, *wires, **each):
    body = body or {"llm": "ask", "pick": PICK}
    wires = wires or ("each.item llm.value", "llm.value pick.data", "pick.value all.value")
    nodes = {"in": ("input.json", {"value": items}), "each": ("logic.foreach", each), **body, "all": "logic.collect"}
    return build(nodes, "in.value each.list", *wires)


def resume(workspace, run_id, flow=None, **how):
    return workspace.runs.view(workspace.prepare_resume(run_id, flow, **how).execute().id)


ITEMS = ["a", "bad b", "c", "bad d"]


@pytest.mark.parametrize("redo", [["llm:2,4"], ["llm:2", "llm:4"], ["pick"]])
@pytest.mark.parametrize("mode", ["finish", "continue"])
def test_just_the_unusable_answers_are_asked_for_again(workspace, asked, redo, mode):
    flow = rows(ITEMS, on_item_error=mode)
    run(workspace, flow)
    run_id = run(workspace, flow)["id"]
    unusable = unusable_results(workspace.runs.view(run_id))
    assert (unusable.redo, unusable.reused, unusable.resume_may_help) == (["llm:2,4"], True, False)
    assert resume(workspace, run_id, redo=redo).outputs("all")["list"] == ITEMS
    assert run(workspace, flow)["nodes"]["all"]["outputs"]["list"] == ITEMS
    assert asked == {"a": 1, "bad b": 2, "c": 1, "bad d": 2}


def test_answers_are_traced_into_and_out_of_sub_flows(workspace, asked):
    def inner(name, node, port):
        nodes = {"Text": ("input.any", {}), "x": node, "out": "output.preview"}
        saved = workspace.library.add(build(nodes, f"Text.value x.{port}", "x.value out.value", name=name))
        return "flow.run", {"flow": saved.id}

    body = {"one": inner("Asks", "ask", "value"), "two": inner("Picks", PICK, "data")}
    flow = rows(ITEMS, body, "two.Preview all.value")
    feeds = build({}, "each.item one.x", "one.Preview two.x").edges
    flow = replace(flow, edges=(*flow.edges, *(replace(e, id=e.target, target_port="Flow input") for e in feeds)))
    view = workspace.runs.view(run(workspace, flow)["id"])
    assert unusable_results(view).redo == ["one›x:2,4"]
    assert resume(workspace, view.header.id, redo=["one > x:2,4"]).outputs("all")["list"] == ITEMS


def test_the_call_that_gave_a_loop_its_list_is_named_only_if_the_items_made_none(workspace):
    add_blocking_type(workspace, "lists", lambda call: {"value": ["a", "b"]})
    add_blocking_type(workspace, "ask", lambda call: call.inputs)

    def redo(body, *wires):
        flow = build({"in": "lists", "each": "logic.foreach", "pick": PICK, **body}, "in.value each.list", *wires)
        return unusable_results(workspace.runs.view(run(workspace, flow)["id"])).redo

    assert redo({}, "each.item pick.data") == ["in"]
    body = {"llm": "ask", "both": ("json.build", {"fields": "{{own}}{{list}}"})}
    wires = ("each.item llm.value", "llm.value both.own", "in.value both.list", "both.value pick.data")
    assert redo(body, *wires) == ["llm:1,2"]


def test_a_redo_that_fails_is_tried_again_by_a_plain_resume(workspace):
    replies = iter(["no idea", None, {"msg": "hi"}])

    def perform(call):
        if (reply := next(replies)) is None:
            raise ClewError("An outage.")
        return {"value": reply}

    add_blocking_type(workspace, "ask", perform, reuse="always", effects="none")
    run_id = run(workspace, build({"llm": "ask", "pick": PICK}, "llm.value pick.data"))["id"]
    assert "outage" in resume(workspace, run_id, redo=["llm"]).header.error
    assert resume(workspace, run_id).outputs("pick") == {"value": "hi"}


@pytest.mark.parametrize(
    ("redo", "fault"), [("llm:9", "no call for item 9"), ("llm:0", "No node"), ("in", "made no call"), ("?", "No node")]
)
def test_a_redo_that_names_no_call_is_refused(workspace, asked, redo, fault):
    with pytest.raises(InvalidInput, match=fault):
        workspace.prepare_resume(run(workspace, rows(ITEMS))["id"], redo=[redo])


def test_the_printed_advice_works(clew, hermes, providers, tmp_path):
    replies = iter(["no idea", '{"msg": "hi"}'])
    providers.answer = lambda body: next(replies)
    nodes = {"ask": ("llm.complete", {"template": "Greet me as JSON."}), "pick": PICK}
    write_flow(tmp_path / "flow.json", build(nodes, "ask.text pick.data"))
    clew("flow", "run", tmp_path / "flow.json")
    again = clew("flow", "run", tmp_path / "flow.json")
    assert "reused" in again.err and "--fresh" in again.err
    done = clew(*shlex.split(again.err.split("`")[1])[1:])
    assert (done.status, done.out) == (0, "hi\n")


@pytest.fixture
def log(workspace):
    """`append` and `send` add their input to it, and fail on "down"."""
    lines = []

    def perform(call):
        if call.inputs["value"] == "down":
            raise ClewError("It is down.")
        lines.append(call.inputs["value"])
        return {"value": "ok"}

    add_blocking_type(workspace, "append", perform)
    add_blocking_type(workspace, "send", perform, effects="once", private_inputs=True)
    return lines


def each_through(kind, items):
    return rows(items, {"do": kind}, "each.item do.value", "do.value all.value")


@pytest.mark.parametrize("kind", ["append", "send"])
def test_an_item_inserted_before_a_resume_repeats_no_other(workspace, log, kind):
    run_id = run(workspace, each_through(kind, ["a", "b", "down"]), max_parallel=1)["id"]
    assert resume(workspace, run_id, each_through(kind, ["new", "b", "a", "a"])).header.status == "done"
    assert log == ["a", "b", "new", "a"]


def test_a_failure_that_the_flow_no_longer_deals_with_is_tried_again(workspace):
    replies = iter([ClewError("An outage."), "fine"])

    def perform(call):
        if isinstance(reply := next(replies), Exception):
            raise reply
        return {"value": reply}

    add_blocking_type(workspace, "flaky", perform)
    run_id = run(workspace, build({"a": ("flaky", {"on_error": "route"}), "pick": PICK}, "a.error pick.data"))["id"]
    assert resume(workspace, run_id, build({"a": "flaky"})).outputs("a") == {"value": "fine"}


def test_a_record_that_knows_its_calls_only_by_position_repeats_none(workspace, log, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(BlockingCall, "item_facts", lambda job: {})
        run_id = run(workspace, each_through("append", ["a", "a", "down"]), max_parallel=1)["id"]
    resume(workspace, run_id)
    assert resume(workspace, run_id, each_through("append", ["b", "a", "a"])).header.status == "done"
    assert log == ["a", "a", "b"]


def test_a_message_that_has_changed_since_it_was_sent_stops_the_run(workspace, log):
    run_id = run(workspace, each_through("send", ["a", "down"]), max_parallel=1)["id"]
    edited = each_through("send", ["A", "b"])
    assert "`--redo do:1`" in resume(workspace, run_id, edited).header.error and log == ["a", "b"]
    with pytest.raises(Refused, match="Only the user"):
        workspace.prepare_resume(run_id, redo=["do:1"], by_agent=True)
    assert resume(workspace, run_id, redo=["do:1"]).header.status == "done" and log == ["a", "b", "A"]


@pytest.mark.parametrize(("writes", "expected"), [(False, {"value": "hi"}), (True, {})])
def test_a_file_that_was_mended_is_read_again_unless_the_run_may_have_changed_it(
    workspace, log, tmp_path, writes, expected
):
    (file := tmp_path / "data.json").write_text("{")
    reads = {"reuse": "briefly", "effects": "none", "fingerprint": lambda call: file_digest(file)}
    add_blocking_type(workspace, "read", lambda call: {"value": file.read_text()}, **reads)
    nodes = {"read": "read", "pick": PICK, "then": "append" if writes else "output.preview"}
    run_id = run(workspace, build(nodes, "read.value pick.data", "read.value then.value"))["id"]
    file.write_text('{"msg": "hi"}')
    assert resume(workspace, run_id).outputs("pick") == expected


def test_a_failure_stays_in_sight_until_its_part_has_run(workspace):
    def flow(path):
        nodes = {"in": ("input.json", {"value": {"x": 1}}), "pick": ("json.pick", {"path": path})}
        nodes |= {"after": "output.preview", "other": "output.preview"}
        return build(nodes, "in.value pick.data", "pick.value after.value", "in.value other.value")

    failed = run(workspace, flow("y"))["id"]
    for last in ("other", "pick"):
        assert run(workspace, flow("x"), to_node=last)["status"] == "done"
        assert unfinished_run(workspace.runs, "f_test").header.id == failed
        assert flow_statuses(workspace.runs) == {"f_test": "error"}
    run(workspace, flow("x"), from_node="pick")
    assert flow_statuses(workspace.runs) == {"f_test": "done"}
