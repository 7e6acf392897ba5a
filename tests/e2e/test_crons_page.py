import sqlite3
from contextlib import closing

import pytest
from PySide6.QtWidgets import QApplication, QDialog

from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from tests.support.crons import KEY, files_of, job, put, stored, write_jobs, write_routes, write_skill
from tests.support.pages.crons import CronsPageObject, WebhooksPageObject


@pytest.fixture
def open_crons(open_window, user):
    return lambda: CronsPageObject.opened(open_window, user)


def test_trouble_comes_first_and_the_counts_filter(open_crons, user, home):
    failing = job(
        "bad", last_status="error", last_error=f"401 for {KEY}", base_url="https://llm.invalid/tide42", model="m1"
    )
    write_jobs(home, job("a"), failing, job("rests", enabled=False, prompt="About penguins"))
    page = open_crons()
    assert (page.listed, page.chosen, page.status) == (["bad", "a", "rests"], "bad", "Failed")
    user.until(lambda: page.rail_alert == "bad")
    assert (page.facts["Model"], page.facts["Next run"][:3]) == ("m1", "in ")
    assert KEY not in page.all_text
    assert "tide42" not in page.all_text
    error = page.problems[0]
    user.click(error)
    user.until(lambda: error.text() == f"401 for {KEY}")
    user.qtbot.wait(QApplication.doubleClickInterval())
    user.click(error)
    assert error.text() == "401 for [REDACTED]"

    user.push("1 Paused")
    assert (page.listed, page.chosen) == (["rests"], "rests")
    user.push("3 All")
    page.search("penguins")
    assert page.listed == ["rests"]


def test_the_pipeline_links_to_its_sources_and_skills(open_crons, user, home):
    write_skill(home, "tools/notes")
    put(home / "scripts" / "a.py", "print(1)\n")
    write_jobs(home, job(script="a.py", skills=["notes"], context_from=["job2"], deliver="slack,local"), job("job2"))
    page = open_crons()
    assert list(page.cards) == ["trigger", "job:job2", "script:a.py", "prompt", "skill:notes", "agent", "deliver"]
    page.open_card("deliver", "slack,local")
    assert "Slack is not set up" in page.meanings()["slack"]
    areas = [item.area for item in page.canvas.board.cards.values()]
    assert not any(a.intersects(b) for a in areas for b in areas if a is not b)
    user.press("Escape")
    page.click_card("job:job2")
    assert page.chosen == "job2"
    page.go_to("job1")
    page.click_card("skill:notes")
    assert page.window.page_id == "skills"


def test_two_quick_clicks_with_a_key_between_are_no_double_click(open_crons, user, home):
    write_jobs(home, job())
    page = open_crons()
    QApplication.styleHints().setMouseDoubleClickInterval(60_000)
    try:
        for _ in range(2):
            page.open_card("trigger")
            user.press("Escape")
            user.until(lambda: page.panel is None)
    finally:
        QApplication.styleHints().setMouseDoubleClickInterval(400)


def test_an_open_card_stays_in_sight_when_the_canvas_narrows(open_crons, user, home):
    write_jobs(home, job())
    page = open_crons()
    page.window.resize(1560, 900)
    user.until(lambda: page.canvas.width() > 850)
    panel = page.open_card("prompt", "Say hello.")
    wide = panel.width()
    page.window.resize(1240, 720)
    user.until(lambda: panel.width() < wide)
    assert page.canvas.visible_area().contains(page.canvas.card_area("prompt"))
    assert page.canvas.zoom == pytest.approx(1)


def test_changes_on_disk_keep_the_selection_and_the_open_edit(open_crons, user, home):
    path = put(home / "scripts" / "a.sh", "echo 1\n", 0o755)
    write_jobs(home, job(script="a.sh"), job("job2"))
    page = open_crons()
    panel = page.open_card("script:a.sh", "echo 1\n")
    user.press("Return")
    user.type("true; ")
    write_jobs(home, job("new", last_status="error"), job(script="a.sh", name="Renamed"), job("job2"))
    user.until(lambda: page.title == "Renamed")
    assert (page.chosen, page.panel, page.listed[0]) == ("job1", panel, "new")

    page.click_row(1)
    user.push("Cancel", user.find(QDialog))
    assert (page.chosen, panel.dirty) == ("job1", True)
    page.focus()
    user.push("Save")
    user.until(lambda: path.read_text() == "true; echo 1\n")
    assert path.stat().st_mode & 0o777 == 0o755


