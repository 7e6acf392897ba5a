import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QAbstractButton, QDialog, QLabel, QPlainTextEdit

from app.cli.main_window import new_main_window
from app.monitor.standalone import Standalone
from app.shell import destination
from engine.api import profiles
from engine.storage.files import write_atomic, write_json
from tests.support.bad_answers import model_with_bad_answers, rows
from tests.support.busy_homes import add_rows, save_output, session
from tests.support.display import TwoScreens
from tests.support.flows import add_blocking_type, build, run
from tests.support.hermes import REPO
from tests.support.pages.flow_runs import PastRunsPageObject
from tests.support.pages.media import ViewerPage
from tests.support.pages.monitor import MonitorPageObject, TrayPageObject
from tests.support.serialised import api_of

SECRET = "sk-proj-abcdefghijklmnop"
TEXT = ("input.text", {"value": "hello"})
ASKING = build({"a": TEXT, "ask": "logic.ask", "out": "output.preview"}, "a.text ask.value", "ask.approved out.value")
MODEL = build({"a": TEXT, "model": "llm.complete"}, "a.text model.prompt", flow_id="f_model", name="Model")


@pytest.fixture
def main(open_window, user):
    return open_window()


@pytest.fixture
def monitor(main, user):
    return MonitorPageObject.opened_from(main, user)


@pytest.fixture
def open_tray(workspace, user):
    """Each is a Clew of its own, with its own connection."""
    opened = []

    def open_():
        api = api_of(workspace)
        opened.append((TrayPageObject(api, user), api))
        return opened[-1][0]

    yield open_
    for tray, api in opened:
        tray.quit()
        api.close()


@pytest.fixture
def start(home):
    """Runs `clew` in a process of its own, without waiting for it."""
    processes = []

    def start_(*arguments, **options):
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        processes.append(subprocess.Popen(command, cwd=REPO, stdout=subprocess.DEVNULL, **options))
        return processes[-1]

    yield start_
    for process in processes:
        process.kill()
        process.wait()


def write_jobs(home, **statuses):
    due = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() + 5400))
    common = {"prompt": "Go", "schedule": {"kind": "interval", "minutes": 90}, "enabled": True, "next_run_at": due}
    jobs = [{"id": name, "name": name, "last_status": state, **common} for name, state in statuses.items()]
    write_atomic(home / "cron" / "ticker_heartbeat", str(time.time()).encode())
    write_json(home / "cron" / "jobs.json", {"jobs": jobs})


def test_a_terminals_run_lights_up_is_stopped_and_is_seen_to_die(hermes, providers, workspace, monitor, start, user):
    release = threading.Event()
    providers.answer = lambda body: release.wait(120) and "Late."
    flow = workspace.library.add(MODEL)
    try:
        process = start("flow", "run", flow.id)
        user.until(lambda: monitor.status("model") == "running", 120)
        assert "from a terminal" in monitor.facts
        user.until(lambda: [line.detail for line in monitor.results] == ["hello"])
        user.until(lambda: [line.strong for line in monitor.timeline] == [True, True])
        monitor.push("Stop")
        user.until(lambda: monitor.status("model") == "cancelled" and process.poll() == 1)
        # The monitor stays on a run while the pointer is on its buttons.
        user.send("mousemove", 0, 0)
        process = start("flow", "run", flow.id)
        user.until(lambda: monitor.status("model") == "running", 120)
        process.kill()
        user.until(lambda: monitor.status("model") == "interrupted")
        user.until(lambda: monitor.failures)
    finally:
        release.set()


def test_it_follows_the_newest_run_unless_pinned(workspace, monitor, user):
    for name in ("First", "Second"):
        run(workspace, build({"a": TEXT}, name=name))
        user.until(lambda name=name: monitor.heading == name)
    monitor.pick_run("First")
    user.until(lambda: monitor.heading == "First")
    run(workspace, build({"a": TEXT}, name="Third"))
    user.until(lambda: len(monitor.runs) == 3)
    assert monitor.heading == "First"
    monitor.push("Follow newest")
    user.until(lambda: monitor.heading == "Third")


def test_stop_keeps_its_run_while_the_pointer_is_on_it(workspace, monitor, user):
    asking = run(workspace, ASKING, person_present=True)
    stop = user.find(QAbstractButton, "Stop", monitor.window)
    point = stop.mapToGlobal(stop.rect().center())
    user.send("mousemove", point.x(), point.y())
    user.until(stop.underMouse)
    newer = run(workspace, ASKING, person_present=True)
    user.until(lambda: len(monitor.runs) == 2)
    user.send("click", 1)
    user.until(lambda: workspace.runs.header(asking["id"]).status == "cancelled")
    user.send("mousemove", 0, 0)
    assert workspace.runs.header(newer["id"]).status == "waiting"


