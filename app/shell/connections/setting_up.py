"""The dialog that sets Clew up on a server, or upgrades it there, after one yes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from app.common.background import Background
from app.shell.connections import ssh_questions
from app.shell.connections.places import AT_THE_WINDOW, Workplace
from engine.api import ConnectionState
from widgets.dialogs import Dialog
from widgets.parts import ElidedLabel, label, named, set_role

if TYPE_CHECKING:
    from engine.remote.setup.client import ServerSetup, SetupProgress, SetupResult

_VERBS = {"not_installed": "Set up Clew there…", "version": "Install this version there…"}


def setup_verb(place: Workplace, state: ConnectionState) -> str:
    """The caption of the button that mends this fault. Empty if setting up would not."""
    return _VERBS.get(state.fault, "") if place.can_be_set_up else ""


def busy_bar() -> QProgressBar:
    bar = named("Progress", QProgressBar(minimum=0, maximum=0, textVisible=False))
    bar.setFixedHeight(4)
    return bar


class SetupDialog(Dialog):
    def __init__(self, parent: QWidget, place: Workplace, then: Callable[[], object]) -> None:
        self._place, self._then = place, then
        self._python = named("Python on the server", QLineEdit(placeholderText="Python on the server (optional)"))
        self._setup = self._new_setup()
        self._bar, self.state, self._detail = busy_bar(), label(wrap=True), ElidedLabel(role="small")
        parts = (label(self._setup.plan, wrap=True), self.state, self._detail, self._bar, self._python)
        super().__init__(parent, f"Set up Clew on {place.name}?", *parts, verb="Set up", width=560)
        for later in parts[1:]:
            later.hide()
        self.resize(self.width(), self.heightForWidth(self.width()))
        self._background = Background(self, self._show_fault)
        self.submit = self._begin
        self.rejected.connect(lambda: self._setup.stop())
        self.cancel.setFocus()

    def _new_setup(self) -> "ServerSetup":
        from engine.remote.setup.client import ServerSetup

        place, python = self._place, self._python.text().strip()
        return ServerSetup(AT_THE_WINDOW, place.address, place.home or None, None, ssh_questions.answer, python)

    def _begin(self) -> None:
        background, self._setup = self._background, self._new_setup()
        self._show_work(True, "Starting…")
        work = partial(self._setup.run, lambda progress: background.post(partial(self._show_progress, progress)))
        background.run(work, self._finish)

    def _show_work(self, is_working: bool, text: str, role: str = "strong") -> None:
        self.state.setText(text)
        set_role(self.state, "role", role)
        self.state.show()
        for part in (self._bar, self._detail):
            part.setVisible(is_working)
        self.verb.setEnabled(not is_working)
        self._python.setVisible(role == "bad" and "--python" in text)

    def _show_progress(self, progress: "SetupProgress") -> None:
        self.state.setText(progress.step)
        self._detail.setText(progress.detail)

    def _show_fault(self, message: str) -> None:
        self._show_work(False, message, "bad")
        self.verb.setText("Try again")

    def _finish(self, result: "SetupResult") -> None:
        def go_on() -> None:
            self.accept()
            self._then()

        if result.notes:
            self._show_work(False, "\n".join([f"Clew {result.version} is set up.", *result.notes]), "")
            self.verb.setText("Connect")
            self.submit = go_on
        else:
            go_on()
