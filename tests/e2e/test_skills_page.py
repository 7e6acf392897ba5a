import json
import shutil

import pytest
from PySide6.QtWidgets import QApplication

from app.chat.ask_box import AskBox
from tests.support.skills import add_skill
from tests.support.user import card_part, card_title
from widgets.dialogs import Dialog


@pytest.fixture
def ship(home):
    add_skill(home / "skills", "writing/release-notes", body="# Notes\n## Voice\nMind the zebra.\n## Words\nFew.\n")
    (home / "cron").mkdir()
    job = {"id": "j1", "name": "Nightly", "skills": ["ship"], "deliver": "telegram", "last_status": "ok"}
    (home / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}))
    (home / "webhook_subscriptions.json").write_text(json.dumps({"push": {"skills": ["ship"], "secret": "s"}}))
    return add_skill(home / "skills", "ops/ship")


def showing(user, page, name):
    user.until(lambda: page.shown and page.shown.skill.name == name and page.settled)
    return page


def titles(page):
    return [item.card.title for item in sorted(page.canvas.board.cards.values(), key=lambda i: (i.y(), i.x()))]


def edit_step(user, page, card_id, typed):
    user.click(card_title(page.canvas, card_id))
    panel = user.until(lambda: page.panel and page.panel.editor.text() and page.panel)
    user.press("Return", "ctrl+End")
    user.type(typed)
    return panel


def test_browse_search_and_follow_links(ship, open_window, user):
    window = open_window("skills")
    page = showing(user, window.page, "ship")
    assert [(item.group, item.subtitle) for item in page.list.visible_items] == [
        ("ops", "3 steps · About ship."),
        ("writing", "Reference · About release-notes."),
    ]
    assert titles(page) == ["Build", "Review", "Announce"]
    assert [item.subtitle for item in page.about.used_by.list.visible_items] == [
        "Cron · ok · to telegram",
        "Webhook · offline · to log",
    ]
    user.click(card_part(page.canvas, "part 2", "writing/release-notes"))
    assert titles(showing(user, page, "release-notes")) == ["Voice", "Words"]
    user.press("ctrl+p")
    user.type("ZEBRA")
    assert [item.title for item in page.list.visible_items] == ["release-notes"]

    window.go("skills", "ship")
    view = showing(user, page, "ship").about.used_by.list.view
    user.qtbot.wait(50)
    user.until(lambda: page.about.used_by.height() == page.about.used_by.sizeHint().height())
    user.click(view.viewport().mapToGlobal(view.visualRect(view.model().index(0)).center()))
    user.until(lambda: window.page_id == "crons" and window.page.current == "j1")


def test_a_step_edit_outlasts_changes_on_disk_and_can_be_reverted(ship, open_window, user):
    page = showing(user, open_window("skills").page, "ship")
    panel = edit_step(user, page, "part 1", " Twice.")
    assert panel.note.text() == "This reaches the cron Nightly and the webhook push."
    theirs = ship.read_text().replace("### Step 1", "### Step 0: Plan\n\nThink.\n\n### Step 1")
    ship.write_text(theirs)
    user.until(lambda: titles(page) == ["Plan", "Build", "Review", "Announce"])
    assert (page.canvas.board.cards[page.canvas.open_card].card.title, panel.dirty) == ("Review", True)
    user.press("ctrl+Return")
    user.until(lambda: ship.read_text() == theirs.replace("the diff.", "the diff. Twice."))

    user.until(lambda: panel.mode == "view")
    panel.show_history()
    user.until(lambda: panel.mode == "history")
    panel.revert()
    user.until(lambda: ship.read_text() == theirs)


def test_a_clash_or_a_removal_loses_nothing(ship, open_window, user):
    page = showing(user, open_window("skills").page, "ship")
    panel = edit_step(user, page, "part 1", " Mine.")
    ship.write_text(theirs := ship.read_text().replace("Read the diff.", "Theirs."))
    user.press("ctrl+Return")
    user.until(lambda: panel.mode == "conflict")
    assert ship.read_text() == theirs
    shutil.rmtree(ship.parent)
    user.until(lambda: "was removed" in page.banners.text("error"))
    assert (panel.editor.text().endswith("Read the diff. Mine."), page.panel) == (True, panel)


def test_the_whole_file_is_checked_and_guarded_against_leaving(ship, open_window, user):
    window = open_window("skills")
    page, original = showing(user, window.page, "ship"), ship.read_text()
    user.press("ctrl+e")
    panel = user.until(lambda: page.file_panel and page.file_panel.mode == "edit" and page.file_panel)
    user.press("ctrl+Home", "Down", "End")
    user.type(": x")
    user.press("ctrl+Return")
    assert "not valid YAML: line 2" in user.until(lambda: panel.banners.text("error"))
    assert ship.read_text() == original

    page.show_target("release-notes")
    user.find(Dialog).reject()
    assert (page.current, page.list.current, bool(page.unfinished_work())) == ("ops/ship", "ops/ship", True)
    user.focus(window)
    panel.setFocus()
    user.press("BackSpace", "BackSpace", "BackSpace", "minus", "2", "ctrl+Return")
    assert showing(user, page, "ship-2").file_panel is panel

    user.push("Ask agent", panel)
    user.find(AskBox)
    user.type("Shorter\n")
    user.until(lambda: window.banners.text("draft"))
    assert f"the skill ship-2, in {ship}." in QApplication.clipboard().text()


def test_empty_then_external_disabled_and_broken_skills(home, open_window, user, tmp_path):
    page = open_window("skills").page
    user.until(lambda: page.loaded)
    assert not page.list.visible_items
    add_skill(home / "skills", "a/broken", text=b"\xff\xfe")
    add_skill(home / "skills", "a/mine")
    add_skill(tmp_path / "team", "b/mine")
    (home / "config.yaml").write_text(f"skills:\n  external_dirs: {tmp_path / 'team'}\n  disabled: [mine]\n")
    expected = ["", "disabled", "external · disabled · shadowed"]
    user.until(lambda: [item.badge for item in page.list.visible_items] == expected)
    page.choose("a/broken")
    assert "UTF-8" in showing(user, page, "broken").shown.unreadable
    page.choose(page.list.visible_items[-1].id)
    assert showing(user, page, "mine").show_file().locked == "Skills outside skills/ are read-only."
    assert not page.commands["skill.edit"].isEnabled()


def test_every_shared_skill_opens(home, shared, open_window, user):
    (home / "config.yaml").write_text(f"skills:\n  external_dirs: {shared / 'skills'}\n")
    page = open_window("skills").page
    assert len(user.until(lambda: page.list.visible_items)) == len(list(shared.glob("skills/*/*/SKILL.md")))
    for item in page.list.visible_items:
        page.choose(item.id)
        user.until(lambda item=item: page.canvas.key == item.id)
        assert page.canvas.board.cards, item.id
    assert not page.banners.shown


def test_enter_takes_the_name_that_was_typed_in_full_unless_the_user_moved_on(home, open_window, user):
    for name in ("a/plan-ahead", "b/plan", "c/planner"):
        add_skill(home / "skills", name)
    page = open_window("skills").page
    showing(user, page, "plan-ahead")
    user.click(page.list.search)
    user.type("Plan\n")
    showing(user, page, "plan")
    user.click(page.list.search)
    user.press("ctrl+a")
    user.type("plan")
    user.press("Down", "Return")
    user.until(lambda: not page.list.search.hasFocus())
    assert page.list.current == "a/plan-ahead"
