import threading

import pytest
from PySide6.QtWidgets import QWidget

from app.runs.live_run import LiveRun
from engine.api import runs
from engine.records.options import RunOptions
from tests.support.flows import add_blocking_type, build, run

ITEMS = 3000


@pytest.fixture
def follow(qtbot, api):
    """Gives a flow's LiveRun in a window that is in sight. An error fails the test."""
    widget, errors, made = QWidget(), [], []
    qtbot.addWidget(widget)
    widget.show()

    def follow_(flow):
        made.append(LiveRun(widget, api, flow.id, errors.append))
        return made[-1]

    follow_.widget = widget
    yield follow_
    for live in made:
        live.shut_down()
    assert not errors


@pytest.fixture
def held_loop(workspace):
    """A flow whose loop waits for the event, so that its steps come after the first reading."""
    release = threading.Event()
    add_blocking_type(workspace, "held", lambda call: release.wait(60) and {"value": list(range(ITEMS))})
    nodes = {"list": "held", "each": "logic.foreach", "t": ("text.template", {"template": "{{x}}!"})}
    yield workspace.library.add(build(nodes, "list.value each.list", "each.item t.x")), release
    release.set()


def start(live, flow):
    live.start(lambda api, may_repeat: runs.start(api, flow.id, runs.RunChoices(), may_repeat))


@pytest.mark.parametrize("started_here", [True, False])
def test_a_run_is_not_seen_to_end_before_all_its_steps(qtbot, workspace, follow, held_loop, started_here):
    flow, release = held_loop
    live, at_the_end = follow(flow), []
    live.advanced.connect(lambda _: live.view and not live.view.running and at_the_end.append(live.view.items("t")))
    if started_here:
        start(live, flow)
    else:
        threading.Thread(target=workspace.prepare_run(flow, RunOptions()).execute).start()
    qtbot.waitUntil(lambda: bool(live.view) and live.view.status("list") == "running", timeout=30_000)
    assert live.active == started_here
    release.set()
    qtbot.waitUntil(lambda: bool(at_the_end), timeout=30_000)
    assert (at_the_end[0], live.active) == ((ITEMS, ITEMS), False)


def test_the_run_started_here_stays_on_show_until_it_ends_and_stop_is_for_it(qtbot, workspace, follow, held_loop):
    flow, _ = held_loop
    live = follow(flow)
    start(live, flow)
    qtbot.waitUntil(lambda: live.view is not None, timeout=30_000)
    own = live.view.header.id
    newer = run(workspace, build({"a": ("input.text", {"value": "x"})}, flow_id=flow.id))["id"]
    live.stop()
    qtbot.waitUntil(lambda: live.view.header.id == newer, timeout=30_000)
    assert (live.active, workspace.runs.header(own).status) == (False, "cancelled")


def test_runs_that_ended_out_of_sight_are_caught_up_with(qtbot, workspace, follow):
    flow = workspace.library.add(build({"a": ("input.text", {"value": "x"})}))
    live = follow(flow)
    follow.widget.hide()
    run_id = run(workspace, flow)["id"]
    follow.widget.show()
    qtbot.waitUntil(lambda: bool(live.view) and live.view.header.id == run_id, timeout=30_000)
