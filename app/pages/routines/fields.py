"""The fields that show a chat's call and edit a routine's step. They get unmasked values, and hide the secrets."""

import json
from typing import Any

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from app.pipeline.inspector import InspectorSection
from engine.api.masking import names_secret, redact, redact_value, secret_spans
from engine.api.routines import CHECKPOINT_KINDS, CHECKPOINT_VALUES, Checkpoint
from engine.flow.values import to_text
from engine.line_diff import find_hunks
from widgets.code import CodeEditor
from widgets.dialogs import Dialog
from widgets.forms.editors import ChoiceBox
from widgets.parts import label, named

_MOST_LINES = 16


class TextBox(CodeEditor):
    """An editor as high as its text, within limits. Secrets are painted over, and the text keeps them."""

    def __init__(self, name: str, value: Any, filename: str = "", read_only: bool = False) -> None:
        """A value that is no text is shown as JSON. A text under a secret's name is hidden whole."""
        is_text = isinstance(value, str)
        find_secrets = _whole_line if is_text and names_secret(name) else secret_spans
        super().__init__(name, find_secrets, read_only, find_hunks=find_hunks)
        text = value if is_text else json.dumps(value, indent=2, ensure_ascii=False)
        self.set_text(text, filename)
        self.original = self.text()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.area.setProperty("role", "")
        self.area.setTabChangesFocus(True)
        self.area.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        self.edited.connect(self._fit)
        self.area.viewport().installEventFilter(self)
        self._fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            # Lines are wrapped again only after this event.
            QTimer.singleShot(0, self, self._fit)
        return super().eventFilter(watched, event)

    def _fit(self) -> None:
        area, line = self.area, self.area.fontMetrics().lineSpacing() + 1
        blocks = map(area.document().findBlockByNumber, range(min(area.blockCount(), _MOST_LINES)))
        height = min(sum(area.blockBoundingRect(block).height() for block in blocks), _MOST_LINES * line)
        area.setFixedHeight(int(height) + 20)


def _whole_line(line: str) -> list[tuple[int, int]]:
    return [(0, len(line))] if line else []


def masked_text(value: Any) -> str:
    """An unmasked value as text that may be shown."""
    return to_text(redact_value(value))


def review_dialog(parent: QWidget, title: str, text: str, verb: str, review: str) -> Dialog:
    """Asks whether these calls may be made. Masks could hide part of a command, so a click lifts them."""
    box = TextBox("Calls to allow", review, read_only=True)
    hint = label("Click what is masked to read it." if secret_spans(review) else "", "small")
    dialog = Dialog(parent, title, label(text, wrap=True), box, hint, verb=verb, width=620)
    dialog.cancel.setFocus()
    return dialog


class MaskedLine(QLineEdit):
    """A line that shows dots for as long as it holds a secret."""

    def __init__(self, name: str, text: str = "") -> None:
        super().__init__(maxLength=2**24)
        self.setAccessibleName(name)
        self._secret = names_secret(name)
        self.textChanged.connect(self._mask)
        self.setText(text)
        self.setCursorPosition(0)

    def _mask(self, text: str) -> None:
        hidden = self._secret or redact(text) != text
        self.setEchoMode(QLineEdit.EchoMode.Password if hidden else QLineEdit.EchoMode.Normal)


class CheckpointField(InspectorSection):
    edited = Signal()

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.kind, self.expect = named("Checkpoint", ChoiceBox()), MaskedLine("Expected", checkpoint.expect)
        self._hint = label("For a command, any exit status passes, as grep and diff need.", "small", wrap=True)
        super().__init__("Go on only if", self.kind, self.expect, self._hint)
        for kind, words in CHECKPOINT_KINDS.items():
            self.kind.addItem(words, kind)
        self.kind.setCurrentIndex(self.kind.findData(checkpoint.kind))
        self.kind.currentIndexChanged.connect(self._changed)
        self.expect.textChanged.connect(self._changed)
        self._changed()

    def value(self) -> Checkpoint:
        kind = self.kind.currentData()
        return Checkpoint(kind, self.expect.text() if kind in CHECKPOINT_VALUES else "")

    def _changed(self) -> None:
        kind = self.kind.currentData()
        self.expect.setVisible(kind in CHECKPOINT_VALUES)
        self.expect.setPlaceholderText(CHECKPOINT_VALUES.get(kind, "").capitalize())
        self._hint.setVisible(kind == "not_error")
        self.edited.emit()
