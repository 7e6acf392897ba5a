"""The speed of skills in the engine, at the command line and in the window."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

import resources
from tests.benchmarks.figures import Figure, side_by_side
from tests.support.display import use_own_display
from tests.support.hermes import HERMES_BIN, HERMES_PYTHON, REPO, SHARED, make_hermes_home
from tests.support.providers import Providers

# Each runs in a new process, and times the listing alone: imports are left out on both sides.
OUR_SCAN = """
import os, pathlib, time, platformdirs, ruamel.yaml
from engine.home.profiles import Home
from engine.home.skills import scan_skills
start = time.perf_counter()
scan_skills(Home(pathlib.Path(os.environ["HERMES_HOME"])))
print((time.perf_counter() - start) * 1000)
"""
HERMES_SCAN = """
import time, agent.skill_utils
from tools.skills_tool import _find_all_skills
agent.skill_utils.yaml_load("imported: now")
start = time.perf_counter()
_find_all_skills(skip_disabled=True)
print((time.perf_counter() - start) * 1000)
"""
WINDOW = ("-m", "tests.benchmarks.skills_window")


def fill(home, skills, jobs):
    """Real skills where the shared ones are at hand, each under a name of its own."""
    source = SHARED if SHARED.is_dir() else resources.ROOT / "demo"
    texts = [path.read_text("utf-8") for path in sorted(source.glob("skills/*/*/SKILL.md"))]
    for number in range(skills):
        folder = home / "skills" / f"group-{number % 20}" / f"skill-{number}"
        folder.mkdir(parents=True)
        text = texts[number % len(texts)].replace("\nname: ", f"\nname: skill-{number}\nwas: ", 1)
        (folder / "SKILL.md").write_text(text, "utf-8")
    every_hour = {"kind": "interval", "minutes": 60}
    entries = [
        {"id": f"{n:012x}", "name": f"Job {n}", "skills": [f"skill-{n % 97}"], "schedule": every_hour}
        for n in range(jobs)
    ]
    (home / "cron").mkdir()
    (home / "cron" / "jobs.json").write_text(json.dumps({"jobs": entries}))


def forget():
    shutil.rmtree(platformdirs.user_cache_path("clew", appauthor=False) / "skills", ignore_errors=True)


def measure():
    use_own_display()
    providers = Providers()
    for size in (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            home = make_hermes_home(Path(folder), providers.url)
            fill(home, size, size // 4)
            yield from _at_size(home, f"{size:,} skills")
    providers.close()


def _at_size(home, size):
    def run(*command):
        environment = os.environ | {"HERMES_HOME": str(home)}
        return subprocess.run(command, cwd=REPO, env=environment, capture_output=True, check=True).stdout

    def first(*command):
        forget()
        return run(sys.executable, *command)

    rounds = [
        (first("-c", OUR_SCAN), run(sys.executable, "-c", OUR_SCAN), run(HERMES_PYTHON, "-I", "-c", HERMES_SCAN))
        for _ in range(5)
    ]
    cold, warm, theirs = (statistics.median(map(float, times)) for times in zip(*rounds, strict=True))
    yield Figure(f"First scan of {size}", cold, baseline=theirs, baseline_name="Hermes' listing", times_better=2)
    yield Figure(f"The scan at a later start, {size}", warm, at_most=200)
    ours, theirs = side_by_side(
        lambda: first("-m", "app", "skill", "list"), lambda: run(HERMES_BIN / "hermes", "skills", "list"), repeats=3
    )
    baseline = {"baseline": theirs, "baseline_name": "`hermes skills list`", "times_better": 2}
    yield Figure(f"First `clew skill list` of {size}", ours, **baseline)
    yield from _in_window(size, json.loads(first(*WINDOW)), json.loads(run(sys.executable, *WINDOW)))


def _in_window(size, first, later):
    yield Figure(f"Skills page with {size}, first time, until listed", first["open"])
    yield Figure(f"Skills page with {size}, first time, until every step is counted", first["open"] + first["digest"])
    yield Figure(f"Skills page with {size}, later, until listed", later["open"])
    yield Figure(f"Select one of {size}, 95th percentile", later["select"], at_most=50)
    yield Figure(f"Keystroke in the full-text search of {size}, 95th percentile", later["search"], at_most=50)
    yield Figure(f"A change on disk shows, among {size}", later["change"], at_most=1000)
    yield Figure(f"Memory of the window with {size}", max(first["memory"], later["memory"]), "MiB", at_most=300)
