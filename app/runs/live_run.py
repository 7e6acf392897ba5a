"""The run that a flow's or a routine's canvas shows: the one started there, or else its latest in any process."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.runs.control import ErrorHandler, RunControl, RunStarter
from app.runs.follower import RunFollower
from engine.api import Api, runs
from engine.api.flows import FlowSource
from engine.flow.limits import Limits
from engine.records.header import RunHeader
from engine.records.steps import ACTIVE, Answer, Question
from engine.records.view import RunView


class LiveRun(QObject):
    advanced = Signal(object)
    """The ids of the nodes whose state changed, or None for all of them."""

    def __init__(self, widget: QWidget, api: Api, flow_id: str, on_error: ErrorHandler) -> None:
        """The runs of other processes are followed while `widget` is in sight. It is also the dialogs' parent."""
        super().__init__(widget)
        self._widget, self._api, self._flow_id, self._on_error = widget, api, flow_id, on_error
        self._background = Background(self, lambda message: None, threads=1)
        self.view: RunView | None = None
        self._unfinished: RunView | None = None
        self._own: RunHeader | None = None
        """The attempt that was started here, until the view has seen it end."""
        self._is_in_sight = widget.isVisible()
        self._control = RunControl(widget, api, on_error)
        self._control.began.connect(self._began)
        self._control.busy_changed.connect(lambda: self.advanced.emit(set()))
        self._follower = RunFollower(self, api)
        self._follower.opened.connect(self._opened)
        self._follower.advanced.connect(self._advanced)
        self._follower.failed.connect(self._failed)
        widget.installEventFilter(self)
        self._follow()

    @property
    def active(self) -> bool:
        """A run that was started here is being prepared or executed."""
        return self._control.busy or self._own is not None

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

    def start(self, starter: RunStarter, on_error: ErrorHandler | None = None) -> None:
        if not self.active:
            self._control.start(starter, on_error)

    def resume(self, run_id: str, source: FlowSource, redo: Sequence[str] = (), limits: Limits | None = None) -> None:
        if not self.active:
            self._control.resume(run_id, source, redo=redo, limits=limits)

    def ask(self, question: Question, put_off: Callable[[], object] | None = None) -> None:
        """Put a question of the run on show to the user, and send the answer."""
        if self.view:
            self._control.ask(self.view.header, question, put_off)

    def answer(self, question_id: str, given: Answer) -> None:
        if self.view:
            self._control.answer(self.view.header, question_id, given)

    def stop(self) -> None:
        if self.active:
            self._control.stop_own()
        elif self.view and self.view.header.status in ACTIVE:
            self._control.stop(self.view.header.id)

    def shut_down(self) -> None:
        """Stop following, and stop the run that was started here. Closing the connection waits for its record."""
        self._widget.removeEventFilter(self)
        self._control.stop_own()
        self._follower.close()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._is_in_sight = event.type() == QEvent.Type.Show
            self._follow()
        return False

    def _follow(self) -> None:
        if self._own:
            self._follower.follow_run(self._own.id)
        elif self._is_in_sight:
            self._follower.follow_latest(self._flow_id)
        else:
            self._follower.pause()

    def _began(self, header: RunHeader) -> None:
        self._own = header
        # A short run may have been read to its end already.
        self._notice_own_ending()
        self._follow()
        self._follower.catch_up()
        self.advanced.emit(set())

    def _opened(self) -> None:
        if self.view and self.view.can_be_resumed:
            self._unfinished = self.view
        self.view = self._follower.view
        self._advanced(None)

    def _advanced(self, node_ids: set[str] | None) -> None:
        self._notice_own_ending()
        self._look_for_unfinished()
        self.advanced.emit(node_ids)

    def _failed(self, error: Exception) -> None:
        """The library's list tells of a store that can't be read, so only a run that was started here is reported."""
        if self._own:
            self._own = None
            self._follower.clear()
            self._follow()
            self.advanced.emit(None)
            self._on_error(error)

    def _notice_own_ending(self) -> None:
        own, shown = self._own, self.view.header if self.view else None
        if own is None or shown is None or shown.id != own.id:
            return
        if shown.attempt > own.attempt or (shown.attempt == own.attempt and shown.status != "running"):
            self._own = None
            self._follow()

    def _look_for_unfinished(self) -> None:
        shown = self.view

        def read() -> RunView | None:
            update = runs.unfinished(self._api, self._flow_id)
            return RunView.of(update) if update else None

        if shown is None or not shown.setup.options.is_partial:
            self._unfinished = None
        elif shown.header.status == "done":
            self._background.run(read, partial(self._take_unfinished, shown), lambda error: None, key="unfinished")

    def _take_unfinished(self, beside: RunView, earlier: RunView | None) -> None:
        if self.view is beside:
            self._unfinished = earlier
            self.advanced.emit(None)
