import os
import shutil

import pytest

from engine.errors import InvalidInput, NotFound
from engine.home.profiles import Home
from engine.layers.errors import LayerError
from engine.layers.layers import Layers
from engine.layers.reports import Reports
from engine.layers.review import ConflictLines
from tests.support.layers import Bench, edit, read, write
from tests.support.skills import add_skill

posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no execute bits.")


def refused(work, *arguments):
    with pytest.raises(LayerError) as error:
        work(*arguments)
    return error.value.code


def kinds(bench, prepared):
    return {conflict.path: conflict.kind for conflict in bench.diff(prepared).conflicts}


@posix
def test_only_publishing_writes_and_it_keeps_bytes_and_execute_bits(home):
    bench = Bench(home, {"scripts/run.sh": "#!/bin/sh\r\n", "assets/logo": b"\0\xff", "empty": ""})
    (bench.source / "scripts/run.sh").chmod(0o744)
    before, source = read(bench.skills), read(bench.source)
    prepared = bench.layers.derive("notes", "My notes")
    assert read(bench.skills) == before
    copy = bench.publish(prepared)
    assert copy == bench.skills / "sl-my-notes"
    assert read(copy) == source | {"SKILL.md": source["SKILL.md"].replace(b"name: notes", b"name: sl-my-notes")}
    assert [(copy / path).stat().st_mode & 0o111 for path in ("scripts/run.sh", "empty")] == [0o100, 0]
    assert read(bench.source) == source


def test_refresh_keeps_the_edit_takes_the_update_and_leaves_the_old_export(bench):
    first = bench.start()
    edit(first, "About notes.", "Mine.")
    edit(bench.source, "name: notes", 'name: "renamed"')
    edit(bench.source, "Rule 5.", "Theirs 5.")
    assert bench.reports.status("Mine").update_available
    before = read(first)
    second = bench.publish(bench.layers.refresh("Mine"))
    expected = before["SKILL.md"].replace(b"sl-mine", b"sl-mine-2").replace(b"Rule 5.", b"Theirs 5.")
    assert (read(first), read(second)) == (before, {"SKILL.md": expected})
    status = bench.reports.status("sl-mine")
    assert [export.preferred for export in status.exports] == [False, True]
    assert not status.update_available
    bench.layers.prefer("Mine", "sl-mine")
    assert bench.reports.status("Mine").update_available


def test_conflicts_block_publishing_until_each_is_resolved(bench):
    bench.conflict()
    prepared = bench.layers.refresh("Mine")
    hunks = bench.diff(prepared).conflicts[0].hunks
    assert hunks[1] == ConflictLines(number=2, base="Rule 8.\n", local="Mine 8.\n", source="Theirs 8.\n")
    bench.resolve(prepared, "SKILL.md", "both", number=1)
    assert refused(bench.publish, prepared) == "CONFLICTS_UNRESOLVED"
    bench.resolve(prepared, "SKILL.md", "source", number=2)
    assert bench.resolve(prepared, "SKILL.md", "undo", number=2).unresolved == ["SKILL.md"]
    bench.resolve(prepared, "SKILL.md", "replacement", b"Ours 8.", 2)
    text = (bench.publish(prepared) / "SKILL.md").read_text()
    assert "\nMine 2.\nTheirs 2.\n\nRule 3." in text and "Theirs 5." in text and "\nOurs 8.\n\nRule 9." in text


