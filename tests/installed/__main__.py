"""Uses the installers as a new user would: `python -m tests.installed [--dist FOLDER] [--work FOLDER] [PART ...]`.

The parts are deb, which needs root and debootstrap, and pip. Run packaging/build.py before deb. Screenshots are left
in the work folder.
"""

import argparse
from pathlib import Path

from tests.installed import debian, pip_installs
from tests.support.hermes import REPO

PARTS = {"deb": debian.try_out, "pip": pip_installs.try_out}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS))
parser.add_argument("--dist", type=Path, default=REPO / "dist")
parser.add_argument("--work", type=Path, default=REPO / "build" / "try-out")
options = parser.parse_args()
options.work.mkdir(parents=True, exist_ok=True)
for part in options.parts:
    PARTS[part](options.dist.resolve(), options.work.resolve())
print("All of it works.")
