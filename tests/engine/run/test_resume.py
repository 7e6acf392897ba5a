from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, NotFound
from engine.records.json_record import run_record
from engine.records.options import RunOptions
from engine.run.resume import UnknownOutcomes
from tests.support.flows import add_blocking_type, build, run, statuses, wait_for_calls


class Killed(BaseException):
    pass


def outputs(workspace, run_id):
    return {key: node["outputs"] for key, node in run_record(workspace.runs.view(run_id))["nodes"].items()}


def nested(rows):
    nodes = {
        "in": ("input.json", {"value": rows}),
        "first": "call",
        "rows": "logic.foreach",
        "row": "call",
        "cells": "logic.foreach",
        "cell": "call",
        "gather": "logic.collect",
        "all": "logic.collect",
        "last": "call",
    }
    wires = ("in.value first.value", "first.value rows.list", "rows.item row.value", "row.value cells.list")
    return build(
        nodes,
        *wires,
        "cells.item cell.value",
        "cell.value gather.value",
        "gather.list all.value",
        "all.list last.value",
    )


@given(
    st.lists(st.integers(0, 3), max_size=3),
    st.lists(st.tuples(st.sampled_from(["kill", "stop", "fail"]), st.integers(0, 12)), min_size=1, max_size=3),
    st.integers(1, 3),
)
def test_a_run_broken_anywhere_resumes_to_the_same_outputs(workspace, monkeypatch, sizes, breaks, limit):
    """A kill loses whatever was not yet committed."""
    flow = nested([[f"row {n}", *(f"{n}.{k}" for k in range(size))] for n, size in enumerate(sizes)])
    made, failing = [], [-1]

    def perform(call):
        made.append((call.vertex.node.id, str(call.inputs)))
        failing[0] -= 1
        if failing[0] == -1:
            raise ClewError("flaky")
        return call.inputs

    add_blocking_type(workspace, "call", perform)
    expected = outputs(workspace, run(workspace, flow)["id"])
    store, append = workspace.runs, workspace.runs.append
    current = workspace.prepare_run(flow, RunOptions(max_parallel=limit))
    run_id, finished = current.header.id, set()
    for how, point in (*breaks, ("none", 0)):
        writes, failing[0], made[:] = [point], point if how == "fail" else -1, []

        def write(header, number, steps, how=how, writes=writes, current=current):
            writes[0] -= 1
            if writes[0] < 0 and how == "kill":
                raise Killed
            append(header, number, steps)
            if writes[0] < 0 and how == "stop":
                current.stop()

        with monkeypatch.context() as patch:
            patch.setattr(store, "append", write)
            try:
                current.execute()
            except Killed:
                store.finish(replace(current.header, status="interrupted"))
        wait_for_calls()
        assert not finished.intersection(made)
        finished |= {(step.node, str(step.outputs)) for step in store.steps(run_id)[0] if step.status == "done"}
        if store.header(run_id).status == "done":
            break
        current = workspace.prepare_resume(run_id, decisions={"*": "repeat"})
    assert store.header(run_id).status == "done"
    assert outputs(workspace, run_id) == expected


@pytest.fixture
def calls(workspace):
    made = Counter()

    def perform(call):
        made[call.vertex.node.id] += 1
        if call.params.get("hang") and made[call.vertex.node.id] == 1:
            workspace.runs.signals.send(call.run_id, "stop")
            call.cancellation.sleep(60)
        if call.params.get("fail"):
            raise ClewError("broken")
        return {"value": f"{call.inputs.get('value')}+"}

    add_blocking_type(workspace, "call", perform)
    return made


def chain(**middle):
    return build({"a": "call", "b": ("call", middle), "c": "call"}, "a.value b.value", "b.value c.value")


def test_a_fixed_flow_resumes_without_its_finished_calls(workspace, calls):
    run_id = run(workspace, chain(fail=True))["id"]
    assert workspace.prepare_resume(run_id, chain()).execute().status == "done"
    assert calls == {"a": 1, "b": 2, "c": 1} and outputs(workspace, run_id)["c"] == {"value": "None+++"}
    with pytest.raises(Conflict, match="nothing to resume"):
        workspace.prepare_resume(run_id)


@pytest.mark.parametrize(("decision", "times", "value"), [("repeat", 2, "None+++"), ("done", 1, "None+")])
def test_an_unknown_outcome_is_put_to_the_user(workspace, calls, decision, times, value):
    run_id = run(workspace, chain(hang=True))["id"]
    with pytest.raises(UnknownOutcomes) as caught:
        workspace.prepare_resume(run_id)
    assert [call.id for call in caught.value.calls] == ["b"]
    workspace.prepare_resume(run_id, decisions={"b": decision}).execute()
    assert calls["b"] == times and outputs(workspace, run_id)["c"] == {"value": value}


def test_only_one_of_two_resumers_runs(workspace, calls):
    run_id = run(workspace, chain(fail=True))["id"]
    first, second = workspace.prepare_resume(run_id, chain()), workspace.prepare_resume(run_id, chain())
    first.execute()
    with pytest.raises(Conflict):
        second.execute()
    assert calls["c"] == 1


ASKING = build(
    {"a": "call", "ask": "logic.ask", "yes": "call", "no": "output.preview", "other": ("call", {"fail": False})},
    *("a.value ask.value", "ask.approved yes.value", "ask.rejected no.value"),
)


@pytest.mark.parametrize(
    ("answer", "port", "value"), [(True, "yes", "None++"), (False, "no", "None+"), ({"value": "mine"}, "yes", "mine+")]
)
def test_ask_me_waits_with_no_process_and_goes_on_when_answered(workspace, calls, answer, port, value):
    record = run(workspace, ASKING, max_parallel=1)
    assert (record["status"], statuses(record)["ask"], statuses(record)["other"]) == ("waiting", "waiting", "done")
    (question,) = record["questions"]
    assert (question["kind"], question["value"]) == ("ask", "None+")
    workspace.close()
    assert workspace.answer(record["id"], question["id"], answer).execute().status == "done"
    assert outputs(workspace, record["id"])[port] == {"value": value} and calls["a"] == calls["other"] == 1
    with pytest.raises(NotFound):
        workspace.answer(record["id"], question["id"], True)


def test_answering_does_not_retry_another_branch(workspace, calls):
    flow = replace(ASKING, nodes=ASKING.nodes | {"other": replace(ASKING.nodes["other"], params={"fail": True})})
    record = run(workspace, flow)
    assert workspace.answer(record["id"], record["questions"][0]["id"], True).execute().status == "error"
    assert calls == {"a": 1, "other": 1, "yes": 1}


def test_a_waiting_run_can_be_stopped(workspace, calls):
    run_id = run(workspace, ASKING)["id"]
    workspace.runs.signals.send(run_id, "stop")
    view = workspace.runs.view(run_id)
    assert view.header.status == "cancelled" and not view.questions()
