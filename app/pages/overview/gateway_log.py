"""The dialog with the end of a gateway's log."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.common.background import Background
from engine.api import Api, gateway
from widgets.dialogs import Dialog
from widgets.parts import label, named
from widgets.theme import Size, font

_LINES, _EVERY_MS = 500, 2000


class GatewayLog(Dialog):
    def __init__(self, parent: QWidget, api: Api) -> None:
        self.lines = named("Log", QPlainTextEdit(readOnly=True, placeholderText="The gateway has logged nothing yet."))
        self.lines.setFont(font(Size.SMALL + 1, mono=True))
        note = label(
            f"Its last {_LINES} lines, with secrets masked. New ones appear while you are at the end.", "small"
        )
        super().__init__(parent, "The gateway's log", self.lines, note)
        self.fill(parent.window())
        self._api, self._background = api, Background(self, note.setText)
        timer = QTimer(self, interval=_EVERY_MS)
        timer.timeout.connect(self._read)
        timer.start()
        self._read()

    def _read(self) -> None:
        if not self._background.busy:
            self._background.run(partial(gateway.log, self._api, lines=_LINES), self._show)

    def _show(self, text: str) -> None:
        bar = self.lines.verticalScrollBar()
        is_being_read = bar.value() < bar.maximum() or self.lines.textCursor().hasSelection()
        if text != self.lines.toPlainText() and not is_being_read:
            self.lines.setPlainText(text)
            self.lines.moveCursor(self.lines.textCursor().MoveOperation.End)
