"""The health of the cron jobs, kept up to date for the monitor and the tray."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from engine.api import Api, cron_health
from engine.api.cron_health import CronHealth


class CronFeed(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, api: Api) -> None:
        super().__init__(parent)
        self.health: CronHealth | None = None
        self._background = Background(self, lambda message: self._take(CronHealth(problem=message)), threads=1)
        self._subscriptions = Subscriptions(self._background)
        self._subscriptions.listen(api, CronHealth, self._take)
        self._background.run(partial(cron_health.current, api), self._take_first)

    def stop(self) -> None:
        self._subscriptions.close()
        self._background.drain()

    def _take_first(self, health: CronHealth) -> None:
        if self.health is None:
            self._take(health)

    def _take(self, health: CronHealth) -> None:
        self.health = health
        self.changed.emit()
