"""The health of the cron jobs, kept up to date."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from app.common.watching import HomeWatcher
from engine.home.profiles import Home

if TYPE_CHECKING:
    from engine.home.crons.checkup import Checkup

# A job also becomes overdue, and a scheduler silent, with no file changing.
_RECHECK_MS = 60_000


class CronFeed(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, home: Home, read_only: bool) -> None:
        super().__init__(parent)
        self._home, self._read_only = home, read_only
        self.checkup: Checkup | None = None
        self.problem = ""
        self._background = Background(self, self._fail, threads=1)
        self._watcher = HomeWatcher(self)
        self._watcher.changed.connect(self._check)
        self._watcher.watch([home.path / "cron", home.config_file])
        self._timer = QTimer(self, interval=_RECHECK_MS)
        self._timer.timeout.connect(self._check)
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self._watcher.stop()
        self._background.drain()

    def _check(self) -> None:
        def check() -> "Checkup":
            from engine.home.crons.checkup import check_jobs

            return check_jobs(self._home, remember=not self._read_only)

        self._background.run(check, self._take, key="check")

    def _take(self, checkup: "Checkup") -> None:
        self.checkup, self.problem = checkup, ""
        self.changed.emit()

    def _fail(self, message: str) -> None:
        self.problem = message
        self.changed.emit()
