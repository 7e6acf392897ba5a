"""Fetches the secrets that a text has stand-ins for, when the user asks to see them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from app.common.background import Background
from engine.api import Api, secrets
from engine.api.masking import STAND_IN
from widgets.code.masks import reveals
from widgets.dialogs import Dialog
from widgets.parts import button, label

_ABOUT = "Here a word that begins with REDACTED_ stands for each. To change a secret, replace that whole word."


def reveal_button(text: str, latest: Callable[[], str] | None = None) -> QPushButton | None:
    """None unless the text has a stand-in. `latest` gives one that may have been edited since."""
    if not STAND_IN.search(text):
        return None
    return button("Reveal secrets", lambda: reveals.asked.emit(latest() if latest else text), "quiet", "eye")


class SecretFetcher(QObject):
    """Shows the lines that the user reveals in one window or its dialogs, as they are on the server."""

    def __init__(self, window: QWidget, api: Callable[[], Api]) -> None:
        super().__init__(window)
        self._window, self._api = window, api
        self._lines: list[str] = []
        # Each side of a comparison asks for itself.
        self._gathered = QTimer(self, singleShot=True)
        self._gathered.timeout.connect(self._show)
        reveals.asked.connect(self._gather)

    def _gather(self, text: str) -> None:
        owner = QApplication.activeWindow()
        while owner and owner is not self._window:
            owner = owner.parentWidget()
        if owner and self._api().is_remote and (lines := list(filter(STAND_IN.search, text.splitlines()))):
            self._lines += lines
            self._gathered.start()

    def _show(self) -> None:
        from widgets.forms.editors import text_well

        text, self._lines = "\n".join(dict.fromkeys(self._lines)), []
        well, parent = text_well("Secrets", "Fetching…"), QApplication.activeModalWidget() or self._window
        dialog = Dialog(parent, "Secrets from the server", well, label(_ABOUT, "small", wrap=True), width=620)
        dialog.cancel.setFocus()
        fetch = partial(secrets.reveal, self._api().masked_as("none"), text)
        Background(dialog, well.setPlainText).run(fetch, well.setPlainText)
