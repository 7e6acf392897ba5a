"""Marks the Layers page on the rail while a layer's source has an update."""

from functools import partial

from PySide6.QtCore import QObject

from app.common.background import Background
from app.common.events import Subscriptions
from app.shell.window import MainWindow
from engine.api.layers import updates
from engine.api.layers.updates import LayerCheckDue, LayerUpdates


class LayerUpdateChecker(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        # The Layers and Skills pages meet the same faults, and report them beside their cause.
        self._background = Background(self, lambda message: None, threads=1)
        self._subscriptions = Subscriptions(self._background)
        self._listen()
        window.profile_changed.connect(self._start_over)
        window.closing.connect(self._shut_down)

    def _listen(self) -> None:
        self._subscriptions.listen(self._window.api, LayerUpdates, self._show)
        self._subscriptions.listen(self._window.api, LayerCheckDue, lambda _: self._check())

    def _check(self) -> None:
        self._background.run(partial(updates.check, self._window.api), key="check")

    def _show(self, found: LayerUpdates) -> None:
        words = f"Updated: {', '.join(found.sources)}" if found.sources else ""
        self._window.rail.set_alert("layers", "accent" if words else "", words)

    def _start_over(self) -> None:
        self._subscriptions.close()
        self._show(LayerUpdates([]))
        self._listen()
        self._check()

    def _shut_down(self) -> None:
        self._subscriptions.close()
        self._background.drain()


def install(window: MainWindow) -> LayerUpdateChecker:
    return LayerUpdateChecker(window)
