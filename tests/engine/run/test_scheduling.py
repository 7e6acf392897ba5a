import itertools
import threading
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.bridge.client import HermesError
from engine.errors import ClewError
from engine.flow.document import read_flow
from engine.flow.values import check_size
from engine.home.settings import load_settings, save_settings
from engine.records.json_record import items_record
from engine.records.options import RunOptions
from engine.run.plan import InvalidFlow
from tests.support.flows import add_blocking_type, build, run, statuses


def loop(items, body, *wires, **each):
    nodes = {"in": ("input.json", {"value": items}), "each": ("logic.foreach", each), **body, "all": "logic.collect"}
    return build(nodes, "in.value each.list", *wires)


def out(record, node, port):
    return record["nodes"][node]["outputs"][port]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("local-list-cleanup", "alpha | 雪 | false | 0"),
        ("json-loop-collect", [{"title": t, "url": f"https://example.test/{n}"} for n, t in ((1, "One"), (2, "Two"))]),
    ],
)
def test_arachne_flows_give_their_stated_results(workspace, shared, name, expected):
    record = run(workspace, read_flow(shared / "flows" / f"{name}.json"))
    assert set(statuses(record).values()) == {"done"}
    assert [n["outputs"]["value"] for n in record["nodes"].values() if n["type"] == "output.preview"] == [expected]


def test_untaken_branches_are_skipped_and_merge_takes_the_live_one(workspace):
    nodes = {
        "in": ("input.text", {"value": "Rain today"}),
        "if": ("logic.if", {"compare": "RAIN"}),
        "no": "output.preview",
        "wet": "output.preview",
        "join": "logic.merge",
    }
    wires = (
        "in.text if.value",
        "if.true wet.value",
        "if.false no.value",
        "no.value join.value",
        "wet.value join.value",
    )
    record = run(workspace, build(nodes, *wires))
    assert (record["status"], statuses(record)["no"], record["nodes"]["no"]["skip"]) == ("done", "skipped", "branch")
    assert out(record, "join", "value") == "Rain today"


def test_a_failure_spares_unrelated_branches(workspace):
    nodes = {
        "in": "input.json",
        "bad": ("json.pick", {"path": "x"}),
        "after": "output.preview",
        "other": "output.preview",
    }
    record = run(workspace, build(nodes, "in.value bad.data", "bad.value after.value", "in.value other.value"))
    assert statuses(record) == {"in": "done", "bad": "error", "after": "skipped", "other": "done"}
    assert record["status"] == "error" and record["error"].startswith("Pick field: The path x")
    assert "Pick field failed" in record["nodes"]["after"]["error"]


@given(st.lists(st.lists(st.integers(0, 5), max_size=4), max_size=4))
def test_nested_loops_are_a_nested_comprehension(workspace, rows):
    body = {
        "inner": "logic.foreach",
        "big": ("logic.if", {"op": ">", "compare": "1"}),
        "tag": ("text.template", {"template": "{{row}}:{{cell}}"}),
        "cells": "logic.collect",
    }
    wires = ("each.item inner.list", "inner.item big.value", "big.true tag.cell", "each.index tag.row")
    record = run(workspace, loop(rows, body, *wires, "tag.text cells.value", "cells.list all.value"))
    assert out(record, "all", "list") == [[f"{n}:{cell}" for cell in row if cell > 1] for n, row in enumerate(rows, 1)]
    assert set(statuses(record).values()) <= {"done", "skipped"}


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 8))
    feeds = [draw(st.lists(st.integers(0, n - 1), max_size=2, unique=True)) if n else [] for n in range(size)]
    return feeds, draw(st.lists(st.sampled_from(["quick", "slow", "fails"]), min_size=size, max_size=size))


