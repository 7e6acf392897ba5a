"""What a benchmark reports, and how it times things."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass
class Figure:
    work: str
    ours: float
    unit: str = "ms"
    baseline: float | None = None
    baseline_name: str = ""
    times_better: float | None = None
    """The goal for baseline / ours."""
    at_most: float | None = None
    at_least: float | None = None

    def row(self):
        ratio = self.baseline / self.ours if self.baseline is not None and self.ours else None
        goals = {}
        if self.times_better is not None:
            goals[f"{self.times_better:.3g}×"] = ratio is not None and ratio >= self.times_better
        if self.at_most is not None:
            goals[f"≤ {self.at_most:g}"] = self.ours <= self.at_most
        if self.at_least is not None:
            goals[f"≥ {self.at_least:g}"] = self.ours >= self.at_least
        cells = (
            self.work,
            f"{_number(self.ours)} {self.unit}",
            f"{self.baseline_name}: {_number(self.baseline)} {self.unit}" if self.baseline is not None else "",
            f"{_number(ratio)}×" if ratio else "",
            ", ".join(goals) + ("" if all(goals.values()) else " **missed**"),
        )
        return f"| {' | '.join(cells)} |"


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def elapsed_ms(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def side_by_side(*works, repeats=7):
    """Median wall time of each, in ms. They take turns, so that a busy moment hits them alike."""
    rounds = [[elapsed_ms(work) for work in works] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def peak_mib(command):
    """Of a whole process. A small parent starts it, since a child begins with the peak of its parent."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-S", "-c", script, *command]).splitlines()[-1])
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
