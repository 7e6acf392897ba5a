"""The whole program on the demo home, with real Hermes starting behind it."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from engine.demo.home import demo_home
from engine.home.config import read_config
from tests.benchmarks.figures import Figure
from tests.support.display import use_own_display
from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True).stdout.strip()


def launch():
    """Ready means that the window is up, and that it then obeys a key: Ctrl+3 changes its title."""
    began = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("clew"), "--demo"])
    while not (window := xdotool("search", "--onlyvisible", "--name", "Overview.*Clew$")):
        assert process.poll() is None
        time.sleep(0.02)
    shown = time.perf_counter()
    while "Overview" in xdotool("windowfocus", window, "key", "ctrl+3", "getwindowname", window):
        time.sleep(0.02)
    ready = time.perf_counter()
    xdotool("key", "ctrl+1")
    return process, (shown - began) * 1000, (ready - began) * 1000


def measure():
    use_own_display()
    providers, home = Providers(), demo_home()
    own = {
        key: value for key, value in read_config(home.config_file).items() if key not in ("model", "security", "web")
    }
    make_hermes_home(home.path, providers.url, **own)
    times = []
    for attempt in range(6):
        process, *taken = launch()
        times.append(taken)
        if attempt < 5:
            process.kill()
            process.wait()
            time.sleep(1)
    shown, ready = (statistics.median(column) for column in zip(*times[1:], strict=True))
    yield Figure("The window is on screen", shown)
    yield Figure("It has obeyed a key, by opening a second page", ready, at_most=1500)
    time.sleep(12)
    window = psutil.Process(process.pid)
    used = sum(window.cpu_times()[:2])
    time.sleep(20)
    yield Figure("Idle CPU", (sum(window.cpu_times()[:2]) - used) * 5, "%", at_most=1)
    yield Figure("Memory", window.memory_info().rss / 2**20, "MiB", at_most=200)
    yield Figure("Hermes' own process beside it", sum(c.memory_info().rss for c in window.children()) / 2**20, "MiB")
    process.kill()
    providers.close()