@given(graphs(), st.integers(1, 3))
def test_any_graph_runs_each_node_once_after_its_inputs_within_the_limit(workspace, graph, limit):
    feeds, kinds = graph
    lock, active, peak, called = threading.Lock(), [0], [0], []

    def perform(call):
        with lock:
            active[0] += 1
            peak[0] = max(peak[0], active[0])
            called.append(call.vertex.node.id)
        time.sleep(0.001)
        with lock:
            active[0] -= 1
        if call.params["fails"]:
            raise ClewError("no")
        return {"value": call.inputs["value"]}

    add_blocking_type(workspace, "slow", perform)
    nodes, wires, expected = {}, [], {}
    for n, (sources, kind) in enumerate(zip(feeds, kinds, strict=True)):
        nodes[f"t{n}"] = ("text.template", {"template": f"{n}(" + "".join(f"{{{{i{s}}}}}" for s in sources) + ")"})
        nodes[f"n{n}"] = "output.preview" if kind == "quick" else ("slow", {"fails": kind == "fails"})
        wires += [f"t{n}.text n{n}.value", *(f"n{s}.value t{n}.i{s}" for s in sources)]
        parts = [expected[s] for s in sources]
        expected[n] = None if kind == "fails" or None in parts else f"{n}({''.join(parts)})"
    record = run(workspace, build(nodes, *wires), max_parallel=limit)
    assert {n: record["nodes"][f"n{n}"]["outputs"].get("value") for n in expected} == expected
    assert len(called) == len(set(called)) and peak[0] <= limit
    assert record["status"] == ("error" if None in expected.values() else "done")


def test_a_node_starts_without_waiting_for_its_level(workspace):
    second_ran = threading.Event()
    add_blocking_type(workspace, "waits", lambda call: {"value": second_ran.wait(20)})
    add_blocking_type(workspace, "first", lambda call: {"value": 1})
    add_blocking_type(workspace, "second", lambda call: {"value": second_ran.set()})
    record = run(workspace, build({"a": "waits", "b": "first", "c": "second"}, "b.value c.value"))
    assert out(record, "a", "value") is True


def test_a_long_list_fails_a_paid_loop_before_anything_is_spent(workspace):
    calls = []
    add_blocking_type(workspace, "paid", lambda call: calls.append(1) or call.inputs)
    wires = ("each.item p.value", "p.value all.value")
    record = run(workspace, loop(list(range(101)), {"p": "paid"}, *wires))
    assert "101 items" in record["nodes"]["each"]["error"] and not calls
    assert statuses(record) == {"in": "done", "each": "error", "p": "skipped", "all": "skipped"}
    record = run(workspace, loop(list(range(101)), {"p": "paid"}, *wires, limit=3))
    assert out(record, "all", "list") == [0, 1, 2] and "3 of 101" in record["nodes"]["each"]["note"]
    assert len(out(run(workspace, loop(list(range(5000)), {"p": "output.preview"}, *wires)), "all", "list")) == 5000
    assert "100,001 items" in run(workspace, loop([0] * 100_001, {"p": "output.preview"}, *wires))["error"]


@pytest.mark.parametrize(
    ("mode", "status", "ran", "collected"),
    [("finish", "error", [1, 2, 3], None), ("stop", "error", [1, 2], None), ("continue", "done", [1, 2, 3], [1, 3])],
)
def test_what_a_loop_does_with_a_failed_item(workspace, mode, status, ran, collected):
    calls = []

    def perform(call):
        calls.append(call.inputs["value"])
        if call.inputs["value"] == 2:
            raise ClewError("not two")
        return call.inputs

    add_blocking_type(workspace, "picky", perform)
    flow = loop([1, 2, 3], {"p": "picky"}, "each.item p.value", "p.value all.value", on_item_error=mode)
    record = run(workspace, flow, max_parallel=1)
    assert (record["status"], calls, record["nodes"]["all"]["outputs"].get("list")) == (status, ran, collected)
    assert record["nodes"]["each"]["failed_items"] == ["2"]
    if mode == "continue":
        assert out(record, "all", "failed") == [{"index": 2, "item": 2, "error": "picky: not two"}]


def test_an_error_route_takes_the_failure(workspace):
    nodes = {
        "in": "input.json",
        "bad": ("json.pick", {"path": "x", "on_error": "route"}),
        "ok": "output.preview",
        "oops": "output.preview",
    }
    record = run(workspace, build(nodes, "in.value bad.data", "bad.value ok.value", "bad.error oops.value"))
    assert (record["status"], statuses(record)["ok"]) == ("done", "skipped")
    assert out(record, "oops", "value")["message"].startswith("The path x")


