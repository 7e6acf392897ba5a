"""Owns the tray icon and the monitor window of one profile, and the feeds that both draw from."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from app.monitor.cron_feed import CronFeed
from app.monitor.run_feed import RunFeed
from app.monitor.tray import Tray
from app.shell import destination
from app.shell.connections.link_banner import LinkBanner
from app.shell.connections.places import Workplace
from app.shell.destination import Destination
from app.text.on_screen import OnScreen
from engine.api import Api
from engine.api.notifications import Notification
from engine.api.profiles import ProfileInfo

if TYPE_CHECKING:
    from app.monitor.window import MonitorWindow


class MonitorController(QObject):
    fix_requested = Signal(OnScreen)
    """It comes after `go` has shown the run."""

    def __init__(self, api: Api, profile: ProfileInfo, go: Callable[[Destination], object]) -> None:
        """`go` shows a thing in the main window."""
        super().__init__()
        self._api, self._profile, self._go = api, profile, go
        self.runs = RunFeed(self, api)
        self.crons = CronFeed(self, api)
        self.tray = Tray(self, api, profile, self.runs, self.crons)
        self.tray.opened.connect(self.show)
        self.tray.notification_clicked.connect(self.open_notification)
        self.window: MonitorWindow | None = None

    def show(self, run_id: str = "") -> "MonitorWindow":
        """Open the monitor, on this run if one is named."""
        from app.monitor.window import MonitorWindow

        if self.window is None:
            self.window = MonitorWindow(self._api, self._profile, self.runs, self.crons, self._go)
            self.window.fix_requested.connect(self.fix_requested)
            LinkBanner(self.window.banners).follow(self._api, Workplace(self._profile.address))
        if not self.window.isVisible():
            self.window.placement.show()
        if run_id:
            self.window.pin(run_id)
        bring_forward(self.window)
        self.tray.acknowledge()
        return self.window

    def open_notification(self, notification: Notification) -> None:
        """Show what it is about. The monitor shows a notice, and all that a summary stands for."""
        if notification.is_of_crons:
            self._go(destination.cron_job(notification.job_id))
        elif notification.flow_id:
            self._go(destination.flow(notification.flow_id))
        elif notification.question_id:
            self.show().ask(notification.run_id, notification.question_id)
        else:
            self.show(notification.run_id)

    def stop(self) -> None:
        if self.window:
            self.window.days.stop()
            self.window.close()
            self.window.deleteLater()
        self.window = None
        for part in (self.tray, self.runs, self.crons):
            part.stop()
        self.deleteLater()


def bring_forward(window: QWidget) -> None:
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.raise_()
    window.activateWindow()
