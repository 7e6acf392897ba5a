"""A dot on the rail while cron jobs are in trouble. Once the Crons page is open, it keeps the dot up itself."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from app.common.watching import HomeWatcher
from app.text.words import count

if TYPE_CHECKING:
    from app.shell.window import MainWindow
    from engine.home.crons.checkup import Checkup

_RECHECK_MS = 60_000


def show_alert(window: "MainWindow", checkup: "Checkup | None") -> None:
    troubles = [report.trouble for report in checkup.in_trouble if report.trouble] if checkup else []
    why = f"{count(len(troubles), 'job')} in trouble" if troubles else checkup.scheduler if checkup else ""
    window.rail.set_alert("crons", "bad" if any(t.tone == "bad" for t in troubles) else "warn" if why else "", why)


class CronAlert(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._watcher = HomeWatcher(self)
        self._watcher.changed.connect(self._check)
        self._clock = QTimer(self, interval=_RECHECK_MS)
        self._clock.timeout.connect(self._check)
        self._clock.start()
        window.profile_changed.connect(self._watch)
        window.closing.connect(self._clock.stop)
        window.closing.connect(self._watcher.stop)
        self._watch()

    def _watch(self) -> None:
        if "crons" not in self._window.pages:
            show_alert(self._window, None)
        home = self._window.workspace.home
        self._watcher.watch([home.path / "cron" / "jobs.json", home.path / "scripts", home.config_file])

    def _check(self) -> None:
        window, home, remember = self._window, self._window.workspace.home, not self._window.read_only

        def check() -> "Checkup | None":
            if not (home.path / "cron" / "jobs.json").exists():
                return None
            from engine.home.crons.checkup import check_jobs

            return check_jobs(home, remember=remember)

        def unreadable(_: Exception) -> None:
            window.rail.set_alert("crons", "bad", "The cron jobs can't be read")

        if "crons" not in window.pages:
            window.background.run(check, lambda found: show_alert(window, found), unreadable, key="cron alert")


def install(window: "MainWindow") -> CronAlert:
    return CronAlert(window)
