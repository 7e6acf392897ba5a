"""Cron jobs and webhook routes beside 2,000 skills: at the command line against Hermes' own, and in the window."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from engine.home.crons.checkup import check_jobs
from engine.home.crons.editing import CronEditor, JobText
from engine.home.profiles import find_home
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.crons import job, put, write_jobs, write_routes, write_skill
from tests.support.display import use_own_display
from tests.support.hermes import HERMES_BIN, make_hermes_home
from tests.support.providers import Providers

SKILLS = 2000
TRACEBACK = "Script exited with code 1\n" + '  File "collect.py", line 7, in main\n' * 40 + "ValueError: no rows"


def jobs_of(size):
    """One in ten has failed, and the first has an error of 450,000 characters."""

    def one(number):
        expression = f"{number % 60} {number % 24} * * {('*', '1-5', '1,4')[number % 3]}"
        error = "" if number % 10 else TRACEBACK * (1 if number else 290)
        return job(
            f"{number:012x}",
            name=f"Job {number}",
            prompt=f"Read the notes of room {number}, and say in three lines what changed. " * 8,
            skills=[f"skill-{number * 7 % SKILLS}"],
            script=f"collect-{number % 40}.py" if number % 2 else None,
            schedule={"kind": "cron", "expr": expression, "display": expression},
            deliver=("local", "origin", "telegram:1")[number % 3],
            origin={"platform": "telegram", "chat_id": "1"},
            last_status="error" if error else "ok",
            last_error=error,
        )

    return [one(number) for number in range(size)]


def run(*command):
    subprocess.run(command, capture_output=True, check=True)


def command_figures(workspace, size):
    clew, hermes, first = (sys.executable, "-m", "app"), HERMES_BIN / "hermes", f"{1:012x}"
    [ours] = side_by_side(lambda: check_jobs(workspace.home), repeats=3)
    yield Figure(f"Check {size:,} jobs and their skills", ours, at_most=200 if size == 500 else None)
    for noun, number, more in (("cron", size, ["--all"]), ("webhook", size // 10, [])):
        ours, theirs = side_by_side(
            lambda noun=noun: run(*clew, noun, "list"),
            lambda noun=noun, more=more: run(hermes, noun, "list", *more),
            repeats=3,
        )
        yield Figure(f"`clew {noun} list` of {number:,}", ours, "ms", theirs, f"`hermes {noun} list`", 2)
    prompt, numbers = JobText(CronEditor(workspace.home, workspace.bridge), first, "prompt"), itertools.count()
    ours, theirs = side_by_side(
        lambda: prompt.write(prompt.read(), f"Say {next(numbers)}."),
        lambda: run(hermes, "cron", "edit", first, "--prompt", f"Say {next(numbers)}."),
        repeats=3,
    )
    yield Figure(f"Save a prompt among {size:,} jobs, Hermes connected", ours, "ms", theirs, "`hermes cron edit`", 2)


def until(condition):
    from PySide6.QtCore import QEventLoop, QTimer

    # Unlike QTest's waits, an event loop lets other threads run.
    loop, timer = QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    if not condition():
        loop.exec()
    timer.stop()


def shown(act, condition=lambda: True):
    from PySide6.QtWidgets import QApplication

    return elapsed_ms(lambda: (act(), until(condition), QApplication.processEvents()))


def window_figures(workspace, size):
    from PySide6.QtTest import QTest

    from app.cli.main_window import new_main_window
    from tests.support.serialised import local_api_of

    window = new_main_window(local_api_of(workspace))
    window.open_target("crons")
    window.show()
    page = window.page
    until(lambda: page.loaded and workspace.toolbox.schemas and not page.background.busy)
    ids = [item.id for item in page.list.visible_items][:: size // 25]
    times = [shown(lambda key=key: page.choose(key), lambda: not page.background.busy) for key in reversed(ids)]
    yield Figure(f"Select one of {size:,} jobs, with its runs", statistics.median(times), at_most=50)
    times = [shown(lambda key=key: QTest.keyClick(page.list.search, key)) for key in "room 12 notes"]
    yield Figure(f"A keystroke in the search of {size:,} jobs", statistics.median(times), at_most=50)
    page.list.search.clear()
    opened = shown(lambda: page.open_card("error"), lambda: page.panel.editor.area.blockCount() > 1)
    yield Figure(f"Open an error of 450,000 characters, among {size:,} jobs", opened)
    page.panel.fold()
    jobs, times = jobs_of(size), []
    for number in range(3):
        name = jobs[0]["name"] = f"Renamed {number}"
        put(workspace.home.path / "cron" / "jobs.json", json.dumps({"jobs": jobs}, indent=2))
        times.append(shown(time.time, lambda name=name: page.title.text() == name))
    yield Figure(f"A change on disk among {size:,} jobs is on screen", statistics.median(times), at_most=1000)
    memory = psutil.Process().memory_info().rss / 2**20
    yield Figure(f"The window's memory with {size:,} jobs", memory, "MiB", at_most=300 if size == 500 else None)
    window.close_now()
    window.deleteLater()


def measure():
    use_own_display()
    from app.shell.startup import start_qt

    start_qt()
    providers = Providers()
    home = make_hermes_home(Path(os.environ["HERMES_HOME"]), providers.url, platforms={"webhook": {"enabled": True}})
    for number in range(SKILLS):
        write_skill(home, f"group-{number % 20}/skill-{number}")
    for number in range(40):
        put(home / "scripts" / f"collect-{number}.py", "print('rows')\n")
    for size in (500, 5000):
        write_jobs(home, *jobs_of(size))
        route = {"events": ["push"], "prompt": "Look at {ref}.", "secret": "none", "skills": ["skill-1"]}
        write_routes(home, **{f"route-{number}": route for number in range(size // 10)})
        with Workspace(find_home()) as workspace:
            yield from window_figures(workspace, size)
            yield from command_figures(workspace, size)
    providers.close()
