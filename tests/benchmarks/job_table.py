"""Sorting, searching and pausing among 5,000 cron jobs, in the window and at the command line."""

import json
import os
import statistics
import sys
from functools import partial
from pathlib import Path

from engine.home.profiles import find_home
from engine.workspace import Workspace
from tests.benchmarks.crons import jobs_of, run, shown, until
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.crons import put, write_jobs
from tests.support.display import use_own_display
from tests.support.hermes import HERMES_BIN, make_hermes_home
from tests.support.providers import Providers

JOBS, PAUSED = 5000, 100


def paused_in(home):
    return sum(not job["enabled"] for job in json.loads((home / "cron" / "jobs.json").read_bytes())["jobs"])


def command_figures(home, jobs):
    clew, ids = (sys.executable, "-m", "app", "cron"), [job["id"] for job in jobs[:: JOBS // PAUSED]]
    for words, what in (("room 12", "finds a few"), ("room", "finds all")):
        options = ("--search", words, "--sort", "name")
        plain, found = side_by_side(lambda: run(*clew, "list"), partial(run, *clew, "list", *options), repeats=5)
        yield Figure(f"`clew cron list --sort` of {JOBS:,}, with a search that {what}", found, "ms", plain, "without")
    ours, theirs = [], []
    for _ in range(5):
        write_jobs(home, *jobs)
        ours.append(elapsed_ms(lambda: run(*clew, "pause", *ids)))
        assert paused_in(home) == PAUSED
        theirs.append(elapsed_ms(lambda: run(HERMES_BIN / "hermes", "cron", "pause", jobs[1]["id"])))
    title = f"`clew cron pause` of {PAUSED} among {JOBS:,}, with Hermes' start"
    yield Figure(
        title, statistics.median(ours), "ms", statistics.median(theirs), "`hermes cron pause` of one", at_most=1000
    )


def window_figures(workspace):
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    from app.cli.main_window import new_main_window
    from tests.support.serialised import local_api_of

    window = new_main_window(local_api_of(workspace))
    window.open_target("crons")
    window.resize(1366, 768)
    window.show()
    page = window.page
    until(lambda: page.loaded and workspace.toolbox.schemas and not page.background.busy)
    page.toggle_table()
    table = page.table.records
    until(lambda: len(table.rows) == JOBS and not page.background.busy)
    header, orders = table.view.horizontalHeader(), (Qt.SortOrder.DescendingOrder, Qt.SortOrder.AscendingOrder)
    sorts = [(place, order) for place in range(header.count()) for order in orders]
    times = [shown(lambda sort=sort: header.setSortIndicator(*sort)) for sort in sorts]
    yield Figure(f"Sort {JOBS:,} jobs, by the slowest column", max(times), at_most=50)
    times = [shown(lambda key=key: QTest.keyClick(table.search, key)) for key in "room 12 telegram"]
    yield Figure(f"The slowest keystroke in the search of a table of {JOBS:,} jobs", max(times), at_most=50)
    table.search.clear()
    yield Figure(f"Select all of {JOBS:,} jobs", shown(table.view.selectAll), at_most=50)
    written, seen = [], []
    for turn in range(1, 4):
        ids = [record.id for record in table.rows if record.status != "paused"][:: JOBS // PAUSED - 5][:PAUSED]
        table.select(ids)
        path = workspace.home.path / "cron" / "jobs.json"
        before = path.stat().st_ino
        written.append(
            shown(
                lambda: page.changes.pause(page.table.selected), lambda old=before, path=path: path.stat().st_ino != old
            )
        )
        goal = turn * PAUSED
        seen.append(
            written[-1] + shown(int, lambda goal=goal: page.health.chips["paused"].text().startswith(str(goal)))
        )
        until(lambda: not page.background.busy)
        QTest.qWait(1500)
    yield Figure(f"Pause {PAUSED} of {JOBS:,} jobs in the table: saved", statistics.median(written), at_most=1000)
    yield Figure(f"Pause {PAUSED} of {JOBS:,} jobs in the table: on screen", statistics.median(seen), at_most=1000)
    window.close_now()
    window.deleteLater()


def measure():
    providers = Providers()
    home = make_hermes_home(Path(os.environ["HERMES_HOME"]), providers.url)
    for number in range(40):
        put(home / "scripts" / f"collect-{number}.py", "print('rows')\n")
    jobs = jobs_of(JOBS)
    write_jobs(home, *jobs)
    yield from command_figures(home, jobs)
    use_own_display()
    from app.shell.startup import start_qt

    start_qt()
    write_jobs(home, *jobs)
    with Workspace(find_home()) as workspace:
        yield from window_figures(workspace)
    providers.close()