def test_a_large_run_is_drawn_whole(workspace, monitor, user):
    run(workspace, build({f"n{number}": TEXT for number in range(100)}))
    user.until(lambda: all(monitor.status(f"n{number}") == "done" for number in range(100)))
    user.until(lambda: len(monitor.timeline) == 100)


def test_a_question_of_a_run_that_is_not_on_show_is_answered(workspace, monitor, user):
    asking = run(workspace, workspace.library.add(ASKING), person_present=True)
    run(workspace, build({"a": TEXT}, name="Newer"))
    user.until(
        lambda: monitor.heading == "Newer" and [line.title for line in monitor.questions] == ["Go on with this?"]
    )
    user.until(lambda: [line.title for line in monitor.runs] == ["Newer", "Test"])
    monitor.pick_question(0)
    user.push("Later", user.find(QDialog))
    monitor.push("Answer…")
    user.push("Approve", user.find(QDialog))
    user.until(lambda: monitor.status("out") == "done" and not monitor.questions)
    assert workspace.runs.header(asking["id"]).status == "done"


def test_quitting_asks_first_while_a_run_goes_on_from_the_monitor(workspace, main, monitor, user):
    release = threading.Event()
    add_blocking_type(workspace, "test.wait", lambda call: release.wait(30) and {"value": "late"})
    nodes = {"a": TEXT, "ask": "logic.ask", "wait": "test.wait"}
    flow = build(nodes, "a.text ask.value", "ask.approved wait.value", name="Slow")
    run(workspace, workspace.library.add(flow), person_present=True)
    user.until(lambda: monitor.questions)
    monitor.push("Answer…")
    user.push("Approve", user.find(QDialog))
    user.until(lambda: monitor.status("wait") == "running")
    main.close()
    dialog = user.find(QDialog, "Quit Clew?")
    assert any("This stops the run of Slow." in label.text() for label in dialog.findChildren(QLabel))
    assert main.isVisible()
    dialog.reject()
    release.set()
    user.until(lambda: monitor.status("wait") == "done")


def test_answer_goes_to_the_run_on_screen_and_names_it(workspace, monitor, user):
    older, newer = (run(workspace, ASKING, person_present=True)["id"] for _ in range(2))
    user.until(lambda: len(monitor.questions) == 2 and newer in monitor.question_of_run_on_screen)
    monitor.push("Answer…")
    dialog = user.find(QDialog)
    assert any(newer in label.text() and "Test · started" in label.text() for label in dialog.findChildren(QLabel))
    user.push("Approve", dialog)
    user.until(lambda: [older in line.id for line in monitor.questions] == [True])
    assert [workspace.runs.header(run_id).status for run_id in (older, newer)] == ["waiting", "done"]


def test_an_undelivered_result_is_not_green_and_is_sent_again(workspace, monitor, user, monkeypatch):
    sent = []
    monkeypatch.setattr("engine.run.outbox.send", lambda _, targets, message: sent.append((targets, message)) or "")
    run_id = run(workspace, build({"a": TEXT}), deliver=["slack"], origin="webhook")["id"]
    workspace.runs.record_delivery(run_id, ["slack"], "Not delivered to slack: It is down.")
    user.until(lambda: monitor.facts.startswith("Not delivered"))
    monitor.push("Deliver again")
    user.until(lambda: monitor.facts.startswith("Done") and not monitor.failures)
    assert sent == [(["slack"], "hello")]


def test_all_waiting_runs_of_a_flow_are_stopped_at_once(workspace, main, user):
    flow = workspace.library.add(ASKING)
    waiting = [run(workspace, flow, origin="cron")["id"] for _ in range(3)]
    main.go("flows", waiting[0])
    user.push("Stop all 3 waiting", main)
    user.until(lambda: [header.status for header in workspace.runs.recent()] == ["cancelled"] * 3)


def test_a_failed_run_opens_in_flows(workspace, main, monitor, user):
    failed = run(workspace, workspace.library.add(MODEL))
    user.until(lambda: [line.detail for line in monitor.failures] == ["The run on screen"])
    user.until(lambda: monitor.status("model") == "error" and [line.detail for line in monitor.results] == ["hello"])
    assert not monitor.notice("cause")
    monitor.push("Open")
    past = PastRunsPageObject(user, main)
    user.until(lambda: past.run and past.run.id == failed["id"])

    asked = []
    main.page.fix_requested.connect(asked.append)
    monitor.window.raise_()
    monitor.push("Fix with Hermes")
    assert [(each.run, each.error) for each in user.until(lambda: asked)] == [(failed["id"], failed["error"])]