def test_fix_a_job_and_run_it_with_real_hermes(hermes, open_crons, user, home, providers):
    write_jobs(home, job(deliver="slack"))
    page = open_crons()
    page.open_card("prompt", "Say hello.")
    user.press("Return", "ctrl+a")
    user.type("Count the boats.")
    user.press("ctrl+Return")
    user.until(lambda: page.panel.mode == "view", 90)
    user.press("Escape")

    page.open_card("deliver", "slack")
    user.press("Return", "ctrl+a")
    user.type("local")
    user.press("ctrl+Return")
    user.until(lambda: page.panel.mode == "view" and not page.problems)
    user.press("Escape")

    panel = page.open_card("trigger")
    user.type("every monday\n")
    user.until(lambda: "no time of day" in panel.schedule.preview.text())
    user.push("Weekdays")
    user.until(lambda: panel.schedule.meaning.text() == "Weekdays at 09:00")
    assert panel.schedule.preview.text().count("09:00") == 5
    user.press("Return")
    user.until(lambda: page.rows[0].subtitle == "Weekdays at 09:00")

    user.push("Undo")
    user.until(lambda: page.rows[0].subtitle == "Every day at 09:00")
    panel = page.open_card("trigger")
    page.push_in_card("History")
    user.until(QApplication.activePopupWidget)
    user.press("Down", "Return")
    user.until(lambda: panel.schedule.meaning.text() == "Weekdays at 09:00")
    user.press("Escape")

    user.push("Pause")
    user.until(lambda: page.status == "Paused")
    user.push("Resume")
    user.until(lambda: page.can("crons.run"))
    user.push("Run now")
    dialog = user.find(QDialog)
    assert not providers.bodies()
    user.push("Run now", dialog)
    user.until(lambda: stored(home).get("last_run_at") and not page.is_running_a_job, 120)
    assert any("Count the boats." in body["messages"][-1]["content"] for body in providers.bodies())
    page.wait_for_runs("ok")
    view = page.click_run(0)
    user.until(lambda: "Count the boats." in view.report.rendered.toPlainText())


def test_find_out_why_nothing_arrives_fix_it_and_undo_the_fix(hermes, open_crons, user, home, providers):
    hermes(env={"SIGNAL_HTTP_URL": providers.url, "SIGNAL_ACCOUNT": "+15550100", "SIGNAL_HOME_CHANNEL": "+15550101"})
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    put(home / "scripts" / "tide.py", "print('High tide at six.')")
    failure = "no delivery target resolved for deliver=signl"
    write_jobs(home, job("a"), job(script="tide.py", no_agent=True, deliver="signl", last_delivery_error=failure))
    page = open_crons()
    assert (page.chosen, page.rows[0].badge) == ("job1", "Undelivered")
    user.push("Change delivery")
    panel = user.until(lambda: page.panel)
    user.until(lambda: "signal" in page.meanings())
    assert any(failure in problem.text() for problem in page.problems)
    assert page.meanings()["signl"] == "Reaches nobody: Hermes has no platform named signl."
    for name in ("signl", "signal", "Save"):
        page.push_in_card(name)
    user.until(lambda: stored(home)["deliver"] == "signal" and not panel.dirty, 90)

    user.push("Run now")
    user.push("Run now", user.find(QDialog))
    user.until(lambda: not page.problems and not page.is_running_a_job, 120)
    assert any("High tide at six." in str(body["params"]) for body in providers.bodies("/api/v1/rpc"))
    page.push_in_card("Undo save")
    user.until(lambda: page.rows[0].badge == "Reaches nobody")
    assert stored(home)["deliver"] == "signl"


def test_outputs_are_shown_cut_and_compared(open_crons, user, home):
    write_jobs(home, job())
    for day, text in ((1, "same\nold\n"), (2, "same\nnew\n"), (3, "line\n" * 60_000)):
        put(home / "cron" / "output" / "job1" / f"2026-01-0{day}_09-00-00.md", text)
    page = open_crons()
    view = page.click_run(2)
    user.until(lambda: view.note.text() == "Only the first 256 KiB of 293 KiB are shown.")
    page.click_run(1)
    user.until(lambda: view.report.rendered.toPlainText().split() == ["same", "new"])
    view.report.setCurrentWidget(view.output)
    user.until(lambda: view.output.text() == "same\nnew\n")
    view.other.setFocus()
    user.press("End")
    user.until(lambda: view.diff.isVisible() and view.diff.changes == 1)


