"""One editor for each kind of field."""

import json
from typing import Any

from PySide6.QtCore import QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QResizeEvent, QTextLayout, QTextOption, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from widgets.forms.field import Field, FieldEditor, as_text, field_tool
from widgets.parts import caption, column, named, set_role
from widgets.theme import Size, Space, font

_BLANKS = {"\n": "Line break", "\n\n": "Blank line", "\t": "Tab", " ": "Space"}
_MARKS = {"\n": "↵", "\t": "⇥"}


class GrowingText(QPlainTextEdit):
    def __init__(self, least: int = 2, most: int = 12) -> None:
        super().__init__(tabChangesFocus=True)
        self._lines = (least, most)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().setDocumentMargin(2)
        self.textChanged.connect(self.updateGeometry)

    def exact_text(self) -> str:
        # toPlainText() would turn no-break spaces into plain ones.
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def sizeHint(self) -> QSize:
        # The document lays out only the lines in view, so the text is measured here.
        text = (self.toPlainText() or self.placeholderText())[:3000]
        needed = _count_lines(text, self.font(), max(60, self.width() - 22), self._lines[1])
        more_lines = max(self._lines[0], needed) - 1
        return QSize(60, self.one_line_height() + more_lines * (self.fontMetrics().lineSpacing() + 1))

    def one_line_height(self) -> int:
        return self.fontMetrics().lineSpacing() + 17

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()


def _count_lines(text: str, face: QFont, width: int, most: int) -> int:
    layout, option = QTextLayout(text.replace("\n", "\u2028"), face), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    while layout.lineCount() < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
    layout.endLayout()
    return layout.lineCount()


def text_well(name: str, text: str) -> GrowingText:
    """A monospaced box for text that is read and copied, but not edited."""
    box = named(name, GrowingText(1, 14))
    box.setFont(font(Size.SMALL + 1, mono=True))
    box.setProperty("role", "well")
    box.setReadOnly(True)
    box.setPlainText(text)
    return box


class WrappingLine(GrowingText):
    """One line. A long one wraps, so that all of it is in sight."""

    def __init__(self) -> None:
        super().__init__(1, 8)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.ignore()
        else:
            super().keyPressEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        self.insertPlainText(source.text().strip("\r\n"))


class ExpressionLine(WrappingLine):
    """One line in a monospaced font."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(font(Size.SMALL + 1, mono=True))


class ChoiceBox(QComboBox):
    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling past a field must not change it.
        event.ignore()


class ValueOrExpression(QWidget):
    """A number, a choice or a checkbox that an expression can take the place of."""

    edited = Signal()

    def __init__(self, field: Field, plain: FieldEditor) -> None:
        super().__init__()
        self._field, self._plain = field, plain
        self._line = named(f"{field.title}, as an expression", ExpressionLine())
        self.switch = field_tool("brackets-curly", f"Use an expression for {field.title}", self._switched)
        self.switch.setCheckable(True)
        self.setLayout(column(named(field.title, plain.widget), self._line, spacing=Space.XS))
        plain.edited.connect(lambda *_: self.edited.emit())
        self._line.textChanged.connect(self.edited)
        self._show_face()

    def editor(self) -> FieldEditor:
        return FieldEditor(self, self._read, self._show, self.edited, (self.switch,), self._mark, self._plain.is_titled)

    def _read(self) -> Any:
        return (self._line.exact_text().strip() or None) if self.switch.isChecked() else self._plain.read()

    def _show(self, value: Any) -> None:
        is_expression = _has_expression(value)
        self.switch.setChecked(is_expression)
        self._line.setPlainText(value if is_expression else "")
        self._plain.show(self._field.default if is_expression else value)
        self._show_face()

    def _mark(self, fault: str) -> None:
        for widget in (self._line, self._plain.widget):
            set_role(widget, "invalid", bool(fault))

    def _switched(self) -> None:
        self._show_face()
        if self.switch.isChecked() and not self._line.exact_text():
            # It starts as the value that it replaces, selected, so that typing takes its place.
            value = self._plain.read()
            inner = "" if value is None else json.dumps(value, ensure_ascii=False)
            self._line.setPlainText(value if _has_expression(value) else f"{{{{ {inner} }}}}")
            cursor = self._line.textCursor()
            cursor.setPosition(min(3, self._line.document().characterCount() - 1))
            cursor.setPosition(
                max(cursor.position(), self._line.document().characterCount() - 4), cursor.MoveMode.KeepAnchor
            )
            self._line.setTextCursor(cursor)
        self.setFocus()
        self.edited.emit()

    def _show_face(self) -> None:
        is_expression = self.switch.isChecked()
        self._line.setVisible(is_expression)
        # A checkbox stays, since it carries the title.
        self._plain.widget.setHidden(is_expression and not self._plain.is_titled)
        self._plain.widget.setEnabled(not is_expression)
        self.setFocusProxy(self._line if is_expression else self._plain.widget)


def _has_expression(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def make_editor(field: Field) -> FieldEditor:
    """The control for a field's kind."""
    if field.syntax == "expression":
        return text_editor(field, ExpressionLine())
    if field.kind in ("text", "json", "list"):
        return text_editor(field, GrowingText())
    if field.kind == "line":
        # A line edit can't colour its expressions.
        return text_editor(field, WrappingLine()) if field.syntax == "template" and not field.choices else _line(field)
    plain = _line(field) if field.kind in ("number", "integer") else _choice(field)
    return ValueOrExpression(field, plain).editor() if field.syntax == "template" else plain