def test_unusable_answers_are_asked_for_again(workspace, monitor, user):
    asked = model_with_bad_answers(workspace, 2)
    run(workspace, workspace.library.add(rows(3, "Model")))
    user.until(lambda: "It came from 1 answer of Model" in monitor.notice("cause"))
    monitor.push("Ask again for 1 answer")
    user.until(lambda: monitor.facts.startswith("Done"))
    assert sorted(asked) == [1, 2, 2, 3]


def test_a_secret_in_a_question_is_edited_only_once_it_is_revealed(workspace, monitor, user):
    flow = build({"a": ("input.text", {"value": SECRET}), "ask": "logic.ask"}, "a.text ask.value")
    asking = run(workspace, flow, person_present=True)
    monitor.push("Answer…")
    dialog = user.find(QDialog)
    box = user.find(QPlainTextEdit, within=dialog)
    assert (box.toPlainText(), box.isReadOnly()) == ("[REDACTED]", True)
    user.focus(dialog)
    user.push("Reveal secrets", dialog)
    user.click(box)
    user.type(" two")
    user.push("Approve", dialog)
    user.until(lambda: monitor.facts.startswith("Done"))
    assert workspace.runs.view(asking["id"]).outputs("ask")["approved"] == f"{SECRET} two"


def test_a_result_opens_masked_and_can_be_revealed(workspace, monitor, user):
    run(workspace, build({"a": ("input.text", {"value": SECRET})}))
    monitor.open_result("Text")
    viewer = ViewerPage(user)
    user.until(lambda: viewer.text == "[REDACTED]")
    viewer.push("Reveal secrets")
    user.until(lambda: viewer.text == SECRET)


def test_crons_are_shown_and_a_broken_file_leaves_the_runs(home, workspace, monitor, user):
    write_jobs(home, backup="ok", digest="error")
    user.until(lambda: monitor.cron_verdict == "1 of 2 in trouble")
    assert [line.aside for line in monitor.due] == ["in 1 h"] * 2
    user.until(lambda: [line.title for line in monitor.failures] == ["Cron: digest"])
    (home / "cron" / "jobs.json").write_text("{\n,")
    user.until(lambda: "line 2" in monitor.cron_advice)
    user.until(lambda: monitor.empty_texts == ("No flow has run yet.", "Not known.", "Not known."))
    assert not monitor.notice("day")
    run(workspace, build({"a": TEXT}, name="Still here"))
    user.until(lambda: monitor.heading == "Still here")


def test_the_day_is_shown_and_a_dismissed_failure_stays_so(home, workspace, main, monitor, user):
    write_jobs(home, sync="ok")
    now = time.time()
    save_output(home, "sync", now, "I could not push the notes: the server answered Permission denied.")
    add_rows(home, [session("sync", now, 35_000, cost=None)])
    run(workspace, MODEL)
    user.until(lambda: monitor.lanes == {"sync": ["suspect"], "Model": ["error"]} and len(monitor.failures) == 2)
    assert monitor.spent == "35k tokens with no price"
    monitor.dismiss("Model")
    user.until(lambda: [line.title for line in monitor.failures] == ["Cron: sync"])
    assert "Permission denied" in monitor.failures[0].detail
    point = monitor.point_at_run("sync", 0)
    user.until(lambda: all(words in monitor.told_of_pointed_run for words in ("Suspect", "Permission denied")))
    user.click(point)
    user.until(lambda: main.page_id == "crons" and main.page.current == "sync")


def test_twenty_runs_are_in_sight_at_once_with_their_progress(workspace, monitor, user):
    release = threading.Event()
    add_blocking_type(workspace, "test.wait", lambda call: release.wait(60) and {"value": "late"})
    flow = build({"a": TEXT, "wait": "test.wait"}, "a.text wait.value")
    monitor.window.resize(1366, 768)
    with ThreadPoolExecutor(20) as pool:
        try:
            for _ in range(20):
                pool.submit(run, workspace, flow, fresh=True)
            user.until(lambda: [line.progress for line in monitor.runs] == [0.5] * 20 and monitor.runs_in_sight == 20)
        finally:
            release.set()


def test_a_notification_of_a_job_opens_that_job(home, user, open_tray):
    write_jobs(home, backup="ok")
    tray = open_tray()
    write_jobs(home, backup="error")
    user.until(lambda: tray.notifications)
    tray.click_notification()
    assert tray.opened_in_main_window == [destination.cron_job("backup")]


