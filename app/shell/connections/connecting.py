"""The dialog that reaches another home while the window stays on the one that it has."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.common.events import Subscriptions
from app.shell.connections import ssh_questions
from app.shell.connections.places import Workplace
from app.shell.connections.setting_up import SetupDialog, busy_bar, setup_verb
from engine.api import Api, ConnectionState, profiles
from engine.api.profiles import ProfileInfo
from engine.errors import explain
from widgets.dialogs import Dialog
from widgets.parts import button, label, set_role


class ConnectDialog(Dialog):
    def __init__(
        self,
        parent: QWidget | None,
        place: Workplace,
        arrived: Callable[[Api, ProfileInfo], object],
        api: Api | None = None,
    ) -> None:
        """`arrived` takes the connection over. `api` is one to that place which has begun already."""
        self._bar, self.state = busy_bar(), label("Connecting…", wrap=True)
        super().__init__(parent, f"Connect to {place.name}", self.state, self._bar, verb="Try again", width=560)
        self._place, self._arrived, self._api = place, arrived, api
        self._background = Background(self, self._show_fault)
        self._subscriptions = Subscriptions(self._background)
        self._set_up = button("", self._offer_setup, "primary")
        self.buttons.addWidget(self._set_up)
        self.submit = self._try
        self.finished.connect(self._let_go)
        ssh_questions.show_them()
        self._try()

    def _try(self) -> None:
        self._show_progress()
        if self._api and self._subscriptions.is_listening:
            self._api.reconnect()
        elif self._place.address:
            self._follow(self._api or self._place.open())
        else:
            self._background.run(self._place.open, self._follow)

    def _follow(self, api: Api) -> None:
        self._api = api
        if api.is_remote:
            self._subscriptions.listen(api, ConnectionState, self._show_state)
        self._background.run(partial(profiles.current, api), self._hand_over, self._fail)

    def _show_state(self, state: ConnectionState) -> None:
        if state.status == "failed":
            self._show_fault(state.detail, setup_verb(self._place, state))
        else:
            self._show_progress()

    def _show_progress(self) -> None:
        self.state.setText("Connecting…")
        self._bar.show()
        self.verb.hide()
        self._set_up.hide()
        self.cancel.setFocus()

    def _show_fault(self, message: str, setup: str = "") -> None:
        self.state.setText(message)
        self._bar.hide()
        self.verb.show()
        self._set_up.setText(setup)
        self._set_up.setVisible(bool(setup))
        set_role(self.verb, "role", "" if setup else "primary")

    def _fail(self, error: Exception) -> None:
        self._let_go()
        self._show_fault(explain(error))

    def _offer_setup(self) -> None:
        SetupDialog(self, self._place, self._try)

    def _hand_over(self, profile: ProfileInfo) -> None:
        api, self._api = self._api, None
        if api:
            self._arrived(api, profile)
            self.accept()

    def _let_go(self) -> None:
        self._subscriptions.close()
        if api := self._api:
            self._api = None
            threading.Thread(target=api.close, name="closing", daemon=True).start()
