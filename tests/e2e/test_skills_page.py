import json
import shutil

import pytest
from PySide6.QtWidgets import QApplication

from app.editing.ask_box import AskBox
from tests.support.pages.skills import SkillsUser
from tests.support.skills import add_skill
from widgets.dialogs import Dialog


@pytest.fixture
def ship(home):
    add_skill(home / "skills", "writing/release-notes", body="# Notes\n## Voice\nMind the zebra.\n## Words\nFew.\n")
    (home / "cron").mkdir()
    job = {"id": "j1", "name": "Nightly", "skills": ["ship"], "deliver": "telegram", "last_status": "ok"}
    (home / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}))
    (home / "webhook_subscriptions.json").write_text(json.dumps({"push": {"skills": ["ship"], "secret": "s"}}))
    return add_skill(home / "skills", "ops/ship")


@pytest.fixture
def open_skills(open_window, user):
    return lambda: SkillsUser(open_window("skills"), user)


def test_browse_search_and_follow_links(ship, open_skills, user):
    page = open_skills()
    window = page.window
    page.wait_for("ship")
    assert [(item.group, item.subtitle) for item in page.rows] == [
        ("ops", "3 steps · About ship."),
        ("writing", "Reference · About release-notes."),
    ]
    assert page.card_titles == ["Build", "Review", "Announce"]
    assert page.used_by == [
        "Cron · OK · to telegram",
        "Webhook · Offline · to log",
    ]
    page.follow_call("part 2", "writing/release-notes")
    assert (page.wait_for("release-notes").tab, page.outline) == ("Read", ["Notes", "Voice", "Words"])
    assert page.document == "Notes\nVoice\nMind the zebra.\nWords\nFew."
    page.open_tab("Sections")
    user.until(lambda: page.card_titles == ["Voice", "Words"])
    user.press("ctrl+p")
    user.type("ZEBRA")
    assert [item.title for item in page.rows] == ["release-notes"]

    window.go("skills", "ship")
    page.wait_for("ship").open_first_user()
    user.until(lambda: window.page_id == "crons" and window.page.current == "j1")


def test_a_step_edit_outlasts_changes_on_disk_and_can_be_reverted(ship, open_skills, user):
    page = open_skills().wait_for("ship")
    panel = page.edit_step("part 1", " Twice.")
    assert panel.note.text() == "This reaches the cron Nightly and the webhook push."
    theirs = ship.read_text().replace("### Step 1", "### Step 0: Plan\n\nThink.\n\n### Step 1")
    ship.write_text(theirs)
    user.until(lambda: page.card_titles == ["Plan", "Build", "Review", "Announce"])
    assert (page.open_card_title, panel.dirty) == ("Review", True)
    user.press("ctrl+Return")
    user.until(lambda: ship.read_text() == theirs.replace("the diff.", "the diff. Twice."))

    user.until(lambda: panel.mode == "view")
    panel.show_history()
    user.until(lambda: panel.mode == "history")
    panel.revert()
    user.until(lambda: ship.read_text() == theirs)


def test_a_clash_or_a_removal_loses_nothing(ship, open_skills, user):
    page = open_skills().wait_for("ship")
    panel = page.edit_step("part 1", " Mine.")
    ship.write_text(theirs := ship.read_text().replace("Read the diff.", "Theirs."))
    user.press("ctrl+Return")
    user.until(lambda: panel.mode == "conflict")
    assert ship.read_text() == theirs
    shutil.rmtree(ship.parent)
    user.until(lambda: "was removed" in page.banner("error"))
    assert (panel.editor.text().endswith("Read the diff. Mine."), page.step_panel) == (True, panel)


def test_the_whole_file_is_checked_and_guarded_against_leaving(ship, open_skills, user):
    page = open_skills()
    window = page.window
    page.wait_for("ship")
    original = ship.read_text()
    user.press("ctrl+e")
    panel = user.until(lambda: page.file_panel and page.file_panel.mode == "edit" and page.file_panel)
    user.press("ctrl+Home", "Down", "End")
    user.type(": x")
    user.press("ctrl+Return")
    assert "not valid YAML: line 2" in user.until(lambda: panel.banners.text("error"))
    assert ship.read_text() == original

    window.go("skills", "release-notes")
    user.find(Dialog).reject()
    assert (page.title, page.chosen, page.has_unsaved_text) == ("ship", "ops/ship", True)
    user.focus(window)
    panel.setFocus()
    user.press("BackSpace", "BackSpace", "BackSpace", "minus", "2", "ctrl+Return")
    assert page.wait_for("ship-2").file_panel is panel

    user.push("Ask Hermes", panel)
    user.find(AskBox)
    user.type("Shorter\n")
    user.until(lambda: window.banners.text("draft"))
    assert f"the skill ship-2, in {ship}." in QApplication.clipboard().text()


def test_empty_then_external_disabled_and_broken_skills(home, open_skills, user, tmp_path):
    page = open_skills()
    user.until(lambda: page.is_listed)
    assert not page.rows
    add_skill(home / "skills", "a/broken", text=b"\xff\xfe")
    add_skill(home / "skills", "a/mine")
    add_skill(tmp_path / "team", "b/mine")
    (home / "config.yaml").write_text(f"skills:\n  external_dirs: {tmp_path / 'team'}\n  disabled: [mine]\n")
    expected = ["", "Disabled", "External · Disabled · Shadowed"]
    user.until(lambda: [item.badge for item in page.rows] == expected)
    page.select("a/broken")
    assert "UTF-8" in " ".join(page.wait_for("broken").problems)
    page.select(page.rows[-1].id)
    assert page.wait_for("mine").show_file().locked == "Skills outside skills/ are read-only."
    assert not page.can("skill.edit")


