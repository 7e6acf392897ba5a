"""A dot on the rail while cron jobs are in trouble."""

from functools import partial

from PySide6.QtCore import QObject

from app.common.events import Subscriptions
from app.shell.window import MainWindow
from app.text.words import count
from engine.api import cron_health
from engine.api.cron_health import CronHealth


class CronAlert(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._subscriptions = Subscriptions(window.background)
        window.profile_changed.connect(self._follow)
        window.closing.connect(self._subscriptions.close)
        self._follow()

    def _follow(self) -> None:
        api = self._window.api
        self._subscriptions.close()
        self._show(CronHealth())
        self._subscriptions.listen(api, CronHealth, self._show)
        self._window.background.run(partial(cron_health.current, api), self._show, key="cron alert")

    def _show(self, health: CronHealth) -> None:
        if health.problem:
            tone, why = "bad", "The cron jobs can't be read"
        elif health.in_trouble:
            tone = "bad" if any(job.trouble.tone == "bad" for job in health.in_trouble) else "warn"
            why = f"{count(len(health.in_trouble), 'job')} in trouble"
        else:
            tone, why = "warn" if health.scheduler else "", health.scheduler
        self._window.rail.set_alert("crons", tone, why)


def install(window: MainWindow) -> CronAlert:
    return CronAlert(window)
