"""Shows under a field what its expressions come to."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from widgets.dialogs import Dialog
from widgets.forms.editors import GrowingText, text_well
from widgets.forms.field import field_tool
from widgets.parts import column, frame, label, named, row, set_role
from widgets.theme import Size, Space, font

_LONGEST_IN_PANE = 1200


class ResultBox(QWidget):
    changed = Signal()

    def __init__(self, field_title: str, heading: str, most_lines: int) -> None:
        super().__init__()
        self._title = f"{field_title}: {heading.lower()}"
        self._made_with = (field_title, heading, most_lines)
        self.text = ""
        self._well = named(self._title, GrowingText(1, most_lines))
        self._well.setFont(font(Size.SMALL + 1, mono=True))
        self._well.setProperty("role", "well")
        self._well.setReadOnly(True)
        self._well.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._heading = label(heading, "small")
        self._enlarge = field_tool("arrows-out-simple", f"Open {self._title} large", self._open_large)
        self.message = label(role="small", wrap=True)
        self.caveat = label(role="warn", wrap=True)
        self.setLayout(
            column(
                row(self._heading, None, self._enlarge), self._well, self.message, self.caveat, spacing=Space.XS // 2
            )
        )
        self.hide()

    def twin(self) -> QWidget:
        """For another place: it shows what this one does."""
        twin = ResultBox(*self._made_with)
        holder = frame(column(twin))
        self.changed.connect(twin._copy_sender)
        twin._copy(self)
        return holder

    def clear(self) -> None:
        self.hide()
        self.changed.emit()

    def show_value(self, text: str, caveat: str = "") -> None:
        if text != self.text:
            self._well.setPlainText(text if len(text) <= _LONGEST_IN_PANE else f"{text[:_LONGEST_IN_PANE]}…")
        self._show(text, "", caveat)

    def show_message(self, message: str, is_fault: bool, caveat: str = "") -> None:
        set_role(self.message, "role", "bad" if is_fault else "small")
        self._show("", message, caveat)

    def _show(self, text: str, message: str, caveat: str) -> None:
        self.text = text
        for part in (self._heading, self._well):
            part.setVisible(not message)
        self._enlarge.setVisible(len(text) > 300 or text.count("\n") > 3)
        for line, words in ((self.message, message), (self.caveat, caveat)):
            line.setText(words)
            line.setVisible(bool(words))
        self.show()
        self.changed.emit()

    def _copy_sender(self) -> None:
        if isinstance(original := self.sender(), ResultBox):
            self._copy(original)

    def _copy(self, original: "ResultBox") -> None:
        message, caveat = original.message, original.caveat.text()
        if original.isHidden():
            self.hide()
        elif message.text():
            self.show_message(message.text(), message.property("role") == "bad", caveat)
        else:
            self.show_value(original.text, caveat)

    def _open_large(self) -> None:
        whole = text_well(f"{self._title}, large", self.text)
        whole.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        Dialog(self.window(), self._title, whole, label(self.caveat.text(), "warn", wrap=True)).fill(self.window())
