"""Brings the runs of all processes to the GUI thread: an overview of them, and one of them in full."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from engine.errors import ClewError, explain
from engine.flow.graph import Graph
from engine.records.steps import ACTIVE, Step
from engine.records.store import RunHeader
from engine.records.view import RunView
from engine.records.watch import Overview, RunWatch
from engine.storage.redact import redact
from engine.workspace import Workspace

_WATCHED_S, _UNWATCHED_S, _AFTER_A_FAULT_S = 0.08, 1, 2
_BUDGET_S = 0.004
_CHUNK = 500


class RunFeed(QObject):
    listed = Signal()
    """`overview` or `problem` changed."""
    opened = Signal()
    """`view` and `graph` are those of another run."""
    advanced = Signal(object)
    """The ids of the nodes of `view` that changed."""

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.overview: Overview | None = None
        self.view: RunView | None = None
        self.graph: Graph | None = None
        self.problem = self.pinned = self._held = ""
        self._watched = self._stopped = False
        self._changed: set[str] = set()
        self._inbox: deque[Callable[[], object]] = deque()
        self._poster = Background(self, lambda message: None)
        self._wake = threading.Event()
        self._sent: RunHeader | None = None
        self._batch = 0
        """These two are the thread's own: how far it has handed over the run that is shown."""
        self._thread = threading.Thread(target=self._watch, name="clew-runs", daemon=True)
        self._thread.start()

    def pin(self, run_id: str) -> None:
        """With no id, the newest run is followed."""
        self.pinned = run_id
        self._wake.set()

    def hold(self, holding: bool) -> None:
        """Stay on this run for a moment, pinned or not."""
        self._held = self.view.header.id if holding and self.view else ""
        self._wake.set()

    def set_watched(self, watched: bool) -> None:
        """While nobody looks, no run is read in full, and the store is asked less often."""
        self._watched = watched
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        self._thread.join(2)
        self._inbox.clear()

    def _watch(self) -> None:
        store, woken = RunWatch(self._workspace.data_dir), True
        while not self._stopped:
            pause = _WATCHED_S if self._watched else _UNWATCHED_S
            try:
                if store.has_news() or woken:
                    self._look(store)
                woken = False
            except (ClewError, OSError) as error:
                self._send(partial(self._list, None, redact(explain(error))))
                pause, woken = _AFTER_A_FAULT_S, True
            if self._wake.wait(pause):
                self._wake.clear()
                woken = True
        store.close()

    def _look(self, store: RunWatch) -> None:
        overview, problem = store.overview(), ""
        wanted = self._watched and (self.pinned or self._held or next((header.id for header in overview.runs), ""))
        try:
            if not wanted:
                if self._sent:
                    self._sent = None
                    self._send(partial(self._open, None, None))
            elif self._is_behind(wanted, overview):
                self._read(store, wanted)
        except ClewError as error:
            problem = redact(explain(error))
        self._send(partial(self._list, overview, problem))

    def _is_behind(self, run_id: str, overview: Overview) -> bool:
        """A run that has ended stays on show after its record is pruned, and is read again if it is resumed."""
        sent = self._sent
        if sent is None or sent.id != run_id or sent.status in ACTIVE:
            return True
        return any(header.id == run_id and header != sent for header in overview.runs)

    def _read(self, store: RunWatch, run_id: str) -> None:
        header = store.header(run_id)
        known = self._sent and (self._sent.id, self._sent.attempt) == (run_id, header.attempt)
        steps, batch = store.steps(run_id, self._batch if known else 0, header.attempt)
        if known:
            chunks = (partial(self._apply, steps[start : start + _CHUNK]) for start in range(0, len(steps), _CHUNK))
            self._send(*chunks, partial(self._update, header))
        else:
            view = RunView(header, store.setup(run_id, header.attempt))
            view.apply(steps)
            self._send(partial(self._open, view, self._workspace.catalog.graph(view.setup.flow)))
        self._sent, self._batch = header, batch

    def _send(self, *work: Callable[[], object]) -> None:
        self._inbox.extend(work)
        self._poster.post(self._receive)

    def _receive(self) -> None:
        deadline = time.perf_counter() + _BUDGET_S
        while self._inbox and time.perf_counter() < deadline:
            self._inbox.popleft()()
        if self._inbox:
            QTimer.singleShot(1, self, self._receive)
        if changed := self._changed:
            self._changed = set()
            self.advanced.emit(changed)

    def _list(self, overview: Overview | None, problem: str) -> None:
        overview = overview or self.overview
        if (overview, problem) != (self.overview, self.problem):
            self.overview, self.problem = overview, problem
            self.listed.emit()

    def _open(self, view: RunView | None, graph: Graph | None) -> None:
        self.view, self.graph, self._changed = view, graph, set()
        self.opened.emit()

    def _apply(self, steps: list[Step]) -> None:
        assert self.view
        self._changed |= self.view.apply(steps)

    def _update(self, header: RunHeader) -> None:
        assert self.view
        self._changed |= self.view.update(header)