def _choice(field: Field) -> FieldEditor:
    if field.kind == "boolean" and field.default is not None:
        box = QCheckBox(caption(field.title))
        return FieldEditor(box, box.isChecked, lambda value: box.setChecked(value is True), box.toggled, is_titled=True)
    options: list[tuple[str, Any]]
    if field.kind == "boolean":
        options = [("On", True), ("Off", False)]
    else:
        options = list(zip(field.choice_labels or map(as_text, field.choices), field.choices, strict=True))
    if field.default is None:
        options.insert(0, (field.unset, None))
    combo = ChoiceBox()
    combo.addItems([title for title, _ in options])
    values = [value for _, value in options]

    def show(value: Any) -> None:
        value = next((known for known in values if as_text(known).casefold() == as_text(value).casefold()), value)
        if value not in values:
            values.append(value)
            combo.addItem(as_text(value))
        combo.setCurrentIndex(values.index(value))

    return FieldEditor(combo, lambda: values[combo.currentIndex()], show, combo.currentIndexChanged)


def text_editor(field: Field, editor: GrowingText) -> FieldEditor:
    editor.setPlaceholderText(field.example)
    if field.kind in ("json", "list"):
        editor.setFont(font(Size.SMALL + 1, mono=True))

    def read() -> str | None:
        text = editor.exact_text()
        return None if not text and field.default is None else text

    def show(value: Any) -> None:
        editor.setPlainText(
            "\n".join(map(as_text, value)) if field.kind == "list" and isinstance(value, list) else as_text(value)
        )

    return FieldEditor(editor, read, show, editor.textChanged)


def _line(field: Field) -> FieldEditor:
    blank_means = as_text(field.default) if field.kind != "line" else ""
    line = QLineEdit(maxLength=2**24, placeholderText=blank_means or field.example)
    widget: QWidget = line
    # Where white space is among the choices, it must be seen.
    blanks, marks = (_BLANKS, _MARKS) if "\n" in field.choices else ({}, {})

    def shown(value: Any) -> str:
        return blanks.get(as_text(value)) or as_text(value).translate(str.maketrans(marks))

    if field.choices:
        widget = ChoiceBox()
        widget.addItems([shown(choice) for choice in field.choices])
        widget.setLineEdit(line)
        # Completing what is typed would change it unasked.
        widget.setCompleter(None)  # type: ignore[arg-type]
        widget.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)

    def read() -> Any:
        text = line.text()
        if field.kind == "line":
            unmarked = text.translate({ord(mark): blank for blank, mark in marks.items()})
            text = next((blank for blank, name in blanks.items() if name == text), unmarked)
            return text or (None if field.default is None else "")
        try:
            number = json.loads(text, parse_constant=str)
        except ValueError:
            return text.strip() or None
        return number if isinstance(number, int) or (isinstance(number, float) and abs(number) < 1e308) else text

    def show(value: Any) -> None:
        line.setText(shown(value))
        line.setCursorPosition(0)

    return FieldEditor(widget, read, show, line.textChanged)
