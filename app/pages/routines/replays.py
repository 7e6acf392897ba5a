"""Replays the routine that is showing, and says how far a replay is."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QDeadlineTimer, QObject, QTimer, Signal

from app.common.actions import action
from app.pages.routines.open_routine import OpenRoutine
from app.runs.flow_cards import state_of
from app.runs.follower import read_view
from app.runs.live_run import LiveRun
from app.text.on_screen import OnScreen
from app.text.words import count, duration, relative
from engine.api import Api, routines, runs
from engine.api.routines import RoutineStep
from engine.records.header import RunHeader
from engine.records.replay import ReplayProgress, model_calls_of, progress_of
from engine.records.view import RunView
from widgets.canvas import CardState
from widgets.notices import Staying

_RUNS_LISTED = 6
_BETWEEN_REDRAWS_MS = 40
_BUSY = ("running", "waiting")
_NOT_REPEATED = CardState("completed", "Not repeated")


class Replays(QObject):
    changed = Signal()
    history_read = Signal(object)
    """With the headers of the routine's latest replays."""

    def __init__(self, current: OpenRoutine, is_ready: Callable[[], bool]) -> None:
        """`is_ready` is asked before each replay."""
        super().__init__(current)
        self._current, self._page, self._is_ready = current, current.page, is_ready
        self._runs: dict[str, LiveRun] = {}
        self._past: RunView | None = None
        self._told: object = None
        self._told_header: RunHeader | None = None
        self._followed: str | None = None
        self._states: dict[str, CardState | None] = {}
        self._states_of: RunView | None = None
        self._rested = QDeadlineTimer()
        self._pace = QTimer(self, singleShot=True)
        self._pace.timeout.connect(self._catch_up)
        current.page.commands.bind(self)

    @property
    def live(self) -> LiveRun:
        routine_id = self._current.routine.id
        if routine_id not in self._runs:
            self._runs[routine_id] = LiveRun(
                self._current.canvas, self._page.api, routine_id, self._page.background.report
            )
            self._runs[routine_id].advanced.connect(self._advanced)
        return self._runs[routine_id]

    @property
    def run(self) -> RunView | None:
        return self._past or self.live.view

    @property
    def running(self) -> bool:
        return self._current.showing and (self.live.active or bool(self.live.view and self.live.view.running))

    @property
    def can_start(self) -> bool:
        return self._current.can_edit and not self.running

    @property
    def can_stop(self) -> bool:
        return self._current.can_edit and self.running

    @property
    def stopped(self) -> ReplayProgress | None:
        progress = (
            progress_of(self.live.view, self._current.routine.step_ids) if self.can_start and self.live.view else None
        )
        return progress if progress and progress.next_step is not None else None

    @property
    def can_carry_on(self) -> bool:
        return (stopped := self.stopped) is not None and not stopped.unknown

    @property
    def can_start_here(self) -> bool:
        return self.can_start and self._current.step is not None

    @action("replay.run", "Replay", "Ctrl+Return", "F5", icon="play-fill", when="can_start")
    def start(self, first: int | None = None, carrying_on: bool = False) -> None:
        """Start a replay. Carrying on with no `first` goes on from the step that stopped."""
        page, routine = self._page, self._current.routine
        if not self._is_ready():
            return

        def begin(api: Api, may_repeat: bool) -> RunHeader:
            return routines.carry_on(api, routine.id, first) if carrying_on else routines.replay(api, routine.id)

        self._past = None
        page.banners.dismiss("error", "secret")
        # A value that is still being typed is saved when its field loses the focus, and must be on disk first.
        self._current.canvas.setFocus()
        live = self.live
        self._current.writer.run(lambda: None, lambda _: live.start(begin))

    @action("replay.resume", "Carry on from the step that failed", "Ctrl+R", icon="play-circle", when="can_carry_on")
    def carry_on(self) -> None:
        self.start(carrying_on=True)

    @action("replay.here", "Replay from this step", icon="skip-forward", when="can_start_here")
    def start_here(self) -> None:
        self.start(self._current.step_number, True)

    @action("replay.stop", "Stop", "Ctrl+.", icon="stop-fill", when="can_stop")
    def stop(self) -> None:
        self.live.stop()

    def change_routine(self) -> None:
        """Another routine is shown. Of the others, only replays that were started here are still followed."""
        self._past = None
        for routine_id, live in list(self._runs.items()):
            if routine_id != self._current.routine.id and not live.active:
                del self._runs[routine_id]
                live.shut_down()
                live.deleteLater()
        self.read_history()

    def read_history(self) -> None:
        if self._current.details:
            read = partial(runs.recent, self._page.api, self._current.routine.id, _RUNS_LISTED)
            self._page.background.run(read, self.history_read.emit, key="history")

    def show_past(self, run_id: str | None) -> None:
        def show(view: RunView | None) -> None:
            self._past = view if view and view.header.flow_id == self._current.routine.id else None
            self.changed.emit()

        if run_id is None or (self.live.view and self.live.view.header.id == run_id):
            show(None)
        else:
            self._page.background.run(partial(read_view, self._page.api, run_id), show)

    def answer(self, key: str = "") -> None:
        """Ask the user about the step that waits. `key` is that of a button on its card."""
        questions = self.live.view.questions() if self.live.view else []
        if not questions or not self._current.can_edit:
            return
        if key.startswith("deny"):
            self.live.answer(questions[0].id, False)
        else:
            self.live.ask(questions[0])

    def failure_of(self, step: RoutineStep) -> dict[str, Any]:
        run = self.run
        return run.facts(step.id) if run and step.id in run.nodes and run.status(step.id) == "error" else {}

    def states(self) -> dict[str, CardState | None]:
        run, routine = self.run, self._current.routine
        finished = set(progress_of(run, routine.step_ids).finished) if run else set()
        if run is not self._states_of:
            self._states, self._states_of = {}, run
        for step in routine.steps:
            if step.id not in self._states:
                state = _state_of(run, step.id) if run else None
                self._states[step.id] = state or (_NOT_REPEATED if step.id in finished else None)
        return {step.id: self._states[step.id] for step in routine.steps}

    def status(self) -> tuple[str, str]:
        """A status, and the words for it."""
        run = self.run
        if self.live.active and not (run and run.running):
            return "running", "Starting"
        if run is None:
            return "never", "Not replayed yet"
        if run.running:
            return ("waiting", "Needs approval") if run.questions() else ("running", "Replaying")
        if run.header.status == "done":
            return "done", f"{duration(run.header.ms / 1000)} · {count(model_calls_of(run), 'model call')}"
        number = progress_of(run, self._current.routine.step_ids).next_step
        return run.header.status, "Stopped" if number is None else f"Stopped at step {number}"

    def update_banner(self) -> None:
        """Keeps the banner in step, and puts the step that failed in view."""
        run, banners, stopped = self.run, self._current.banners, self.stopped
        questions = run.questions() if run else []
        header = run.header if run else None
        news = (self._current.routine, header, questions, stopped)
        if news == self._told:
            return
        is_new_run = header != self._told_header
        self._told, self._told_header = news, header
        banners.dismiss("run")
        if self._past:
            text = f"This is the replay from {relative(self._past.header.started)}."
            banners.post("run", text, "accent", {"Show the latest": partial(self.show_past, None)}, closable=False)
        elif questions and self._current.can_edit:
            banners.post("run", f"{questions[0].title} waits for your approval.", "warn", {"Review": self.answer})
        elif run and stopped and (number := stopped.next_step) is not None:
            step, again = self._current.routine.steps[number], partial(self.start, number, True)
            if stopped.unknown:
                text = f"Step {number} ({step.tool}) was cut off, and may or may not have had its effect."
                skip = (
                    {"Skip it": partial(self.start, number + 1, True)}
                    if step != self._current.routine.steps[-1]
                    else {}
                )
                banners.post("run", text, "warn", {"Run it again": again, **skip})
            else:
                fix = {"Fix with Hermes": Staying(partial(self._fix, step))} if self.failure_of(step) else {}
                text = f"It stopped at step {number} ({step.tool}). Fix the cause or the step, then carry on."
                banners.post("run", text, "bad", {**fix, f"Carry on from step {number}": self.carry_on})
            if is_new_run:
                self._current.point_at(step.id)
        elif (
            run and not self.running and run.header.error and not any(map(self.failure_of, self._current.routine.steps))
        ):
            choices = {"Fix with Hermes": Staying(partial(self._fix, None))} if self._current.can_edit else {}
            banners.post("run", run.header.error, "bad", choices)

    def describe(self, step: RoutineStep | None) -> OnScreen:
        """What the chat is told of the routine, or of one step of it."""
        routine, run = self._current.routine, self.run
        shown = OnScreen("routine", routine.name, routine.id, run=run.header.id if run else "")
        if step is None:
            return replace(shown, error=run.header.error if run else "")
        number = routine.steps.index(step)
        error = self.failure_of(step).get("error") or self._current.shown.steps[number].flaw
        return replace(shown, part=f"Step {number} ({step.tool})", part_id=step.id, error=error or "")

    def _fix(self, step: RoutineStep | None) -> None:
        self._page.fix_with_hermes(self.describe(step))

    def shut_down(self) -> None:
        for run in self._runs.values():
            run.shut_down()

    def _advanced(self, step_ids: set[str] | None) -> None:
        for step_id in list(self._states) if step_ids is None else step_ids:
            self._states.pop(step_id, None)
        if not self._pace.isActive():
            self._pace.start(self._rested.remainingTime())

    def _catch_up(self) -> None:
        """Redraw. A long routine is redrawn less often, so that drawing never starves the replay or the mouse."""
        start = time.thread_time()
        self.changed.emit()
        self._keep_in_view()
        self._rested.setRemainingTime(max(_BETWEEN_REDRAWS_MS, int((time.thread_time() - start) * 4000)))

    def _keep_in_view(self) -> None:
        """Scroll along with the replay, unless the user is looking at a step."""
        busy = next((key for key, state in self._states.items() if state and state.status in _BUSY), None)
        canvas = self._current.canvas
        if busy and busy != self._followed and busy in canvas.board.cards and not canvas.selection:
            canvas.reveal(busy)
        self._followed = busy


def _state_of(run: RunView, step_id: str) -> CardState | None:
    state = state_of(run, step_id)
    if state is None or state.status == "skipped":
        return state and CardState("skipped", "Not run")
    rows = {row.key: replace(row, label="") for row in state.rows if row.text != "(empty)"}
    shown = rows.get("port:text")
    # A result with no text of its own is indented JSON, which a card would show as a column of braces.
    if shown and str(run.outputs(step_id).get("text")).startswith(("{\n", "[\n")):
        shown = rows.get("port:result", shown)
    return replace(state, rows=(shown,) if shown else (), more=0)
