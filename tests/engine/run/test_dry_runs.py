import pytest

from engine.api import Actor, runs
from engine.errors import ClewError
from engine.flow.ports import AFTER, Port
from engine.records.unfinished import flow_statuses
from tests.support.flows import add_blocking_type, build, run, statuses
from tests.support.serialised import api_of


@pytest.fixture
def done(workspace):
    """The calls that were really made."""
    made = []

    def perform(call):
        if call.inputs.get("value") == "bad":
            raise ClewError("Bad.")
        made.append(call.vertex.node.id)
        return {"value": call.inputs.get("value")}

    def describe(call):
        call.info["would"] = f"Would write {call.inputs['value']}."
        return {"value": "out.txt"}

    add_blocking_type(workspace, "read", perform, effects="none", inputs=(Port("value"), AFTER))
    add_blocking_type(workspace, "tool", perform, reuse="opt_in")
    add_blocking_type(workspace, "write", perform, dry_run=describe)
    return made


def chain(*steps, value="tea"):
    nodes = {"n0": ("input.json", {"value": f'"{value}"'})} | {f"n{n}": step for n, step in enumerate(steps, 1)}
    return build(nodes, *(f"n{n}.value n{n + 1}.value" for n in range(len(steps))))


def would(record):
    return [step["would"] for step in record["would"]]


def test_it_reads_and_says_what_else_it_would_have_done(workspace, done):
    record = run(workspace, chain("read", "write", "tool", "read", "write"), dry_run=True)
    assert (record["status"], record["dry_run"], done) == ("done", True, ["n1"])
    assert list(statuses(record).values()) == ["done", "done", *["skipped"] * 4]
    assert would(record) == [
        "Would write tea.",
        "Would run tool with value: out.txt",
        "Would run read with the result of tool",
        "Would run write with the result of tool",
    ]


def test_what_only_comes_after_a_withheld_step_goes_on(workspace, done):
    flow = build({"tool": "tool", "other": "tool", "read": "read"}, "tool.value other.value", "other.value read.after")
    assert statuses(run(workspace, flow, dry_run=True))["read"] == "done"


def test_a_read_that_fails_after_a_withheld_step_is_no_failure(workspace, done):
    nodes = {"in": ("input.text", {"value": "bad"}), "tool": "tool", "read": "read"}
    record = run(workspace, build(nodes, "in.text read.value", "tool.value read.after"), dry_run=True)
    assert record["status"] == "done" and "Without them it fails: Bad." in record["nodes"]["read"]["would"]


def test_a_loop_lists_each_item_and_collects_no_list_that_a_real_run_would_not(workspace, done):
    nodes = {"in": ("input.json", {"value": [1, 2]}), "each": "logic.foreach", "tool": "tool", "all": "logic.collect"}
    flow = build(nodes, "in.value each.list", "each.item tool.value", "tool.value all.value")
    record = run(workspace, flow, dry_run=True)
    assert [step["item"] for step in record["would"]] == ["1", "2"]
    assert statuses(record)["all"] == "skipped"


def test_it_leaves_nothing_for_a_real_run_and_hides_no_failure(workspace, done):
    flow = chain(("tool", {"cache": True}))
    run(workspace, flow, dry_run=True)
    assert (statuses(run(workspace, flow))["n1"], done) == ("done", ["n1"])
    run(workspace, chain("tool", value="bad"))
    assert run(workspace, chain("tool", value="bad"), dry_run=True)["status"] == "done"
    assert flow_statuses(workspace.runs) == {"f_test": "error"}


def test_its_resume_is_dry_too(workspace, done):
    failed = run(workspace, chain("read", "tool", value="bad"), dry_run=True)
    header = workspace.prepare_resume(failed["id"], chain("read", "tool")).execute()
    assert (header.status, header.dry_run, done) == ("done", True, ["n1"])


def test_it_neither_asks_nor_waits_and_needs_no_grant_even_for_an_agent(workspace):
    nodes = {
        "in": ("input.text", {"value": "tea"}),
        "wait": ("logic.wait", {"seconds": 3600}),
        "ask": "logic.ask",
        "send": ("output.send_message", {"target": "telegram:1"}),
        "step": ("routine.step", {"tool": "terminal", "arguments": {"command": "touch x"}}),
    }
    flow = workspace.library.add(
        build(nodes, "in.text wait.value", "wait.value ask.value", "ask.approved send.message")
    )
    with api_of(workspace, Actor("agent")) as api:
        header = runs.start(api, flow.id, runs.RunChoices(dry_run=True, inputs={"in": "coffee"}))
        runs.wait(api, header.id, 30)
        record = runs.record(api, header.id)
    told = {step["node"]: step["would"] for step in record["would"]}
    assert (record["status"], sorted(told)) == ("done", ["ask", "send", "step", "wait"])
    assert "telegram:1" in told["send"] and "coffee" in told["send"] and "touch x" in told["step"]
    assert "grant" in record["nodes"]["send"]["note"]


def test_a_subflow_is_dry_and_is_not_repeated_in_vain(workspace, done):
    inner = workspace.library.add(chain("write", "read", "output.preview"))
    record = run(workspace, build({"sub": ("flow.run", {"flow": inner.id, "until": "false"})}), dry_run=True)
    assert (record["status"], done, len(record["would"])) == ("done", ["n2"], 2)
