import json
import shutil

import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication, QCheckBox, QFileDialog

from app.pages.layers.files_pane import FilesPane
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.webhooks import read_routes
from engine.layers.skill_changes import SkillChanges
from tests.support.crons import in_hermes, write_routes
from tests.support.layers import BODY, Bench, edit, plugin_store, read, write
from tests.support.skills import add_skill
from widgets.dialogs import Dialog
from widgets.picker import Picker


@pytest.fixture
def bench(home):
    return Bench(home)


@pytest.fixture
def shipped(hermes, home, tmp_path, monkeypatch):
    """The skill `deploy`, among those that Hermes ships. Hermes has installed it."""
    folder = add_skill(tmp_path / "shipped", "ops/deploy", body=BODY).parent
    monkeypatch.setenv("HERMES_BUNDLED_SKILLS", str(tmp_path / "shipped"))
    update_skills(home)
    return folder


def update_skills(home):
    in_hermes(home, "import tools.skills_sync as s; s.sync_skills(quiet=True)")


def state(user, page, words):
    user.until(lambda: not page.working and page.view.isVisible() and page.view.pill.text == words)
    return page


def push(user, name, within=None):
    control = user.find(QAbstractButton, name, within or user.until(QApplication.activeWindow))
    user.until(control.isEnabled)
    user.click(control)


def answer(user, window, verb, typed=""):
    dialog = user.find(Dialog, within=window)
    user.focus(dialog)
    if typed:
        user.type(typed)
    push(user, verb, dialog)
    user.focus(window)


def from_menu(user, opener, title):
    push(user, opener)
    menu = user.until(QApplication.activePopupWidget)
    [entry] = [each for each in menu.actions() if each.text() == title]
    user.click(menu.mapToGlobal(menu.actionGeometry(entry).center()))


def choose(user, items, item_id):
    user.until(lambda: item_id in [item.id for item in items.visible_items])
    QApplication.processEvents()
    [place] = [n for n, row in enumerate(items.view.model().rows) if getattr(row, "id", "") == item_id]
    user.click(items.view.viewport().mapToGlobal(items.view.visualRect(items.view.model().index(place)).center()))
    user.until(lambda: items.current == item_id)


def published(user, page, folder):
    push(user, "Publish")
    user.until(lambda: folder.name in page.banners.text("outcome"))
    return (folder / "SKILL.md").read_text()


def test_a_bundled_skill_is_edited_updated_and_its_cron_repointed(
    shipped, home, workspace, providers, open_window, user
):
    crons = CronEditor(workspace.home, workspace.bridge)
    job_id = crons.create("every 2h", "Nightly", "Deploy.", skills=["deploy"])
    window = open_window("skills")
    skills = window.page
    push(user, "Edit it in a layer")
    answer(user, window, "Derive", "Ours")
    page = state(user, window.page, "First copy, ready")
    assert not (home / "skills" / "sl-ours").exists()
    published(user, page, home / "skills" / "sl-ours")

    push(user, "Edit your copy", page.view)
    user.until(lambda: skills.isVisible() and skills.shown.skill.name == "sl-ours")
    user.until(lambda: skills.file_panel and skills.file_panel.mode == "edit")
    user.press("ctrl+Home", *["Down"] * 5, "End")
    user.type(" Mine.")
    user.press("ctrl+Return")
    user.until(lambda: "Rule 1. Mine." in (home / "skills" / "sl-ours" / "SKILL.md").read_text())

    edit(shipped, "Rule 1.", "Theirs 1.")
    edit(shipped, "Rule 9.", "Theirs 9.")
    update_skills(home)
    user.until(lambda: "update" in next(item.badge for item in skills.list.visible_items if item.id == "sl-ours"))
    push(user, "Open the layer")
    state(user, page, "Update available")
    user.until(page.view.update_.isVisible)
    push(user, "Refresh")
    state(user, page, "Conflicts in 1 file")
    assert not page.commands["layers.publish"].isEnabled()
    push(user, "Take both")
    state(user, page, "Refresh, ready")
    text = published(user, page, home / "skills" / "sl-ours-2")
    assert text.endswith(BODY.replace("Rule 1.", "Rule 1. Mine.\nTheirs 1.").replace("Rule 9.", "Theirs 9."))

    push(user, "Repoint…", page.banners)
    answer(user, window, "Repoint")
    user.until(lambda: "Pointed 1" in page.banners.text("outcome"))
    assert crons.run_now(job_id)["ok"]
    assert any("Rule 1. Mine." in (sent := json.dumps(body)) and "Theirs 9." in sent for body in providers.bodies())
    push(user, "Undo", page.banners)
    user.until(lambda: not page.working and not page.detail.layer.repointed)
    assert read_jobs(workspace.home).find(job_id).skills == ("deploy",)


