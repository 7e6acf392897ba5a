"""Trying a job, mending its script and undoing changes, in the window."""

from PySide6.QtWidgets import QDialog

from tests.support.crons import KEY, job, put, stored, write_jobs
from tests.support.pages.job_tabs import JobTabsObject

PAUSED = {"enabled": False, "state": "paused"}


def test_try_a_paused_job_follow_its_traceback_and_undo_the_fix(hermes, open_window, user, home, providers):
    broken = "import sys\n\nprint(1 / 0)\n"
    script = put(home / "scripts" / "tide.py", broken)
    write_jobs(home, job(script="tide.py", prompt=f"Use {KEY}.", **PAUSED))
    page = JobTabsObject.opened(open_window, user)
    view = page.open_try()
    user.push("Show the prompt")
    user.until(lambda: "‹what the script prints›" in view.prompt.text(), 90)
    assert KEY not in view.prompt.text() and "characters" in view.verdict.text()

    user.push("Run the script")
    user.until(lambda: "ZeroDivisionError" in view.report.error.text(), 90)
    user.push("Open the script at line 3")
    user.until(lambda: page.panel and page.panel.editor.area.textCursor().blockNumber() == 2)
    panel = page.panel
    panel.editor.retype("import sys\nprint('High\n\n\n")
    page.push_in_card("Save")
    user.until(lambda: "line 2" in panel.banners.text("error"))
    assert (script.read_text(), panel.editor.area.textCursor().blockNumber()) == (broken, 1)
    panel.editor.retype("print('High tide.')\n")

    providers.answer = lambda body: "It is **high**."
    page.open_try()
    user.push("Run without delivering")
    user.push("Save and try", user.find(QDialog))
    user.until(lambda: view.report.rendered.toPlainText().strip() == "It is high.", 40)
    assert "High tide." in view.prompt.text() and not stored(home)["enabled"]

    changes = page.open_changes()
    user.until(changes.pane.undo.isEnabled)
    assert [(row.title, row.subtitle.partition(" · ")[2]) for row in changes.pane.list.visible_items] == [
        ("Edited the script", "by you, in Clew")
    ]
    user.push("Undo")
    user.until(lambda: script.read_text() == broken)
    write_jobs(home, job(script="tide.py", prompt="Changed.", **PAUSED))
    user.until(lambda: [row.title for row in changes.pane.list.visible_items][:1] == ["Changed prompt"])


def test_runs_are_filtered_and_open_on_their_answer(open_window, user, home):
    write_jobs(home, job())
    outputs = home / "cron" / "output" / "job1"
    put(
        outputs / "2026-01-01_09-00-00.md",
        "# Cron Job: A (FAILED)\n\n## Prompt\n\nGo.\n\n## Error\n\n```\nNo key\n```\n",
    )
    for day in (2, 3, 4):
        put(
            outputs / f"2026-01-0{day}_09-00-00.md",
            f"# Cron Job: A\n\n## Prompt\n\nGo.\n\n## Response\n\n*Day {day}*\n",
        )
    view = JobTabsObject.opened(open_window, user).open_runs()
    user.until(lambda: view.report.rendered.toPlainText().strip() == "Day 4")
    assert view.rate.text() == "1 of 4 runs failed (25%)."
    view.only.setFocus()
    user.press("Down")
    user.until(lambda: view.report.error.isVisible() and view.report.error.text() == "No key")
    assert view.table.model().rowCount() == 1
