"""The fields that a chat's call and a routine's step have in common."""

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from app.pipeline.inspector import InspectorSection
from engine.nodes.steps.checkpoints import EXPECTED, KINDS, Checkpoint
from engine.storage.redact import redact, secret_spans
from widgets.code import CodeEditor
from widgets.dialogs import Dialog
from widgets.forms.editors import ChoiceBox
from widgets.parts import label, named

_MOST_LINES = 16


class TextBox(CodeEditor):
    """As high as its text, within limits. Secrets are painted over, and the text keeps them."""

    def __init__(self, name: str, text: str, filename: str = "", read_only: bool = False, secret: bool = False) -> None:
        super().__init__(name, (lambda line: [(0, len(line))] if line else []) if secret else secret_spans, read_only)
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
            # Lines are wrapped anew only after this event.
            QTimer.singleShot(0, self, self._fit)
        return super().eventFilter(watched, event)

    def _fit(self) -> None:
        area, line = self.area, self.area.fontMetrics().lineSpacing() + 1
        blocks = map(area.document().findBlockByNumber, range(min(area.blockCount(), _MOST_LINES)))
        height = min(sum(area.blockBoundingRect(block).height() for block in blocks), _MOST_LINES * line)
        area.setFixedHeight(int(height) + 20)


def review_dialog(parent: QWidget, title: str, text: str, verb: str, review: str) -> Dialog:
    """Masks could hide part of a command, so here a click lifts them."""
    box = TextBox("Calls to allow", review, read_only=True)
    hint = label("Click what is masked to read it." * bool(secret_spans(review)), "small")
    dialog = Dialog(parent, title, label(text, wrap=True), box, hint, verb=verb, width=620)
    dialog.cancel.setFocus()
    return dialog


class MaskedLine(QLineEdit):
    """Shows dots for as long as it holds a secret."""

    def __init__(self, name: str, text: str = "", secret: bool = False) -> None:
        super().__init__(maxLength=2**24)
        self.setAccessibleName(name)
        self._secret = secret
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
        for kind, words in KINDS.items():
            self.kind.addItem(f"{words} ({kind})", kind)
        self.kind.setCurrentIndex(self.kind.findData(checkpoint.kind))
        self.kind.currentIndexChanged.connect(self._changed)
        self.expect.textChanged.connect(self._changed)
        self._changed()

    def value(self) -> Checkpoint:
        kind = self.kind.currentData()
        return Checkpoint(kind, self.expect.text() if kind in EXPECTED else "")

    def _changed(self) -> None:
        kind = self.kind.currentData()
        self.expect.setVisible(kind in EXPECTED)
        self.expect.setPlaceholderText(EXPECTED.get(kind, "").capitalize())
        self._hint.setVisible(kind == "not_error")
        self.edited.emit()
