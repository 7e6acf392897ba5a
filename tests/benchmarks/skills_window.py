"""Opens the Skills page of HERMES_HOME in a process of its own, uses it, and prints what it took as JSON."""

import json
import os
import statistics
import time
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from app.cli.main_window import new_main_window
from app.shell.startup import start_qt
from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.serialised import local_api_of


def ms_until(act, condition):
    """Painted, too."""
    loop, poll, start = QEventLoop(), QTimer(interval=1), time.perf_counter()
    poll.timeout.connect(lambda: condition() and loop.quit())
    act()
    poll.start()
    QTimer.singleShot(300_000, loop, loop.quit)
    loop.exec()
    poll.stop()
    assert condition()
    QApplication.processEvents()
    return (time.perf_counter() - start) * 1000


def settle():
    """Until the window has finished what it does at its start."""
    spent = -1
    while time.process_time() - spent > 0.02:
        spent, loop = time.process_time(), QEventLoop()
        QTimer.singleShot(500, loop.quit)
        loop.exec()


def use(window, home):
    took = {"open": ms_until(lambda: window.go("skills"), lambda: window.page.loaded)}
    page = window.page
    took["digest"] = ms_until(lambda: None, lambda: page.settled and not page.background.busy)
    settle()
    ids = [item.id for item in page.list.visible_items]
    selections = [
        ms_until(lambda key=key: page.choose(key), lambda key=key: page.canvas.key == key)
        for key in ids[1 :: len(ids) // 60]
    ]
    took["select"] = statistics.quantiles(selections, n=20)[-1]
    query = "pull request review"
    keys = [ms_until(lambda n=n: page.list.search.setText(query[:n]), lambda: True) for n in range(len(query), -1, -1)]
    took["search"] = statistics.quantiles(keys, n=20)[-1]
    path = home.path / "skills" / page.current / "SKILL.md"
    text = f"{path.read_text('utf-8')}\nOne more line.\n"
    version = page.state.shown.version
    took["change"] = ms_until(lambda: path.write_text(text, "utf-8"), lambda: page.state.shown.version != version)
    return took | {"memory": psutil.Process().memory_info().rss / 2**20}


if __name__ == "__main__":
    start_qt()
    with Workspace(Home(Path(os.environ["HERMES_HOME"]))) as workspace:
        window = new_main_window(local_api_of(workspace))
        window.open_target("flows")
        window.resize(1440, 860)
        ms_until(window.show, lambda: window.windowHandle().isExposed())
        settle()
        print(json.dumps(use(window, workspace.home)))
        window.close_now()