@posix
def test_every_kind_of_change_to_a_file(home):
    names = ("deleted", "kept", "revived", "bits", "script")
    bench = Bench(home, {"binary": b"\0", **dict.fromkeys(names, "a\nb\nc\n")})
    mine = {"deleted": None, "kept": "mine", "revived": None, "added": "mine\n", "binary": b"\0m", "script": "mine\n"}
    theirs = {"kept": None, "revived": "theirs", "added": "theirs\n", "binary": b"\0t", "new": "theirs"}
    copy = write(bench.start(), mine | {"bits": "A\nb\nc\n", "Case": "mine", "alike": "x"})
    write(bench.source, theirs | {"bits": "a\nb\nC\n", "case": "theirs", "alike": "x"})
    for path, mode in ((copy / "bits", 0o744), (bench.source / "bits", 0o755), (bench.source / "script", 0o755)):
        path.chmod(mode)
    prepared = bench.layers.refresh("Mine")
    assert kinds(bench, prepared) == {
        **dict.fromkeys(("kept", "revived"), "delete_modify"),
        **dict.fromkeys(("Case", "case"), "collision"),
        **{"added": "add_add", "binary": "binary", "bits": "mode"},
    }
    messages = {each.path: each.message for each in bench.diff(prepared).conflicts}
    assert "collides with Case." in messages["case"]
    assert "by its owner, theirs by everyone" in messages["bits"]
    assert messages["kept"] == "You changed this file; the original deleted it."
    takes = {"kept": "local", "revived": "delete", "case": "delete", "binary": "source", "bits": "source"}
    for path, take in (takes | {"added": "replacement"}).items():
        bench.resolve(prepared, path, take, b"ours")
    merged = bench.publish(prepared)
    files = read(merged)
    del files["SKILL.md"]
    assert files == {
        **{"kept": b"mine", "Case": b"mine", "added": b"ours", "binary": b"\0t", "new": b"theirs", "alike": b"x"},
        **{"bits": b"A\nb\nC\n", "script": b"mine\n"},
    }
    assert [(merged / path).stat().st_mode & 0o111 for path in ("bits", "script")] == [0o111, 0o111]


@pytest.mark.parametrize("change", ["source", "copy", "resolution", "hash", "another export"])
def test_only_what_was_reviewed_is_published(bench, change):
    copy = bench.start()
    prepared = bench.layers.refresh("Mine")
    review = bench.diff(prepared)
    {
        "source": lambda: write(bench.source, {"new.md": "x"}),
        "copy": lambda: edit(copy, "Rule 1.", "Rule one."),
        "resolution": lambda: bench.resolve(prepared, "SKILL.md", "local"),
        "hash": lambda: None,
        "another export": lambda: bench.publish(bench.layers.refresh("Mine")),
    }[change]()
    before, review_hash = read(bench.skills), "0" * 64 if change == "hash" else review.review_hash
    assert refused(bench.layers.publish, review.candidate_id, 1, review_hash) == "STALE_INPUT"
    assert read(bench.skills) == before


def test_preparing_again_keeps_the_resolutions_that_still_apply(bench):
    copy = bench.conflict()
    write(copy, {"both.md": "mine"})
    write(bench.source, {"both.md": "theirs"})
    prepared = bench.layers.refresh("Mine")
    for number in (1, 2):
        bench.resolve(prepared, "SKILL.md", "source", number=number)
    bench.resolve(prepared, "both.md", "replacement", b"ours")
    edit(copy, "Mine 2.", "Mine again.")
    assert bench.diff(prepared).state == "stale"
    again = bench.layers.prepare_again(prepared.candidate_id)
    assert [hunk.local for each in bench.diff(again).conflicts for hunk in each.hunks] == ["Mine again.\n"]
    bench.resolve(again, "SKILL.md", "local", number=1)
    files = read(bench.publish(again))
    assert b"Theirs 8." in files["SKILL.md"] and files["both.md"] == b"ours"


def test_rollback_brings_back_the_base_too(bench):
    copy = bench.start()
    edit(copy, "Rule 1.", "Mine 1.")
    checkpoint, kept = bench.layers.checkpoint("Mine").checkpoint_id, read(copy)["SKILL.md"]
    edit(bench.source, "Rule 9.", "Theirs 9.")
    shutil.rmtree(bench.publish(bench.layers.refresh("Mine")))
    assert "go back to one of its versions" in bench.reports.status("Mine").problem
    restored = bench.publish(bench.layers.rollback("Mine", checkpoint))
    assert read(restored) == {"SKILL.md": kept.replace(b"sl-mine", b"sl-mine-3")}
    assert "Theirs 9." in (bench.publish(bench.layers.refresh("Mine")) / "SKILL.md").read_text()


@pytest.mark.parametrize("squat", [lambda path: path.mkdir(), lambda path: add_skill(path.parent, "x/y", path.name)])
def test_a_name_that_was_taken_is_never_replaced(bench, squat):
    prepared = bench.layers.derive("notes", "Mine")
    squat(bench.skills / "sl-mine")
    before = read(bench.skills)
    assert refused(bench.publish, prepared) == "DESTINATION_EXISTS"
    assert read(bench.skills) == before
    assert bench.publish(bench.layers.prepare_again(prepared.candidate_id)).name == "sl-mine-2"


