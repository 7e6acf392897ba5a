import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel

from app.pages.crons.run_strip import RunStrip
from app.pages.crons.runs_view import RunsView
from app.pipeline.inspector import MaskedLabel
from tests.support.crons import KEY, files_of, job, put, stored, write_jobs, write_routes, write_skill
from tests.support.user import card_title, on_canvas


@pytest.fixture
def open_crons(open_window, user):
    def open_():
        page = open_window("crons").page
        user.until(lambda: page.loaded)
        return page

    return open_


def open_card(user, page, card_id, text=None):
    user.click(card_title(page.canvas, card_id))
    user.until(lambda: page.canvas.open_card == card_id and (text is None or page.panel.editor.text() == text))
    return page.panel


def meanings(panel):
    return {box.text(): words.text() for box, _, words in panel.choices.rows if box.isVisible()}


def push_in_card(user, panel, name):
    found = user.find(QAbstractButton, name, panel)
    user.until(found.isEnabled)
    user.qtbot.wait(30)
    proxy, centre = panel.graphicsProxyWidget(), QPointF(found.mapTo(panel, found.rect().center()))
    user.click(on_canvas(proxy.scene().views()[0], proxy.mapToScene(centre)))


def listed(page):
    return [item.id for item in page.list.visible_items]


def click_row(user, page, row):
    view = page.list.view
    user.click(view.viewport().mapToGlobal(view.visualRect(view.model().index(row, 0)).center()))


def test_trouble_comes_first_and_the_counts_filter(open_crons, user, home):
    failing = job("bad", last_status="error", last_error=f"401 for {KEY}", base_url="https://llm.invalid", model="m1")
    write_jobs(home, job("a"), failing, job("rests", enabled=False, prompt="About penguins"))
    page = open_crons()
    assert (listed(page), page.current, page.status.text) == (["bad", "a", "rests"], "bad", "error")
    assert page.shell.rail.buttons["crons"].alert == "bad"
    assert (page.facts.shown["Model"], page.facts.shown["Next run"][:3]) == ("m1", "in ")
    shown = " ".join(label.text() for label in page.findChildren(QLabel)) + repr(page.canvas.board.cards["error"].card)
    assert KEY not in shown
    assert "llm.invalid" not in shown
    error = user.find(MaskedLabel, within=page.problems)
    user.click(error)
    assert error.text() == f"401 for {KEY}"

    user.push("1 Paused")
    assert (listed(page), page.current) == (["rests"], "rests")
    user.push("3 All")
    user.click(page.list.search)
    user.type("penguins")
    assert listed(page) == ["rests"]


def test_the_thread_links_to_its_sources_and_skills(open_crons, user, home):
    write_skill(home, "tools/notes")
    put(home / "scripts" / "a.py", "print(1)\n")
    write_jobs(home, job(script="a.py", skills=["notes"], context_from=["job2"], deliver="slack,local"), job("job2"))
    page = open_crons()
    assert list(page.canvas.board.cards) == ["trigger", "job:job2", "script:a.py", "prompt", "skill:notes", "deliver"]
    panel = open_card(user, page, "deliver", "slack,local")
    assert "Slack is not set up" in meanings(panel)["slack"]
    areas = [item.area for item in page.canvas.board.cards.values()]
    assert not any(a.intersects(b) for a in areas for b in areas if a is not b)
    user.press("Escape")
    user.click(card_title(page.canvas, "job:job2"))
    assert page.current == "job2"
    page.show_target("job1")
    user.click(card_title(page.canvas, "skill:notes"))
    assert page.shell.page_id == "skills"


def test_two_quick_clicks_with_a_key_between_are_no_double_click(open_crons, user, home):
    write_jobs(home, job())
    page = open_crons()
    QApplication.styleHints().setMouseDoubleClickInterval(60_000)
    try:
        for _ in range(2):
            open_card(user, page, "trigger")
            user.press("Escape")
            user.until(lambda: page.panel is None)
    finally:
        QApplication.styleHints().setMouseDoubleClickInterval(400)


def test_an_open_card_stays_in_sight_when_the_canvas_narrows(open_crons, user, home):
    write_jobs(home, job())
    page = open_crons()
    page.shell.resize(1560, 900)
    user.until(lambda: page.canvas.width() > 850)
    panel = open_card(user, page, "prompt", "Say hello.")
    wide = panel.width()
    page.shell.resize(1240, 720)
    user.until(lambda: panel.width() < wide)
    assert page.canvas.visible_area().contains(page.canvas.card_area("prompt"))
    assert page.canvas.zoom == pytest.approx(1)


