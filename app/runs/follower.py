"""Keeps an abridged view of one run up to date, whichever process has the run."""

import time
from collections import deque
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from app.runs.repeated_query import RepeatedQuery
from engine.api import Api, runs
from engine.errors import ClewError, NotFound
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.records.steps import ACTIVE
from engine.records.view import RunCursor, RunUpdate, RunView

# A large loop's steps are folded in over several turns of the event loop.
_STEPS_AT_A_TIME = 500
_TURN_S = 0.004
_BETWEEN_TURNS_MS = 5


def read_view(api: Api, run_id: str) -> RunView:
    """A run as it is now, with as much of its values as cards show. Call it off the GUI thread."""
    return RunView.of(runs.read(api, run_id, abridged=True))


class _Target(Struct, frozen=True):
    """One run, or whichever is a flow's latest."""

    run_id: str = ""
    flow_id: str = ""


class _Opened(Struct, frozen=True):
    """Another run or attempt, read from its beginning."""

    view: RunView
    graph: Graph | None


class _Reading(Struct, frozen=True):
    target: _Target | None
    after: RunCursor | None
    found: _Opened | RunUpdate | ClewError | None


class RunFollower(QObject):
    """Reads on at each change. It listens for steps only while its run is running, since looking for them costs."""

    opened = Signal()
    """`view` is of another run or attempt, or is None."""
    advanced = Signal(object)
    """`view` took in steps or a new header. Gives the ids of the nodes that changed."""
    failed = Signal(object)
    """The run could not be read. Gives the error."""

    def __init__(self, owner: QObject, api: Api, graph_of: Callable[[Flow], Graph] | None = None) -> None:
        """With `graph_of`, which is called off the GUI thread, each view comes with the `graph` that ran."""
        super().__init__(owner)
        self._api, self._graph_of = api, graph_of
        self.view: RunView | None = None
        self.graph: Graph | None = None
        self.error: Exception | None = None
        """Why the last reading failed."""
        self._target: _Target | None = None
        self._cursor: RunCursor | None = None
        """Ahead of the view's, by what is still to be folded."""
        self._unfolded: deque[RunUpdate] = deque()
        self._query = RepeatedQuery(self, self._read, self._take, self._fail)
        self._next_turn = QTimer(self, singleShot=True, interval=_BETWEEN_TURNS_MS)
        self._next_turn.timeout.connect(self._fold)
        background = Background(self, lambda message: None)
        self._for_changes, self._for_steps = Subscriptions(background), Subscriptions(background)
        self._hears_steps = False
        self.destroyed.connect(self._for_changes.close)
        self.destroyed.connect(self._for_steps.close)

    def follow_run(self, run_id: str) -> None:
        self._follow(_Target(run_id=run_id))

    def follow_latest(self, flow_id: str) -> None:
        """The run of a flow or routine that began or was resumed last."""
        self._follow(_Target(flow_id=flow_id))

    def catch_up(self) -> None:
        """Read now, without waiting to hear of a change."""
        if self._target:
            self._query.ask()

    def pause(self) -> None:
        """Stop following. The view stays as it is."""
        self._target = None
        self._for_changes.close()
        self._listen_for_steps(False)

    def clear(self) -> None:
        """Stop following, and let the view go."""
        self.pause()
        self.error = None
        if self.view:
            self._open(None, None)

    def close(self) -> None:
        self.pause()
        self._query.close()

    def _follow(self, target: _Target) -> None:
        if target == self._target:
            return
        if self._target is None:
            self._for_changes.listen(self._api, runs.RunsChanged, lambda _: self.catch_up())
        self._target = target
        self.catch_up()

    def _listen_for_steps(self, is_running: bool) -> None:
        wanted = is_running and self._target is not None
        if wanted and not self._hears_steps:
            self._for_steps.listen(self._api, runs.RunAdvanced, self._hear)
            # For those that came since the reading.
            self.catch_up()
        elif not wanted:
            self._for_steps.close()
        self._hears_steps = wanted

    def _hear(self, event: runs.RunAdvanced) -> None:
        if not event.run_id or self._target in (_Target(run_id=event.run_id), _Target(flow_id=event.flow_id)):
            self.catch_up()

    def _read(self) -> _Reading:
        """Off the GUI thread."""
        target, after = self._target, self._cursor
        try:
            if target is None:
                update = None
            elif target.run_id:
                update = runs.read(self._api, target.run_id, after, abridged=True)
            else:
                update = runs.read_latest(self._api, target.flow_id, after, abridged=True)
            if update is None or update.setup is None:
                return _Reading(target, after, update)
            graph = self._graph_of(update.setup.flow) if self._graph_of else None
            return _Reading(target, after, _Opened(RunView.of(update), graph))
        except ClewError as error:
            return _Reading(target, after, error)

    def _take(self, reading: _Reading) -> None:
        found = reading.found
        if (reading.target, reading.after) != (self._target, self._cursor):
            self.catch_up()
        elif isinstance(found, ClewError):
            self._fail(found)
        elif isinstance(found, _Opened):
            self.error = None
            self._open(found.view, found.graph)
            self._listen_for_steps(found.view.running)
        elif found:
            self._queue(found)
            self._listen_for_steps(found.header.status == "running")

    def _fail(self, error: Exception) -> None:
        shown = self.view and self.view.header
        has_ended = shown and shown.status not in ACTIVE and self._target == _Target(run_id=shown.id)
        # A run that has ended stays on show after its record is pruned.
        if not (has_ended and isinstance(error, NotFound)):
            self.error = error
            self.failed.emit(error)

    def _open(self, view: RunView | None, graph: Graph | None) -> None:
        self._unfolded.clear()
        self.view, self.graph = view, graph
        self._cursor = view.cursor if view else None
        self.opened.emit()

    def _queue(self, update: RunUpdate) -> None:
        assert self.view
        header = self._unfolded[-1].header if self._unfolded else self.view.header
        if not update.steps and update.header == header and self.error is None:
            return
        self.error = None
        self._cursor = RunCursor(header.id, header.attempt, update.batch)
        # The new header comes last, so that no run is seen to end before its steps are.
        for start in range(0, len(update.steps), _STEPS_AT_A_TIME):
            self._unfolded.append(replace(update, header=header, steps=update.steps[start : start + _STEPS_AT_A_TIME]))
        self._unfolded.append(replace(update, steps=[]))
        self._fold()

    def _fold(self) -> None:
        if not (self.view and self._unfolded):
            return
        changed: set[str] = set()
        deadline = time.perf_counter() + _TURN_S
        while self._unfolded and time.perf_counter() < deadline:
            changed |= self.view.fold(self._unfolded.popleft())
        if self._unfolded:
            self._next_turn.start()
        self.advanced.emit(changed)
