"""A field that holds code: the code editor, as high as its text, which can be opened large."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSize, Signal
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QFrame, QLabel, QPlainTextEdit, QSizePolicy, QWidget

from widgets.code import CodeEditor
from widgets.code.masks import FindSecrets
from widgets.dialogs import Dialog
from widgets.forms.field import Field, FieldEditor, as_text, field_tool
from widgets.parts import column, label, set_role

_LEAST_LINES, _MOST_LINES = 3, 16


class CodeBox(QFrame):
    """A code editor with the border of a field."""

    def __init__(self, name: str, secrets: FindSecrets, read_only: bool = False) -> None:
        super().__init__()
        self.setProperty("role", "code")
        self.code = CodeEditor(name, secrets, read_only)
        self.setLayout(column(self.code, margins=3))
        self.setFocusProxy(self.code)
        self.code.area.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            set_role(self, "focused", event.type() == QEvent.Type.FocusIn)
        return False


class CodeField(CodeBox):
    edited = Signal()
    opened_large = Signal(QWidget)

    def __init__(self, field: Field, extension: str, secrets: FindSecrets) -> None:
        """`extension` is that of a file in its language."""
        super().__init__(field.title, secrets)
        self._field, self._filename, self._secrets = field, f"code.{extension}", secrets
        self._fault = ""
        self._large_fault: QLabel | None = None
        self.below_large: Callable[[], QWidget] | None = None
        """Makes what stands under the code while it is open large."""
        self._is_indented = extension == "py"
        self.is_json = extension == "json"
        self.enlarge = field_tool("arrows-out-simple", f"Open {field.title} large", self._open_large)
        self.code.area.setPlaceholderText(field.example)
        self.code.area.setTabChangesFocus(not self._is_indented)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.code.edited.connect(self.edited)
        self.code.area.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    def editor(self) -> FieldEditor:
        return FieldEditor(self, self.read, self.show_value, self.edited, (self.enlarge,), self.show_fault)

    def read(self) -> str | None:
        text = self.code.text()
        return None if not text and self._field.default is None else text

    def show_value(self, value: Any) -> None:
        self.code.set_text(as_text(value), self._filename, keep_place=True)
        if not self._is_indented:
            self.code.area.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        self.updateGeometry()

    def show_fault(self, fault: str) -> None:
        self._fault = fault
        set_role(self, "invalid", bool(fault))
        if self._large_fault:
            self._large_fault.setText(fault)

    def sizeHint(self) -> QSize:
        area = self.code.area
        # One line to spare, for a scroll bar or the next line typed.
        lines = max(_LEAST_LINES, min(_MOST_LINES, area.document().lineCount() + 1))
        return QSize(160, lines * (QFontMetrics(area.font()).lineSpacing() + 1) + 16)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def _open_large(self) -> None:
        """What is typed there is in the field at once, so closing it loses nothing."""
        large = CodeBox(f"{self._field.title}, large", self._secrets)
        large.code.set_text(self.code.text(), self._filename)
        large.code.go_to_line(self.code.area.textCursor().blockNumber() + 1)
        large.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

        def mirror() -> None:
            self.show_value(large.code.text())
            self.edited.emit()

        def closed() -> None:
            self._large_fault = None

        large.code.edited.connect(mirror)
        self._large_fault = label(self._fault, "bad", wrap=True)
        below = [self.below_large()] if self.below_large else []
        hint = label(self._field.help, "small", wrap=True)
        dialog = Dialog(self, self._field.title, large, self._large_fault, *below, hint)
        dialog.finished.connect(closed)
        dialog.fill(self.window())
        large.setFocus()
        self.opened_large.emit(large)
