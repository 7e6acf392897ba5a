"""The header's pill. It keeps Hermes started behind the window, and says how Hermes and the settings are."""

import time
from collections.abc import Callable

from app.common.background import Background
from app.common.events import Subscriptions
from engine.api import Api, ConnectionState, hermes
from engine.api.hermes import HermesState
from engine.api.settings import SettingsChanged
from engine.errors import Cancelled, ClewError
from widgets.notices import Banners
from widgets.parts import StatusPill

_LOOKS = {
    "idle": ("idle", "Hermes not started"),
    "starting": ("running", "Starting Hermes"),
    "ready": ("ok", "Hermes"),
    "missing": ("warning", "No Hermes"),
    "crashed": ("error", "Hermes stopped"),
}
# A Hermes that dies this soon after a restart would only die again.
_STABLE_S = 30


class HermesStatus:
    def __init__(self, background: Background, banners: Banners, catalog_changed: Callable[[], object]) -> None:
        self._background = background
        self._banners = banners
        self._catalog_changed = catalog_changed
        self._subscriptions = Subscriptions(background)
        self._api: Api | None = None
        self._state = HermesState("idle", "", [])
        self._restarted_at = -float(_STABLE_S)
        self.pill = StatusPill(*_LOOKS["idle"])

    @property
    def in_words(self) -> str:
        if self._state.state != "ready":
            return f"{self.pill.text}. {self._state.detail}"
        return " ".join(need.message for need in self._state.broken) or f"{self.pill.text} is ready."

    def follow(self, api: Api) -> None:
        self._api = api.new_task()
        self.pill.show()
        self._subscriptions.listen(api, HermesState, self._show)
        self._subscriptions.listen(api, SettingsChanged, self._settings_changed)
        self._subscriptions.listen(api, ConnectionState, self._link_changed)
        self.start_hermes()

    def stop(self) -> None:
        self._subscriptions.close()
        if self._api:
            self._api.stop()
            self._api = None

    def start_hermes(self, restart: bool = False) -> None:
        api = self._api
        if api is None or api.actor.read_only:
            return

        def started(state: HermesState) -> None:
            if api is self._api:
                self._show(state)
                self._catalog_changed()

        def failed(error: Exception) -> None:
            # The pill already tells of a missing or crashed Hermes.
            if not isinstance(error, ClewError) or (self._state.state == "ready" and not isinstance(error, Cancelled)):
                self._background.report(error)

        self._background.run(lambda: hermes.start(api, restart), started, failed)

    def _link_changed(self, link: ConnectionState) -> None:
        # How Hermes is can't be known without the link.
        self.pill.setVisible(link.status == "online")
        if link.engine_restarted:
            self.start_hermes()

    def _settings_changed(self, event: SettingsChanged) -> None:
        self._banners.dismiss("settings")
        if event.problem:
            self._banners.post("settings", f"{event.problem} Tools and models are refused until it is fixed.")
        self._catalog_changed()

    def _show(self, state: HermesState) -> None:
        self._state = state
        status, text = _LOOKS[state.state]
        if state.state != "ready":
            self.pill.set(status, text, state.detail)
        elif state.broken:
            first, *others = (need.title for need in state.broken)
            what = f"{first} and {len(others)} more" if others else first
            causes = "\n".join(need.message for need in state.broken)
            self.pill.set("warning", f"{text} {state.detail} · {what} can't work", causes)
        else:
            self.pill.set(status, f"{text} {state.detail}".strip(), state.detail)
        if state.state == "crashed" and time.monotonic() - self._restarted_at > _STABLE_S:
            self._restarted_at = time.monotonic()
            self.start_hermes()
