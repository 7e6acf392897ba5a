"""Judging cron runs: the first pass over 100,000 saved outputs, later passes, and the list of 5,000 jobs."""

import os
import random
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

from engine.home.crons.checkup import check_jobs
from engine.home.crons.jobs import read_jobs
from engine.home.crons.judging.standing import judge_runs
from engine.home.profiles import Home
from tests.benchmarks.figures import Figure, elapsed_ms
from tests.support.crons import job, write_jobs
from tests.support.hermes import REPO

JOBS, RUNS_EACH, KINDS = 500, 200, 2000
SKILL = "## Steps\n\nRun the script in the project's folder. If a step fails, say which, and stop.\n\n"
NOTICE = "[IMPORTANT: You are running as a scheduled cron job. Say nothing more.]\n\n"
STORY = "- **Harbour {0}**: the council met on Tuesday and agreed to dredge the eastern channel before the winter.\n"
ANSWERS = (
    *["[SILENT]"] * 3,
    *["Backup completed.\n\n- **Changed:** {0} files, with no errors\n- **Push:** pushed to `main`"] * 3,
    *["# Morning digest\n\n" + STORY * 30] * 2,
    "# Morning digest\n\nA launch failed on day {0}.\n" + STORY * 12,
    "✅ 备份完成，共 {0} 个文件，没有发现错误。",
    "The backup failed after {0} s.\n\n```\nfatal: could not read from the remote\n```",
)
PASS = """
import sys
from pathlib import Path
from engine.home.crons.jobs import read_jobs
from engine.home.crons.judging.standing import judge_runs
from engine.home.profiles import Home
home = Home(Path(sys.argv[1]))
jobs = read_jobs(home).jobs
judgement = judge_runs(home, jobs, None, whole=False)
[judgement.problems(job) for job in jobs]
"""


def make_home(folder, jobs, runs_each):
    """Outputs of 10 to 160 KB. They are links to 2,000 different files, to spare the disk."""
    dice, kinds = random.Random(1), [folder / "kinds" / str(number) for number in range(KINDS)]
    kinds[0].parent.mkdir(parents=True)
    for number, kind in enumerate(kinds):
        prompt = SKILL * int(110 * 16 ** dice.random()) + NOTICE + "Do the day's work."
        answer = dice.choice(ANSWERS).format(number)
        frame = f"**Response Characters:** {len(answer)}\n## Response\n\n{answer}\n"
        name = "Morning digest" if "digest" in answer else "Backup"
        kind.write_text(f"# Cron Job: {name}\n\n## Prompt\n\n{prompt}\n\n{frame}", encoding="utf-8")
    write_jobs(folder, *(job(f"job{number}") for number in range(jobs)))
    names = [f"{datetime(2026, 1, 1) + timedelta(hours=hour):%Y-%m-%d_%H-%M-%S}.md" for hour in range(runs_each)]
    for number in range(jobs):
        outputs = folder / "cron" / "output" / f"job{number}"
        outputs.mkdir(parents=True)
        for name in names:
            os.link(dice.choice(kinds), outputs / name)
        os.utime(outputs, (0, 1))
    return Home(folder), kinds


def measure():
    home, kinds = make_home(Path("judged").absolute(), JOBS, RUNS_EACH)
    jobs, start = read_jobs(home).jobs, time.process_time()
    judge_runs(home, jobs, None)
    rate = JOBS * RUNS_EACH / (time.process_time() - start)
    yield Figure("First pass over 100,000 saved outputs", rate, "runs a CPU second", at_least=5000)
    yield Figure("A later pass", elapsed_ms(lambda: judge_runs(home, jobs, None)))
    for number in range(20):
        os.link(kinds[number], home.path / "cron" / "output" / f"job{number}" / "2027-01-01_00-00-00.md")
    fresh = elapsed_ms(lambda: subprocess.run([sys.executable, "-c", PASS, home.path], cwd=REPO, check=True))
    yield Figure("A pass in a fresh process, with 20 new outputs", fresh, at_most=500)
    many, _ = make_home(Path("many").absolute(), 5000, 2)
    yield Figure("The health of 5,000 jobs with outputs, the first time", elapsed_ms(lambda: check_jobs(many)))
    yield Figure("The same, later", elapsed_ms(lambda: check_jobs(many)))
