"""Beside the run: all runs, the health of the crons, the jobs due next and recent failures."""

import time

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame

from app.monitor.cron_feed import CronFeed
from app.monitor.lines import Line, StatusLines, titled
from app.monitor.news import cause_of
from app.monitor.run_feed import RunFeed
from app.text.words import duration, relative
from engine.home.crons.checkup import HEALTH_WORDS, Checkup
from engine.records.steps import ACTIVE
from engine.records.store import RunHeader
from engine.records.watch import FAILED, Overview, ended_at
from engine.storage.redact import redact
from widgets.parts import Glyph, column, label, row
from widgets.theme import Space, status_look

STATUS_WORDS = {"error": "Failed", "cancelled": "Stopped", "waiting": "Waiting for you"}
_ORIGINS = {"window": "the window", "cli": "a terminal", "cron": "a schedule"}
_UNKNOWN = "Not known."
_LISTED = 30
_AGEING_MS = 20_000


def status_of(run: RunHeader, overview: Overview | None) -> tuple[str, str]:
    """As a shape and in words. A run that holds an approval is recorded as running."""
    if run.undelivered:
        return "warning", "Not delivered"
    asks = overview and run.status in ACTIVE and any(waiting.run.id == run.id for waiting in overview.waiting)
    status = "waiting" if asks else run.status
    return status, STATUS_WORDS.get(status, status.capitalize())


def origin_of(run: RunHeader) -> str:
    return f"from {_ORIGINS.get(run.origin, f'a {run.origin}')}"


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
        self._job_failures: list[tuple[float, Line]] = []
        self.ageing = QTimer(self, interval=_AGEING_MS)
        for signal in (crons.changed, self.ageing.timeout):
            signal.connect(self.show_crons)
        for signal in (runs.listed, runs.opened):
            signal.connect(self._show_runs)
        self.ageing.start()
        self.show_crons()

    def show_crons(self) -> None:
        checkup, problem = self._cron_feed.checkup or Checkup(), self._cron_feed.problem
        jobs, troubled = [report.job for report in checkup.reports], checkup.in_trouble
        if problem or checkup.scheduler:
            status, verdict = "warning", "The jobs can't be read" if problem else "The scheduler is not ticking"
        elif troubled:
            status, verdict = "error", f"{len(troubled):,} of {len(jobs):,} in trouble"
        else:
            status, verdict = ("ok", "None in trouble") if jobs else ("idle", "No cron jobs")
        tally = checkup.counts
        counts = [f"{tally[health]:,}\xa0{words}" for health, words in HEALTH_WORDS.items() if tally[health]]
        self.glyph.set(*status_look(status))
        self.health.setText(verdict)
        remedy = checkup.scheduler.rpartition(". ")[2].replace("`", "")
        lines = filter(None, [remedy, " · ".join(counts), *checkup.notes[:1]])
        self.counts.setText(redact(problem or "\n".join(lines))[:300])
        due = sorted((job.next_run_at, index) for index, job in enumerate(jobs) if job.active and job.next_run_at)
        self.due.empty = _UNKNOWN if problem else "No job is due."
        self.due.set_lines(
            [Line(jobs[n].id, jobs[n].health, redact(jobs[n].name), _due(moment)) for moment, n in due[:_LISTED]]
        )
        self._job_failures = [
            (
                report.job.last_run_at or 0,
                Line(report.job.id, status, f"Cron: {report.job.name}", detail=cause_of(trouble.message)),
            )
            for report in troubled
            if (trouble := report.trouble)
            for status in ["error" if trouble.tone == "bad" else "warning"]
        ]
        self._show_runs()

    def _show_runs(self) -> None:
        overview, view = self._run_feed.overview or Overview(), self._run_feed.view
        self.runs.empty = _UNKNOWN if self._run_feed.problem else "No runs yet."
        self.failures.empty = _UNKNOWN if self._run_feed.problem or self._cron_feed.problem else "Nothing has failed."
        # Those that wait have the banner, and after some days would keep all new runs out of sight.
        runs = sorted(overview.runs, key=lambda run: run.status != "running")
        self.runs.set_lines([_run_line(run, overview) for run in runs], view.header.id if view else "")
        failed = [
            (
                ended_at(run),
                Line(run.id, run.status if run.status in FAILED else "warning", run.flow_name, "", run.error),
            )
            for run in overview.failures
        ]
        latest = sorted(failed + self._job_failures, key=lambda failure: failure[0], reverse=True)[:_LISTED]
        self.failures.set_lines(
            [
                Line(line.id, line.status, redact(line.title), relative(at) if at else "", redact(line.detail[:1500]))
                for at, line in latest
            ]
        )

    def _pick_failure(self, key: str) -> None:
        is_job = any(line.id == key for _, line in self._job_failures)
        (self.job_picked if is_job else self.run_picked).emit(key)


def _run_line(run: RunHeader, overview: Overview) -> Line:
    status, words = status_of(run, overview)
    facts = [words, *([duration(run.ms / 1000)] if run.ms and status not in ACTIVE else []), origin_of(run)]
    return Line(run.id, status, redact(run.flow_name), relative(run.started), " · ".join(facts))


def _due(moment: float) -> str:
    late = time.time() - moment
    return relative(moment) if late < 0 else "now" if late < 120 else f"due {relative(moment)}"
