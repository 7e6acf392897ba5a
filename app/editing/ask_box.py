"""The Ask Hermes box: the user words a request about a text, and gets a draft. Nothing is sent from here."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.shell.window import MainWindow
from app.text.drafts import request_about
from widgets.composer import Composer
from widgets.parts import ElidedLabel, button, column, icon_button, row
from widgets.theme import Space


class AskBox(QWidget):
    closed = Signal()

    def __init__(self, shell: MainWindow, subject: str, quote: Callable[[], str]) -> None:
        """`subject` completes "This is about ...", and names the file or the job."""
        super().__init__()
        self._shell, self.subject, self._quote = shell, subject, quote
        self.request = Composer("Request for the agent", "What should Hermes do with this?", most_lines=6)
        self._draft = button("Draft", self.draft, "primary")
        self._draft.setEnabled(False)
        hint = ElidedLabel("Enter drafts, Shift+Enter adds a line. Nothing is sent yet.", "small")
        foot = row(hint, self._draft, icon_button("x", "Close the request", self._close), spacing=Space.XS)
        foot.setStretch(0, 1)
        self.setLayout(column(self.request, foot, spacing=Space.XS, margins=(Space.S, Space.XS)))
        self.setFocusProxy(self.request)
        self.request.textChanged.connect(self._typed)
        self.request.submitted.connect(self.draft)
        self.request.dismissed.connect(self._close)

    def draft(self) -> None:
        if request := self.request.toPlainText().strip():
            message = request_about(self.subject, self._quote(), request)
            self.request.clear()
            self._close()
            self._shell.draft_requested.emit(message)

    def _typed(self) -> None:
        self._draft.setEnabled(bool(self.request.toPlainText().strip()))

    def _close(self) -> None:
        self.hide()
        self.closed.emit()


class AskButton(QWidget):
    """A button that unfolds into an `AskBox`."""

    def __init__(self, shell: MainWindow, subject: str, quote: Callable[[], str]) -> None:
        super().__init__()
        self._button = button("Ask Hermes", self.open, "quiet", "chat-circle-dots")
        self.box = AskBox(shell, subject, quote)
        self.setLayout(column(row(self._button, None), self.box, spacing=0))
        self.box.hide()
        self.box.closed.connect(self._button.show)

    def open(self) -> None:
        self._button.hide()
        self.box.show()
        self.box.setFocus()
