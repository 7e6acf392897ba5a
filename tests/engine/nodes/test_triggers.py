import pytest

from engine.nodes.readiness import obstacles
from tests.support.flows import build, run


@pytest.mark.parametrize("trigger", ["trigger.rss", "trigger.folder", "trigger.flow"])
def test_a_sample_is_for_building_and_never_the_result_of_an_unattended_run(workspace, trigger):
    blank, given = build({"t": trigger}), build({"t": (trigger, {"value": '{"title": "Real"}'})})
    assert run(workspace, blank)["status"] == "done"
    record = run(workspace, blank, unattended=True)
    assert record["status"] == "error" and "only a sample" in record["nodes"]["t"]["error"]
    assert "only a sample" in obstacles(workspace, blank)[0]
    assert run(workspace, given, unattended=True)["status"] == "done" and not obstacles(workspace, given)


def test_the_schedule_trigger_gives_the_time_with_nobody_there(workspace):
    flow = build({"t": "trigger.schedule"})
    assert run(workspace, flow, unattended=True)["nodes"]["t"]["outputs"]["time"] and not obstacles(workspace, flow)
