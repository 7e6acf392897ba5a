"""Beside the run: all runs, the health of the crons, the jobs due next and recent failures."""

from typing import NamedTuple

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame

from app.monitor.cron_feed import CronFeed
from app.monitor.lines import Line, StatusLines, titled
from app.monitor.run_feed import RunFeed
from app.text.clock import clock_time
from app.text.origins import origin_in_words
from app.text.words import duration, engine_time, relative
from engine.api.cron_health import CronHealth, TroubledJob
from engine.api.runs import Overview
from engine.records.header import RunHeader
from engine.records.steps import ACTIVE, FAILED
from widgets.parts import Glyph, column, label, row
from widgets.theme import Space, status_look

STATUS_WORDS = {"error": "Failed", "cancelled": "Stopped", "waiting": "Waiting for you"}
_UNKNOWN = "Not known."
_LISTED = 30
_AGEING_MS = 20_000


def status_of(run: RunHeader, overview: Overview | None) -> tuple[str, str]:
    """A run's status, for its shape and in words. A run that holds an approval is recorded as running."""
    if run.undelivered:
        return "warning", "Not delivered"
    asks = overview and run.status in ACTIVE and any(waiting.run.id == run.id for waiting in overview.waiting)
    if run.wakes_at and not asks:
        return "waiting", f"Waiting until {clock_time(run.wakes_at)}"
    if run.status == "done" and (run.dry_run or run.warning):
        return ("skipped", "Dry run") if run.dry_run else ("warning", "Done, with a warning")
    status = "waiting" if asks else run.status
    return status, STATUS_WORDS.get(status, status.capitalize())


def origin_of(run: RunHeader) -> str:
    return f"from {origin_in_words(run.origin)}"


class Sidebar(QFrame):
    run_picked = Signal(str)
    job_picked = Signal(str)

    def __init__(self, runs: RunFeed, crons: CronFeed) -> None:
        super().__init__()
        self._run_feed, self._cron_feed = runs, crons
        self.runs = StatusLines("Runs", "", detailed=True)
        self.due = StatusLines("Next due", "")
        self.failures = StatusLines("Recent failures", "", detailed=True)
        self.glyph, self.health = Glyph("circle-dashed"), label(role="strong", wrap=True)
        self.counts = label(role="note", wrap=True)
        verdict = row(self.glyph, self.health, margins=(Space.S, 0))
        verdict.setStretch(1, 1)
        layout = column(margins=(Space.S, Space.S), spacing=Space.XS)
        layout.addLayout(titled("Runs", self.runs), 5)
        layout.addLayout(titled("Crons", verdict, row(self.counts, margins=(Space.S, Space.XS))))
        layout.addLayout(titled("Next due", self.due), 3)
        layout.addLayout(titled("Recent failures", self.failures), 4)
        self.setLayout(layout)
        self.runs.picked.connect(self.run_picked)
        self.due.picked.connect(self.job_picked)
        self.failures.picked.connect(self._pick_failure)
        self.ageing = QTimer(self, interval=_AGEING_MS)
        for signal in (crons.changed, self.ageing.timeout):
            signal.connect(self.show_crons)
        for signal in (runs.listed, runs.opened):
            signal.connect(self._show_runs)
        self.ageing.start()
        self.show_crons()

    def show_crons(self) -> None:
        health = self._crons
        status, verdict = _verdict_on(health)
        self.glyph.set(*status_look(status))
        self.health.setText(verdict)
        remedy = health.scheduler.rpartition(". ")[2].replace("`", "")
        counts = " · ".join(f"{tally.jobs:,}\xa0{tally.words}" for tally in health.counts)
        self.counts.setText((health.problem or "\n".join(filter(None, [remedy, counts, *health.notes[:1]])))[:300])
        self.due.empty = _UNKNOWN if health.problem else "No job is due."
        self.due.set_lines(
            [Line(job.id, job.health, job.name, _due(job.next_run_at)) for job in health.next_due[:_LISTED]]
        )
        self._show_runs()

    @property
    def _crons(self) -> CronHealth:
        return self._cron_feed.health or CronHealth()

    def _show_runs(self) -> None:
        overview, view = self._run_feed.overview or Overview(), self._run_feed.view
        self.runs.empty = _UNKNOWN if self._run_feed.problem else "No runs yet."
        self.failures.empty = _UNKNOWN if self._run_feed.problem or self._crons.problem else "Nothing has failed."
        # Those that wait have the banner, and after some days would keep all new runs out of sight.
        runs = sorted(overview.runs, key=lambda run: run.status != "running")
        self.runs.set_lines([_run_line(run, overview) for run in runs], view.header.id if view else "")
        failures = [*map(_failure_of_run, overview.failures), *map(_failure_of_job, self._crons.in_trouble)]
        latest = sorted(failures, key=lambda failure: failure.time, reverse=True)[:_LISTED]
        self.failures.set_lines([failure.line for failure in latest])

    def _pick_failure(self, key: str) -> None:
        is_job = any(job.id == key for job in self._crons.in_trouble)
        (self.job_picked if is_job else self.run_picked).emit(key)


class _Failure(NamedTuple):
    time: float
    line: Line


def _failure_of_run(run: RunHeader) -> _Failure:
    status = run.status if run.status in FAILED else "warning"
    return _Failure(run.ended_at, Line(run.id, status, run.flow_name, relative(run.ended_at), run.error[:1500]))


def _failure_of_job(job: TroubledJob) -> _Failure:
    status = "error" if job.trouble.tone == "bad" else "warning"
    age = relative(job.last_run_at) if job.last_run_at else ""
    return _Failure(job.last_run_at or 0, Line(job.id, status, f"Cron: {job.name}", age, job.cause[:1500]))


def _verdict_on(health: CronHealth) -> tuple[str, str]:
    """A status for its shape, and the words."""
    if health.problem:
        return "warning", "The jobs can't be read"
    if health.scheduler:
        return "warning", "The scheduler is not ticking"
    if health.in_trouble:
        return "error", f"{len(health.in_trouble):,} of {health.jobs:,} in trouble"
    return ("ok", "None in trouble") if health.jobs else ("idle", "No cron jobs")


def _run_line(run: RunHeader, overview: Overview) -> Line:
    status, words = status_of(run, overview)
    took = duration(run.ms / 1000) if run.ms and status not in ACTIVE else ""
    return Line(
        run.id, status, run.flow_name, relative(run.started), " · ".join(filter(None, [words, took, origin_of(run)]))
    )


def _due(moment: float) -> str:
    late = engine_time() - moment
    if late < 0:
        return relative(moment)
    return "now" if late < 120 else f"due {relative(moment)}"