def test_edit_your_copy_opens_the_editor_whether_or_not_the_skill_is_on_show(bench, open_window, user):
    bench.start()
    window = open_window("layers")
    page = window.page
    for _ in range(2):
        window.go("layers")
        state(user, page, "Up to date")
        user.press("ctrl+e")
        panel = user.until(lambda: window.page_id == "skills" and window.page.file_panel)
        user.until(lambda panel=panel: panel.mode == "edit")
        assert panel.target.title == "sl-mine/SKILL.md"
        panel.cancel()


def test_an_edit_in_place_moves_into_a_layer(shipped, home, workspace, open_window, user):
    installed = home / "skills" / "ops" / "deploy"
    SkillChanges(workspace.home).look()
    edit(installed, "Rule 1.", "Mine 1.")
    edit(shipped, "Rule 5.", "Theirs 5.")
    window = open_window("layers")
    page = window.page
    user.until(lambda: page.edited_skill)
    assert [(item.title, item.group) for item in page.list.visible_items] == [("deploy", "No longer updated by Hermes")]
    push(user, "Move the edit into a layer")
    state(user, page, "Moved edit, ready")
    text = published(user, page, home / "skills" / "sl-deploy")
    assert "Mine 1." in text and "Theirs 5." in text
    push(user, "Restore the shipped skill…")
    answer(user, window, "Restore")
    state(user, page, "Up to date")
    assert read(installed) == read(shipped)


def test_conflicts_are_resolved_by_keyboard_and_outlast_a_stale_candidate(bench, open_window, user):
    copy = bench.conflict()
    window = open_window("layers")
    page = state(user, window.page, "Update available")
    pane = page.review_pane.three_way
    user.press("ctrl+r")
    state(user, page, "Conflicts in 1 file")
    user.press("F7", "alt+2")
    user.until(lambda: [each.taken for each in pane.conflicts] == ["", "theirs"] and not page.working)
    user.press("alt+4", "ctrl+a")
    user.type("Ours 2.")

    edit(copy, "Rule 4.", "Mine 4.")
    state(user, page, "Stale")
    assert (pane.editor.text(), bool(page.unfinished_work())) == ("Ours 2.", True)
    user.press("ctrl+Return")
    user.until(lambda: not page.working and not page.reviewing.candidate.conflicts)
    assert not page.commands["layers.publish"].isEnabled()
    push(user, "Prepare it again")
    state(user, page, "Refresh, ready")
    wanted = BODY
    for line in ("Ours 2.", "Mine 4.", "Theirs 5.", "Theirs 8."):
        wanted = wanted.replace(f"Rule {line[-2:]}", line)
    assert published(user, page, bench.skills / "sl-mine-2").endswith(wanted)


