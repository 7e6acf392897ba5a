"""At each start: settle an interrupted publishing, snapshot the skills, and mark the rail if an update waits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer

from app.common.background import Background

if TYPE_CHECKING:
    from app.shell.window import MainWindow
    from engine.home.profiles import Home

_AFTER_START_MS = 2000
_EVERY_MS = 600_000


def show_alert(window: "MainWindow", layers: Sequence[dict[str, Any]]) -> None:
    waiting = ", ".join(layer["source_name"] for layer in layers if layer["update_available"])
    window.rail.set_alert("layers", "accent" if waiting else "", f"Updated: {waiting}" if waiting else "")


class LayerUpdateChecker(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        # The Layers and Skills pages meet the same faults, and report them beside their cause.
        self._background = Background(self, lambda message: None, threads=1)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.look)
        self._timer.start(_AFTER_START_MS)
        window.profile_changed.connect(self._start_over)
        window.closing.connect(self._shut_down)

    def look(self) -> None:
        self._timer.start(_EVERY_MS)
        home, read_only = self._window.workspace.home, self._window.read_only

        def show(layers: list[dict[str, Any]]) -> None:
            if home == self._window.workspace.home:
                show_alert(self._window, layers)

        self._background.run(lambda: _look(home, read_only), show, key="look")

    def _start_over(self) -> None:
        show_alert(self._window, [])
        self.look()

    def _shut_down(self) -> None:
        self._timer.stop()
        self._background.drain()


def _look(home: "Home", read_only: bool) -> list[dict[str, Any]]:
    from engine.layers.layers import Layers
    from engine.layers.reports import Reports
    from engine.layers.skill_changes import SkillChanges

    reports = Reports(home)
    if not read_only and reports.store.skills.is_dir():
        Layers(home).recover()
        SkillChanges(home).look(reports.skills)
    return reports.layers()


def install(window: "MainWindow") -> LayerUpdateChecker:
    return LayerUpdateChecker(window)
