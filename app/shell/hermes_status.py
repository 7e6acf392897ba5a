"""Keeps Hermes started behind the window, its settings current, and says how both are."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.in_hermes.needs import NEEDS
from engine.storage.redact import redact
from widgets.parts import StatusPill

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_LOOKS = {
    "idle": ("idle", "Hermes not started"),
    "starting": ("running", "Starting Hermes"),
    "ready": ("ok", "Hermes"),
    "missing": ("warning", "No Hermes"),
    "crashed": ("error", "Hermes stopped"),
}
# A bridge that dies this soon after a restart would only die again.
_STABLE_S = 30


class HermesStatus(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._cancellation = Cancellation()
        self._restarted_at = -float(_STABLE_S)
        self.pill = StatusPill(*_LOOKS["idle"])
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=200)
        self._settle.timeout.connect(self.reload_settings)
        self._watcher.fileChanged.connect(self._config_changed)

    @property
    def in_words(self) -> str:
        bridge = self._window.workspace.bridge
        if bridge.state != "ready":
            return redact(f"{self.pill.text}. {bridge.detail}")
        return redact(" ".join(self._window.workspace.toolbox.broken.values())) or f"{self.pill.text} is ready."

    def start(self) -> None:
        self._cancellation = Cancellation()
        self._window.workspace.bridge.listeners.append(self._heard)
        self._show_state()
        self.reload_settings()
        self.connect_hermes()

    def stop(self) -> None:
        self._cancellation.cancel()
        self._window.workspace.bridge.listeners.clear()

    def connect_hermes(self, restart: bool = False) -> None:
        """Restarting makes Hermes read its own configuration again."""
        window, workspace, cancellation = self._window, self._window.workspace, self._cancellation

        def connect() -> None:
            if restart:
                workspace.bridge.close()
            workspace.try_hermes(cancellation)

        def connected(_: None) -> None:
            self._show_state()
            window.catalog_changed.emit()

        def failed(error: Exception) -> None:
            # The pill already tells of a missing or crashed Hermes.
            if not isinstance(error, ClewError) or (workspace.bridge.state == "ready" and not cancellation.cancelled):
                window.background.report(error)

        if not window.read_only:
            window.background.run(connect, connected, failed)

    def reload_settings(self) -> None:
        workspace = self._window.workspace

        def show(_: None) -> None:
            # Saving by rename ends a watch.
            if workspace.home.config_file.exists() and str(workspace.home.config_file) not in self._watcher.files():
                self._watcher.addPath(str(workspace.home.config_file))
            self._window.banners.dismiss("settings")
            if problem := workspace.settings.problem:
                self._window.banners.post(
                    "settings", redact(f"{problem} Tools and models are refused until it is fixed.")
                )
            self._window.catalog_changed.emit()

        self._window.background.run(workspace.reload_settings, show, key="settings")

    def _config_changed(self) -> None:
        self._settle.start()

    def _heard(self) -> None:
        self._window.background.post(self._show_state)

    def _show_state(self) -> None:
        bridge = self._window.workspace.bridge
        status, text = _LOOKS[bridge.state]
        if bridge.state != "ready":
            self.pill.set(status, text, bridge.detail)
        elif broken := self._window.workspace.toolbox.broken:
            first, *others = (NEEDS[name].title for name in broken)
            what = f"{first} and {len(others)} more" if others else first
            self.pill.set("warning", f"{text} {bridge.detail} · {what} can't work", redact("\n".join(broken.values())))
        else:
            self.pill.set(status, f"{text} {bridge.detail}".strip(), bridge.detail)
        if (
            bridge.state == "crashed"
            and not self._cancellation.cancelled
            and time.monotonic() - self._restarted_at > _STABLE_S
        ):
            self._restarted_at = time.monotonic()
            self.connect_hermes()
