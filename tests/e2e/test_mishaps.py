"""The window beside other processes, and when something breaks."""

import logging
import subprocess
import sys
import threading

import pytest

from app.shell.startup import report_exceptions
from engine.storage.files import read_json
from tests.support.hermes import REPO
from tests.support.pages.flows import GREETING, FlowsPageObject
from widgets.canvas.camera import Camera
from widgets.canvas.card_painter import CardPainter


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_exception_is_logged_and_shown_and_work_survives(open_window, user, workspace, monkeypatch):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(logging.getLogger("app"), "handlers", [])
    report_exceptions(page.window.profile, page.window.complain)
    page.edit({"op": "set_meta", "description": "not saved yet"})

    def broken():
        raise KeyError("MY_API_KEY=sk-abcdefghijklmnopqrstuvwx")

    monkeypatch.setattr(page.canvas, "select_all", broken)
    user.press("ctrl+a")
    user.until(lambda: "error" in page.window.banners.shown)
    said, logged = page.window.banners.text("error"), (workspace.data_dir / "clew.log").read_text()
    assert "KeyError" in said and "clew.log" in said and "in broken" in logged
    assert "sk-abcdefghijklmnopqrstuvwx" not in said + logged
    user.press("ctrl+s")
    user.until(lambda: workspace.library.get(page.flow.id).description == "not saved yet")


@pytest.mark.parametrize(("owner", "method"), [(CardPainter, "paint"), (Camera, "drawBackground")])
def test_a_fault_in_painting_the_canvas_is_reported_once(open_window, user, workspace, monkeypatch, owner, method):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    reports, fault = [], type("PaintFault", (Exception,), {})

    def broken(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(sys, "excepthook", lambda kind, *_: reports.append(kind))
        patch.setattr(owner, method, broken)
        for factor in (1.1, 1.2):
            page.canvas.zoom_by(factor)
            page.canvas.grab()
    assert reports == [fault]


def test_a_full_disk_refuses_the_save_and_keeps_the_edit(open_window, user, workspace, monkeypatch):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.edit({"op": "set_meta", "description": "typed"})

    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        user.press("ctrl+s")
        user.until(lambda: page.notice("error") and page.is_idle)
        assert "No space left" in page.notice("error")
        assert not page.is_saved and workspace.library.get(page.flow.id).description == ""
    user.press("ctrl+s")
    user.until(lambda: workspace.library.get(page.flow.id).description == "typed")


def test_two_windows_and_unattended_runs_at_once_lose_nothing(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    clew, flow_id = [sys.executable, "-m", "app"], page.flow.id
    page.edit({"op": "set_meta", "description": "from the first"})
    unattended = [*clew, "flow", "run", flow_id, "--unattended"]
    runs = [subprocess.Popen(unattended, cwd=REPO, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    with subprocess.Popen([*clew, flow_id], cwd=REPO) as other:
        try:
            search = ["xdotool", "search", "--all", "--onlyvisible", "--pid", str(other.pid), "--name", "Clew$"]
            second = user.until(lambda: subprocess.run(search, capture_output=True, text=True).stdout.strip(), 90)
            user.send("windowfocus", "--sync", second)

            def moved_and_saved():
                if not page.saved_flow.nodes["name"].x > 80:
                    user.press("ctrl+a", "shift+Right", "ctrl+s")
                return page.saved_flow.nodes["name"].x > 80

            user.until(moved_and_saved, 90)
            user.press("shift+Down")
            draft = workspace.data_dir / "drafts" / f"{flow_id}--{other.pid}.json"
            user.until(lambda: draft.exists() and read_json(draft)["flow"]["nodes"][0]["y"] == 100)
        finally:
            other.kill()
    assert [run.communicate()[0] for run in runs] == ["Hi Ada\n"] * 3
    user.until(lambda: page.saved_flow == workspace.library.get(flow_id) and page.ending)
    user.focus(page.window)
    user.press("ctrl+s")
    stored = user.until(lambda: page.is_saved and workspace.library.get(flow_id))
    assert stored.description == "from the first" and stored.nodes["name"].x > 80
    assert [header.status for header in workspace.runs.recent(flow_id)] == ["done"] * 3
    user.until(lambda: len(list(draft.parent.iterdir())) == 1)
    assert workspace.library.claim_draft(flow_id).flow.nodes["name"].y == 100
