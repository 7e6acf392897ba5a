from pathlib import Path

import pytest

from engine.nodes.readiness import obstacles
from tests.support.flows import build, run, statuses


@pytest.mark.parametrize(
    ("trigger", "params", "port", "expected"),
    [
        ("rss", {"value": '{"title": "{{ real }}"}', "url": "http://127.0.0.1/feed"}, "title", "{{ real }}"),
        (
            "folder",
            {"value": "/srv/in/a.txt", "folder": str(Path("/srv/in").absolute()), "active": True},
            "name",
            "a.txt",
        ),
        ("flow", {"value": '{"Total": 3}'}, "result", {"Total": 3}),
        ("job", {"value": '{"text": "kept", "other": 1}'}, "text", '{"text": "kept", "other": 1}'),
        ("schedule", {"value": "noon"}, "time", "noon"),
    ],
)
def test_a_test_value_needs_no_source_and_no_grant(workspace, trigger, params, port, expected):
    flow = build({"t": (f"trigger.{trigger}", params)})
    assert run(workspace, flow, unattended=True)["nodes"]["t"]["outputs"][port] == expected
    assert not obstacles(workspace, flow)


@pytest.mark.parametrize("trigger", ["rss", "folder", "flow", "job", "webhook"])
def test_no_trigger_invents_a_sample(workspace, trigger):
    assert run(workspace, build({"t": f"trigger.{trigger}"}))["status"] == "error"


def test_the_schedule_trigger_gives_the_time_in_the_zone_of_hermes(workspace, home):
    (home / "config.yaml").write_text("timezone: Asia/Kolkata\n")
    record = run(workspace, build({"t": "trigger.schedule"}), unattended=True)
    assert record["nodes"]["t"]["outputs"]["time"].endswith("+05:30")


def test_by_hand_the_trigger_that_is_given_an_input_is_the_one_that_fires(workspace):
    nodes = {"clock": "trigger.schedule", "hook": "trigger.webhook", "a": "output.preview", "b": "output.preview"}
    flow = build(nodes, "clock.time a.value", "hook.body b.value")
    fed, unfed = statuses(run(workspace, flow, inputs={"Webhook trigger": "{}"})), statuses(run(workspace, flow))
    assert (fed["a"], fed["b"], unfed["a"], unfed["b"]) == ("skipped", "done", "done", "skipped")
