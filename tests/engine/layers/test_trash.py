import json
import shutil
import time

import pytest

from engine.errors import InvalidInput
from engine.layers import skill_changes
from engine.layers.skill_changes import SkillChanges
from engine.layers.trash import bring_back, find_in_trash, list_trash
from engine.layers.trees import MAX_FILE_BYTES
from tests.support.layers import edit, read, write
from tests.support.skills import add_skill

ID = "writing/notes"


@pytest.fixture
def days_later(monkeypatch):
    now = time.time()
    return lambda days: monkeypatch.setattr(time, "time", lambda: now + days * 86400)


def restored(bench, wanted):
    return bring_back(bench.home, find_in_trash(bench.home, wanted))


def mark_seen(bench):
    tracker = SkillChanges(bench.home)
    tracker.mark_seen(ID, tracker.look()[ID].latest)


def test_a_forgotten_layer_comes_back_with_its_checkpoints(bench, days_later):
    copy = bench.start()
    edit(copy, "Rule 1.", "Only in the checkpoint.")
    point = bench.layers.checkpoint("Mine").checkpoint_id
    shutil.rmtree(copy)
    bench.layers.forget("Mine")
    days_later(29)
    bench.start("Other")
    restored(bench, "mine")
    assert b"Only in the checkpoint." in read(bench.publish(bench.layers.rollback("Mine", point)))["SKILL.md"]
    assert list_trash(bench.home) == []


@pytest.mark.parametrize("forget", [False, True])
def test_a_discarded_candidate_comes_back_with_its_resolutions(bench, forget):
    bench.conflict()
    prepared = bench.layers.refresh("Mine")
    bench.resolve(prepared, "SKILL.md", "replacement", b"Typed by hand.\n", number=1)
    trash_id = bench.layers.discard(prepared.candidate_id).trash_id
    point = bench.layers.checkpoint("Mine").checkpoint_id
    if forget:
        bench.layers.forget("Mine")
    restored(bench, trash_id)
    bench.resolve(prepared, "SKILL.md", "source", number=2)
    assert b"Typed by hand." in read(bench.publish(prepared))["SKILL.md"]
    assert [each.id for each in bench.reports.status("Mine").checkpoints] == [point]
    assert list_trash(bench.home) == []


def test_resolutions_that_no_longer_apply_go_to_the_trash(bench):
    bench.conflict()
    prepared = bench.layers.refresh("Mine")
    bench.resolve(prepared, "SKILL.md", "replacement", b"Typed by hand.\n", number=1)
    edit(bench.source, "Theirs 2.", "Theirs again 2.")
    assert "Typed by hand." not in repr(bench.diff(bench.layers.prepare_again(prepared.candidate_id)))
    restored(bench, "Mine")
    assert "Typed by hand." in repr(bench.diff(prepared))


def test_after_thirty_days_the_store_is_freed(bench, days_later):
    bench.layers.discard(bench.layers.derive("notes", "Draft").candidate_id)
    SkillChanges(bench.home).look()
    shutil.rmtree(bench.source)
    mark_seen(bench)
    assert sorted(item.kind for item in list_trash(bench.home)) == ["candidate", "skill"]
    days_later(31)
    bench.layers.store.drop_unused_snapshots()
    SkillChanges(bench.home).look()
    assert list_trash(bench.home) == []
    assert read(bench.layers.store.folder) == read(bench.home.data_dir / "seen" / "snapshots") == {}


def test_a_large_skill_that_was_deleted_and_marked_as_seen_comes_back_whole(bench, clew):
    files = {f"references/{number}.md": f"Page {number}" for number in range(300)}
    before = read(write(bench.source, files | {"templates/starter/SKILL.md": "No skill of its own."}))
    clew("layers", "changes")
    shutil.rmtree(bench.source)
    assert clew("layers", "changes", "--mark-seen", "--json").json["data"][0]["state"] == "deleted"
    assert clew("layers", "changes", "--json").json["data"] == []
    assert [item["kind"] for item in clew("layers", "trash", "--json").json["data"]] == ["skill"]
    assert clew("layers", "restore", "notes", "--json").json["data"] == {"id": ID, "name": "notes", "missing": []}
    assert read(bench.source) == before


def test_a_restore_names_what_it_could_not_put_back(bench, clew):
    write(bench.source, {"model.bin": b"x" * (MAX_FILE_BYTES + 1), "node_modules/a/b.js": "", ".git/HEAD": "", "a": ""})
    clew("layers", "changes")
    shutil.rmtree(bench.source)
    said = clew("layers", "restore", "notes").out
    assert said.strip() == "Restored only part of notes. Clew had no copy of .git/, model.bin, node_modules/."
    assert sorted(read(bench.source)) == ["SKILL.md", "a"]


def test_a_skill_past_the_limits_says_that_only_its_text_came_back(bench, monkeypatch):
    monkeypatch.setattr(skill_changes, "MAX_TRACKED_FILES", 3)
    write(bench.source, {str(number): "" for number in range(3)})
    SkillChanges(bench.home).look()
    shutil.rmtree(bench.source)
    mark_seen(bench)
    assert "no copy of its files other than SKILL.md" in restored(bench, ID).message


def test_every_version_that_was_put_aside_comes_back(bench):
    tracker, versions = SkillChanges(bench.home), []
    tracker.look()
    for number in range(1, 4):
        versions.append(read(bench.source))
        edit(bench.source, f"Rule {number}.", "Changed.")
        mark_seen(bench)
    versions.append(read(write(bench.source, {"new.md": "Unwanted, it seemed."})))
    tracker.restore(ID, tracker.look()[ID].latest)
    with pytest.raises(InvalidInput, match="several"):
        restored(bench, "notes")
    for version in versions:
        wanted = {path: file.data for path, file in tracker.snapshots.get(tracker.put_aside()[0].snapshot).items()}
        restored(bench, tracker.put_aside()[0].id)
        assert read(bench.source) == wanted == version


def test_a_deleted_skill_outlives_a_new_one_in_its_place_and_a_hundred_other_deletions(bench):
    before, tracker = read(bench.source), SkillChanges(bench.home)
    for number in range(120):
        add_skill(bench.skills, f"many/{number}-skill")
    tracker.look()
    shutil.rmtree(bench.skills)
    assert sum(each.gone for each in tracker.look().values()) == 121
    add_skill(bench.skills, ID, body="A stranger.")
    mark_seen(bench)
    restored(bench, ID)
    assert read(bench.source) == before


def test_an_index_of_the_first_release_opens(bench):
    tracker, before = SkillChanges(bench.home), read(bench.source)
    latest = tracker.look()[ID].latest
    entry = {"id": ID, "name": "notes", "seen": latest, "latest": latest, "gone": True, "left_out": ["*"]}
    write(bench.home.data_dir, {"seen/index.json": json.dumps({"version": 1, "skills": {ID: entry}})})
    shutil.rmtree(bench.source)
    assert tracker.restore(ID, latest).missing == ("*",)
    assert read(bench.source) == before