def test_whole_files_take_a_side_are_deleted_or_replaced(home, tmp_path, open_window, user):
    bench = Bench(home, {"a.png": b"\0base", "b.md": "base\n", "c.md": "base\n", "d.md": "base\n"})
    write(bench.start(), {"a.png": b"\0mine", "b.md": "mine\n", "c.md": "mine\n", "d.md": "mine\n", "e.md": "mine\n"})
    write(bench.source, {"a.png": b"\0theirs", "b.md": None, "c.md": "theirs\n", "d.md": "theirs\n", "e.md": "other\n"})
    window = open_window("layers")
    page = state(user, window.page, "Update available")
    push(user, "Refresh")
    state(user, page, "Conflicts in 5 files")
    push(user, "Take theirs")
    state(user, page, "Conflicts in 4 files")
    assert page.review_pane.diff.summary.text().endswith("+1 −1")
    push(user, "Delete it")
    state(user, page, "Conflicts in 3 files")
    from_menu(user, "Whole file", "Edit it")
    user.press("ctrl+a")
    user.type("typed")
    user.press("ctrl+Return")
    state(user, page, "Conflicts in 2 files")
    from_menu(user, "Whole file", "Replace it with a file…")
    user.focus(user.find(QFileDialog, within=window))
    user.type(f"{write(tmp_path, {'new.md': 'replaced'}) / 'new.md'}\n")
    user.focus(window)
    state(user, page, "Conflicts in 1 file")
    from_menu(user, "Whole file", "Take yours")
    state(user, page, "Refresh, ready")
    published(user, page, bench.skills / "sl-mine-2")
    files = read(bench.skills / "sl-mine-2")
    del files["SKILL.md"]
    assert files == {"a.png": b"\0theirs", "c.md": b"typed", "d.md": b"replaced", "e.md": b"mine\n"}


def test_a_collision_names_its_rival_and_a_choice_of_mode_keeps_all_lines(home, open_window, user):
    bench = Bench(home, {"run.sh": "a\nb\nc\n"})
    copy = write(bench.start(), {"Notes.md": "mine", "run.sh": "A\nb\nc\n"})
    write(bench.source, {"notes.md": "theirs", "run.sh": "a\nb\nC\n"})
    (copy / "run.sh").chmod(0o744)
    (bench.source / "run.sh").chmod(0o755)
    bench.layers.refresh("Mine")
    page = state(user, open_window("layers").page, "Conflicts in 3 files")
    assert "collides with notes.md" in page.review_pane.banners.text("conflict")
    push(user, "Delete yours")
    state(user, page, "Conflicts in 1 file")
    push(user, "Take theirs")
    published(user, page, merged := bench.skills / "sl-mine-2")
    assert read(merged).items() >= {"notes.md": b"theirs", "run.sh": b"A\nb\nC\n"}.items()
    assert ("Notes.md" in read(merged), (merged / "run.sh").stat().st_mode & 0o111) == (False, 0o111)


def test_a_candidate_changed_elsewhere_is_not_published_unseen(bench, open_window, user):
    prepared = bench.layers.derive("notes", "Mine")
    page = state(user, open_window("layers").page, "First copy, ready")
    bench.layers.resolve(prepared["candidate_id"], 1, "SKILL.md", "replacement", read(bench.source)["SKILL.md"] + b"x")
    user.until(lambda: page.view.banners.text("outside"))
    assert not page.commands["layers.publish"].isEnabled()
    push(user, "Show it")
    user.until(lambda: page.reviewing.candidate.revision == 2)
    assert published(user, page, bench.skills / "sl-mine").endswith("x")


def test_derive_checkpoint_roll_back_and_forget(bench, home, open_window, user):
    add_skill(bench.skills, "linked").with_name("link").symlink_to(bench.source / "SKILL.md")
    write_routes(home, a={"skills": ["notes"]}, b={"skills": ["notes"]})
    window = open_window("layers")
    page = window.page
    push(user, "Derive from a skill")
    user.find(Picker, within=window)
    user.type("linked\n")
    answer(user, window, "Derive")
    assert "link is a link" in user.until(lambda: page.banners.text("error"))
    user.press("ctrl+n")
    user.find(Picker, within=window)
    user.type("notes\n")
    answer(user, window, "Derive")
    published(user, page, copy := bench.skills / "sl-notes")

    push(user, "Repoint…", page.banners)
    user.click(user.find(QCheckBox, "Webhook: b", window))
    answer(user, window, "Repoint")
    user.until(lambda: "Pointed 1" in page.banners.text("outcome"))
    assert [route.skills for route in read_routes(bench.home).routes] == [("sl-notes",), ("notes",)]

    edit(copy, "Rule 1.", "Good 1.")
    user.press("ctrl+s")
    answer(user, window, "Make checkpoint", "It works")
    user.until(lambda: page.detail.layer.checkpoints)
    edit(copy, "Good 1.", "Bad 1.")
    push(user, "Roll back to it: It works")
    state(user, page, "Rollback, ready")
    assert "Good 1." in published(user, page, bench.skills / "sl-notes-2")
    assert "Bad 1." in (copy / "SKILL.md").read_text()

    from_menu(user, "More for this layer", "Forget this layer")
    answer(user, window, "Forget")
    user.until(lambda: not page.list.visible_items)
    assert sorted(path.name for path in bench.skills.glob("sl-*")) == ["sl-notes", "sl-notes-2"]
    push(user, "Restore a layer from the trash")
    user.find(Picker, within=window)
    user.type("notes\n")
    assert user.until(lambda: page.detail).layer.checkpoints[0].note == "It works"