@pytest.mark.parametrize(("effects", "attempts", "status"), [("possible", 3, "done"), ("once", 1, "error")])
def test_retries(workspace, effects, attempts, status):
    count = itertools.count(1)

    def flaky(call):
        if next(count) < 3:
            call.progress({"job": "j1"})
            raise ClewError("busy")
        return {"value": call.earlier["job"]}

    add_blocking_type(workspace, "flaky", flaky, effects=effects)
    record = run(workspace, build({"f": ("flaky", {"retries": 5, "retry_wait_s": 0.001})}))
    assert (record["status"], next(count) - 1, record["nodes"]["f"].get("attempt", 1)) == (status, attempts, attempts)
    assert record["nodes"]["f"]["outputs"] == ({"value": "j1"} if status == "done" else {})


def test_a_stuck_call_times_out_is_not_retried_and_blocks_nothing(workspace):
    release, calls = threading.Event(), []
    add_blocking_type(workspace, "stuck", lambda call: calls.append(call) or {"value": release.wait(60)})
    add_blocking_type(workspace, "fine", lambda call: {"value": 1})
    record = run(workspace, build({"a": ("stuck", {"timeout_s": 0.5, "retries": 2}), "b": "fine"}), max_parallel=1)
    release.set()
    assert statuses(record) == {"a": "error", "b": "done"} and "timed out after 0.5 s" in record["error"]
    assert len(calls) == 1 and calls[0].cancellation.cancelled


def test_stop_through_the_store(workspace):
    def perform(call):
        workspace.runs.signals.send(call.run_id, "stop")
        call.cancellation.sleep(60)

    add_blocking_type(workspace, "long", perform)
    record = run(workspace, build({"a": "long", "b": "output.preview"}, "a.value b.value"))
    assert (record["status"], statuses(record)) == ("cancelled", {"a": "cancelled", "b": "cancelled"})


def test_up_to_here_and_from_here(workspace):
    calls = []
    add_blocking_type(workspace, "step", lambda call: calls.append(call.vertex.node.id) or {"value": 1}, reuse="opt_in")
    flow = build({"a": "step", "b": "step", "c": "step", "z": "step"}, "a.value b.value", "b.value c.value")
    assert list(run(workspace, flow, to_node="b")["nodes"]) == ["a", "b"]
    assert statuses(run(workspace, flow, from_node="b")) == {"a": "cached", "b": "done", "c": "done"}
    assert calls == ["a", "b", "b", "c"]


def test_an_invalid_flow_is_refused_unrecorded(workspace):
    with pytest.raises(InvalidFlow, match="cycle"):
        run(workspace, build({"a": "output.preview", "b": "output.preview"}, "a.value b.value", "b.value a.value"))
    assert not workspace.runs.recent()


def test_thirty_runs_are_kept_and_large_values_go_to_files(workspace):
    flow = build({"a": ("input.text", {"value": "x" * 200_000})})
    ids = [workspace.prepare_run(flow, RunOptions()).execute().id for _ in range(32)]
    assert [header.id for header in workspace.runs.recent("f_test", 99)] == ids[:1:-1]
    assert not workspace.runs.folder(ids[0]).exists() and workspace.runs.path.stat().st_size < 200_000
    assert workspace.runs.view(ids[-1]).outputs("a") == {"text": "x" * 200_000}


def test_past_inputs_are_known_for_each_item(workspace):
    flow = loop(
        ["a", "b"],
        {"t": ("text.template", {"template": "{{x}}{{y}}"})},
        "each.item t.x",
        "in.value t.y",
        "t.text all.value",
    )
    view = workspace.runs.view(run(workspace, flow)["id"])
    assert view.inputs("t", (1,)) == {"x": "b", "y": ["a", "b"]}


@given(st.lists(st.sampled_from(["{{text}}.", "<{{text}}>", "{{text}}", "{{text}}{{text}}", "gone"]), max_size=6))
def test_a_long_text_is_read_back_whole(workspace, templates):
    text, nodes, wires, expected = "é" * 300, {}, ["list.value each.list"], {}
    source = "each.item"
    for index, template in enumerate(["{{text}}", *templates]):
        nodes[f"t{index}"] = ("text.template", {"template": template})
        wires += [f"{source} t{index}.text"] if template != "gone" else []
        text = expected[f"t{index}"] = template.replace("{{text}}", text)
        source = f"t{index}.text"
    loop = {"list": ("input.json", {"value": ["é" * 300] * 2}), "each": "logic.foreach"}
    record = run(workspace, build(loop | nodes, *wires))
    for key, text in expected.items():
        assert record["nodes"][key]["outputs"]["text"] in (text, [text, text])


