"""The profile's day and the progress of its running runs, kept up to date while the monitor is in sight."""

from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from app.monitor.run_feed import RunFeed
from app.runs.repeated_query import RepeatedQuery
from app.text.words import engine_time
from engine.api import Api, monitor, runs
from engine.api.cron_health import CronHealth
from engine.api.monitor import MonitorDay, RunProgress
from engine.errors import explain

_BETWEEN_DAYS_MS, _BETWEEN_PROGRESSES_MS = 700, 400
_MOST_FOLLOWED = 60


class DayFeed(QObject):
    changed = Signal()
    """`day` or `problem` did."""
    progressed = Signal()

    def __init__(self, parent: QObject, api: Api, run_feed: RunFeed) -> None:
        super().__init__(parent)
        self._api, self._run_feed = api, run_feed
        self.day: MonitorDay | None = None
        self.problem = ""
        self.progress: dict[str, RunProgress] = {}
        """By run id."""
        self._running: list[str] = []
        self._is_watched = False
        self._reading = RepeatedQuery(self, partial(monitor.today, api), self._take, self._fail, _BETWEEN_DAYS_MS)
        # The list of runs says why they can't be read.
        self._measuring = RepeatedQuery(
            self,
            lambda: monitor.progress(api, self._running),
            self._take_progress,
            lambda error: None,
            _BETWEEN_PROGRESSES_MS,
        )
        self._subscriptions = Subscriptions(Background(self, lambda message: None))
        self._midnight = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._midnight.timeout.connect(self._reading.ask)
        run_feed.listed.connect(self._measure)

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._subscriptions.close()
        self._midnight.stop()
        if is_watched:
            # The health of the crons also comes each minute, which covers a machine that slept through midnight.
            for kind in (runs.RunsChanged, CronHealth):
                self._subscriptions.listen(self._api, kind, lambda _: self._reading.ask())
            self._subscriptions.listen(self._api, runs.RunAdvanced, lambda _: self._measure())
            self._reading.ask()
            self._measure()

    def stop(self) -> None:
        self.set_watched(False)
        self._reading.close()
        self._measuring.close()

    def _take(self, day: MonitorDay) -> None:
        if self._is_watched:
            self._midnight.start(max(1000, round((day.end - engine_time()) * 1000)))
        if day != self.day or self.problem:
            self.day, self.problem = day, ""
            self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.problem = explain(error)
        self.changed.emit()

    def _measure(self) -> None:
        listed = self._run_feed.overview.runs if self._run_feed.overview else ()
        self._running = [run.id for run in reversed(listed) if run.status == "running"][:_MOST_FOLLOWED]
        if self._is_watched and (self._running or self.progress):
            self._measuring.ask()

    def _take_progress(self, progress: dict[str, RunProgress]) -> None:
        if progress != self.progress:
            self.progress = progress
            self.progressed.emit()
