import time
from datetime import UTC, datetime

import pytest

from engine.nodes.files.folders import own_folder
from engine.run.delivery import message_of
from tests.support.flows import add_blocking_type, build, run, statuses


def waiting(then="output.preview", **params):
    nodes = {"in": ("input.text", {"value": "tea"}), "wait": ("logic.wait", params), "then": then}
    return build(nodes, "in.text wait.value", "wait.value then.value")


@pytest.fixture
def pass_time(monkeypatch):
    def advance(seconds):
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + seconds)

    return advance


def test_a_short_wait_passes_its_value_on_once_it_is_over(workspace):
    add_blocking_type(workspace, "clock", lambda call: {"value": [call.inputs["value"], time.time()]})
    began = time.time()
    value, ended = run(workspace, waiting("clock", seconds=0.05))["nodes"]["then"]["outputs"]["value"]
    assert value == "tea" and ended >= began + 0.05


def test_waits_take_no_place_among_the_calls(workspace):
    add_blocking_type(workspace, "call", lambda call: call.inputs)
    nodes = {"in": ("input.json", {"value": [1, 2]}), "each": "logic.foreach", "call": "call"}
    flow = build(
        nodes | {"wait": ("logic.wait", {"seconds": 999})},
        *("in.value each.list", "each.item wait.value", "each.item call.value"),
    )
    record = run(workspace, flow, max_parallel=1)
    assert (record["status"], statuses(record)["call"], statuses(record)["wait"]) == ("waiting", "done", "waiting")


def test_a_long_wait_keeps_its_end_through_an_early_resume_and_a_stop(workspace, pass_time):
    record = run(workspace, waiting(seconds=3600))
    run_id, until = record["id"], record["nodes"]["wait"]["until"]
    assert workspace.runs.header(run_id).wakes_at == until == pytest.approx(time.time() + 3600, abs=60)
    assert message_of(workspace.runs.view(run_id), workspace.runs) == ""
    pass_time(1800)
    assert workspace.wake(run_id).execute().wakes_at == until
    workspace.runs.signals.send(run_id, "stop")
    assert (workspace.wake(run_id), workspace.runs.header(run_id).wakes_at) == (None, 0)
    assert workspace.prepare_resume(run_id).execute().wakes_at == until
    pass_time(1800)
    assert workspace.wake(run_id).execute().status == "done"
    assert workspace.runs.view(run_id).results() == {"Preview": "tea"}


def test_what_was_read_before_a_long_wait_stands(workspace, pass_time):
    (folder := own_folder(workspace.home, "f_test")).mkdir(parents=True)
    (folder / "a.txt").write_text("before")
    nodes = {key: ("file.read", {"path": "a.txt"}) for key in ("first", "second")}
    flow = build(nodes | {"wait": ("logic.wait", {"seconds": 99})}, "first.value wait.value", "wait.value second.after")
    run_id = run(workspace, flow)["id"]
    (folder / "a.txt").write_text("afterwards")
    pass_time(99)
    view = workspace.runs.view(workspace.wake(run_id).execute().id)
    assert [view.outputs(key)["value"] for key in nodes] == ["before", "afterwards"]


def test_until_takes_a_date_an_expression_or_a_time_of_day(workspace):
    def end_of(until):
        return run(workspace, waiting(until=until))["nodes"]["wait"]["until"]

    tomorrow = int(time.time()) + 86400
    assert end_of(datetime.fromtimestamp(tomorrow, UTC).isoformat()) == tomorrow
    assert end_of("{{ now() | shift(days=1) }}") == pytest.approx(tomorrow, abs=3700)
    assert run(workspace, waiting(until="2020-01-01"))["status"] == "done"


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ({"until": "soon"}, "soon"),
        ({"until": "2999-01-01"}, "at most"),
        ({"until": "2020-01-01", "seconds": 5}, "both"),
    ],
)
def test_a_wait_that_makes_no_sense_fails(workspace, params, fault):
    assert fault in run(workspace, waiting(**params))["error"]
