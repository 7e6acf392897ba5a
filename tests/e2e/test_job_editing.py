"""Making, editing and deleting jobs in the window, with real Hermes."""

import json

from PySide6.QtWidgets import QApplication, QDialog

from tests.support.crons import job, stored, write_jobs, write_skill
from tests.support.pages.crons import CronsPageObject
from widgets.picker import Picker


def test_a_job_is_made_edited_on_its_cards_copied_deleted_and_brought_back(hermes, open_window, user, home):
    write_skill(home, "notes")
    page = CronsPageObject.opened(open_window, user)
    user.push("New job")
    dialog = user.find(QDialog)
    user.focus(dialog)
    user.type("Boats")
    user.push("Create", dialog)
    user.until(lambda: "nothing to do" in dialog.fault.text(), 90)
    user.click(dialog.fields.form.editors["prompt"].widget)
    user.type("Count the boats.")
    for name in ("Weekly", "Friday", "Create"):
        user.push(name, dialog)
    user.until(lambda: page.title == "Boats" and "agent" in page.cards, 90)
    made = page.chosen
    assert stored(home, made)["schedule"]["expr"] == "0 9 * * 1,5"

    page.focus()
    panel = page.open_card("agent")
    user.type("mock-2")
    write_jobs(home, stored(home, made) | {"model": "theirs", "skills": ["gone"]})
    user.press("Return")
    user.until(lambda: "Model: theirs" in panel.fault.text())
    assert stored(home, made)["model"] == "theirs"
    user.press("Return")
    user.until(lambda: page.panel is None and page.cards["agent"].title == "mock-2")
    user.push("Take it out")
    user.until(lambda: "skill:gone" not in page.cards)

    page.choose_from_edit_menu("Choose skills")
    user.until(lambda: page.panel)
    page.push_in_card("Add a skill")
    picker = user.find(Picker)
    user.until(lambda: picker.list.visible_items)
    user.type("notes\n")
    page.push_in_card("Save")
    user.until(lambda: "skill:notes" in page.cards)

    user.press("ctrl+d")
    user.until(lambda: (page.title, page.status) == ("Boats (copy)", "Paused"))
    copy = page.chosen
    page.choose_from_edit_menu("Delete the job")
    user.until(lambda: page.listed == [made])
    user.push("Undo")
    user.until(lambda: page.chosen == copy)
    assert (stored(home, copy)["model"], stored(home, copy)["skills"]) == ("mock-2", ["notes"])


def test_the_table_sorts_searches_and_changes_only_what_is_selected(hermes, open_window, user, home):
    names = {"a": "Job 10", "b": "Job 9", "c": "Job 11", "odd": "Job 12"}
    jobs = {key: job(key, name=name, workdir=str(home) if key != "c" else None) for key, name in names.items()}
    jobs["odd"]["skills"] = 7
    write_jobs(home, *jobs.values())
    page = CronsPageObject.opened(open_window, user)
    user.push("Show the jobs as a table")
    user.until(lambda: page.table.selected == ["odd"])
    page.click_heading(0)
    assert (page.tabled, page.table.selected) == (["b", "a", "c", "odd"], ["odd"])
    page.click_heading(0)
    page.click_in_table("a")
    user.until(lambda: page.title == "Job 10")
    user.press("ctrl+a", "ctrl+p")
    user.type("WORKDIR")
    assert page.table.selected == ["odd", "a", "b"]
    user.push("Pause: the selected jobs")
    user.until(lambda: "Job 12: " in page.banners.get("refused", ""), 90)
    assert [stored(home, key)["enabled"] for key in names] == [False, False, True, True]

    page.click_in_table("a")
    page.click_in_table("b", holding="ctrl")
    user.push("Model: the selected jobs")
    user.focus(user.find(QDialog))
    user.type("small\n")
    user.until(lambda: [record.cells[5] for record in page.table.rows].count("small") == 2)
    user.push("Delete: the selected jobs")
    user.until(lambda: page.tabled == ["odd"])
    assert [each["id"] for each in json.loads((home / "cron" / "jobs.json").read_text())["jobs"]] == ["c", "odd"]


def test_a_pause_gets_its_reason_and_a_stopped_scheduler_its_command(hermes, open_window, user, home):
    write_jobs(home, job())
    (home / "cron" / "ticker_heartbeat").unlink()
    page = CronsPageObject.opened(open_window, user)
    user.push("Copy the command")
    assert QApplication.clipboard().text() == "hermes gateway start"
    user.until(lambda: page.can("crons.pause_why"))
    user.press("ctrl+k")
    user.type("note why\n")
    user.focus(user.find(QDialog))
    user.type("On holiday\n")
    user.until(lambda: stored(home).get("paused_reason") == "On holiday", 90)
