"""Makes the manual's pictures: `python -m tests.screenshots [--into FOLDER] [--theme T] [--size WxH] [AREA ...]`.

An area is a module here with `take(studio)`.
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

from tests.support.display import use_own_display
from tests.support.hermes import REPO
from tests.support.scratch import scratch_machine

parser = argparse.ArgumentParser()
parser.add_argument("areas", nargs="*")
parser.add_argument("--into", type=Path, default=REPO / "docs" / "images")
parser.add_argument("--theme", default="light")
parser.add_argument("--size", default="1440x860")
options = parser.parse_args()
areas = options.areas or sorted(p.stem for p in Path(__file__).parent.glob("[!_]*.py") if "def take(" in p.read_text())
if len(areas) > 1:
    command = [
        sys.executable,
        "-m",
        __package__,
        f"--into={options.into}",
        f"--theme={options.theme}",
        f"--size={options.size}",
    ]
    sys.exit(max(abs(subprocess.run([*command, area]).returncode) for area in areas))

folder = options.into.absolute()
with scratch_machine():
    use_own_display()
    from tests.screenshots.studio import Studio

    with Studio(folder, options.theme, *map(int, options.size.split("x"))) as studio:
        importlib.import_module(f"{__package__}.{areas[0]}").take(studio)