def test_the_advice_for_a_long_loop_names_the_setting_as_settings_does(workspace):
    add_blocking_type(workspace, "paid", lambda call: call.inputs)
    flow = loop(list(range(200)), {"p": "paid"}, "each.item p.value", "p.value all.value", limit=200)
    error = run(workspace, flow)["error"]
    assert "“Items in a paid loop”" in error and "Limit from 200 to 100 or less" in error
    name, value = error.split("`")[1].split()[-1].split("=")
    save_settings(workspace.home, {name: value})
    workspace.settings = load_settings(workspace.home)
    assert run(workspace, flow)["status"] == "done"


def test_the_wait_between_attempts_doubles(workspace):
    def down(call):
        raise ClewError("busy")

    add_blocking_type(workspace, "down", down)
    record = run(workspace, build({"f": ("down", {"retries": 3, "retry_wait_s": 0.004})}))
    notes = [step for step in workspace.runs.steps(record["id"])[0] if step.status == "running"]
    pauses, attempts = notes[1::2], notes[2::2]
    assert [pause.facts["progress"].split()[5] for pause in pauses] == ["0.004", "0.008", "0.016"]
    # A slow machine can only make a wait longer.
    assert attempts[-1].ended - notes[0].ended >= 0.028


@pytest.mark.parametrize(("code", "attempts"), [("provider_refused", 1), ("failed", 3)])
def test_a_request_that_the_provider_refuses_is_not_retried(workspace, code, attempts):
    calls = []

    def perform(call):
        calls.append(call)
        call.info["output_tokens"] = 5
        raise HermesError("No.", code)

    add_blocking_type(workspace, "model", perform)
    record = run(workspace, build({"f": ("model", {"retries": 2, "retry_wait_s": 0})}))
    assert (len(calls), record["output_tokens"]) == (attempts, 5 * attempts)


def lookup(rows, body, *wires):
    """A loop whose body also gets the whole list of 91 kB."""
    known = {"known": ("input.json", {"value": [f"someone{n:04}@example.org" for n in range(4000)]})}
    return loop([f"someone{n:04}@example.org" for n in range(rows)], known | body, *wires)


def test_a_value_that_every_item_carries_is_given_once(workspace):
    body = {"both": ("json.build", {"fields": "{{row}}{{list}}"}), "text": ("text.template", {"template": "{{text}}"})}
    body["if"] = "logic.if"
    wires = ("known.value if.value", "each.item if.compare", "each.item both.row", "known.value both.list")
    record = run(workspace, lookup(100, body, *wires, "if.true text.text", "each.item all.value"))
    first, *others = out(record, "if", "true")
    assert len(first) == 4000 and others == [{"$same_as_item": "1"}] * 99
    assert out(record, "both", "value")[1] == {"row": "someone0001@example.org", "list": {"$same_as_item": "1"}}
    items = items_record(workspace.runs.view(record["id"]), "if")
    assert items[1]["inputs"]["value"] == items[1]["outputs"]["true"] == {"$same_as_item": "1"}
    few = run(workspace, lookup(3, body, *wires, "if.true text.text", "each.item all.value"))
    assert out(few, "if", "true") == [first] * 3


def test_collect_holds_the_size_limit(workspace, monkeypatch):
    monkeypatch.setattr(check_size, "__defaults__", (10**6, 10**8))
    wires = ("known.value if.value", "each.item if.compare", "if.true all.value")
    record = run(workspace, lookup(300, {"if": "logic.if"}, *wires))
    assert record["error"].startswith("Collect: The collected list is too large.")


def test_a_loop_that_copies_a_large_value_for_each_item_is_stopped(workspace, monkeypatch):
    monkeypatch.setattr("engine.run.result_limit.MAX_RESULT_BYTES", 2**20)
    body = {"t": ("text.template", {"template": "{{row}}{{list}}"})}
    record = run(workspace, lookup(50, body, "known.value t.list", "each.item t.row", "each.item all.value"))
    assert record["status"] == "error" and "may take 1 MiB in all" in record["error"]


def test_the_time_of_a_run_covers_validating_it(workspace):
    def check(params):
        time.sleep(0.03)

    add_blocking_type(workspace, "careful", lambda call: {}, checks=(SimpleNamespace(check=check),))
    assert run(workspace, build({"a": "careful"}))["ms"] >= 30
