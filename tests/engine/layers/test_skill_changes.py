import hashlib
import shutil

import pytest

from engine.errors import Conflict, Refused
from engine.layers import skill_changes as module
from engine.layers.errors import LayerError
from engine.layers.skill_changes import SkillChanges
from engine.layers.trees import MAX_FILE_BYTES
from tests.support.layers import edit, read, write
from tests.support.skills import add_skill

ID = "writing/notes"


@pytest.fixture
def seen(bench):
    write(bench.source, {"references/a.md": "a\r\n", "logo": b"\0"})
    tracker = SkillChanges(bench.home)
    assert tracker.look()[ID].state == ""
    return tracker


def changes(seen, skill_id=ID):
    return {change.path: change.change for change in seen.changes(seen.look()[skill_id])}


def test_changes_add_up_until_they_are_restored_and_that_can_be_undone(bench, seen):
    before = read(bench.source)
    edit(bench.source, "Rule 1.", "Rule x.")
    assert changes(seen) == {"SKILL.md": "modified"}
    after = read(write(bench.source, {"references/a.md": None, "new/b.md": "b"}))
    assert changes(seen) == {"SKILL.md": "modified", "references/a.md": "deleted", "new/b.md": "added"}
    seen.restore(ID, seen.look()[ID].latest)
    tracked = seen.look()[ID]
    assert (read(bench.source), tracked.state) == (before, "")
    seen.restore(ID, tracked.latest, tracked.earlier)
    assert read(bench.source) == after


def test_a_change_that_was_not_shown_is_neither_overwritten_nor_marked(bench, seen):
    edit(bench.source, "Rule 1.", "First.")
    shown = seen.look()[ID].latest
    edit(bench.source, "Rule 2.", "Second.")
    for act in (seen.restore, seen.mark_seen):
        with pytest.raises(Conflict):
            act(ID, shown)
        latest = seen.look()[ID].latest
    seen.mark_seen(ID, latest)
    assert changes(seen) == {} and "Second." in (bench.source / "SKILL.md").read_text()


@pytest.mark.parametrize("delete", [lambda folder: shutil.rmtree(folder.parent), lambda f: (f / "SKILL.md").unlink()])
def test_a_deleted_skill_comes_back(bench, seen, delete):
    before = read(bench.skills)
    delete(bench.source)
    tracked = seen.look()[ID]
    assert tracked.state == "deleted"
    seen.restore(ID, tracked.latest)
    assert (read(bench.skills), seen.look()[ID].state) == (before, "")


def test_a_move_is_no_deletion(bench, seen):
    shutil.move(bench.source, bench.skills / "notes")
    edit(bench.skills / "notes", "Rule 1.", "Moved.")
    assert changes(seen, "notes") == {"SKILL.md": "modified"} and ID not in seen.known()


def test_the_users_own_save_is_no_news(bench, seen):
    before = (bench.source / "SKILL.md").read_bytes().decode()
    edit(bench.source, "Rule 1.", "Mine.")
    write(bench.source, {"logo": b"\0\0"})
    seen.note_own_edit(ID, before.encode(), before.replace("Rule 1.", "Mine.").encode())
    assert changes(seen) == {"logo": "modified"}


def test_what_is_past_the_bounds_is_left_alone(bench, seen, monkeypatch):
    write(bench.source, {"logo": b"x" * (MAX_FILE_BYTES + 1)})
    edit(bench.source, "Rule 1.", "Changed.")
    assert changes(seen) == {"SKILL.md": "modified"}
    seen.restore(ID, seen.look()[ID].latest)
    assert (bench.source / "logo").stat().st_size > MAX_FILE_BYTES
    monkeypatch.setattr(module, "BUDGET_BYTES", 1000)
    write(add_skill(bench.skills, "large").parent, {"data": "x" * 2000})
    assert list(seen.snapshots.get(seen.look()["large"].latest)) == ["SKILL.md"]
    assert changes(seen) == {}


def test_old_snapshots_are_dropped(bench, seen):
    for number in range(10):
        write(bench.source, {"logo": str(number)})
        seen.look()
    assert len(read(bench.home.data_dir / "seen" / "snapshots")) == 2


def test_restoring_never_writes_through_a_link(bench, seen, tmp_path):
    shutil.rmtree(bench.source / "references")
    (bench.source / "references").symlink_to(write(tmp_path / "outside", {"b.md": "b"}))
    with pytest.raises(LayerError, match="link"):
        seen.restore(ID, seen.look()[ID].latest)
    assert list(read(tmp_path / "outside")) == ["b.md"]


def test_an_external_skill_is_followed_but_not_written(bench, seen, tmp_path):
    folder = add_skill(tmp_path / "team", "deploy").parent
    bench.home.config_file.write_text(f"skills:\n  external_dirs: ['{folder.parent}']\n")
    seen.look()
    edit(folder, "Ship it", "Hold it")
    with pytest.raises(Refused):
        seen.restore(str(folder), seen.look()[str(folder)].latest)
    bench.home.config_file.unlink()
    assert seen.look()[str(folder)].state == "changed"


def test_a_snapshot_in_another_format_hides_no_other_skill(bench, seen):
    folder, foreign = bench.home.data_dir / "seen", b"[2, {}]\n"
    name = hashlib.sha256(foreign).hexdigest()
    write(folder / "snapshots", {name: foreign})
    edit(folder, seen.look()[ID].seen, name, "index.json")
    edit(bench.source, "Rule 1.", "Rule x.")
    add_skill(bench.skills, "zoo/new")
    assert set(seen.look()) == {ID, "zoo/new"}
    with pytest.raises(LayerError, match="Another version"):
        changes(seen)
