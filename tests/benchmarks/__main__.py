"""Prints each figure beside its baseline: `python -m tests.benchmarks [AREA ...]`.

An area is a module here with `measure()`, which yields Figures. Each runs in a process of its own, with a scratch
home and working folder. One that shows windows calls `use_own_display()` and then `start_qt()`.
"""

import compileall
import importlib
import subprocess
import sys
from pathlib import Path

from tests.support.scratch import scratch_machine

HERE = Path(__file__).parent
IN_A_TABLE = "--rows-only"
if IN_A_TABLE not in sys.argv:
    print("| Work | Clew | Baseline | Ratio | Goal |\n|---|---|---|---|---|", flush=True)
named = [word for word in sys.argv[1:] if word != IN_A_TABLE]
areas = named or sorted(path.stem for path in HERE.glob("[!_]*.py") if "\ndef measure(" in path.read_text())
if len(areas) > 1:
    sys.exit(
        max(abs(subprocess.run([sys.executable, "-m", __package__, IN_A_TABLE, area]).returncode) for area in areas)
    )

for package in ("app", "engine", "widgets"):
    compileall.compile_dir(HERE.parents[1] / package, quiet=1)
with scratch_machine():
    print(f"| **{areas[0].capitalize()}** | | | | |", flush=True)
    for figure in importlib.import_module(f"{__package__}.{areas[0]}").measure():
        print(figure.row(), flush=True)
