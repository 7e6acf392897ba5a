import os
import shutil
import threading
from contextlib import suppress

import pytest

from engine.storage.watching import Watched, changes
from tests.support.crons import put
from tests.support.windows import IS_WINE


@pytest.mark.skipif(IS_WINE, reason="Wine reports no change in the subfolders that a tree had before it was watched.")
def test_files_and_trees_that_come_change_and_are_replaced(qtbot, home):
    file, tree = home / "a" / "file.json", home / "tree"
    deep, seen, stop = tree / "x" / "y" / "deep.md", [], threading.Event()

    def watch():
        for _ in changes(lambda: Watched([file], [tree]), stop.wait):
            with suppress(FileNotFoundError):
                seen.append([path.read_text() for path in (file, deep) if path.exists()])

    def notices(*texts):
        qtbot.waitUntil(lambda: seen[-1:] == [list(texts)], timeout=20_000)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        notices()
        put(file, "1")
        notices("1")
        put(deep, "2")
        notices("1", "2")
        deep.write_text("3")
        notices("1", "3")
        shutil.rmtree(tree)
        put(deep, "4")
        notices("1", "4")
        deep.write_text("5")
        notices("1", "5")
    finally:
        stop.set()
        watcher.join()


def test_listeners_share_one_watcher_and_hear_only_of_their_own_trees(qtbot, home):
    names = ("a", "ab", "c")
    heard, stops = dict.fromkeys(names, 0), {name: threading.Event() for name in names}

    def watch(name):
        for _ in changes(lambda: Watched(trees=[home / name]), stops[name].wait):
            heard[name] += 1

    def watchers():
        return sum(thread.name == "tree watcher" for thread in threading.enumerate())

    threads = [threading.Thread(target=watch, args=(name,)) for name in names]
    for name, thread in zip(names, threads, strict=True):
        (home / name).mkdir()
        thread.start()
    try:
        qtbot.waitUntil(lambda: all(heard.values()) and watchers() == 1, timeout=20_000)
        stops["c"].set()
        threads[-1].join()
        (home / "ab" / "new.md").touch()
        qtbot.waitUntil(lambda: heard["ab"] > 1, timeout=20_000)
        assert heard["a"] == 1
    finally:
        for name, thread in zip(names, threads, strict=True):
            stops[name].set()
            thread.join()
    assert not watchers()


@pytest.mark.skipif(os.name == "nt", reason="Making a link takes a privilege there.")
def test_a_folder_that_is_linked_into_two_trees_is_heard_of_in_each(qtbot, home):
    trees = [home / name for name in ("own", "first", "second")]
    file = put(home / "own" / "shared" / "deep" / "note.md", "1")
    for tree in trees[1:]:
        tree.mkdir()
    (home / "first" / "shared").symlink_to(home / "own" / "shared")
    (home / "first" / "circle").symlink_to(home / "first")
    seen, stop = {}, threading.Event()

    def watch(tree):
        for _ in changes(lambda: Watched(trees=[tree]), stop.wait):
            seen[tree] = "".join(path.read_text() for path in tree.glob("shared/deep/note.md"))

    def notice(*texts):
        qtbot.waitUntil(lambda: tuple(map(seen.get, trees)) == texts, timeout=20_000)

    threads = [threading.Thread(target=watch, args=(tree,)) for tree in trees]
    for thread in threads:
        thread.start()
    try:
        notice("1", "1", "")
        file.write_text("2")
        notice("2", "2", "")
        (home / "second" / "shared").symlink_to(home / "own" / "shared")
        notice("2", "2", "2")
        file.write_text("3")
        notice("3", "3", "3")
        (home / "first" / "shared").unlink()
        notice("3", "", "3")
        file.write_text("4")
        notice("4", "", "4")
    finally:
        stop.set()
        for thread in threads:
            thread.join()
