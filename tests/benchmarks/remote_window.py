"""The window on a home of 200 jobs behind a real sshd, with 100 ms of round trip, beside the same on this machine."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.benchmarks.crons import jobs_of
from tests.benchmarks.figures import Figure
from tests.support.chats import add_routine, shell
from tests.support.crons import put, write_jobs, write_routes, write_skill
from tests.support.display import use_own_display
from tests.support.flows import build
from tests.support.layers import Bench
from tests.support.slow_link import SlowLink
from tests.support.ssh_server import SshServer

ROUND_TRIP_MS = 100
IDLE_S = 15
# The real command, which ends as soon as it has painted its list.
LAUNCH = """
import os
from app.cli import main
from app.shell import process_tuning
def watch():
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication
    (window,) = (each for each in QApplication.topLevelWidgets() if hasattr(each, "pages"))
    def look():
        if len(window.page.list.visible_items) == 200:
            window.repaint()
            print(flush=True)
            window.api.close()
            os._exit(0)
    timer = QTimer(window, interval=5)
    timer.timeout.connect(look)
    timer.start()
freeze = process_tuning.freeze_after_start_up
process_tuning.freeze_after_start_up = lambda: (freeze(), watch())
main.run()
"""
IS_SHOWN = {
    "crons": lambda page: page.view and page.view.job.id == page.current,
    "skills": lambda page: page.current and page.canvas.key == page.current,
    "webhooks": lambda page: page.current,
    "flows": lambda page: page.editor.session,
    "layers": lambda page: page.model.detail,
    "routines": lambda page: page.current.details,
}


def measure():
    use_own_display()
    with contextlib.closing(SshServer()) as server:
        os.environ["PATH"] = f"{server.path}{os.pathsep}{os.environ['PATH']}"
        for home in (server.hermes_home, Path("home").absolute()):
            fill(home)
        server.hand_over()
        with contextlib.closing(SlowLink(server.port, ROUND_TRIP_MS / 1000)) as link:
            address = server.address(link.port)
            times = [(launch("--remote", address), launch()) for _ in range(4)][1:]
            remote, local = map(statistics.median, zip(*times, strict=True))
            yield Figure("Launch to the list of 200 jobs, over SSH", remote, "ms", local, "Locally", at_most=2000)
            yield from in_the_window(address, server, link)


def fill(home):
    write_jobs(home, *jobs_of(200))
    write_routes(home, hook={"secret": "made-up", "prompt": "Look."})
    for number in range(200):
        write_skill(home, f"skill-{number * 7}")
        put(home / "scripts" / f"collect-{number % 40}.py", "")
    Bench(home).start()
    with Workspace(Home(home)) as workspace:
        workspace.library.add(build({"a": "input.text"}))
        add_routine(workspace, "tidy", home, shell("ls"))


def launch(*options):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", LAUNCH, *options, "crons"], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        return (time.perf_counter() - began) * 1000


def in_the_window(address, server, link):
    from app.shell.startup import start_qt

    start_qt()
    from app.cli.main_window import new_main_window
    from app.shell.connections.places import Workplace

    def times_in(place):
        window = new_main_window(place.open(), place)
        window.go("webhooks")
        window.show()
        until(lambda: window.extensions)
        runs = []
        for _ in range(4):
            runs.append(dict(visit(window)))
            for page in window.pages.values():
                page.subscriptions.close()
                page.shut_down()
                page.deleteLater()
            window.pages = {}
        return window, {work: statistics.median(run[work] for run in runs[1:]) for work in runs[0]}

    window, local = times_in(Workplace())
    window.close_now()
    window, remote = times_in(Workplace(address))
    for work in local:
        more = (remote[work] - local[work]) / ROUND_TRIP_MS
        yield Figure(f"{work}: round trips more than locally ({local[work]:.0f} ms)", more, "", at_most=1.5)
    dict(visit(window))
    page, times = window.go("crons"), []
    for size in range(199, 192, -1):
        rest(0.6 + size % 3 / 10)
        write_jobs(server.folder, *jobs_of(size))
        os.chown(draft := server.folder / "cron" / "jobs.json", server.uid, -1)
        draft.replace(server.hermes_home / "cron" / "jobs.json")
        times.append(until(lambda size=size: len(page.list.visible_items) == size))
    yield Figure("A job changes on the server, to the screen: the slowest of 7", max(times), at_most=500)
    rest(2)
    processes = [*server.processes("serve"), *server.processes("engine")]
    before = link.bytes_passed, sum(sum(process.cpu_times()[:2]) for process in processes)
    rest(IDLE_S)
    yield Figure("Idle, with every page opened", (link.bytes_passed - before[0]) / IDLE_S, "bytes/s", at_most=1000)
    spent = sum(sum(process.cpu_times()[:2]) for process in processes) - before[1]
    yield Figure("The same: the server's CPU", spent / IDLE_S * 100, "%", at_most=1)
    memory = sum(process.memory_info().rss for process in processes) / 2**20
    yield Figure("The same: the server's memory", memory, "MiB", at_most=100)
    window.close_now()


def visit(window):
    for page_id, is_shown in IS_SHOWN.items():
        rest(0.5)
        yield f"Opening {page_id}", until(lambda page_id=page_id: is_listed(window.page, page_id), window.go, page_id)
        until(lambda is_shown=is_shown: is_shown(window.page))
        if noun := {"crons": "job", "skills": "skill"}.get(page_id):
            rest(0.5)
            other = window.page.list.visible_items[30].id
            yield (
                f"Selecting a {noun}",
                until(lambda is_shown=is_shown: is_shown(window.page), window.page.choose, other),
            )


def is_listed(page, page_id):
    return (page.library if page_id == "flows" else page).list.visible_items


def until(condition, action=lambda: None, *arguments):
    """The time from the action until the condition holds, in ms."""
    began = time.perf_counter()
    action(*arguments)
    while not condition():
        assert time.perf_counter() - began < 30
        rest(0.002)
    return (time.perf_counter() - began) * 1000


def rest(seconds):
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()
