"""Keeps up with the runs of every process, cheaply enough to be asked many times a second."""

import time
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError
from engine.records.journal_file import journal_path
from engine.records.steps import ACTIVE, FAILED, Question
from engine.records.store import RunHeader, RunStore
from engine.records.view import RunView
from engine.storage.files import change_mark, mark_if_there
from engine.storage.notices import Notice, notices_folder, untold_notices

RUNS_LISTED = 50
FAILURES_LISTED = 20
WAITING_READ = 50
# A process that dies writes nothing, so it has to be looked for.
_LIVENESS_S = 1.0
# The database is asked only for this long after its files have changed. A commit counts a moment after it is written,
# and some disks keep times to two seconds.
_SETTLING_S = 5.0
_MOST_FAILED = 5000
_LATEST_FAILED = (
    "status IN ('error', 'interrupted', 'done') AND (error != '' OR unsent != '') ORDER BY ended DESC LIMIT ?"
)


class Waiting(Struct, frozen=True):
    """A question, and the run that asks it."""

    run: RunHeader
    question: Question


class Overview(Struct, frozen=True):
    """The runs of every flow, as the monitor and the tray list them."""

    runs: tuple[RunHeader, ...] = ()
    """Every run that is running or waiting, and the latest others. Newest first."""
    failures: tuple[RunHeader, ...] = ()
    """Also runs that are done, but whose result Clew could not deliver."""
    waiting: tuple[Waiting, ...] = ()
    """The questions of running runs, and of the runs that have waited longest. Oldest first."""
    more_waiting: int = 0
    """How many other runs wait."""
    notices: tuple[Notice, ...] = ()
    """Those that nobody has been told of."""


class RunWatch(RunStore):
    """A connection of its own, which notices what all the others commit. For one thread."""

    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self._seen: object = None
        self._notices = notices_folder(data_dir)
        self._database_files = (self.path, Path(f"{self.path}-wal"))
        self._touched: object = None
        self._touched_at = 0.0
        self._journals: list[Path] = []
        """Those of the runs that are running."""
        self._looked_at = 0.0
        self._skimmed: dict[tuple[str, int], int] = {}
        """The last batch seen of each attempt that is going on."""
        self._asking: dict[str, RunView] = {}

    def has_news(self) -> bool:
        marks = list(map(mark_if_there, (*self._journals, self._notices)))
        if (touched := [*marks, *map(mark_if_there, self._database_files)]) != self._touched:
            self._touched, self._touched_at = touched, time.monotonic()
        elif not self._journals and time.monotonic() > self._touched_at + _SETTLING_S:
            return False
        rows = self._database.rows("PRAGMA data_version")
        before, self._seen = self._seen, (self._database.inode, rows[0][0] if rows else 0, marks)
        return before != self._seen or (bool(self._journals) and time.monotonic() > self._looked_at + _LIVENESS_S)

    def progress_marks(self) -> dict[RunHeader, object]:
        """The latest runs and all that are running, each with a mark that changes when it gains steps."""
        self._looked_at = time.monotonic()
        headers = {*self.recent(None, RUNS_LISTED), *self._table.where("status = 'running'")}
        journals = {run: journal_path(self.folder(run.id), run.attempt) for run in headers if run.status == "running"}
        self._journals = list(journals.values())
        return dict.fromkeys(headers) | {run: change_mark(path) for run, path in journals.items() if path.exists()}

    def since(self, moment: float) -> list[RunHeader]:
        """The runs that have been at work since then."""
        headers = self._table.where("attempt_started >= ?1 OR ended >= ?1 OR status = 'running'", moment)
        return [header for header in headers if header.status == "running" or header.ended_at >= moment]

    def failed(self) -> list[RunHeader]:
        """The failed, interrupted and undelivered runs that are kept."""
        headers = (*self._table.where("status = 'running'"), *self._table.where(_LATEST_FAILED, _MOST_FAILED))
        return list({header.id: header for header in headers if _went_wrong(header)}.values())

    def overview(self) -> Overview:
        self._looked_at = time.monotonic()
        latest = self.recent(None, RUNS_LISTED)
        active = self._table.where("status IN ('running', 'waiting')")
        failed = self._table.where(_LATEST_FAILED, FAILURES_LISTED)
        known = {header.id: header for header in (*latest, *active, *failed)}
        headers = sorted(known.values(), key=lambda header: header.attempt_started, reverse=True)
        running = [header for header in headers if header.status == "running"]
        waiting = [header for header in headers if header.status == "waiting" and not header.wakes_at]
        # These may have a question too, but must not crowd out those that surely have.
        timed = [header for header in headers if header.status == "waiting" and header.wakes_at]
        asking = sorted(
            running + waiting[-WAITING_READ:] + timed[-WAITING_READ:], key=lambda header: header.attempt_started
        )
        self._skimmed = {(run.id, run.attempt): self._skimmed.get((run.id, run.attempt), 0) for run in asking}
        self._asking = {run.id: self._asking[run.id] for run in asking if run.id in self._asking}
        self._journals = [journal_path(self.folder(run.id), run.attempt) for run in running]
        latest_ids = {header.id for header in latest}
        return Overview(
            tuple(header for header in headers if header.id in latest_ids or header.status in ACTIVE),
            tuple(sorted(filter(_went_wrong, headers), key=lambda header: header.ended_at, reverse=True)),
            tuple(Waiting(run, question) for run in asking for question in self._questions(run)),
            max(0, len(waiting) - WAITING_READ),
            tuple(untold_notices(self._data_dir)),
        )

    def _questions(self, run: RunHeader) -> list[Question]:
        """Only a run that has waited for someone is folded into a view and kept."""
        try:
            if run.id not in self._asking:
                attempt = (run.id, run.attempt)
                steps, self._skimmed[attempt] = self.steps(run.id, self._skimmed[attempt], run.attempt)
                if not any(step.status == "waiting" for step in steps):
                    return []
                self._asking[run.id] = self.view(run.id)
            elif run.status == "running" or run != self._asking[run.id].header:
                view = self._asking[run.id]
                view.fold(self.read(run.id, view.cursor))
        except ClewError:
            # One damaged or pruned record must not hide the other runs. It says what is wrong when it is opened.
            return []
        return self._asking[run.id].questions()


def _went_wrong(header: RunHeader) -> bool:
    return header.status in FAILED or header.undelivered
