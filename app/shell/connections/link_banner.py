"""The one banner that says how the link to another machine is."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from app.shell.connections import ssh_questions
from app.shell.connections.places import Workplace
from app.shell.connections.setting_up import SetupDialog, setup_verb
from engine.api import Api, ConnectionState
from widgets.notices import Banners

_KEY = "link"
# A link that is back sooner needs no word, and a banner would move what is under the pointer.
_QUIET_MS = 1000
_KEPT = "What you see may be out of date. Your edits are kept, and what you save is sent once it is back."


class LinkBanner(QObject):
    changed = Signal()

    def __init__(self, banners: Banners) -> None:
        super().__init__(banners)
        self._banners = banners
        self._subscriptions = Subscriptions(Background(self, lambda message: None))
        self.destroyed.connect(self._subscriptions.close)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._show)
        self.state = ConnectionState("online")
        ssh_questions.show_them()

    def follow(self, api: Api, place: Workplace) -> None:
        self._subscriptions.close()
        self._api, self._place, self._was_online = api, place, False
        self._hear(ConnectionState("connecting" if api.is_remote else "online"))
        if api.is_remote:
            self._subscriptions.listen(api, ConnectionState, self._hear)

    def _hear(self, state: ConnectionState) -> None:
        self.state = state
        self._was_online |= state.status == "online"
        if state.status in ("online", "failed") or self._banners.text(_KEY):
            self._quiet.stop()
            self._show()
        elif not self._quiet.isActive():
            self._quiet.start()
        self.changed.emit()

    def _show(self) -> None:
        state, name = self.state, self._place.name
        if state.status == "online":
            self._banners.dismiss(_KEY)
        elif state.status == "connecting":
            self._banners.keep(_KEY, f"Connecting to {name}…", "accent")
        elif state.status == "offline":
            text = f"Offline: {name} can't be reached, and Clew keeps trying. {_KEPT}"
            self._banners.keep(_KEY, text, "warn", {"Try now": partial(self._take, self._api.reconnect)})
        else:
            choices = {"Try again": partial(self._take, self._api.reconnect)}
            if verb := setup_verb(self._place, state):
                choices = {verb: partial(self._take, self._offer_setup)} | choices
            text = f"Offline: {state.detail} Your edits are kept." if self._was_online else state.detail
            self._banners.keep(_KEY, text, "bad", choices)

    def _take(self, choice: Callable[[], object]) -> None:
        """A banner goes when one of its choices is taken, but this state lasts."""
        self._show()
        choice()

    def _offer_setup(self) -> None:
        SetupDialog(self._banners.window(), self._place, self._api.reconnect)