@pytest.mark.parametrize("content", [b"No frontmatter.\n", b"---\nname: x\ndescription: [\n---\nBody\n", b"\xff"])
def test_a_result_that_hermes_could_not_read_is_not_published(bench, content):
    prepared = bench.layers.derive("notes")
    assert "SKILL.md" in bench.resolve(prepared, "SKILL.md", "replacement", content).problem
    assert refused(bench.publish, prepared) == "INVALID_STATE"
    bench.resolve(prepared, "SKILL.md", "undo")
    assert bench.publish(prepared).name == "sl-notes"


def test_a_nested_skill_is_not_published_twice(bench):
    add_skill(bench.source, "inner")
    prepared = bench.layers.derive("writing/notes")
    assert "inner/SKILL.md" in prepared.problem
    bench.resolve(prepared, "inner/SKILL.md", "delete")
    assert list(read(bench.publish(prepared))) == ["SKILL.md"]


def test_bad_resolutions_change_nothing(bench):
    bench.conflict()
    prepared = bench.layers.refresh("Mine")
    for error, arguments in (
        (NotFound, ("../outside", "replacement")),
        (NotFound, ("SKILL.md", "local", b"", 3)),
        (InvalidInput, ("SKILL.md", "both")),
        (LayerError, ("SKILL.md", "delete")),
    ):
        with pytest.raises(error):
            bench.resolve(prepared, *arguments)
    assert bench.diff(prepared).revision == 1


def test_a_repeated_request_is_done_once(bench):
    once = Layers(bench.home, "one")
    assert once.derive("notes", "Mine") == once.derive("notes", "Mine")
    assert refused(once.derive, "notes", "Other") == "IDEMPOTENCY_CONFLICT"
    review = bench.reports.diff(bench.reports.status("Mine").waiting)
    request = (review.candidate_id, 1, review.review_hash)
    assert Layers(bench.home, "two").publish(*request) == Layers(bench.home, "two").publish(*request)
    assert [layer.copies for layer in bench.reports.layers()] == [["sl-mine"]]


def test_a_repeated_request_outlives_its_layer(bench):
    bench.start()
    derived = Layers(bench.home, "derive").derive("notes", "Draft")
    discard, forget = Layers(bench.home, "discard").discard, Layers(bench.home, "forget").forget
    assert discard(derived.candidate_id) == discard(derived.candidate_id)
    assert Layers(bench.home, "derive").derive("notes", "Draft") == derived
    forgotten = forget("Mine")
    assert bench.reports.layers() == []
    bench.start()
    assert forget("Mine") == forgotten
    assert [layer.label for layer in bench.reports.layers()] == ["Mine"]


def test_a_source_is_followed_to_another_category_but_not_to_a_namesake(bench):
    add_skill(bench.skills, "other/notes")
    bench.start()
    shutil.move(bench.source, bench.skills.parent / "aside")
    assert refused(bench.layers.refresh, "Mine") == "SOURCE_MOVED"
    shutil.move(bench.skills.parent / "aside", bench.skills / "notes")
    edit(bench.skills / "notes", "Rule 1.", "Moved 1.")
    assert "Moved 1." in (bench.publish(bench.layers.refresh("Mine")) / "SKILL.md").read_text()


def test_a_copy_with_the_sources_name_is_not_taken_for_the_source(bench):
    edit(bench.start(), "name: sl-mine", "name: notes")
    shutil.rmtree(bench.source)
    status = bench.reports.status("Mine")
    assert (status.source, status.update_available) == ("writing/notes", False)
    assert "no longer installed" in status.problem


def test_an_external_skill_is_derived_into_the_profile(bench, tmp_path):
    path = add_skill(tmp_path / "team", "deploy")
    bench.home.config_file.write_text(f"skills:\n  external_dirs: ['{tmp_path / 'team'}']\n")
    assert bench.publish(bench.layers.derive(str(path.parent))) == bench.skills / "sl-deploy"


