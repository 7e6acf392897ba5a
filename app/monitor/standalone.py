"""The monitor as a program of its own."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from app.monitor.controller import MonitorController, bring_forward
from app.shell.startup import report_exceptions
from engine.api.profiles import ProfileInfo
from engine.workspace import Workspace

if TYPE_CHECKING:
    from app.shell.window import MainWindow


class Standalone:
    """The main window is made only if the monitor sends the user there."""

    def __init__(self, workspace: Workspace, profile: ProfileInfo, new_main_window: Callable[[], "MainWindow"]) -> None:
        self._profile = profile
        self._new_main_window = new_main_window
        self.main: MainWindow | None = None
        self.lookout = MonitorController(workspace, False, self._go)

    def show(self) -> None:
        window = self.lookout.show()
        report_exceptions(self._profile, lambda text: window.background.post(lambda: window.complain(text)))

    def finish(self) -> None:
        """A run that was answered here goes on in this process, which must outlast it."""
        self.lookout.stop()
        runs = self.lookout.workspace.runs
        while any(run.status == "running" and run.pid == os.getpid() for run in runs.recent(None, -1)):
            time.sleep(0.5)

    def _go(self, page_id: str, target: str) -> None:

        if self.main is None or not self.main.isVisible():
            self.main = self._new_main_window()
        self.main.go(page_id, target)
        self.main.show()
        bring_forward(self.main)
