"""Starts, resumes, answers, stops and delivers runs, with the dialogs that each of these may need."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.runs.questions import decide_unknown, show_question
from engine.api import Api, runs
from engine.api.flows import FlowSource
from engine.errors import Cancelled, NotFound
from engine.flow.limits import Limits
from engine.records.header import RunHeader
from engine.records.steps import Answer, Question
from widgets.dialogs import confirm

RunStarter = Callable[[Api, bool], RunHeader]
"""Starts a run or its next attempt, off the GUI thread. It is told whether many paid calls may be made again."""
ErrorHandler = Callable[[Exception], object]

_REPEAT_ADVICE = "If an edit caused that, undo it or pin the node to keep the results that you have."


class RunControl(QObject):
    busy_changed = Signal()
    began = Signal(object)
    """An attempt that was asked for here is on record, and goes on in the engine. Gives its header."""

    def __init__(self, widget: QWidget, api: Api, on_error: ErrorHandler) -> None:
        """`widget` is the parent of the dialogs."""
        super().__init__(widget)
        self._widget, self._api, self._on_error = widget, api, on_error
        self._background = Background(self, lambda message: None, threads=2)
        self._task: Api | None = None
        """That of the latest attempt. Stopping it ends the preparing, and the run too."""
        self.busy = False
        """A run is being prepared or delivered. No other is started meanwhile."""

    def start(self, starter: RunStarter, on_error: ErrorHandler | None = None, verb: str = "Run") -> None:
        """It asks first if many paid calls would be made again."""

        def launch(may_repeat: bool) -> None:
            if not self.busy:
                task = self._task = self._api.new_task()
                self._background.run(partial(starter, task, may_repeat), began, refused)
                self._set_busy(True)

        def began(header: RunHeader) -> None:
            self.began.emit(header)
            self._set_busy(False)

        def refused(error: Exception) -> None:
            self._set_busy(False)
            if isinstance(error, runs.RepeatsPaidCalls):
                text = f"{error} {_REPEAT_ADVICE}"
                confirm(self._widget, "Pay for these calls again?", text, verb, lambda: launch(may_repeat=True))
            elif not isinstance(error, Cancelled):
                (on_error or self._on_error)(error)

        launch(may_repeat=False)

    def resume(
        self,
        run_id: str,
        source: FlowSource | None = None,
        as_saved: bool = False,
        redo: Sequence[str] = (),
        limits: Limits | None = None,
    ) -> None:
        """As `runs.resume`. It asks first about each call whose outcome is unknown."""
        raised = (limits.max_calls, limits.max_cost_usd) if limits else (None, None)

        def go_on(decisions: dict[str, runs.Decision]) -> None:
            def starter(api: Api, may_repeat: bool) -> RunHeader:
                return runs.resume(api, run_id, source, as_saved, decisions, list(redo), may_repeat, *raised)

            self.start(starter, refused, "Resume")

        def refused(error: Exception) -> None:
            if isinstance(error, runs.UnknownOutcomes):
                decide_unknown(self._widget, error.calls, go_on)
            else:
                self._on_error(error)

        go_on({})

    def ask(self, run: RunHeader, question: Question, put_off: Callable[[], object] | None = None) -> None:
        """Put a run's question to the user, and send the answer. `put_off` is called if they give none."""

        def read_whole() -> Question:
            for whole in runs.questions(self._api.revealing(), run.id):
                if whole.id == question.id:
                    return whole
            raise NotFound("That question is no longer waiting.")

        def show(whole: Question) -> None:
            dialog = show_question(
                self._widget, self._api, run, question, whole, partial(self.answer, run, question.id)
            )
            if put_off:
                dialog.rejected.connect(put_off)

        self._background.run(read_whole, show, self._on_error, key="question")

    def answer(self, run: RunHeader, question_id: str, given: Answer) -> None:
        task = self._api.new_task()

        def answered(header: RunHeader) -> None:
            # If no process held the run, it goes on as a new attempt.
            if header.attempt > run.attempt:
                self._task = task
                self.began.emit(header)

        self._background.run(partial(runs.answer, task, run.id, question_id, given), answered, self._on_error)

    def stop(self, run_id: str) -> None:
        """In whichever process it is."""
        self._background.run(partial(runs.stop, self._api, run_id), None, self._on_error)

    def stop_own(self) -> None:
        """Stop the attempt that was asked for here last, also if it is still being prepared."""
        if self._task:
            self._task.stop()

    def deliver(self, run_id: str) -> None:
        """Send a run's result to the targets that it did not reach. The run's header says how that went."""

        def refused(error: Exception) -> None:
            self._set_busy(False)
            self._on_error(error)

        if not self.busy:
            deliver = partial(runs.deliver_again, self._api, run_id)
            self._background.run(deliver, lambda _: self._set_busy(False), refused)
            self._set_busy(True)

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.busy_changed.emit()