def test_profiles_share_nothing(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("CLEW_DATA_DIR", str(tmp_path / "data"))
    prepared = Layers(bench.home).derive("notes")
    other = Reports(Home(bench.home.root, "work"))
    assert (other.layers(), other.sources(), len(bench.reports.layers())) == ([], [], 1)
    with pytest.raises(NotFound):
        other.diff(prepared.candidate_id)


def test_looking_writes_nothing(bench):
    before = read(bench.home.path)
    assert (bench.reports.layers(), bench.layers.recover(), len(bench.reports.sources())) == ([], [], 1)
    assert read(bench.home.path) == before


def test_a_damaged_layer_hides_no_other_and_keeps_its_snapshots(bench):
    bench.start("One")
    store = bench.layers.store
    [path], kept = store.folder.glob("*.json"), store.find("One").snapshots() - {""}
    path.write_text("{")
    edit(bench.source, "Rule 1.", "New.")
    bench.start("Two")
    assert [layer.label for layer in bench.reports.layers()] == ["Two"]
    assert str(path) in store.read_all()[1][0] and all(map(store.snapshots.get, kept))


def test_a_damaged_snapshot_is_never_published(bench):
    prepared = bench.layers.derive("notes")
    review = bench.diff(prepared)
    for path in (bench.layers.store.folder / "snapshots").iterdir():
        path.write_bytes(path.read_bytes().replace(b"Rule 1", b"Rule 0"))
    assert refused(bench.layers.publish, review.candidate_id, 1, review.review_hash) == "STORAGE_ERROR"


def test_discarding_and_forgetting_keep_the_skills(bench):
    bench.layers.discard(bench.layers.derive("notes", "Draft").candidate_id)
    copy = bench.start()
    bench.layers.forget("Mine")
    assert bench.reports.layers() == [] and (copy / "SKILL.md").exists()


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("Run `python ~/.hermes/skills/writing/notes/scripts/fetch.py`.", True),
        ("cd $HERMES_HOME/skills/writing/notes && ls", True),
        (r"python %SKILLS%\notes\scripts\fetch.py", True),
        ('skill_view("notes", file_path="scripts/fetch.py")', True),
        ("Run `python ${HERMES_SKILL_DIR}/scripts/fetch.py`, or scripts/fetch.py.", False),
        ("Write to ~/notes/today.md, as skills/writing/notes-extra and my-notes/scripts do.", False),
        ("From https://example.org/skills/writing/notes/scripts/fetch.py", False),
    ],
)
def test_a_review_warns_where_the_copy_would_use_the_sources_files(bench, text, warns):
    write(bench.source, {"scripts/fetch.py": "", "references/how.md": f"# How\n\n{text}\n"})
    warnings = bench.diff(bench.layers.derive("notes")).warnings
    assert ["references/how.md (line 3)" in warning for warning in warnings] == ([True] if warns else [])


def test_a_review_warns_where_the_next_copy_would_use_the_last_ones_files(bench):
    edit(bench.start(), "Rule 1.", "Run ~/.hermes/skills/sl-mine/run.sh")
    assert "the folder of sl-mine, in SKILL.md (line 6)" in bench.diff(bench.layers.refresh("Mine")).warnings[0]


@pytest.mark.parametrize(
    "files",
    [
        {"skill-bundles/x.yaml": "name: SL Mine\nskills: [notes]"},
        {"skills/old/sl-mine.md": "A skill in one file."},
        {"skills/x/SKILL.md": "---\nname: sl_mine\n---\nIt has the command."},
        {"config.yaml": "skills:\n  create_dir: made", "made/sl-mine/SKILL.md": "It would be shadowed."},
    ],
)
def test_a_copy_takes_no_name_that_means_something_else_to_hermes(bench, home, files):
    write(home, files)
    assert bench.start().name == "sl-mine-2"


def test_a_merge_that_repeats_a_key_of_the_frontmatter_is_not_published(bench):
    edit(bench.source, "description:", "a: 1\nb: 2\ndescription:")
    edit(bench.start(), "a: 1\n", "a: 1\nplatforms: [linux]\n")
    edit(bench.source, "About notes.\n", "About notes.\nplatforms: [macos]\n")
    assert "platforms twice" in bench.layers.refresh("Mine").problem
