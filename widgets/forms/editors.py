"""One editor for each kind of field."""

import json
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QSizePolicy, QWidget

from widgets.parts import caption
from widgets.theme import Size, font

_BLANKS = {"\n": "Line break", "\n\n": "Blank line", "\t": "Tab", " ": "Space"}
_MARKS = {"\n": "↵", "\t": "⇥"}


class Field(Struct, frozen=True):
    name: str
    kind: str
    """line, text, number, integer, boolean, choice, json or list."""
    title: str
    default: Any = None
    help: str = ""
    choices: tuple[Any, ...] = ()
    advanced: bool = False
    unset: str = "Default"
    """What a choice with no default reads until one is made."""


class FieldEditor(Struct, frozen=True):
    widget: QWidget
    read: Callable[[], Any]
    """None means unset."""
    show: Callable[[Any], object]
    edited: Any
    """The signal that says so."""


class GrowingText(QPlainTextEdit):
    def __init__(self, least: int = 2, most: int = 12) -> None:
        super().__init__(tabChangesFocus=True)
        self._lines = (least, most)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().setDocumentMargin(1)
        self.textChanged.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        # The document lays out only the lines in view, so the text is measured here.
        room = QRect(0, 0, max(60, self.width() - 22), 0)
        needed = self.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, self.toPlainText()[:3000] + " ")
        lines = max(self._lines[0], min(self._lines[1], -(-needed.height() // self.fontMetrics().lineSpacing())))
        return QSize(160, lines * (self.fontMetrics().lineSpacing() + 1) + 16)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()


class ChoiceBox(QComboBox):
    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling past a field must not change it.
        event.ignore()


def make_editor(field: Field) -> FieldEditor:
    if field.kind == "boolean" and field.default is not None:
        box = QCheckBox(caption(field.title))
        return FieldEditor(box, box.isChecked, lambda value: box.setChecked(value is True), box.toggled)
    if field.kind in ("boolean", "choice"):
        return _choice(field)
    if field.kind in ("text", "json", "list"):
        return _text(field)
    return _line(field)


def _as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _choice(field: Field) -> FieldEditor:
    options: list[tuple[str, Any]]
    if field.kind == "boolean":
        options = [("On", True), ("Off", False)]
    else:
        options = [(_as_text(choice), choice) for choice in field.choices]
    if field.default is None:
        options.insert(0, (field.unset, None))
    combo = ChoiceBox()
    combo.addItems([title for title, _ in options])
    values = [value for _, value in options]

    def show(value: Any) -> None:
        if value not in values:
            values.append(value)
            combo.addItem(_as_text(value))
        combo.setCurrentIndex(values.index(value))

    return FieldEditor(combo, lambda: values[combo.currentIndex()], show, combo.currentIndexChanged)


def _text(field: Field) -> FieldEditor:
    editor = GrowingText()
    if field.kind != "text":
        editor.setFont(font(Size.SMALL + 1, mono=True))

    def read() -> str | None:
        # toPlainText() would turn no-break spaces into plain ones.
        text = editor.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")
        return None if not text and field.default is None else text

    def show(value: Any) -> None:
        editor.setPlainText(
            "\n".join(map(_as_text, value)) if field.kind == "list" and isinstance(value, list) else _as_text(value)
        )

    return FieldEditor(editor, read, show, editor.textChanged)


def _line(field: Field) -> FieldEditor:
    line = QLineEdit(maxLength=2**24, placeholderText=_as_text(field.default) if field.kind != "line" else "")
    widget: QWidget = line
    # Where white space is among the choices, it must be seen.
    blanks, marks = (_BLANKS, _MARKS) if "\n" in field.choices else ({}, {})

    def shown(value: Any) -> str:
        return blanks.get(_as_text(value)) or _as_text(value).translate(str.maketrans(marks))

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

    return FieldEditor(widget, read, lambda value: line.setText(shown(value)), line.textChanged)