def test_changes_on_disk_keep_the_selection_and_the_open_edit(open_crons, user, home):
    path = put(home / "scripts" / "a.sh", "echo 1\n", 0o755)
    write_jobs(home, job(script="a.sh"), job("job2"))
    page = open_crons()
    panel = open_card(user, page, "script:a.sh", "echo 1\n")
    user.press("Return")
    user.type("true; ")
    write_jobs(home, job("new", last_status="error"), job(script="a.sh", name="Renamed"), job("job2"))
    user.until(lambda: page.title.text() == "Renamed")
    assert (page.current, page.panel, listed(page)[0]) == ("job1", panel, "new")

    click_row(user, page, 1)
    user.push("Cancel", user.find(QDialog))
    assert (page.current, page.list.current, panel.dirty) == ("job1", "job1", True)
    user.focus(page)
    user.push("Save")
    user.until(lambda: path.read_text() == "true; echo 1\n")
    assert path.stat().st_mode & 0o777 == 0o755


def test_fix_a_job_and_run_it_with_real_hermes(hermes, open_crons, user, home, providers):
    write_jobs(home, job(deliver="slack"))
    page = open_crons()
    open_card(user, page, "prompt", "Say hello.")
    user.press("Return", "ctrl+a")
    user.type("Count the boats.")
    user.press("ctrl+Return")
    user.until(lambda: page.panel.mode == "view", 90)
    user.press("Escape")

    open_card(user, page, "deliver", "slack")
    user.press("Return", "ctrl+a")
    user.type("local")
    user.press("ctrl+Return")
    user.until(lambda: page.panel.mode == "view" and not page.reports["job1"].problems)
    user.press("Escape")

    panel = open_card(user, page, "trigger")
    user.type("every monday\n")
    assert "no time of day" in panel.schedule.preview.text()
    user.push("Weekdays")
    assert (panel.schedule.meaning.text(), panel.schedule.preview.text().count("09:00")) == ("Weekdays at 09:00", 5)
    user.press("Return")
    user.until(lambda: page.list.visible_items[0].subtitle == "Weekdays at 09:00")

    user.push("Undo")
    user.until(lambda: page.list.visible_items[0].subtitle == "Every day at 09:00")
    panel = open_card(user, page, "trigger")
    push_in_card(user, panel, "History")
    user.until(QApplication.activePopupWidget)
    user.press("Down", "Return")
    user.until(lambda: panel.schedule.meaning.text() == "Weekdays at 09:00")
    user.press("Escape")

    user.push("Pause")
    user.until(lambda: page.status.text == "Paused")
    user.push("Resume")
    user.until(lambda: page.commands["crons.run"].isEnabled())
    user.push("Run now")
    dialog = user.find(QDialog)
    assert not providers.bodies()
    user.push("Run now", dialog)
    user.until(lambda: stored(home).get("last_run_at") and not page.unfinished_work(), 120)
    assert any("Count the boats." in body["messages"][-1]["content"] for body in providers.bodies())
    # The strip is made anew as the run's end is read.
    user.until(lambda: page.reports["job1"].job.last_run_at and not page.background.busy)
    user.click(user.find(RunStrip, "Recent runs, newest first: ok"))
    view = user.find(RunsView)
    user.until(lambda: "Count the boats." in view.output.text())


def test_find_out_why_nothing_arrives_fix_it_and_undo_the_fix(hermes, open_crons, user, home, providers):
    hermes(env={"SIGNAL_HTTP_URL": providers.url, "SIGNAL_ACCOUNT": "+15550100", "SIGNAL_HOME_CHANNEL": "+15550101"})
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    put(home / "scripts" / "tide.py", "print('High tide at six.')")
    failure = "no delivery target resolved for deliver=signl"
    write_jobs(home, job("a"), job(script="tide.py", no_agent=True, deliver="signl", last_delivery_error=failure))
    page = open_crons()
    assert (page.current, page.list.visible_items[0].badge) == ("job1", "undelivered")
    user.push("Change delivery")
    panel = user.until(lambda: page.panel)
    user.until(lambda: "signal" in meanings(panel))
    assert failure in panel.banners.text("warning")
    assert meanings(panel)["signl"] == "Reaches nobody: Hermes has no platform named signl."
    for name in ("signl", "signal", "Save"):
        push_in_card(user, panel, name)
    user.until(lambda: stored(home)["deliver"] == "signal", 90)

    user.push("Run now")
    user.push("Run now", user.find(QDialog))
    user.until(lambda: not page.reports["job1"].problems and not page.unfinished_work(), 120)
    assert any("High tide at six." in str(body["params"]) for body in providers.bodies("/api/v1/rpc"))
    assert not panel.banners.text("warning")
    push_in_card(user, panel, "Undo save")
    user.until(lambda: page.list.visible_items[0].badge == "reaches nobody")
    assert stored(home)["deliver"] == "signl"