def test_an_external_skill_is_derived_from_the_skills_page(home, tmp_path, open_window, user):
    source = add_skill(tmp_path / "team", "ship").parent
    write(home, {"config.yaml": json.dumps({"skills": {"external_dirs": [str(source.parent)]}})})
    before, window = read(source), open_window("skills")
    user.until(lambda: window.page.shown)
    push(user, "Derive a layer")
    answer(user, window, "Derive")
    assert "name: sl-ship\n" in published(user, window.page, home / "skills" / "sl-ship")
    assert read(source) == before


def test_the_plugins_store_is_offered_and_imported(bench, home, open_window, user):
    export = plugin_store(home)
    page = open_window("layers").page
    push(user, "Import")
    assert state(user, page, "Up to date").detail.layer.preferred == export.name


def test_a_rewritten_and_a_deleted_skill_are_restored(bench, open_window, user):
    other = add_skill(bench.skills, "ops/ship").parent
    before = read(bench.skills)
    page = open_window("skills").page
    user.until(lambda: len(SkillChanges(bench.home).known()) == 2)
    choose(user, page.list, "writing/notes")
    edit(bench.source, "Rule 1.", "The agent's 1.")
    user.until(lambda: page.shown and "The agent's 1." in page.shown.text and not page.background.busy)
    push(user, "See what changed")
    files = user.find(FilesPane, within=page)
    assert "The agent's 1." in user.until(lambda: files.files)["SKILL.md"].texts[1]
    push(user, "Restore")
    user.until(lambda: "The agent's 1." not in page.shown.text and not page.background.busy)
    assert read(bench.skills) == before

    shutil.rmtree(other)
    choose(user, page.list, "deleted:ops/ship")
    user.until(lambda: not page.background.busy)
    push(user, "Restore")
    user.until(lambda: page.shown and page.shown.skill.name == "ship")
    assert read(bench.skills) == before


def test_a_deleted_skill_goes_to_the_trash_and_comes_back_with_what_is_missing_named(bench, open_window, user):
    other = write(add_skill(bench.skills, "ops/ship").parent, {"node_modules/a.js": ""})
    window = open_window("skills")
    page = window.page
    user.until(lambda: len(SkillChanges(bench.home).known()) == 2)
    shutil.rmtree(other)
    choose(user, page.list, "deleted:ops/ship")
    user.until(lambda: not page.background.busy)
    push(user, "Move to the trash")
    user.until(lambda: len(page.list.visible_items) == 1)
    from_menu(user, "More actions", "Restore a skill from the trash")
    user.find(Picker, within=window)
    user.type("ship\n")
    user.until(lambda: page.shown and page.shown.skill.name == "ship")
    assert "no copy of node_modules/" in page.banners.text("restored")


def test_a_review_shows_its_warning_and_a_discard_is_undone(bench, open_window, user):
    edit(bench.source, "Rule 1.", "Run ~/.hermes/skills/writing/notes/scripts/fetch.py")
    candidate = bench.layers.derive("notes")["candidate_id"]
    page = open_window("layers").page
    assert "SKILL.md (line 6)" in user.until(lambda: page.view.banners.text("warnings"))
    push(user, "Discard")
    user.until(lambda: not page.list.visible_items)
    push(user, "Undo", page.banners)
    assert user.until(lambda: page.reviewing).candidate.id == candidate
