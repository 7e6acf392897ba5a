"""What the journal of changes costs among 5,000 cron jobs."""

import os
import statistics
from pathlib import Path

from engine.api import Actor, journal, open_api
from engine.home.crons.journaling import record_jobs
from engine.home.profiles import Home
from tests.benchmarks.crons import jobs_of
from tests.benchmarks.figures import Figure, elapsed_ms
from tests.support.crons import put, write_jobs

JOBS, CHANGED = 5000, 100


def measure():
    home, jobs = Path(os.environ["HERMES_HOME"]), jobs_of(JOBS)
    for number in range(40):
        os.utime(put(home / "scripts" / f"collect-{number}.py", "print('rows')\n"), (1, 1))

    def look_after(change):
        times = []
        for turn in range(5):
            change(turn)
            times.append(elapsed_ms(lambda: journal.entries(api, "job")))
        return statistics.median(times)

    def save(turn, count, field):
        jobs[:count] = [job | {field: f"turn {turn}"} for job in jobs[:count]]
        os.utime(write_jobs(home, *jobs), (turn, turn))

    save(9, 0, "")
    with open_api(Actor("person"), str(home)) as api:
        yield Figure(f"The first look at {JOBS:,} jobs", elapsed_ms(lambda: journal.entries(api, "job")))
        yield Figure("List changes, with no file touched", look_after(lambda turn: None), at_most=50)
        yield Figure("List changes after a tick", look_after(lambda turn: save(turn, 10, "last_error")))
        yield Figure(f"List changes after {CHANGED} edits", look_after(lambda turn: save(turn, CHANGED, "prompt")))
        paused = [(job["id"], job, job | {"enabled": False}) for job in jobs[:CHANGED]]
        yield Figure(f"Enter Clew's own pause of {CHANGED}", elapsed_ms(lambda: record_jobs(Home(home), paused)))
        yield Figure("Show a change", elapsed_ms(lambda: journal.diff(api, 1)))
        yield Figure("List one job's changes", elapsed_ms(lambda: journal.entries(api, "job", jobs[0]["id"])))
