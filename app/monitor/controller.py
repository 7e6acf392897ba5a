"""Watches one profile for the tray, and opens the monitor on it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from app.monitor.cron_feed import CronFeed
from app.monitor.run_feed import RunFeed
from app.monitor.tray import Tray
from engine.workspace import Workspace

if TYPE_CHECKING:
    from app.monitor.window import MonitorWindow


class MonitorController(QObject):
    def __init__(self, workspace: Workspace, read_only: bool, go: Callable[[str, str], object]) -> None:
        """`go` shows a page and a target on it in the main window."""
        super().__init__()
        self.workspace, self.read_only, self.go = workspace, read_only, go
        self.runs = RunFeed(self, workspace)
        self.crons = CronFeed(self, workspace.home, read_only)
        self.tray = Tray(self, self.runs, self.crons, None if read_only else workspace.data_dir)
        self.tray.opened.connect(self.show)
        self.window: MonitorWindow | None = None

    def show(self, run_id: str = "") -> "MonitorWindow":
        from app.monitor.window import MonitorWindow

        self.window = self.window or MonitorWindow(self)
        if not self.window.isVisible():
            self.window.placement.show()
        if run_id:
            self.window.pin(run_id)
        bring_forward(self.window)
        self.tray.acknowledge()
        return self.window

    def stop(self) -> None:
        if self.window:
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