def test_with_the_monitor_closed_one_clew_notifies(home, workspace, clew, user, open_tray):
    write_jobs(home, backup="ok")
    flows = [workspace.library.add(flow) for flow in (MODEL, ASKING)]
    trays = [open_tray(), open_tray()]

    def times_told(words):
        return sum(text.count(words) for tray in trays for text in tray.notifications)

    clew("flow", "run", flows[0].id)
    run(workspace, flows[1], person_present=True)
    write_jobs(home, backup="error")
    expected = ("Model failed", "Test is waiting for you", "Cron backup is in trouble")
    user.until(lambda: list(map(times_told, expected)) == [1, 1, 1])
    user.until(lambda: trays[0].tooltip == "Clew · This machine\n1 question waiting\nA run failed\n1 cron in trouble")
    user.qtbot.wait(300)
    assert times_told(expected[0]) == 1


def test_with_no_tray_a_notification_goes_to_notify_send_and_its_click_asks(
    workspace, clew, user, tmp_path, monkeypatch, open_tray
):
    if sys.platform != "linux":
        pytest.skip("Only Linux has notify-send.")
    program, heard = tmp_path / "notify-send", tmp_path / "heard"
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{heard}"\necho default\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    clew("flow", "run", workspace.library.add(replace(ASKING, name="--help")).id)
    tray = open_tray()
    user.until(lambda: heard.exists() and heard.read_text().endswith("?\n"))
    assert heard.read_text().splitlines()[-3:] == ["--", "--help is waiting for you", "Go on with this?"]
    user.push("Later", user.find(QDialog))
    assert tray.monitor.heading.text() == "--help"


def test_it_follows_the_main_window_to_a_read_only_profile(home, main, monitor, user):
    (other := home / "profiles" / "work").mkdir(parents=True)
    (other / "SOUL.md").touch()
    main.open_profile("work", read_only=True)
    monitor = MonitorPageObject.beside(main, user)
    user.until(lambda: monitor.cron_verdict == "No cron jobs" and monitor.shows_no_runs)
    assert monitor.window.isVisible()
    assert monitor.facts == "This machine · profile work"
    assert [path.name for path in other.iterdir()] == ["SOUL.md"]


def test_on_its_own_it_opens_the_main_window_when_asked(workspace, api, user):
    alone = Standalone(api, profiles.current(api), lambda: new_main_window(api_of(workspace)))
    try:
        user.push("Open Flows", alone.controller.show())
        user.until(lambda: alone.main and alone.main.isVisible() and alone.main.page_id == "flows")
    finally:
        alone.finish()
        if alone.main:
            alone.main.close_now()
            alone.main.deleteLater()


@pytest.mark.parametrize("manager", [None, "openbox"])
def test_on_two_screens_it_moves_remembers_and_comes_back(start, user, manager):
    if manager and not shutil.which(manager):
        pytest.skip("Full screen and staying on top need a window manager.")
    screens = TwoScreens()

    def on(side):
        return user.until(lambda: (w := screens.window("^Monitor")) and (w["X"] >= 1280) == (side == "right") and w)

    def press(side, *keys):
        screens.run("xdotool", "windowfocus", "--sync", str(on(side)["WINDOW"]), "sleep", "0.3")
        screens.run("xdotool", "key", "--delay", "300", *keys)

    window_manager = manager and subprocess.Popen([manager], env=screens.environment, stderr=subprocess.DEVNULL)
    try:
        process = start("monitor", env=screens.environment)
        press("left", "ctrl+m", "2")
        screens.run("xdotool", "windowsize", "--sync", str(on("right")["WINDOW"]), "1111", "777")
        press("right", "ctrl+w")
        assert process.wait(60) == 0
        start("monitor", env=screens.environment)
        user.until(lambda: on("right")["WIDTH"] == 1111)
        if manager:
            press("right", "F11")
            user.until(lambda: on("right")["WIDTH"] == 1920)
        screens.unplug()
        user.until(lambda: on("left")["WIDTH"] == (1280 if manager else 1088))
        screens.plug_in()
        user.until(lambda: on("right")["WIDTH"] == (1920 if manager else 1111))
        if manager:
            press("right", "Escape", "ctrl+t")
            user.until(lambda: "ABOVE" in screens.run("xprop", "-id", str(on("right")["WINDOW"]), "_NET_WM_STATE"))
            assert on("right")["WIDTH"] == 1111
    finally:
        if window_manager:
            window_manager.terminate()


def test_an_unknown_screen_is_refused_with_those_there_are(qapp, clew):
    refused = clew("monitor", "--screen", "9")
    assert refused.status == 2
    assert "There are: 1 (" in refused.err
