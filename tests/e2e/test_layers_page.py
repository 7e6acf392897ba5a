import json
import shutil

import pytest
from PySide6.QtWidgets import QFileDialog

from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.webhooks import read_routes
from engine.layers.skill_changes import SkillChanges
from tests.support.crons import in_hermes, write_routes
from tests.support.layers import BODY, Bench, edit, plugin_store, read, write
from tests.support.pages.layers import LayersUser
from tests.support.pages.skills import SkillsUser
from tests.support.skills import add_skill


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


@pytest.fixture
def open_pages(open_window, user):
    """Opens a window at one of the two pages, and gives the Layers page and the Skills page."""

    def open_(page_id):
        window = open_window(page_id)
        return LayersUser(window, user), SkillsUser(window, user)

    return open_


def test_a_bundled_skill_is_edited_updated_and_its_cron_repointed(
    shipped, home, workspace, providers, open_pages, user
):
    crons = CronEditor(workspace.home, workspace.bridge)
    job_id = crons.create("every 2h", "Nightly", "Deploy.", skills=["deploy"])
    page, skills = open_pages("skills")
    skills.wait_for("deploy")
    page.push("Customise")
    user.until(lambda: skills.is_on_show and skills.title == "sl-deploy")
    user.until(lambda: skills.file_panel and skills.file_panel.mode == "edit")
    user.press("ctrl+Home", *["Down"] * 5, "End")
    user.type(" Mine.")
    user.press("ctrl+Return")
    user.until(lambda: "Rule 1. Mine." in (home / "skills" / "sl-deploy" / "SKILL.md").read_text())

    edit(shipped, "Rule 1.", "Theirs 1.")
    edit(shipped, "Rule 9.", "Theirs 9.")
    update_skills(home)
    user.until(lambda: "Update" in next(item.badge for item in skills.rows if item.id == "sl-deploy"))
    user.until(lambda: "Updated: deploy" in page.rail_alert)
    page.push("Update")
    page.wait_for("Conflicts in 1 file")
    assert not page.can("layers.publish")
    page.push("Take both")
    page.wait_for("Update, ready")
    text = page.publish(home / "skills" / "sl-deploy-2")
    assert text.endswith(BODY.replace("Rule 1.", "Rule 1. Mine.\nTheirs 1.").replace("Rule 9.", "Theirs 9."))

    assert "So does Nightly. Disabled sl-deploy." in page.banner("outcome")
    assert crons.run_now(job_id)["ok"]
    assert any("Rule 1. Mine." in (sent := json.dumps(body)) and "Theirs 9." in sent for body in providers.bodies())
    page.push_in_banner("Undo")
    page.wait_for("Update available")
    user.until(lambda: "Theirs 9." in "".join(page.source_update))
    assert read_jobs(workspace.home).find(job_id).skills == ("sl-deploy",)


def test_edit_your_copy_opens_the_editor_whether_or_not_the_skill_is_on_show(bench, open_pages, user):
    bench.start()
    page, skills = open_pages("layers")
    for _ in range(2):
        page.window.go("layers")
        page.wait_for("Up to date")
        user.press("ctrl+e")
        panel = user.until(lambda: skills.is_on_show and skills.file_panel)
        user.until(lambda panel=panel: panel.mode == "edit")
        assert panel.target.title == "sl-mine/SKILL.md"
        panel.cancel()


def test_an_edit_in_place_moves_into_a_layer(shipped, home, workspace, open_pages, user):
    installed = home / "skills" / "ops" / "deploy"
    SkillChanges(workspace.home).look()
    edit(installed, "Rule 1.", "Mine 1.")
    edit(shipped, "Rule 5.", "Theirs 5.")
    page, _ = open_pages("layers")
    user.until(lambda: page.rows)
    assert [(item.title, item.group) for item in page.rows] == [("deploy", "No longer updated by Hermes")]
    page.push("Customise")
    page.wait_for("First copy, ready")
    text = page.publish(home / "skills" / "sl-deploy")
    assert "Mine 1." in text and "Theirs 5." in text
    page.push("Restore the original…")
    page.answer("Restore")
    page.wait_for("Up to date")
    assert read(installed) == read(shipped)


def test_conflicts_are_resolved_by_keyboard_and_outlast_a_stale_candidate(bench, open_pages, user):
    copy = bench.conflict()
    page, _ = open_pages("layers")
    page.wait_for("Update available")
    user.press("ctrl+r")
    page.wait_for("Conflicts in 1 file")
    user.press("F7", "alt+2")
    user.until(lambda: page.sides_taken == ["", "theirs"])
    user.press("alt+4", "ctrl+a")
    user.type("Ours 2.")

    edit(copy, "Rule 4.", "Mine 4.")
    page.wait_for("Out of date")
    assert (page.typed_for_conflict, page.has_unsaved_text) == ("Ours 2.", True)
    user.press("ctrl+Return")
    user.until(lambda: page.state == "Out of date" and not page.has_unsaved_text)
    assert not page.can("layers.publish")
    page.push("Merge again")
    page.wait_for("Update, ready")
    wanted = BODY
    for line in ("Ours 2.", "Mine 4.", "Theirs 5.", "Theirs 8."):
        wanted = wanted.replace(f"Rule {line[-2:]}", line)
    assert page.publish(bench.skills / "sl-mine-2").endswith(wanted)


