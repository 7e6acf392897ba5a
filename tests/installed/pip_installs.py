"""The wheel, and `pip install git+file://`, each used from outside the checkout."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.installed.machine import Machine
from tests.installed.steps import run, step
from tests.installed.uses import call_a_tool, use_the_demo, use_the_viewer
from tests.support.hermes import HERMES_PYTHON, REPO, make_hermes_home
from tests.support.providers import Providers


def try_out(options):
    wheel = _build_wheel(options.work / "source", options.dist)
    installs = [(sys.executable, f"git+{REPO.as_uri()}"), (sys.executable, wheel)]
    for python, requirement in [*installs, *((python, wheel) for python in options.python)]:
        version = run(python, "--version").strip()
        step(f"{version}: pip install {requirement}")
        # Kept for next time, but for Clew itself. No constraints: a user gets the newest releases.
        folder = options.work / version.replace(" ", "-")
        if not folder.exists():
            run(python, "-m", "venv", folder)
        _pip(folder / "bin/python", "uninstall", "--yes", "clew")
        _pip(folder / "bin/python", "install", "--no-compile", requirement)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            _use(Machine(Path(home), options.work / "screenshots" / folder.name), folder / "bin/clew")


def _pip(python, *words):
    # Without -I, the checkout's own egg-info would pass for an installed Clew.
    run(python, "-I", "-m", "pip", *words)


def _build_wheel(source, dist):
    shutil.rmtree(source, ignore_errors=True)
    run("git", "clone", REPO, source)
    _pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", dist, source)
    wheel = max(dist.glob("clew-*.whl"), key=os.path.getmtime)
    tracked = run("git", "-C", source, "ls-files", "-z", "app", "widgets", "engine", "resources").split("\0")[:-1]
    assert not (missing := set(tracked) - set(zipfile.ZipFile(wheel).namelist())), f"The wheel lacks {missing}"
    return wheel


def _use(machine, program):
    use_the_demo(machine, program)
    use_the_viewer(machine, program)
    providers = Providers()
    make_hermes_home(machine.home / ".hermes", providers.url)
    call_a_tool(machine, f"CLEW_HERMES_PYTHON={HERMES_PYTHON}", program)
    providers.close()
