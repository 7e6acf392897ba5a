"""Beside the run: all runs with their progress, the questions that wait, and the failures."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal

from app.common.background import Background
from app.monitor.day_feed import DayFeed
from app.monitor.lines import NOT_KNOWN, Line, StatusLines
from app.monitor.run_feed import RunFeed
from app.monitor.run_words import joined, origin_of, status_of, time_so_far, whole_seconds
from app.monitor.section import Section
from app.text.words import count, duration, engine_time, relative
from engine.api import Api, monitor
from engine.api.monitor import OpenFailure, RunningJob, RunProgress
from engine.api.runs import Overview, Waiting
from engine.records.header import RunHeader
from engine.records.steps import ACTIVE
from widgets.parts import button

_SECOND_MS = 1000
_QUESTIONS_IN_SIGHT = 2
_JOB = "job "
# A job's progress is a guess from its past runs, so its bar never fills.
_MOST_GUESSED = 0.95


class RunsSection(Section):
    run_picked = Signal(str)
    job_picked = Signal(str)

    def __init__(self, runs: RunFeed, days: DayFeed) -> None:
        self.list = StatusLines("Runs", "", detailed=True)
        super().__init__("Runs", self.list)
        self._runs, self._days = runs, days
        self._clock = QTimer(self, singleShot=True, interval=_SECOND_MS)
        for signal in (runs.listed, runs.opened, days.changed, days.progressed, self._clock.timeout):
            signal.connect(self.refresh)
        self.list.picked.connect(self._pick)
        self.refresh()

    def refresh(self) -> None:
        overview, view, day = self._runs.overview or Overview(), self._runs.view, self._days.day
        # Oldest first, so that one that starts moves no other.
        live = [
            _live_line(run, overview, self._days.progress.get(run.id))
            for run in reversed(overview.runs)
            if run.status == "running"
        ]
        live = [*map(_job_line, day.running_jobs if day else ()), *live]
        others = [_ended_line(run, overview) for run in overview.runs if run.status != "running"]
        self.summary.setText(f"{len(live):,} running" if live else "None running")
        self.list.empty = NOT_KNOWN if self._runs.problem else "No flow has run yet."
        self.list.keep_in_sight(len(live))
        self.list.set_lines(live + others, view.header.id if view else "")
        if live and self.isVisible() and not self._clock.isActive():
            self._clock.start()

    def _pick(self, key: str) -> None:
        (self.job_picked if key.startswith(_JOB) else self.run_picked).emit(key.removeprefix(_JOB))


class QuestionsSection(Section):
    """Hidden while none waits."""

    picked = Signal(Waiting)

    def __init__(self, runs: RunFeed, answer_first: Callable[[], None] | None) -> None:
        self.list = StatusLines("Waiting for you", "", detailed=True)
        super().__init__("Waiting", self.list)
        self._runs = runs
        self._waiting: dict[str, Waiting] = {}
        if answer_first:
            self.heading.addWidget(button("Answer…", answer_first, "primary"))
        for signal in (runs.listed, runs.opened):
            signal.connect(self.refresh)
        self.list.picked.connect(lambda key: self.picked.emit(self._waiting[key]))

    def refresh(self) -> None:
        overview, view = self._runs.overview or Overview(), self._runs.view
        self._waiting = {f"{each.run.id} {each.question.id}": each for each in overview.waiting}
        lines = [
            Line(
                key,
                "waiting",
                each.question.text[:1500],
                relative(each.run.attempt_started),
                joined(each.run.flow_name, origin_of(each.run)),
            )
            for key, each in self._waiting.items()
        ]
        on_screen = (key for key, each in self._waiting.items() if view and each.run.id == view.header.id)
        self.list.set_lines(lines, next(on_screen, ""))
        self.list.setFixedHeight(self.list.row_height * min(_QUESTIONS_IN_SIGHT, len(lines)))
        self.summary.setText(f"{len(lines) + overview.more_waiting:,}")
        self.setVisible(bool(lines))


class FailuresSection(Section):
    picked = Signal(OpenFailure)

    def __init__(self, api: Api, runs: RunFeed, days: DayFeed, background: Background) -> None:
        self.list = StatusLines("Failures", "", detailed=True)
        super().__init__("Failures", self.list)
        self._api, self._runs, self._days, self._background = api, runs, days, background
        self._failures: dict[str, OpenFailure] = {}
        self._dismiss_all = button("Dismiss all", lambda: self._dismiss(*self._failures), "quiet")
        self._bring_back = button("Bring back", partial(background.run, partial(monitor.bring_back, api)), "quiet")
        self._bring_back.setToolTip("Show the dismissed failures again")
        for each in (self._bring_back, self._dismiss_all):
            self.heading.addWidget(each)
        self.list.can_dismiss = not api.actor.read_only
        self.list.picked.connect(lambda key: self.picked.emit(self._failures[key]))
        self.list.dismissed.connect(self._dismiss)
        for signal in (runs.opened, days.changed):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        day, view = self._days.day, self._runs.view
        self._failures = {f"{each.kind} {each.id}": each for each in day.failures} if day else {}
        on_screen = next((key for key, each in self._failures.items() if view and each.run_id == view.header.id), "")
        dismissed = day.dismissed if day else 0
        is_known = day and not day.notes and not self._days.problem
        self.list.empty = (
            NOT_KNOWN if not is_known else "Nothing new has failed." if dismissed else "Nothing has failed."
        )
        self.list.set_lines(
            [_failure_line(key, each, key == on_screen) for key, each in self._failures.items()], on_screen
        )
        self.summary.setText(
            joined(
                f"{len(self._failures):,}" if self._failures else "", f"{dismissed:,} dismissed" if dismissed else ""
            )
        )
        self._dismiss_all.setVisible(self.list.can_dismiss and len(self._failures) > 1)
        self._bring_back.setVisible(self.list.can_dismiss and bool(dismissed))

    def _dismiss(self, *keys: str) -> None:
        self._background.run(partial(monitor.dismiss, self._api, [self._failures[key] for key in keys]))


def _live_line(run: RunHeader, overview: Overview, progress: RunProgress | None) -> Line:
    status, words = status_of(run, overview)
    if progress:
        items = f"{progress.items_ended:,} of {count(progress.items, 'item')}" if progress.items else ""
        nodes = f"{progress.nodes_ended:,} of {count(progress.nodes, 'node')}"
        words = joined(progress.at_work if status == "running" else words, items or nodes)
    so_far = time_so_far(run)
    return Line(
        run.id, status, run.flow_name, so_far, joined(words, origin_of(run)), progress=progress.share if progress else 0
    )


def _job_line(job: RunningJob) -> Line:
    so_far = engine_time() - job.started
    usual = f"usually takes {whole_seconds(job.usual_s)}" if job.usual_s else ""
    guess = min(_MOST_GUESSED, so_far / job.usual_s) if job.usual_s else None
    return Line(_JOB + job.id, "running", job.name, whole_seconds(so_far), joined("Cron job", usual), progress=guess)


def _ended_line(run: RunHeader, overview: Overview) -> Line:
    status, words = status_of(run, overview)
    took = duration(run.ms / 1000) if run.ms and status not in ACTIVE else ""
    return Line(run.id, status, run.flow_name, relative(run.started), joined(words, took, origin_of(run)))


def _failure_line(key: str, failure: OpenFailure, is_on_screen: bool) -> Line:
    """The run on screen shows its own cause."""
    aside = joined(f"{failure.times:,}×" if failure.times > 1 else "", relative(failure.at) if failure.at else "")
    name = f"Cron: {failure.name}" if failure.kind == "job" else failure.name
    return Line(key, failure.status, name, aside, "The run on screen" if is_on_screen else failure.cause[:1500])
