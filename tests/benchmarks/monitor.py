"""The monitor while another process runs flows: delay, pauses, idle CPU and memory."""

import gc
import itertools
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from engine.api import profiles
from engine.home.profiles import find_home
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure
from tests.support.display import use_own_display
from tests.support.flows import add_blocking_type, build, run
from tests.support.serialised import local_api_of


def run_flows(runs, at_once, nodes, seconds):
    """In the other process. Each node waits, and gives the time at which it ended."""
    with Workspace(find_home()) as workspace, ThreadPoolExecutor(at_once) as pool:
        add_blocking_type(workspace, "test.wait", lambda call: time.sleep(seconds) or {"value": time.time()})

        def one(number):
            keys = [f"n{number % 7}_{index}" for index in range(nodes)]
            wires = (
                f"{keys[index // 2 if nodes > 5 else index]}.value {key}.value" for index, key in enumerate(keys[1:])
            )
            flow = build(dict.fromkeys(keys, "test.wait"), *wires, flow_id=f"f_{number % 20}", name=f"Flow {number}")
            assert run(workspace, flow, fresh=True)["status"] == "done"

        list(pool.map(one, range(runs)))


def wait(seconds):
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def elsewhere(*arguments):
    process = subprocess.Popen([sys.executable, "-c", f"from {__name__} import run_flows; run_flows{arguments}"])
    while process.poll() is None:
        wait(0.1)
    assert process.returncode == 0
    wait(0.3)


def delays(monitor):
    seen = {}

    def note(changed):
        monitor.window.repaint()
        for key in changed:
            if ended := monitor.runs.view.outputs(key).get("value"):
                seen.setdefault(ended, (time.time() - ended) * 1000)

    monitor.runs.advanced.connect(note)
    elsewhere(8, 1, 5, 0.33)
    monitor.runs.advanced.disconnect(note)
    return list(seen.values())


def longest_pause(*arguments):
    from PySide6.QtCore import Qt, QTimer

    ticks, timer = [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    elsewhere(*arguments)
    timer.stop()
    return max(later - earlier for earlier, later in itertools.pairwise(ticks)) * 1000


def idle_cpu(seconds=10):
    used = time.process_time()
    wait(seconds)
    return (time.process_time() - used) / seconds * 100


def measure():
    use_own_display()
    from app.monitor.standalone import Standalone
    from app.shell.startup import start_qt

    start_qt()
    workspace = Workspace(find_home())
    api = local_api_of(workspace)
    alone, me = Standalone(api, profiles.current(api), print), psutil.Process()
    alone.show()
    monitor = alone.controller
    times = delays(monitor)
    yield Figure("A change in another process is on screen, median", statistics.median(times), at_most=250)
    yield Figure("The same, slowest", max(times), at_most=250)
    yield Figure("Longest pause with 20 runs of 15 nodes at once", longest_pause(60, 20, 15, 0.05), at_most=50)
    wait(2)
    yield Figure("Idle CPU", idle_cpu(), "%", at_most=1)
    gc.collect()
    before = me.memory_info().rss
    elsewhere(1000, 2, 3, 0.02)
    yield Figure("Memory growth over 1,000 runs", (me.memory_info().rss / before - 1) * 100, "%", at_most=10)
    yield Figure("Longest pause with 20 runs of 150 nodes at once", longest_pause(40, 20, 150, 0.01), at_most=50)
    pause = statistics.median(longest_pause(200, 200, 15, 0.05) for _ in range(5))
    yield Figure("Longest pause with 200 runs of 15 nodes at once", pause, at_most=50)
    monitor.stop()
    yield from beside_the_main_window(workspace)
    yield from a_busy_day(workspace)


def beside_the_main_window(workspace):
    from app.cli.main_window import new_main_window
    from app.shell.process_tuning import freeze_after_start_up

    for number in range(20):
        workspace.library.save(workspace.runs.setup(workspace.runs.recent(f"f_{number}")[0].id).flow, None)
    window = new_main_window(local_api_of(workspace))
    window.open_target("f_0")
    window.show()
    freeze_after_start_up()
    while "monitor" not in window.extensions:
        wait(0.1)
    window.extensions["monitor"].controller.show()
    wait(3)
    pause = statistics.median(longest_pause(60, 20, 15, 0.05) for _ in range(3))
    yield Figure("Longest pause with 20 runs of 15 nodes at once, main window open too", pause, at_most=50)
    wait(2)
    yield Figure("Idle CPU, main window open too", idle_cpu(), "%", at_most=1)
    window.close_now()


def a_busy_day(workspace):
    from engine.api import monitor
    from tests.support.busy_homes import make_busy_home

    make_busy_home(workspace.home.root, profiles=1)
    with local_api_of(workspace) as api:
        monitor.today(api)
        began = time.perf_counter()
        monitor.today(api)
        yield Figure("Reading the day again, 50 jobs and 10,000 outputs", (time.perf_counter() - began) * 1000)
