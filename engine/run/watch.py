"""Keeps up with the runs of every process, cheaply enough to be asked many times a second."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError
from engine.run.steps import ACTIVE
from engine.run.store import RunHeader, RunStore
from engine.run.view import RunView

FAILED = ("error", "interrupted")
RUNS_LISTED = 50
FAILURES_LISTED = 20
# A process that dies writes nothing, so it has to be looked for.
_LIVENESS_S = 1.0


class Waiting(Struct, frozen=True):
    run: RunHeader
    question: dict[str, Any]


class Overview(Struct, frozen=True):
    runs: tuple[RunHeader, ...] = ()
    """Every run that is going on, and the latest others. Newest first."""
    failures: tuple[RunHeader, ...] = ()
    """Also runs that are done, but whose result Clew could not deliver."""
    waiting: tuple[Waiting, ...] = ()


class RunWatch(RunStore):
    """A connection of its own, which notices what all the others commit. For one thread."""

    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self._version: int | None = None
        self._looked_at, self._any_running = 0.0, False
        self._skimmed: dict[str, int] = {}
        """The last batch seen of each run that is going on."""
        self._asking: dict[str, RunView] = {}

    def has_news(self) -> bool:
        rows = self._database.rows("PRAGMA data_version")
        before, self._version = self._version, rows[0][0] if rows else 0
        return before != self._version or (self._any_running and time.monotonic() > self._looked_at + _LIVENESS_S)

    def overview(self) -> Overview:
        self._looked_at = time.monotonic()
        latest = self.recent(None, RUNS_LISTED)
        known = {header.id: header for header in latest}
        others = self._database.rows(
            "SELECT id FROM runs WHERE status IN ('running', 'waiting') UNION "
            "SELECT id FROM (SELECT id FROM runs WHERE status IN ('error', 'done') AND error != '' "
            "ORDER BY started + ms / 1000 DESC LIMIT ?)",
            (FAILURES_LISTED,),
        )
        for run_id in {row["id"] for row in others} - known.keys():
            with suppress(ClewError):
                known[run_id] = self.header(run_id)
        headers = sorted(known.values(), key=lambda header: header.started, reverse=True)
        running = {header.id: header for header in headers if header.status in ACTIVE}
        self._skimmed = {run_id: self._skimmed.get(run_id, 0) for run_id in running}
        self._asking = {run_id: view for run_id, view in self._asking.items() if run_id in running}
        self._any_running = any(header.status == "running" for header in headers)
        listed = running.keys() | {header.id for header in latest}
        return Overview(
            tuple(header for header in headers if header.id in listed),
            tuple(sorted(filter(_went_wrong, headers), key=ended_at, reverse=True)),
            tuple(Waiting(run, asked) for run in reversed(running.values()) for asked in self._questions(run.id)),
        )

    def _questions(self, run_id: str) -> list[dict[str, Any]]:
        """Only a run that has waited for someone is folded into a view and kept."""
        try:
            if run_id in self._asking:
                self._asking[run_id].follow(self)
            else:
                steps, self._skimmed[run_id] = self.steps(run_id, self._skimmed[run_id])
                if not any(step[2] == "waiting" for step in steps):
                    return []
                self._asking[run_id] = RunView.load(self, run_id)
        except ClewError:
            # One damaged or pruned record must not hide the other runs. It says what is wrong when it is opened.
            return []
        return self._asking[run_id].questions()


def _went_wrong(header: RunHeader) -> bool:
    return header.status in FAILED or (header.status == "done" and bool(header.error))


def ended_at(header: RunHeader) -> float:
    return header.started + header.ms / 1000
