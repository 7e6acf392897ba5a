"""A pass of the watch, as a whole process, over 10 profiles with 500 jobs and 100,000 saved outputs."""

import os
import subprocess
import sys
import time
from pathlib import Path

from engine.home.clew_command import WATCH_SCRIPT
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.records.budgets import Allowance, StoredBudget, editing_budgets
from engine.triggers.scripts import write_watch_script
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.busy_homes import make_busy_home
from tests.support.crons import job, put, write_jobs


def measure():
    make_busy_home(root := Path(os.environ["HERMES_HOME"]))
    write_watch_script(home := Home(root))
    write_jobs(root, *(each.raw for each in read_jobs(home).jobs), job("watch", script=WATCH_SCRIPT, no_agent=True))
    profiles = [Home(root, name) for name in home.profiles()]

    def one_pass():
        subprocess.run([sys.executable, root / "scripts" / WATCH_SCRIPT], capture_output=True, check=True)

    def after_runs():
        for profile in profiles:
            for each in read_jobs(profile).jobs[:2]:
                name = time.strftime("%Y-%m-%d_%H-%M-%S.md")
                put(profile.path / "cron" / "output" / each.id / name, "# Cron Job: A\n\n## Response\n\nDone.\n")
        return elapsed_ms(one_pass)

    yield Figure("The watch's very first pass over 500 jobs in 10 profiles", elapsed_ms(one_pass))
    yield Figure("A pass with nothing new", *side_by_side(one_pass), at_most=500)
    yield Figure("A pass after 20 runs", sorted(after_runs() for _ in range(5))[2], at_most=500)
    for profile in profiles:
        with editing_budgets(profile.data_dir) as budgets:
            for each in read_jobs(profile).jobs:
                budgets["job", each.id] = StoredBudget("job", each.id, Allowance(1e12, "tokens", "month"))
    yield Figure("A pass with a budget on every job", *side_by_side(one_pass), at_most=500)
