"""Builds the installers, and uses every way of installing Clew as a new user would.

With no part named, all of them run. `windows` stands for the three parts that run under Wine. Those, `deb` and `start`
need root and debootstrap. `start` and `pip` install what is committed. The work folder keeps the minimal Debians for
next time, and screenshots.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from tests.installed import checkout, debian, pip_installs, windows
from tests.installed.steps import step
from tests.support.hermes import REPO


def build(options):
    folders = ("--work", options.work / "build", "--into", options.dist)
    subprocess.run([sys.executable, REPO / "packaging/build.py", *folders, *["--quick"] * options.quick], check=True)


def folder(text):
    return Path(text).resolve()


PARTS = {"build": build, "deb": debian.try_out, "start": checkout.try_out, "pip": pip_installs.try_out}
WINDOWS_PARTS = {
    "windows-tests": windows.run_tests,
    "windows-build": windows.build_installer,
    "windows-use": windows.use_installer,
}
PARTS |= WINDOWS_PARTS

parser = argparse.ArgumentParser(prog="packaging/try-out", description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART", help=", ".join(PARTS))
parser.add_argument("--dist", type=folder, default=REPO / "dist", help="for the installers")
parser.add_argument("--work", type=folder, default=REPO / "build" / "try-out")
parser.add_argument("--quick", action="store_true", help="compress lightly, and don't check the size")
parser.add_argument("--python", action="append", default=[], help="another Python to install the wheel in")
chosen = parser.parse_args()
chosen.parts = [part for name in chosen.parts for part in (WINDOWS_PARTS if name == "windows" else [name])]
if unknown := set(chosen.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
chosen.work.mkdir(parents=True, exist_ok=True)
for part in chosen.parts:
    PARTS[part](chosen)
step("All of it works.")
