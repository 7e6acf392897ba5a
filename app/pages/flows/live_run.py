"""The run that a flow's canvas shows: one of this window's, or one read from the store."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled
from engine.flow.model import Flow
from engine.records.options import RunOptions
from engine.records.steps import ACTIVE, Step
from engine.records.store import RunHeader
from engine.records.unfinished import RESUMABLE, unfinished_run
from engine.records.view import RunView
from engine.run.questions import Answer
from engine.run.runner import Run
from engine.workspace import Workspace

_TICK_MS = 40
_TICK_BUDGET_S = 0.004
_CHUNK = 500


class LiveRun(QObject):
    advanced = Signal(object)
    """The ids of the nodes whose state changed, or None for all of them."""

    def __init__(self, parent: QObject, workspace: Workspace, on_error: Callable[[Exception], object]) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._on_error = on_error
        self._background = Background(self, lambda message: None, threads=2)
        self._chunks: deque[list[Step]] = deque()
        self._ending: RunHeader | None = None
        self._cancellation = Cancellation()
        self._run: Run | None = None
        self._idle = threading.Event()
        self._idle.set()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self.view: RunView | None = None
        self._unfinished: RunView | None = None
        self.active = False
        """This window is preparing or executing a run of the flow."""

    @property
    def unfinished(self) -> RunView | None:
        """An earlier run whose failure the run on show, of another part of the flow, has left as it was."""
        view, earlier = self.view, self._unfinished
        is_other_part = view and earlier and view.setup.options.is_partial and view.header.id != earlier.header.id
        return earlier if is_other_part else None

    def view_of(self, node_id: str) -> RunView | None:
        """The run whose result a node's card shows."""
        earlier = self.unfinished
        return earlier if earlier and self.view and node_id not in self.view.nodes else self.view

    def start(self, flow: Flow, options: RunOptions) -> None:
        self.launch(lambda cancellation: self._workspace.prepare_run(flow, options, cancellation))

    def launch(
        self, prepare: Callable[[Cancellation], Run], on_error: Callable[[Exception], object] | None = None
    ) -> None:
        if self.active:
            return
        self.active, self._ending, self._run = True, None, None
        cancellation = self._cancellation = Cancellation()
        self._idle.clear()

        def execute() -> RunHeader:
            try:
                run = prepare(cancellation)
                self._background.post(lambda: self._began(run))
                with cancellation.waking(run.stop):
                    return run.execute(self._hear)
            finally:
                self._idle.set()

        self._background.run(execute, self._ended, partial(self._failed, on_error or self._on_error))
        self.advanced.emit(set())

    def show(self, view: RunView | None) -> None:
        if not self.active:
            self.view = view
            self.advanced.emit(None)
            self._look_for_unfinished()

    def stop(self) -> None:
        self._cancellation.cancel()
        if not self.active and (view := self.view) and view.header.status in ACTIVE:
            self._background.run(lambda: self._workspace.runs.signal(view.header.id, "stop"), None, self._on_error)

    def answer(self, question_id: str, answer: Answer) -> None:
        def carry_on(run: Run | None) -> None:
            if run and self.active:
                # The attempt that stopped to wait has not been heard from yet.
                QTimer.singleShot(_TICK_MS, self, lambda: carry_on(run))
            elif run:
                self.launch(lambda _: run)

        if view := self.view:
            deliver = partial(self._workspace.answer, view.header.id, question_id, answer, person_present=True)
            self._background.run(deliver, carry_on, self._on_error)

    def follow_store(self, flow_id: str) -> None:
        """Show the flow's newest run, whichever process has it."""
        store, shown, batch = self._workspace.runs, self.view, self.view.batch if self.view else 0

        def read() -> RunView | tuple[RunHeader, list[Step], int] | None:
            newest = next(iter(store.recent(flow_id, 1)), None)
            if newest is None or (shown and newest == shown.header and newest.status != "running"):
                return None
            if shown and batch and (newest.id, newest.attempt) == (shown.header.id, shown.header.attempt):
                return newest, *store.steps(newest.id, batch, newest.attempt)
            return RunView.load(store, newest.id)

        def take(news: RunView | tuple[RunHeader, list[Step], int] | None) -> None:
            if isinstance(news, RunView) and self.view is shown:
                self.show(news)
            elif isinstance(news, tuple) and shown and self.view is shown:
                shown.batch = news[2]
                self.advanced.emit(shown.apply(news[1]) | shown.update(news[0]))
                self._look_for_unfinished()

        if not self.active and not self._background.busy:
            self._background.run(read, take, lambda error: None)

    def shut_down(self) -> None:
        """Stopping frees a run at once, so this waits only for its record to be written."""
        self._cancellation.cancel()
        self._idle.wait(3)

    def _hear(self, steps: list[Step]) -> None:
        self._chunks.extend(steps[start : start + _CHUNK] for start in range(0, len(steps), _CHUNK))

    def _began(self, run: Run) -> None:
        if self.view and self.view.header.status in RESUMABLE:
            self._unfinished = self.view
        self._run, self.view = run, RunView(run.started_as, run.setup)
        self._timer.start()
        self.advanced.emit(None)

    def _ended(self, header: RunHeader) -> None:
        self._ending = header
        self._tick()

    def _failed(self, report: Callable[[Exception], object], error: Exception) -> None:
        self._timer.stop()
        self._chunks.clear()
        self.active = False
        if self._run:
            self.view = None
        self.advanced.emit(None)
        if not isinstance(error, Cancelled):
            report(error)

    def _tick(self) -> None:
        assert self.view
        changed, deadline = set(), time.perf_counter() + _TICK_BUDGET_S
        while self._chunks and time.perf_counter() < deadline:
            changed |= self.view.apply(self._chunks.popleft())
        self._timer.setInterval(5 if self._chunks else _TICK_MS)
        if self._ending and not self._chunks:
            self._timer.stop()
            self.active, self._run = False, None
            changed |= self.view.update(self._ending)
            self.advanced.emit(changed)
            self._look_for_unfinished()
        elif changed:
            self.advanced.emit(changed)

    def _look_for_unfinished(self) -> None:
        shown = self.view

        def take(earlier: RunView | None) -> None:
            if self.view is shown:
                self._unfinished = earlier
                self.advanced.emit(None)

        if shown is None or not shown.setup.options.is_partial:
            self._unfinished = None
        elif shown.header.status == "done":
            look = partial(unfinished_run, self._workspace.runs, shown.header.flow_id)
            self._background.run(look, take, lambda error: None)
