"""The tray icon, and the monitor popped out of the main window. Both follow its profile."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from app.common.actions import action
from app.monitor.controller import MonitorController, bring_forward
from app.monitor.notice_banners import NoticeBanners
from widgets.parts import action_button

if TYPE_CHECKING:
    from app.shell.window import MainWindow


class MonitorPopOut(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._notices = NoticeBanners(window.banners, window.background)
        self.lookout = self._look_out()
        window.commands.bind(self)
        place = window.header.indexOf(window.hermes.pill)
        window.header.insertWidget(place, action_button(window.commands["monitor"]))
        window.profile_changed.connect(self._follow_profile)
        window.closing.connect(self._shut_down)

    @action("monitor", "Open the monitor", "Ctrl+Shift+M", icon="monitor-play")
    def pop_out(self) -> None:
        self.lookout.show()

    def _look_out(self) -> MonitorController:
        lookout = MonitorController(self._window.workspace, self._window.read_only, self._go)
        lookout.runs.listed.connect(lambda: self._notices.show(lookout.workspace.data_dir, lookout.runs.overview))
        return lookout

    def _go(self, page_id: str, target: str) -> None:
        self._window.go(page_id, target)
        bring_forward(self._window)

    def _follow_profile(self) -> None:
        was_open = self.lookout.window and self.lookout.window.isVisible()
        self.lookout.stop()
        self.lookout = self._look_out()
        if was_open:
            self.lookout.show()

    def _shut_down(self) -> None:
        self._window.closing.disconnect(self._shut_down)
        self.lookout.stop()


def install(window: "MainWindow") -> MonitorPopOut:
    return MonitorPopOut(window)
