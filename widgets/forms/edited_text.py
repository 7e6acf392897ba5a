"""One way to read and change a line edit or a text edit, with places counted as Python counts them."""

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from widgets.code.painting import from_units, to_units


class EditedText:
    def __init__(self, widget: QLineEdit | QPlainTextEdit) -> None:
        self.widget = widget

    @property
    def text(self) -> str:
        if isinstance(self.widget, QLineEdit):
            return self.widget.text()
        return self.widget.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    @property
    def selection(self) -> tuple[int, int]:
        """With nothing selected, both are the cursor's place."""
        if isinstance(self.widget, QPlainTextEdit):
            start, end = self.widget.textCursor().selectionStart(), self.widget.textCursor().selectionEnd()
        elif self.widget.hasSelectedText():
            start, end = self.widget.selectionStart(), self.widget.selectionEnd()
        else:
            start = end = self.widget.cursorPosition()
        text = self.text
        return from_units(text, start), from_units(text, end)

    def cursor_area(self) -> QRect:
        """In the widget's own coordinates."""
        if isinstance(self.widget, QLineEdit):
            return self.widget.cursorRect()
        return self.widget.cursorRect().translated(self.widget.viewport().pos())

    def move_to(self, place: int) -> None:
        units = to_units(self.text, place)
        if isinstance(self.widget, QLineEdit):
            self.widget.setCursorPosition(units)
        else:
            cursor = self.widget.textCursor()
            cursor.setPosition(units)
            self.widget.setTextCursor(cursor)

    def move_to_point(self, point: QPoint) -> None:
        """`point` is on the screen."""
        if isinstance(self.widget, QLineEdit):
            self.widget.setCursorPosition(self.widget.cursorPositionAt(self.widget.mapFromGlobal(point)))
        else:
            self.widget.setTextCursor(self.widget.cursorForPosition(self.widget.viewport().mapFromGlobal(point)))

    def replace(self, start: int, end: int, text: str) -> None:
        """The cursor ends up behind the new text."""
        start, end = to_units(self.text, start), to_units(self.text, end)
        if isinstance(self.widget, QLineEdit):
            self.widget.setCursorPosition(start)
            self.widget.setSelection(start, end - start)
            self.widget.insert(text)
        else:
            cursor = self.widget.textCursor()
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText(text)
            self.widget.setTextCursor(cursor)