def test_whole_files_take_a_side_are_deleted_or_replaced(home, tmp_path, open_pages, user):
    bench = Bench(home, {"a.png": b"\0base", "b.md": "base\n", "c.md": "base\n", "d.md": "base\n"})
    write(bench.start(), {"a.png": b"\0mine", "b.md": "mine\n", "c.md": "mine\n", "d.md": "mine\n", "e.md": "mine\n"})
    write(bench.source, {"a.png": b"\0theirs", "b.md": None, "c.md": "theirs\n", "d.md": "theirs\n", "e.md": "other\n"})
    page, _ = open_pages("layers")
    page.wait_for("Update available")
    page.push("Update")
    page.wait_for("Conflicts in 5 files")
    page.push("Take theirs")
    page.wait_for("Conflicts in 4 files")
    assert page.diff_summary.endswith("+1 −1")
    page.push("Delete it")
    page.wait_for("Conflicts in 3 files")
    page.from_menu("Whole file", "Edit it")
    user.press("ctrl+a")
    user.type("typed")
    user.press("ctrl+Return")
    page.wait_for("Conflicts in 2 files")
    page.from_menu("Whole file", "Replace it with a file…")
    user.focus(user.find(QFileDialog, within=page.window))
    user.type(f"{write(tmp_path, {'new.md': 'replaced'}) / 'new.md'}\n")
    user.focus(page.window)
    page.wait_for("Conflicts in 1 file")
    page.from_menu("Whole file", "Take yours")
    page.wait_for("Update, ready")
    page.publish(bench.skills / "sl-mine-2")
    files = read(bench.skills / "sl-mine-2")
    del files["SKILL.md"]
    assert files == {"a.png": b"\0theirs", "c.md": b"typed", "d.md": b"replaced", "e.md": b"mine\n"}


def test_a_collision_names_its_rival_and_a_choice_of_mode_keeps_all_lines(home, open_pages, user):
    bench = Bench(home, {"run.sh": "a\nb\nc\n"})
    copy = write(bench.start(), {"Notes.md": "mine", "run.sh": "A\nb\nc\n"})
    write(bench.source, {"notes.md": "theirs", "run.sh": "a\nb\nC\n"})
    (copy / "run.sh").chmod(0o744)
    (bench.source / "run.sh").chmod(0o755)
    bench.layers.refresh("Mine")
    page, _ = open_pages("layers")
    page.wait_for("Conflicts in 3 files")
    assert "collides with notes.md" in page.conflict_explained
    page.push("Delete yours")
    page.wait_for("Conflicts in 1 file")
    page.push("Take theirs")
    page.publish(merged := bench.skills / "sl-mine-2")
    assert read(merged).items() >= {"notes.md": b"theirs", "run.sh": b"A\nb\nC\n"}.items()
    assert ("Notes.md" in read(merged), (merged / "run.sh").stat().st_mode & 0o111) == (False, 0o111)


def test_a_candidate_changed_elsewhere_is_not_published_unseen(bench, open_pages, user):
    prepared = bench.layers.derive("notes", "Mine")
    page, _ = open_pages("layers")
    page.wait_for("First copy, ready")
    bench.layers.resolve(prepared.candidate_id, 1, "SKILL.md", "replacement", read(bench.source)["SKILL.md"] + b"x")
    user.until(lambda: page.notice("outside"))
    assert not page.can("layers.publish")
    page.push("Show it")
    user.until(lambda: page.reviewed_texts[1].endswith("x"))
    assert page.publish(bench.skills / "sl-mine").endswith("x")


def test_use_only_a_copy_save_a_version_go_back_and_forget(bench, home, open_pages, user):
    add_skill(bench.skills, "linked").with_name("link").symlink_to(bench.source / "SKILL.md")
    write_routes(home, a={"skills": ["notes"]}, b={"skills": ["notes"]})
    page, skills = open_pages("layers")
    page.push("Customise a skill")
    page.pick("linked")
    assert "link is a link" in user.until(lambda: skills.banner("error"))
    copy = bench.start("notes")
    page.window.go("layers")
    assert "the agent is offered notes" in user.until(lambda: page.notice("state"))
    page.push("Use only this copy")
    user.until(lambda: "Disabled notes" in page.banner("outcome"))
    assert [route.skills for route in read_routes(bench.home).routes] == [("sl-notes",), ("sl-notes",)]

    edit(copy, "Rule 1.", "Good 1.")
    user.press("ctrl+s")
    page.answer("Save", "It works")
    user.until(lambda: page.inspector_offers("Go back to it: It works"))
    edit(copy, "Good 1.", "Bad 1.")
    page.push("Go back to it: It works")
    page.wait_for("Earlier version, ready")
    assert "Good 1." in page.publish(bench.skills / "sl-notes-2")
    assert "Bad 1." in (copy / "SKILL.md").read_text()

    page.from_menu("More for this copy", "Forget this copy")
    page.answer("Forget")
    user.until(lambda: not page.rows)
    assert sorted(path.name for path in bench.skills.glob("sl-*")) == ["sl-notes", "sl-notes-2"]
    page.push("Restore a copy from the trash")
    page.pick("notes")
    assert user.until(lambda: page.inspector_offers("Go back to it: It works"))


