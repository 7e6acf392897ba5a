"""The window on the Overview of a home with 10 profiles, 500 jobs and 100,000 saved outputs."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from engine.api import Actor, open_api, overview
from tests.benchmarks.crons import shown, until
from tests.benchmarks.figures import Figure
from tests.support.busy_homes import make_busy_home
from tests.support.display import use_own_display

IDLE_S = 60


def page_figures():
    from app.cli.main_window import new_main_window
    from app.shell.startup import start_qt

    start_qt()
    firsts, redraws = [], []
    for _ in range(5):
        window = new_main_window(open_api(Actor("person")))
        window.resize(1366, 728)
        window.show()
        firsts.append(shown(lambda window=window: window.go("overview"), lambda window=window: window.page.loaded))
        until(lambda window=window: not window.page.feeds.own.busy)
        redraws.append(shown(window.page.feeds.changed.emit))
        window.close_now()
    yield Figure(
        "The Overview page of 500 jobs in 10 profiles, in a new window", statistics.median(firsts), at_most=500
    )
    yield Figure("Drawing it again after a change", statistics.median(redraws), at_most=100)


def measure():
    make_busy_home(Path(os.environ["HERMES_HOME"]))
    with open_api(Actor("person")) as api:
        overview.current(api, wait=True)
    use_own_display()
    process = psutil.Process(subprocess.Popen([sys.executable, "-m", "app"]).pid)
    try:
        time.sleep(20)
        used = sum(process.cpu_times()[:2])
        time.sleep(IDLE_S)
        yield Figure("The window on it: idle CPU", (sum(process.cpu_times()[:2]) - used) * 100 / IDLE_S, "%", at_most=1)
        yield Figure("The window on it: memory", process.memory_info().rss / 2**20, "MiB", at_most=300)
    finally:
        process.kill()
    yield from page_figures()
