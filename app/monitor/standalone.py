"""The monitor as a program of its own."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import TYPE_CHECKING

from app.common.background import drained_work
from app.monitor.controller import MonitorController, bring_forward
from app.shell.destination import Destination
from app.shell.process_tuning import freeze_after_start_up
from app.shell.startup import report_exceptions
from app.text.on_screen import OnScreen
from engine.api import Api, runs
from engine.api.profiles import ProfileInfo

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_WAIT_S = 60


class Standalone:
    """The main window is made only if the monitor sends the user there."""

    def __init__(self, api: Api, profile: ProfileInfo, new_main_window: Callable[[], "MainWindow"]) -> None:
        self._api, self._profile = api, profile
        self._new_main_window = new_main_window
        self.main: MainWindow | None = None
        self.controller = MonitorController(api, profile, self._go)
        self.controller.fix_requested.connect(self._fix)

    def show(self) -> None:
        window = self.controller.show()
        report_exceptions(self._profile, lambda text: window.background.post(lambda: window.complain(text)))
        freeze_after_start_up()

    def finish(self) -> None:
        """Returns once the runs that were resumed or answered here have ended, since closing the API stops them."""
        self.controller.stop()
        if self._api.is_remote:
            return
        wait(drained_work())
        while going_on := runs.going_on_here(self._api):
            runs.wait(self._api, going_on[0].id, _WAIT_S)

    def _fix(self, failure: OnScreen) -> None:
        """A window that has just been made has no chat yet."""
        main = self.main
        assert main
        if "chat" in main.extensions:
            main.page.fix_with_hermes(failure)
        else:
            main.extension_installed.connect(lambda name: self._fix(failure) if name == "chat" else None)

    def _go(self, destination: Destination) -> None:
        if self.main is None or not self.main.isVisible():
            self.main = self._new_main_window()
        self.main.open(destination)
        self.main.show()
        bring_forward(self.main)
