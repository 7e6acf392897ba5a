from PySide6.QtWidgets import QLineEdit

from app.pages.crons.expectations_dialog import ExpectationsDialog
from tests.support.crons import job, put, write_jobs
from tests.support.pages.crons import CronsPageObject


def test_a_suspect_run_shows_its_evidence_and_the_owner_has_the_last_word(open_window, user, home):
    write_jobs(home, job())
    for day, answer in ((1, "Pushed 3 files."), (2, "The push failed.")):
        output = home / "cron" / "output" / "job1" / f"2026-01-0{day}_09-00-00.md"
        put(output, f"# Cron Job: Backup\n\n## Response\n\n{answer}\n")
    page = CronsPageObject.opened(open_window, user)
    page.wait_for_runs("suspect, ok")
    assert page.status == "Suspect"
    runs = page.click_run(1)
    user.until(lambda: "“The push failed.”" in runs.verdict.words.text())
    user.push("This was fine")
    page.wait_for_runs("ok, ok")
    user.until(lambda: page.status == "OK")

    user.push("Expectations…")
    dialog = user.find(ExpectationsDialog)
    user.find(QLineEdit, "Longest time between successes").setText("soon")
    user.push("Save")
    user.until(lambda: "no length of time" in dialog.fault.text())
    user.find(QLineEdit, "Longest time between successes").clear()
    user.find(QLineEdit, "Expression").setText("'Copied' in answer")
    user.push("Save")
    page.wait_for_runs("ok, suspect")