def test_every_shared_skill_opens(home, shared, open_skills, user):
    (home / "config.yaml").write_text(f"skills:\n  external_dirs: {shared / 'skills'}\n")
    page = open_skills()
    assert len(user.until(lambda: page.rows)) == len(list(shared.glob("skills/*/*/SKILL.md")))
    for item in page.rows:
        page.select(item.id)
        assert page.cards if page.tab == "Steps" else page.document, item.id
    assert not page.has_banners


def test_enter_takes_the_name_that_was_typed_in_full_unless_the_user_moved_on(home, open_skills, user):
    for name in ("a/plan-ahead", "b/plan", "c/planner"):
        add_skill(home / "skills", name)
    page = open_skills()
    page.wait_for("plan-ahead")
    user.click(page.search_box)
    user.type("Plan\n")
    page.wait_for("plan")
    user.click(page.search_box)
    user.press("ctrl+a")
    user.type("plan")
    user.press("Down", "Return")
    user.until(lambda: not page.search_box.hasFocus())
    assert page.chosen == "a/plan-ahead"


def test_secrets_are_masked_until_asked_for_and_outlast_a_step_edit(home, open_skills, user):
    secret = "ghp_" + "A1" * 18
    text = f"---\nname: ship\ndescription: Uses {secret}\n---\n## Step 1: Push\n\nWith {secret}\n\n## Step 2: Tell\n"
    path = add_skill(home / "skills", "ship", text=text)
    page = open_skills().wait_for("ship")
    assert secret not in f"{page.rows[0].subtitle} {page.cards} {page.description.text()}"
    user.click(page.description)
    user.until(lambda: secret in page.description.text())
    page.edit_step("part 0", " now")
    user.press("ctrl+Return")
    user.until(lambda: path.read_text() == text.replace(f"With {secret}", f"With {secret} now"))
    user.until(lambda: page.is_idle)
    assert page.rows[0].badge == ""


def test_steps_are_dragged_moved_added_and_removed_and_each_is_undone(ship, open_skills, user):
    page, original = open_skills().wait_for("ship"), ship.read_text()

    def drawn(*titles):
        user.until(lambda: page.card_titles == list(titles) and page.is_idle)

    page.drag_step("part 0", after="part 2")
    drawn("Review", "Announce", "Build")
    assert (page.selected_step, "### Step 3: Build\n\n```bash" in ship.read_text()) == ("Build", True)
    user.press("alt+Left")
    drawn("Review", "Build", "Announce")
    user.press("a")
    page.answer("Add", "Test")
    drawn("Review", "Build", "Test", "Announce")
    user.press("Delete")
    drawn("Review", "Build", "Announce")
    for _ in range(4):
        before = page.card_titles
        user.press("ctrl+z")
        user.until(lambda before=before: page.card_titles != before and page.is_idle)
    assert ship.read_text() == original


def test_a_skill_is_made_given_a_file_disabled_deleted_and_brought_back(ship, home, open_skills, user):
    page = open_skills().wait_for("ship")
    user.press("ctrl+n")
    dialog = user.find(Dialog)
    user.focus(dialog)
    user.type("ship\tWrite the report.\n")
    user.until(lambda: "already named ship" in dialog.fault.text())
    dialog.name.setText("report")
    page.answer("Create")
    user.until(lambda: page.title == "report" and page.file_panel and page.file_panel.mode == "edit")

    page.open_tab("Files")
    page.push("New file")
    page.answer("Create", "scripts/run.sh")
    user.until(lambda: page.supporting_file_panel and page.supporting_file_panel.mode == "edit")
    user.type("date")
    user.press("ctrl+Return")
    script = home / "skills/report/scripts/run.sh"
    user.until(lambda: script.read_text() == "date" and page.supporting_file_panel.mode == "view")
    page.push("Delete the file")
    user.until(lambda: not script.exists())
    page.push_in_banner("Undo")
    user.until(script.exists)

    page.click_row("ops/ship")
    page.wait_for("ship").from_menu("More actions", "Disable the skill")
    page.answer("Disable")
    page.push("Enable")
    user.until(lambda: page.rows[0].badge == "" and page.is_idle)
    page.from_menu("More actions", "Delete the skill")
    page.answer("Delete")
    user.until(lambda: [item.title for item in page.rows] == ["release-notes", "report"])
    page.push_in_banner("Undo")
    assert page.wait_for("ship").used_by


def test_the_list_is_filtered_and_sorted_and_a_twin_is_pointed_out(ship, home, open_skills, user):
    add_skill(home / "skills", "ops/ship-again")
    (home / "skills" / ".usage.json").write_text(json.dumps({"release-notes": {"use_count": 4}}))
    page = open_skills().wait_for("ship")
    assert page.twins == ["ship-again"]
    page.rank(order="Most used")
    assert (page.rows[0].title, page.rows[0].subtitle) == ("release-notes", "Used 4 times")
    page.rank(only="Unused (1)")
    assert [item.title for item in page.rows] == ["ship-again"]
    page.rank(only="Near twins (2)")
    assert [item.subtitle for item in page.rows] == ["Like ship-again", "Like ship"]
