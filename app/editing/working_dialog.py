"""A dialog whose buttons call the engine, and which stays open until it knows how that went."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtWidgets import QPushButton, QWidget

from app.common.background import Background
from widgets.dialogs import Dialog
from widgets.parts import LayoutPart, label, prose

Result = TypeVar("Result")


def open_with(parent: QWidget, read: Callable[[], Result], show: Callable[[Result], object]) -> None:
    """Reads what a dialog is to show, off the GUI thread."""

    def failed(fault: str) -> None:
        background.deleteLater()
        Dialog(parent, "That can't be opened", prose(fault))

    def arrived(result: Result) -> None:
        background.deleteLater()
        show(result)

    background = Background(parent, failed, threads=1)
    background.run(read, arrived)


class WorkingDialog(Dialog):
    def __init__(self, parent: QWidget, title: str, *content: LayoutPart, verb: str) -> None:
        self.fault = label(role="bad", wrap=True)
        super().__init__(parent, title, *content, self.fault, verb=verb, width=520)
        self.fault.hide()
        self.verb.setDefault(True)
        self._background = Background(self, self.show_fault, threads=1)

    def work(self, change: Callable[[], Result], then: Callable[[Result], object]) -> None:
        self.fault.hide()
        self._enable_buttons(False)
        self._background.run(change, then)

    def show_fault(self, fault: str) -> None:
        self.fault.setText(fault)
        self.fault.show()
        self._enable_buttons(True)

    def finish(self, notes: Sequence[str]) -> None:
        """Closes, and shows what the user must still know."""
        parent = self.parentWidget()
        self.accept()
        if notes:
            Dialog(parent, "Done, but note this", *(prose(note) for note in notes))

    def reject(self) -> None:
        if self.cancel.isEnabled():
            super().reject()

    def _enable_buttons(self, enabled: bool) -> None:
        for each in self.findChildren(QPushButton):
            each.setEnabled(enabled)
