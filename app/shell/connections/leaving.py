"""Leaving a home on another machine: what was changed must have arrived there, or the user is told."""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, QTimer
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.common.unsaved import UnsavedCopy, UnsavedWork
from engine.api import Api, profiles
from engine.api.masking import MASK, STAND_IN, redact
from engine.api.own_files import write_atomic
from widgets.dialogs import Dialog
from widgets.parts import button, label

_PATIENCE_MS = 4000


class ArrivalCheck(QObject):
    """Sends what is pending, and tells `then` whether the server has it all."""

    def __init__(self, window: QWidget, api: Api, then: Callable[[bool], object]) -> None:
        super().__init__(window)
        self._api, self._then, self._has_ended = api, then, False
        for work in window.findChildren(UnsavedWork):
            work.flush()
        queues = [background for background in window.findChildren(Background) if background.has_queue]
        self._left = len(queues) + 1
        for queue in queues:
            queue.run(lambda: None, self._one_is_through)
        self._one_is_through(None)
        QTimer.singleShot(_PATIENCE_MS, self, partial(self._end, False))

    def _one_is_through(self, _: None) -> None:
        self._left -= 1
        if not self._left and not self._has_ended:
            # Calls keep their order, so this answer means that all before it have arrived.
            asking = Background(self, lambda message: self._end(False))
            asking.run(partial(profiles.current, self._api), lambda _: self._end(True))

    def _end(self, has_arrived: bool) -> None:
        if not self._has_ended:
            self._has_ended = True
            self.deleteLater()
            self._then(has_arrived)


def ask_while_offline(
    window: QWidget, question: str, verb: str, place_name: str, losses: str, proceed: Callable[[], object]
) -> Dialog:
    """Offers to keep each unsaved edit as a file on this machine."""
    copies = [copy for work in window.findChildren(UnsavedWork) if (copy := work.copy())]
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    folder = Path(documents) / time.strftime("Clew unsaved %Y-%m-%d %H.%M.%S")
    text = f"{place_name} does not answer. Whatever you changed since then has not reached it, and would be lost."
    about = f"A copy of {', '.join(redact(copy.title) for copy in copies)} can go into {folder}."
    fault = label(role="bad", wrap=True)
    parts = (label(f"{text} {losses}".strip(), wrap=True), *([label(about, wrap=True), fault] if copies else []))
    main_verb, role = (f"Keep a copy and {verb.lower()}", "primary") if copies else (verb, "danger")
    dialog = Dialog(window, question, *parts, verb=main_verb, role=role, width=540)
    dialog.cancel.setText("Stay")
    dialog.cancel.setFocus()
    dialog.accepted.connect(proceed)
    if copies:
        background = Background(dialog, fault.setText)
        dialog.buttons.insertWidget(0, button(f"{verb} without a copy", dialog.accept, "danger"))
        dialog.submit = lambda: background.run(partial(_write, folder, copies), lambda _: dialog.accept())
    return dialog


def _write(folder: Path, copies: list[UnsavedCopy]) -> None:
    for number, copy in enumerate(copies, 1):
        name = re.sub(r"[^\w .-]+", " ", redact(copy.title)).strip()[:50]
        # A stand-in means nothing once its connection is closed, and Clew points a mask out wherever it meets one.
        text = STAND_IN.sub(MASK, copy.text)
        write_atomic(folder / f"{number} {name}{copy.suffix}", text.encode(errors="replace"))
