import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.errors import ClewError
from engine.records.json_record import run_record
from tests.support.flows import add_blocking_type, build, run, statuses


def titled(flow):
    nodes = {key: replace(node, title=key.removesuffix("_out")) for key, node in flow.nodes.items()}
    return replace(flow, nodes=nodes)


class Counter:
    """A sub-flow that adds one to `n` with a call which the cache would serve, and fails at the calls in `outages`."""

    def __init__(self, workspace):
        self.calls, self.outages = [], set()
        add_blocking_type(workspace, "add", self.add, reuse="always", effects="none")
        nodes = {"n": ("input.number", {"value": 0}), "add": "add", "n_out": "output.preview"}
        self.id = workspace.library.add(titled(build(nodes, "n.number add.value", "add.value n_out.value"))).id

    def add(self, call):
        if (value := call.inputs["value"]) in self.outages:
            self.outages.remove(value)
            raise ClewError("An outage.")
        self.calls.append(value)
        return {"value": value + 1}

    def flow(self, **params):
        return build({"sub": ("flow.run", {"flow": self.id, **params}), "end": "output.preview"}, "sub.n end.value")


@pytest.fixture
def counter(workspace):
    return Counter(workspace)


@pytest.mark.parametrize("until", ["n >= 3", "round == 3", "outputs['n'] == 3"])
def test_each_round_gets_the_outputs_of_the_last(workspace, counter, until):
    for _ in range(2):
        record = run(workspace, counter.flow(until=until))
        sub = record["nodes"]["sub"]
        assert (statuses(record), sub["outputs"], sub["round"]) == ({"sub": "done", "end": "done"}, {"n": 3}, 3)
        assert (sub["nodes"]["add"]["status"], sub["nodes"]["add"]["outputs"]) == ("done", {"value": [1, 2, 3]})
    assert counter.calls == [0, 1, 2] * 2


def test_running_out_of_rounds_fails_and_more_rounds_go_on_from_there(workspace, counter):
    record = run(workspace, counter.flow(until="n >= 3", max_rounds=2))
    assert statuses(record) == {"sub": "error", "end": "skipped"} and "2 rounds" in record["error"]
    assert workspace.prepare_resume(record["id"], counter.flow(until="n >= 3", max_rounds=3)).execute().status == "done"
    assert counter.calls == [0, 1, 2]


def test_a_name_that_the_subflow_does_not_give_is_named(workspace, counter):
    with pytest.raises(ClewError, match=r"gives no finished.*There are: n, outputs, round"):
        run(workspace, counter.flow(until="finished"))


def test_polling_asks_anew_in_each_round_across_long_waits(workspace, monkeypatch):
    answers = ["busy", "busy", "ready", "too many"]
    add_blocking_type(workspace, "poll", lambda call: {"value": answers.pop(0)}, reuse="briefly", effects="none")
    nodes = {"wait": ("logic.wait", {"seconds": 100}), "poll": "poll", "status": "output.preview"}
    inner = workspace.library.add(titled(build(nodes, "wait.value poll.value", "poll.value status.value")))
    record = run(workspace, build({"sub": ("flow.run", {"flow": inner.id, "until": "status == 'ready'"})}))
    assert statuses(record) == {"sub": "waiting"}
    while (header := workspace.runs.header(record["id"])).status == "waiting":
        monkeypatch.setattr(time, "time", lambda now=header.wakes_at: now)
        workspace.wake(header.id).execute()
    assert (header.status, header.attempt, answers) == ("done", 4, ["too many"])


def test_a_branch_not_taken_skips_every_round(workspace, counter):
    nodes = {"in": "input.number", "if": ("logic.if", {"compare": "x"}), **counter.flow().nodes}
    nodes |= {"sub": ("flow.run", {"flow": counter.id, "until": "n > 1"}), "end": "output.preview"}
    record = run(workspace, build(nodes, "in.number if.value", "if.true sub.n", "sub.n end.value"))
    assert (record["status"], statuses(record)["sub"], statuses(record)["end"]) == ("done", "skipped", "skipped")


@settings(max_examples=25)
@given(st.lists(st.integers(0, 5), max_size=4), st.sets(st.integers(0, 4), max_size=3), st.integers(1, 3))
def test_rounds_in_a_loop_resume_with_no_call_repeated(workspace, counter, starts, outages, limit):
    counter.calls, counter.outages = [], set(outages)
    nodes = {"in": ("input.json", {"value": starts}), "each": "logic.foreach", "all": "logic.collect"}
    nodes["sub"] = ("flow.run", {"flow": counter.id, "until": "n >= 4"})
    flow = build(nodes, "in.value each.list", "each.item sub.n", "sub.n all.value")
    run_id = run(workspace, flow, max_parallel=limit)["id"]
    for _ in outages:
        if workspace.runs.header(run_id).status != "done":
            workspace.prepare_resume(run_id).execute()
    record = run_record(workspace.runs.view(run_id))
    assert record["nodes"]["all"]["outputs"] == {"list": [max(4, start + 1) for start in starts]}
    assert sorted(counter.calls) == sorted(n for start in starts for n in range(start, max(4, start + 1)))
    assert set(statuses(record).values()) <= {"done", "skipped"}
