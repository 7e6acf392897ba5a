"""The Overview page: what it shows of all profiles and connections, and where its buttons lead."""

import json
import os
from contextlib import closing

import pytest
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QScrollArea

from app.shell import destination
from app.shell.connections.places import Workplace, remember
from engine.demo.home import demo_home
from engine.workspace import Workspace
from tests.support.crons import job, put, write_jobs
from tests.support.pages.overview import OverviewUser
from tests.support.pages.wording import visible_texts
from tests.support.ssh_server import NoSshServer, SshServer
from tests.support.window_link import WindowServer

NO_CREDIT = {"last_status": "error", "last_error": "RuntimeError: HTTP 402: Insufficient credits"}
PROVIDER = "model: {provider: custom, default: big-1, base_url: 'http://127.0.0.1:9/v1'}\n"


@pytest.fixture
def demo(open_window, user, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    with Workspace(demo_home()) as workspace:
        window = open_window(None, workspace, WindowServer(workspace))
        window.resize(1366, 728)
        yield OverviewUser(window, user)
        window.close_now()


def test_clew_opens_on_one_screen_whose_rows_act_and_lead_to_their_things(demo, user):
    window, page = demo.window, demo.page
    user.settle(page.week)
    assert (window.page_id, page.findChild(QScrollArea).verticalScrollBar().maximum()) == ("overview", 0)
    assert "16 jobs in 2 profiles" in demo.headline
    assert "Permission denied" in demo.rows("attention")["Sync my notes"].quote
    assert demo.rows("spending")["Weekly status report"].aside.endswith("k tokens")
    assert "Permission denied" in page.on_screen.for_agent

    demo.pick("attention", "Sync my notes", "This was fine")
    user.until(lambda: "Sync my notes" not in demo.rows("attention"))

    [run] = (each.waiting.run for each in page.feeds.own.report.questions)
    window.open(destination.question(run.id))
    user.push("Later", demo.dialog())
    user.focus(window)
    demo.push("questions", "Book Conference pass for 690.00?", "Answer")
    user.push("Approve", demo.dialog())
    user.until(page.questions.isHidden)
    [booked] = demo_home().data_dir.rglob("booked-expenses.csv")
    user.until(lambda: "Conference pass" in booked.read_text("utf-8"))

    user.focus(window)
    demo.push("savings", "Disk space report", "Convert")
    review = demo.dialog()
    user.until(lambda: "unseen runs matched" in visible_texts(review))
    user.press("Escape")

    user.focus(window)
    demo.pick("savings", "Urgent mail watch", "Run less often")
    user.until(lambda: window.page_id == "crons" and window.page.canvas.open_card == "trigger")
    assert window.page.view.job.name == "Urgent mail watch"

    demo.come_back()
    page.week.calendar.setFocus()
    user.press("Right")
    pointed = page.week.calendar.accessibleDescription()
    user.press("Return")
    user.until(lambda: window.page_id == "crons" and window.page.view and window.page.view.job.name in pointed)

    demo.come_back()
    demo.push("attention", "The provider openrouter has no credit left", "Show 2")
    demo.open("attention", "Support digest (team)")
    user.until(lambda: window.profile.name == "team" and window.page.view and window.page.view.history.runs)
    user.until(lambda: window.page.view.job.name == "Support digest" and window.page.views.currentIndex() == 1)


def test_one_click_mends_a_cause_in_two_profiles(hermes, home, open_window, user):
    other = home / "profiles" / "work"
    put(other / "config.yaml", (home / "config.yaml").read_text("utf-8"))
    for folder in (home, other):
        write_jobs(folder, job(context_from=["feedfeedfeed"]))
    overview = OverviewUser(open_window(None), user)
    user.push("Take it out (2)", overview.page.attention)
    user.until(lambda: not any("feedfeedfeed" in str(look) for look in overview.rows("attention").values()), 90)
    for folder in (home, other):
        assert not json.loads((folder / "cron" / "jobs.json").read_bytes())["jobs"][0]["context_from"]


def test_other_connections_join_in_and_one_that_is_lost_hides_nothing(home, open_window, user, tmp_path, monkeypatch):
    window = open_window("crons")
    for folder, name in ((home, "Here"), (tmp_path / "attic", "Up there")):
        put(folder / "config.yaml", PROVIDER)
        write_jobs(folder, job(name=name, **NO_CREDIT))
    put(home / "logs" / "gateway.log", f"Connected with ghp_{'A1' * 18}\n")
    for folder in (tmp_path / "attic", tmp_path / "gone", home):
        remember(Workplace(home=str(folder)))
    window.go("overview")
    overview = OverviewUser(window, user)
    user.until(lambda: "2 jobs in 2 profiles · 2 of 3 connections" in overview.headline)
    assert "no Hermes home" in user.until(lambda: overview.rows("attention").get("gone can't be read")).quote
    [shared] = (title for title in overview.rows("attention") if "no credit" in title)
    assert overview.rows("attention")[shared].detail == "Here, Up there (attic)"

    user.push("Log", overview.page.status)
    user.press("Return")
    log = user.find(QPlainTextEdit, "Log", overview.dialog())
    assert user.until(log.toPlainText) == "Connected with [REDACTED]"
    user.press("Escape")

    user.focus(window)
    overview.push("attention", shared, "Show 2")
    overview.open("attention", "Up there (attic)")
    user.until(lambda: window.page_id == "crons" and window.page.view and window.page.view.job.name == "Up there")
    assert window.connections.place.name == "attic"


def test_a_server_is_asked_with_no_prompt_and_joins_in_once_it_lets_clew_in(open_window, user, monkeypatch, tmp_path):
    try:
        sshd = SshServer()
    except NoSshServer as lack:
        pytest.skip(str(lack))
    with closing(sshd):
        monkeypatch.setenv("PATH", f"{sshd.path}{os.pathsep}{os.environ['PATH']}")
        write_jobs(sshd.hermes_home, job(name="Far away", last_status="error", last_error="The disk is full"))
        sshd.hand_over()
        # ssh would ask whether the host is the right one.
        sshd.configure_client(known_hosts=tmp_path / "no-hosts")
        window, place = open_window("crons"), Workplace(sshd.address())
        remember(place)
        window.go("overview")
        overview, lost = OverviewUser(window, user), f"{place.name} can't be reached"
        assert "login" in user.until(lambda: overview.rows("attention").get(lost), 60).quote
        assert (window.findChildren(QDialog), "1 of 2 connections" in overview.headline) == ([], True)

        sshd.configure_client()
        overview.pick("attention", lost, "Try again")
        user.until(lambda: f"Far away ({place.name})" in overview.rows("attention"), 60)
        assert lost not in overview.rows("attention")
        window.close_now()
