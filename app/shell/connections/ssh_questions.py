"""Asks ssh's questions in a dialog. A link begins to connect before Qt is loaded, so this imports it late."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.common.background import Background
    from engine.remote.askpass import SshPrompt

# Less than the two minutes that a server waits for a login. After that, Clew tries again only when the user says so.
_PATIENCE_S = 110
_NOTICE_MS = 6000
_gui: "Future[Background]" = Future()


def show_them() -> None:
    """Call it on the GUI thread, once there is a window to put a dialog on."""
    from PySide6.QtWidgets import QApplication

    from app.common.background import Background

    if not _gui.done() and (application := QApplication.instance()):
        _gui.set_result(Background(application, lambda message: None))


def answer(prompt: "SshPrompt") -> str | None:
    """Waits for the user, off the GUI thread. None is no answer."""
    given: Future[str | None] = Future()
    _gui.result().post(partial(_ask, prompt, given))
    return given.result()


def _ask(prompt: "SshPrompt", given: "Future[str | None]") -> None:
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication, QLineEdit, QMainWindow

    from widgets.dialogs import Dialog
    from widgets.parts import label, named

    shown = sorted(QApplication.topLevelWidgets(), key=lambda window: not isinstance(window, QMainWindow))
    parent = QApplication.activeModalWidget() or next((window for window in shown if window.isVisible()), None)
    if parent is None:
        given.set_result(None)
        return
    words = label(prompt.text[:2000].replace(" (yes/no/[fingerprint])?", "?").strip(), wrap=True)
    field = named("Passphrase or password", QLineEdit(echoMode=QLineEdit.EchoMode.Password))
    if prompt.kind == "secret":
        hint = label("It goes to ssh, and is not stored.", "small")
        dialog = Dialog(parent, "SSH asks", words, field, hint, verb="Log in")
        dialog.verb.setDefault(True)
        field.setFocus()
    else:
        dialog = Dialog(parent, "SSH asks", words, verb="Yes, connect" if prompt.kind == "confirm" else "", width=620)
        dialog.cancel.setFocus()

    def give(text: str | None) -> None:
        if not given.done():
            given.set_result(text)

    dialog.accepted.connect(lambda: give(field.text() if prompt.kind == "secret" else "yes"))
    dialog.destroyed.connect(lambda: give(None))
    QTimer.singleShot(_PATIENCE_S * 1000 if prompt.kind != "notice" else _NOTICE_MS, dialog, dialog.reject)
