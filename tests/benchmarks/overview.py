"""The Overview of a home with 10 profiles, 500 jobs, and 100,000 saved outputs and sessions."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from engine.api import Actor, open_api, overview
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.busy_homes import make_busy_home

OUTPUTS = 100_000
IN_A_NEW_PROCESS = """
import time
from engine.api import Actor, open_api, overview
api, began = open_api(Actor("person")), time.perf_counter()
overview.current(api)
print((time.perf_counter() - began) * 1000)
"""


def printed(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout


def measure():
    make_busy_home(Path(os.environ["HERMES_HOME"]))
    with open_api(Actor("person")) as api:
        yield Figure(
            "The Overview of 500 jobs in 10 profiles: the very first answer", elapsed_ms(lambda: overview.current(api))
        )
        began = time.perf_counter()
        while overview.current(api).unjudged:
            time.sleep(1)
        rate = OUTPUTS / (time.perf_counter() - began)
        yield Figure("Judging its 100,000 outputs in the background", rate, "runs/s", at_least=5000)
        [again] = side_by_side(lambda: overview.current(api))
        yield Figure("Its Overview, after that", again, at_most=200)
        fresh = statistics.median(float(printed("-c", IN_A_NEW_PROCESS)) for _ in range(5))
        yield Figure("The same, as a new process' first call", fresh, at_most=500)
        [command] = side_by_side(lambda: printed("-m", "app", "overview", "--json"), repeats=3)
        yield Figure("`clew overview --json` on it", command)
        api.subscribe(overview.OverviewChanged, lambda event: overview.current(api))
        time.sleep(5)
        used = time.process_time()
        time.sleep(60)
        yield Figure("Keeping its Overview up to date: idle CPU", (time.process_time() - used) / 0.6, "%", at_most=0.4)
