import os

import pytest

from engine.layers.errors import LayerError
from engine.layers.naming import free_name, with_name
from engine.layers.trees import MAX_FILE_BYTES, File, capture, check_paths
from tests.support.layers import write


def refusal(folder):
    with pytest.raises(LayerError) as refused:
        capture(folder)
    return refused.value.code, str(refused.value)


@pytest.mark.skipif(os.name == "nt", reason="These need POSIX.")
@pytest.mark.parametrize(
    "make",
    [
        lambda path, outside: path.symlink_to(outside),
        lambda path, outside: path.symlink_to(outside.parent),
        lambda path, outside: path.symlink_to("nowhere"),
        lambda path, outside: path.hardlink_to(outside),
        lambda path, outside: os.mkfifo(path),
    ],
)
def test_links_and_pipes_are_refused_by_path(bench, tmp_path, make):
    make(bench.source / "odd", write(tmp_path / "outside", {"private": "text"}) / "private")
    code, message = refusal(bench.source)
    assert code == "PATH_UNSAFE" and str(bench.source / "odd") in message


@pytest.mark.parametrize(
    "paths",
    [
        *(
            [name]
            for name in ("con", "docs/NUL.txt", "aux/a", "a:b", "a\\b", "dot.", "space ", "../up", "/root", "a\nb")
        ),
        ["bad\udcff"],
        ["Notes.md", "notes.md"],
        ["Docs/a", "docs/b"],
        ["caf\u00e9", "cafe\u0301"],
        ["a", "a/b"],
    ],
)
def test_unsafe_and_colliding_names_are_refused_by_path(paths):
    with pytest.raises(LayerError) as refused:
        check_paths(paths)
    assert all(path in str(refused.value) or ascii(path) in str(refused.value) for path in paths)


def test_ordinary_names_pass():
    check_paths(["SKILL.md", "console.md", ".env.example", "docs/é à.md", "docs/b/c", "docs/b/d", "docs.md"])


@pytest.mark.parametrize(
    ("allowed", "one_more"),
    [
        ({f"{number}.md": "" for number in range(256)}, "256 files"),
        ({"0.md": b"x" * MAX_FILE_BYTES}, "2 MiB"),
        ({f"{number}.md": b"x" * MAX_FILE_BYTES for number in range(8)}, "16 MiB"),
    ],
)
def test_limits_are_exact(tmp_path, allowed, one_more):
    folder = write(tmp_path / "skill", allowed)
    assert len(capture(folder)) == len(allowed)
    write(folder, {"more.md": b"x" * (MAX_FILE_BYTES + 1 if one_more == "2 MiB" else 1)})
    code, message = refusal(folder)
    assert code == "LIMIT_EXCEEDED" and one_more in message


def test_two_readings_hold_one_copy_of_each_file(bench):
    snapshots, tree = bench.layers.store.snapshots, capture(bench.source)
    assert capture(bench.source)["SKILL.md"] is snapshots.get(snapshots.put(tree))["SKILL.md"] is tree["SKILL.md"]


def test_caches_are_no_part_of_a_skill(bench):
    write(bench.source, {"scripts/__pycache__/a.pyc": "", ".git/HEAD": "", ".DS_Store": ""})
    assert list(capture(bench.source)) == ["SKILL.md"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---\nname: old\nx: 1\n---\nname: old\n", "---\nname: new\nx: 1\n---\nname: old\n"),
        ("\ufeff---\r\nname: old  \r\n---\r\n", "\ufeff---\r\nname: new  \r\n---\r\n"),
        ('---\nname: "o # ld" # why\n---\n', "---\nname: new # why\n---\n"),
        ("---\nname: an old one  # why\n---\n", "---\nname: new  # why\n---\n"),
        ("---\nmeta:\n  name: inner\n'name': 'it''s'\n---\n", "---\nmeta:\n  name: inner\n'name': new\n---\n"),
        ("---\nname: >-\n  old\nx: 1\n---\n", "---\nname: new\nx: 1\n---\n"),
        ("---\n  name: old\n  x: 1\n---\n", "---\n  name: new\n  x: 1\n---\n"),
        ("---\r\nx: 1\r\n---\r\n", "---\r\nname: new\r\nx: 1\r\n---\r\n"),
        ("---\nname: # why\n---\n", "---\nname: new # why\n---\n"),
    ],
)
def test_only_the_name_is_rewritten(before, after):
    assert with_name({"SKILL.md": File(before.encode(), 0o100)}, "new") == {"SKILL.md": File(after.encode(), 0o100)}


def test_names_are_short_and_readable():
    assert free_name("Zoë's  Notes!", "notes", ()) == "sl-zoes-notes"
    assert free_name("笔记", "notes", {"sl-notes"}) == "sl-notes-2"
    assert free_name("a very long label that goes on and on", "notes", ()) == "sl-a-very-long-label-that-goes"