def test_an_external_skill_is_customised_from_the_skills_page(home, tmp_path, open_pages, user):
    source = add_skill(tmp_path / "team", "ship").parent
    write(home, {"config.yaml": json.dumps({"skills": {"external_dirs": [str(source.parent)]}})})
    before = read(source)
    page, skills = open_pages("skills")
    skills.wait_for("ship")
    page.push("Customise")
    skills.wait_for("sl-ship")
    assert "name: sl-ship\n" in (home / "skills" / "sl-ship" / "SKILL.md").read_text()
    skills.push_in_banner("Undo")
    user.until(lambda: [item.title for item in skills.rows if "disabled" in item.badge.lower()] == ["sl-ship"])
    assert read(source) == before


def test_the_plugins_store_is_offered_and_imported(bench, home, open_pages, user):
    export = plugin_store(home)
    page, _ = open_pages("layers")
    page.push("Import")
    assert export.name in page.wait_for("Up to date").rows[0].keywords


def test_a_rewritten_and_a_deleted_skill_are_restored(bench, open_pages, user):
    other = add_skill(bench.skills, "ops/ship").parent
    before = read(bench.skills)
    _, page = open_pages("skills")
    user.until(lambda: len(SkillChanges(bench.home).known()) == 2)
    page.click_row("writing/notes")
    edit(bench.source, "Rule 1.", "The agent's 1.")
    user.until(lambda: "The agent's 1." in page.document and page.is_idle)
    page.push("See what changed")
    user.until(lambda: "The agent's 1." in page.what_changed[1])
    page.push("Restore")
    user.until(lambda: "The agent's 1." not in page.document and page.is_idle)
    assert read(bench.skills) == before

    shutil.rmtree(other)
    page.click_row("deleted:ops/ship")
    user.until(lambda: page.is_idle)
    page.push("Restore")
    page.wait_for("ship")
    assert read(bench.skills) == before


def test_a_deleted_skill_goes_to_the_trash_and_comes_back_with_what_is_missing_named(bench, open_pages, user):
    other = write(add_skill(bench.skills, "ops/ship").parent, {"node_modules/a.js": ""})
    _, page = open_pages("skills")
    user.until(lambda: len(SkillChanges(bench.home).known()) == 2)
    shutil.rmtree(other)
    page.click_row("deleted:ops/ship")
    user.until(lambda: page.is_idle)
    page.push("Move to the trash")
    user.until(lambda: len(page.rows) == 1)
    page.from_menu("More actions", "Restore a skill from the trash")
    page.pick("ship")
    page.wait_for("ship")
    assert "no copy of node_modules/" in page.banner("restored")


def test_a_review_shows_its_warning_and_a_discard_is_undone(bench, open_pages, user):
    edit(bench.source, "Rule 1.", "Run ~/.hermes/skills/writing/notes/scripts/fetch.py")
    candidate = bench.layers.derive("notes").candidate_id
    page, _ = open_pages("layers")
    assert "SKILL.md (line 6)" in user.until(lambda: page.notice("warnings"))
    page.push("Discard")
    user.until(lambda: not page.rows)
    page.push_in_banner("Undo")
    page.wait_for("First copy, ready")
    assert bench.reports.status("notes").waiting == candidate


def test_any_file_of_a_review_opens_and_an_edit_keeps_its_secret(home, open_pages, user):
    secret = "ghp_" + "A1" * 18
    bench = Bench(home, {"a.md": "First.\n", "secrets.md": f"Use {secret}\n"})
    bench.layers.derive("notes", f"Mine {secret}")
    page, _ = open_pages("layers")
    assert page.wait_for("First copy, ready").rows[0].title == "Mine [REDACTED]"
    page.review_file("secrets.md")
    page.from_menu("Whole file", "Edit it")
    user.press("ctrl+End")
    user.type("Twice.")
    user.press("ctrl+Return")
    user.until(lambda: not page.has_unsaved_text)
    assert page.reviewed_file == "secrets.md"
    page.push("Confirm")
    [copy] = user.until(lambda: list(bench.skills.glob("sl-*")))
    assert read(copy)["secrets.md"] == f"Use {secret}\nTwice.".encode()
