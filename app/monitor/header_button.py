"""The main window's button that opens the monitor. The monitor and the tray icon follow that window's profile."""

from PySide6.QtCore import QObject

from app.common.actions import action
from app.monitor.controller import MonitorController, bring_forward
from app.monitor.notice_banners import NoticeBanners
from app.shell.destination import Destination
from app.shell.window import MainWindow
from widgets.parts import action_button


class MonitorButton(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._notices = NoticeBanners(window.banners, window.background, window.open)
        self.controller = self._new_controller()
        window.commands.bind(self)
        place = window.header.indexOf(window.hermes.pill)
        window.header.insertWidget(place, action_button(window.commands["monitor"]))
        window.profile_changed.connect(self._follow_profile)
        window.closing.connect(self._shut_down)

    @action("monitor", "Open the monitor", "Ctrl+Shift+M", icon="monitor-play")
    def open_monitor(self) -> None:
        self.controller.show()

    def _new_controller(self) -> MonitorController:
        api = self._window.api
        controller = MonitorController(api, self._window.profile, self._go)
        controller.runs.listed.connect(lambda: self._notices.show(api, controller.runs.overview))
        controller.fix_requested.connect(lambda failure: self._window.page.fix_with_hermes(failure))
        return controller

    def _go(self, destination: Destination) -> None:
        self._window.open(destination)
        bring_forward(self._window)

    def _follow_profile(self) -> None:
        was_open = self.controller.window and self.controller.window.isVisible()
        self.controller.stop()
        self.controller = self._new_controller()
        if was_open:
            self.controller.show()

    def _shut_down(self) -> None:
        self._window.closing.disconnect(self._shut_down)
        self.controller.stop()


def install(window: MainWindow) -> MonitorButton:
    return MonitorButton(window)