def test_outputs_are_shown_cut_and_compared(open_crons, user, home):
    write_jobs(home, job())
    for day, text in ((1, "same\nold\n"), (2, "same\nnew\n"), (3, "line\n" * 60_000)):
        put(home / "cron" / "output" / "job1" / f"2026-01-0{day}_09-00-00.md", text)
    open_crons()
    strip = user.find(RunStrip)
    user.click(strip.mapToGlobal(QPoint(40, 10)))
    view = user.find(RunsView)
    user.until(lambda: view.note.text() == "Only the first 256 KiB of 293 KiB are shown.")
    user.click(strip.mapToGlobal(QPoint(23, 10)))
    user.until(lambda: view.output.text() == "same\nnew\n")
    view.other.setFocus()
    user.press("End")
    user.until(lambda: view.diff.isVisible() and view.diff.changes == 1)


def test_invalid_json_is_named_until_it_is_fixed(open_window, user, home):
    put(home / "cron" / "jobs.json", '{\n"jobs": [}')
    window = open_window()
    user.until(lambda: window.rail.buttons["crons"].alert == "bad")
    page = window.go("crons")
    user.until(lambda: "jobs.json is not valid JSON: line 2" in page.banners.text("unreadable"))
    assert any(text.isVisible() and "can't be read" in text.text() for text in page.findChildren(QLabel))
    routes = window.go("webhooks")
    user.until(lambda: routes.loaded)
    write_jobs(home, job())
    user.until(lambda: page.current == "job1" and not page.banners.shown)
    assert window.rail.buttons["crons"].alert == ""


def test_another_profile_is_only_looked_at(open_crons, user, home):
    other = home / "profiles" / "work"
    put(other / "SOUL.md", "")
    write_skill(other, "notes")
    write_jobs(other, job(skills=["notes"]))
    before, window = files_of(other), open_crons().shell
    window.open_profile("work", read_only=True)
    page = window.page
    user.until(lambda: page.current)
    assert open_card(user, page, "prompt", "Say hello.").locked
    assert not any(page.commands[name].isEnabled() for name in ("crons.pause", "crons.run", "crons.schedule"))
    assert files_of(other) == before


def test_every_card_of_every_shared_job_opens(open_crons, user, home, shared):
    page = open_crons()
    for case in sorted((shared / "cron").iterdir()):
        shown = page.checkup
        put(home / "cron" / "jobs.json", (case / "jobs.json").read_text())
        user.until(lambda shown=shown: page.reports.keys() != {report.job.id for report in shown.reports})
        for job_id, report in list(page.reports.items()):
            page.choose(job_id)
            for card_id, text in (("prompt", report.job.prompt), ("error", report.job.last_error)):
                if card_id in page.canvas.board.cards:
                    page.open_card(card_id)
                    user.until(lambda text=text: page.panel.editor.text() == text)
        assert not page.banners.text("error")


def test_run_now_runs_the_script_that_is_on_screen(hermes, open_crons, user, home):
    script = put(home / "scripts" / "tide.py", "print('old')\n")
    write_jobs(home, job(script="tide.py", no_agent=True))
    page = open_crons()
    panel = open_card(user, page, "script:tide.py", "print('old')\n")
    panel.edit()
    panel.editor.retype("print('new')\n")
    user.push("Run now")
    assert script.read_text() == "print('old')\n"
    user.push("Save and run", user.find(QDialog))
    user.until(lambda: stored(home).get("last_run_at") and not page.unfinished_work(), 120)
    (saved,) = (home / "cron" / "output" / "job1").iterdir()
    assert saved.read_text().split()[-1] == "new"


def test_the_thread_shows_what_starts_watches_and_feeds_a_job(open_crons, user, home):
    put(home / "scripts" / "watch.py", "print(1)\n")
    write_jobs(home, job("0a", monitor_script="watch.py", context_from=["self"], failure_deliver="telegrm"))
    write_routes(home, tide={"secret": "made-up-secret", "cron_job": "0a"})
    with closing(sqlite3.connect(home / "cron" / "notepad.db")) as notepad, notepad:
        notepad.execute("CREATE TABLE cron_notepad (job_id, key, value, updated_at)")
        notepad.execute("INSERT INTO cron_notepad VALUES ('0a', 'cursor', 'page 7', '')")
    page = open_crons()
    cards = user.until(lambda: "notepad" in page.canvas.board.cards and page.canvas.board.cards)
    assert "continuity" in cards
    assert "no platform named telegrm" in cards["failures"].card.problem
    assert page.list.visible_items[0].badge == "will be refused"
    open_card(user, page, "notepad", "## cursor\n\npage 7\n")
    user.press("Escape")
    open_card(user, page, "monitor:watch.py", "print(1)\n")
    user.press("Escape")
    page.open_card(next(card for card in cards if card.startswith("route:")))
    user.until(lambda: page.shell.page is not page and page.shell.page.title.text() == "tide")