def test_invalid_json_is_named_until_it_is_fixed(open_window, user, home):
    put(home / "cron" / "jobs.json", '{\n"jobs": [}')
    page = CronsPageObject(open_window(), user)
    user.until(lambda: page.rail_alert == "bad")
    page.window.go("crons")
    user.until(lambda: "jobs.json is not valid JSON: line 2" in page.banners.get("unreadable", ""))
    assert page.says("can't be read")
    WebhooksPageObject(page.window, user).go_to("")
    write_jobs(home, job())
    user.until(lambda: page.chosen == "job1" and not page.banners)
    user.until(lambda: page.rail_alert == "")


def test_another_profile_is_only_looked_at(open_crons, user, home):
    other = home / "profiles" / "work"
    put(other / "SOUL.md", "")
    write_skill(other, "notes")
    write_jobs(other, job(skills=["notes"]))
    before, page = files_of(other), open_crons()
    page.window.open_profile("work", read_only=True)
    user.until(lambda: page.window.read_only)
    page.wait()
    assert page.open_card("prompt", "Say hello.").locked
    assert not any(map(page.can, ("crons.pause", "crons.run", "crons.schedule")))
    assert files_of(other) == before


def test_every_card_of_every_shared_job_opens(open_crons, user, home, shared):
    page = open_crons()
    for case in sorted((shared / "cron").iterdir()):
        put(home / "cron" / "jobs.json", (case / "jobs.json").read_text())
        jobs = read_jobs(Home(home)).jobs
        user.until(lambda jobs=jobs: set(page.listed) == {each.id for each in jobs})
        for each in jobs:
            page.go_to(each.id)
            for card_id, text in (("prompt", each.prompt), ("error", each.last_error)):
                if card_id in page.cards:
                    page.open_card(card_id, text, click=False)
        assert "error" not in page.banners


def test_run_now_runs_the_script_that_is_on_screen(hermes, open_crons, user, home):
    script = put(home / "scripts" / "tide.py", "print('old')\n")
    write_jobs(home, job(script="tide.py", no_agent=True))
    page = open_crons()
    panel = page.open_card("script:tide.py", "print('old')\n")
    panel.edit()
    panel.editor.retype("print('new')\n")
    user.push("Run now")
    assert script.read_text() == "print('old')\n"
    user.push("Save and run", user.find(QDialog))
    user.until(lambda: stored(home).get("last_run_at") and not page.is_running_a_job, 120)
    (saved,) = (home / "cron" / "output" / "job1").iterdir()
    assert saved.read_text().split()[-1] == "new"


def test_the_pipeline_shows_what_starts_watches_and_feeds_a_job(open_crons, user, home):
    put(home / "scripts" / "watch.py", "print(1)\n")
    write_jobs(home, job("0a", monitor_script="watch.py", context_from=["self"], failure_deliver="telegrm"))
    write_routes(home, tide={"secret": "made-up-secret", "cron_job": "0a"})
    with closing(sqlite3.connect(home / "cron" / "notepad.db")) as notepad, notepad:
        notepad.execute("CREATE TABLE cron_notepad (job_id, key, value, updated_at)")
        notepad.execute("INSERT INTO cron_notepad VALUES ('0a', 'cursor', 'page 7', '')")
    page = open_crons()
    cards = page.cards
    assert "continuity" in cards
    assert cards["failures"].problem == "Failures unsent"
    assert any("no platform named telegrm" in problem.text() for problem in page.problems)
    assert page.rows[0].badge == "Will be refused"
    page.open_card("notepad", "cursor: page 7\n")
    user.press("Escape")
    page.open_card("monitor:watch.py", "print(1)\n")
    user.press("Escape")
    page.click_card(next(card for card in cards if card.startswith("route:")))
    routes = WebhooksPageObject(page.window, user)
    user.until(lambda: routes.is_showing and routes.title == "tide")


def test_a_note_under_a_secrets_name_is_masked_on_its_card(open_crons, home):
    write_jobs(home, job("0a"))
    with closing(sqlite3.connect(home / "cron" / "notepad.db")) as notepad, notepad:
        notepad.execute("CREATE TABLE cron_notepad (job_id, key, value, updated_at)")
        notepad.execute("INSERT INTO cron_notepad VALUES ('0a', 'api_key', 'tide42', ''), ('0a', 'cursor', '7', '')")
    assert open_crons().cards["notepad"].body == "api_key: [REDACTED]\ncursor: 7"


def test_the_menu_of_a_job_that_was_not_chosen_acts_on_it(open_crons, user, home):
    write_jobs(home, job("a"), job("b", enabled=False, state="paused"))
    page = open_crons()
    page.click_row(3, button=3)
    entries = [entry.text() for entry in user.until(QApplication.activePopupWidget).actions()]
    user.press("Escape")
    assert (page.chosen, "Resume the job" in entries, "Pause the job" in entries) == ("b", True, False)
