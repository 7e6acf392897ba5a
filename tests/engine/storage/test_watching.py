import shutil
import threading
from contextlib import suppress

from engine.storage.watching import Watched, changes
from tests.support.crons import put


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
