"""The monitor as a program of its own."""

import os
import time
from typing import TYPE_CHECKING

from app.monitor.controller import MonitorController, bring_forward
from app.shell.startup import report_exceptions
from engine.workspace import Workspace

if TYPE_CHECKING:
    from app.shell.window import MainWindow


class Standalone:
    """The main window is made only if the monitor sends the user there."""

    def __init__(self, workspace: Workspace) -> None:
        self.main: MainWindow | None = None
        self.lookout = MonitorController(workspace, False, self._go)

    def show(self) -> None:
        window = self.lookout.show()
        report_exceptions(
            self.lookout.workspace.data_dir, lambda text: window.background.post(lambda: window.complain(text))
        )

    def finish(self) -> None:
        """A run that was answered here goes on in this process, which must outlast it."""
        self.lookout.stop()
        runs = self.lookout.workspace.runs
        while any(run.status == "running" and run.pid == os.getpid() for run in runs.recent(None, -1)):
            time.sleep(0.5)

    def _go(self, page_id: str, target: str) -> None:
        from app.shell.window import MainWindow

        if self.main is None or not self.main.isVisible():
            self.main = MainWindow(Workspace(self.lookout.workspace.home))
        self.main.go(page_id, target)
        self.main.show()
        bring_forward(self.main)
