"""Installs and removes Clew's Hermes plugin from the window."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from app.common.actions import action
from engine.api import Api, plugin
from engine.api.plugin import PluginState
from widgets.dialogs import Dialog
from widgets.notices import Banners
from widgets.parts import StatusPill, action_button, button, label, row

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_ABOUT = (
    "The plugin lets Hermes' agent build and run your flows, save and replay routines, and read your skill layers. "
    "It also adds /flow to chats. The agent can never grant, approve or publish anything."
)
_LOOKS = {
    "connected": ("ok", "Connected", "Disconnect"),
    "outdated": ("warning", "Written by another Clew", "Update"),
    "disconnected": ("idle", "Not connected", "Connect"),
}


class Plugin(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        window.commands.bind(self)
        window.rail.foot.insertLayout(0, row(None, action_button(window.commands["plugin"]), None, spacing=0))
        window.profile_changed.connect(window.commands.refresh)

    @property
    def can_write(self) -> bool:
        return not self._window.read_only

    @action("plugin", "Connect or disconnect the Hermes plugin…", icon="robot", when="can_write")
    def offer(self) -> None:
        api = self._window.api
        self._window.background.run(lambda: plugin.state(api), self._ask, key="plugin")

    def _ask(self, current: PluginState) -> None:
        status, words, verb = _LOOKS[current.state]
        pill, clashes = StatusPill(), Banners()
        pill.set(status, words)
        for clash in current.clashes:
            clashes.post(clash.plugin, clash.message, "warn", closable=False)
        where = f"Its files go in {current.path}, and config.yaml switches it on. Disconnecting leaves your data."
        connected = current.state == "connected"
        dialog = Dialog(
            self._window,
            "Clew's plugin for Hermes",
            row(pill, None),
            label(_ABOUT, wrap=True),
            label(where, "muted", wrap=True),
            clashes,
            verb=verb,
            role="danger" if connected else "primary",
            width=520,
        )

        def change(how: Callable[[Api], PluginState]) -> None:
            dialog.accept()
            api = self._window.api
            self._window.background.run(lambda: how(api), self._changed)

        dialog.submit = lambda: change(plugin.disconnect if connected else plugin.connect)
        if current.state == "outdated":
            dialog.buttons.insertWidget(0, button("Disconnect", lambda: change(plugin.disconnect), "danger"))

    def _changed(self, current: PluginState) -> None:
        self._window.toast(f"{_LOOKS[current.state][1]}. Restart any Hermes chat or gateway that is running.")


def install(window: "MainWindow") -> Plugin:
    return Plugin(window)
