"""Gives the text boxes of one field colours, completion and a place to drop. What they show comes from a helper."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Protocol

import shiboken6
from PySide6.QtCore import QEvent, QMimeData, QObject, QRect, Qt, Signal
from PySide6.QtGui import QDropEvent, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit, QTextEdit, QWidget

from widgets.code.find_bar import FindBar
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.code.painting import to_units
from widgets.forms.code_field import CodeField
from widgets.forms.completion_list import CompletionList, CompletionRow
from widgets.forms.edited_text import EditedText
from widgets.forms.rows import KeyValueRow, KeyValueRows
from widgets.theme import colour, themes

TextMark = tuple[int, int, str]
"""A start, an end, and the tone of its letters. With no tone, it is tinted from behind."""
_MOST_MARKS = 400
_DRAG_EVENTS = (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop)


class ExpressionHelper(Protocol):
    def marks_in(self, text: str) -> Iterable[TextMark]: ...

    def completions(self, box: EditedText, is_asked: bool) -> Sequence[CompletionRow]:
        """`is_asked` if the user pressed the key for them."""

    def complete(self, box: EditedText, index: int) -> None: ...

    def steps_over(self, box: EditedText, typed: str) -> bool:
        """Moves the cursor past a bracket that is there already, in place of typing another."""

    def can_drop(self, data: QMimeData) -> bool: ...

    def drop(self, box: EditedText | None, data: QMimeData) -> None:
        """The box's cursor is where it was dropped. None is for the rest of the field."""

    def pick_field(self, box: EditedText | None) -> None: ...

    def take_back(self, is_redo: bool) -> bool:
        """Undoes or redoes an edit that was more than text. False if the last one was not."""


class ExpressionBoxes(QObject):
    completing = Signal(bool)

    def __init__(self, field: QWidget, helper: ExpressionHelper) -> None:
        super().__init__(field)
        self._field, self._helper = field, helper
        self._list: CompletionList | None = None
        self._listed_for: EditedText | None = None
        self._caret: QFrame | None = None
        self._is_typing = False
        field.setAcceptDrops(True)
        field.installEventFilter(self)
        self._adopt(field)
        for rows in field.findChildren(KeyValueRows):
            rows.row_added.connect(self._adopt)
        for code in (field, *field.findChildren(CodeField)):
            if isinstance(code, CodeField):
                code.opened_large.connect(self._adopt)
        themes.changed.connect(self._colour_all)

    @property
    def is_completing(self) -> bool:
        return self._list is not None

    def last_box(self) -> EditedText | None:
        """The one that has the cursor or had it last, or else the last in sight, with the cursor at its end."""
        boxes = [box for box in _boxes_in(self._field) if box.isVisibleTo(self._field) or box is self._field]
        if not boxes:
            return None
        if used := [box for box in boxes if box.property("used_at")]:
            return _value_box(max(used, key=lambda box: box.property("used_at")))
        box = _value_box(boxes[-1])
        box.move_to(len(box.text))
        return box

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in KEY_EVENTS and isinstance(event, QKeyEvent):
            return self._key(watched, event)
        if kind in _DRAG_EVENTS and isinstance(event, QDropEvent) and isinstance(watched, QWidget):
            return self._dragged(watched, event)
        if kind == QEvent.Type.FocusIn:
            self.setProperty("uses", uses := (self.property("uses") or 0) + 1)
            watched.setProperty("used_at", uses)
        elif kind in (QEvent.Type.FocusOut, QEvent.Type.Hide, QEvent.Type.MouseButtonPress, QEvent.Type.Wheel):
            self._close_list()
        elif kind == QEvent.Type.DragLeave:
            self._hide_caret()
        return False

    def _adopt(self, part: QWidget) -> None:
        for box in _boxes_in(part):
            box.installEventFilter(self)
            box.textChanged.connect(self._changed)
            if isinstance(box, QPlainTextEdit):
                box.viewport().installEventFilter(self)
                self._colour(box)

    def _changed(self) -> None:
        if isinstance(box := self.sender(), QPlainTextEdit):
            self._colour(box)

    def _colour_all(self) -> None:
        for box in _boxes_in(self._field):
            if isinstance(box, QPlainTextEdit):
                self._colour(box)

    def _colour(self, box: QPlainTextEdit) -> None:
        text, selections = EditedText(box).text, []
        for (start, end, tone), _ in zip(self._helper.marks_in(text), range(_MOST_MARKS), strict=False):
            selection = QTextEdit.ExtraSelection()
            cursor = QTextCursor(box.document())
            cursor.setPosition(to_units(text, start))
            cursor.setPosition(to_units(text, end), QTextCursor.MoveMode.KeepAnchor)
            selection.cursor = cursor
            if tone:
                selection.format.setForeground(colour(tone))
            else:
                selection.format.setBackground(colour("accent", 26))
            selections.append(selection)
        box.setExtraSelections(selections)

    def _key(self, watched: QObject, event: QKeyEvent) -> bool:
        if self._is_typing:
            return False
        if not isinstance(watched, QLineEdit | QPlainTextEdit):
            return take_key(event, {"Ctrl+Shift+Space": partial(self._helper.pick_field, None)})
        box = EditedText(watched)
        if take_key(event, self._keys(box)):
            return True
        if event.type() != QEvent.Type.KeyPress:
            return False
        is_redo = event.matches(QKeySequence.StandardKey.Redo)
        if (is_redo or event.matches(QKeySequence.StandardKey.Undo)) and self._helper.take_back(is_redo):
            self._close_list()
            return True
        if event.text() in ("}", ")") and self._helper.steps_over(box, event.text()):
            self._close_list()
            return True
        is_letter = bool(event.text()) and event.text().isprintable()
        if not is_letter and not (self._list and event.key() == Qt.Key.Key_Backspace):
            if event.key() not in (Qt.Key.Key_Shift, Qt.Key.Key_Control, Qt.Key.Key_AltGr):
                self._close_list()
            return False
        # Completions are for the text with this key in it, so the box takes the key first.
        self._is_typing = True
        try:
            watched.event(event)
        finally:
            self._is_typing = False
        self._open_list(box, is_asked=False)
        return event.isAccepted()

    def _keys(self, box: EditedText) -> Keys:
        keys: Keys = {
            "Ctrl+Space": partial(self._open_list, box, is_asked=True),
            # On a Mac, Qt's Ctrl is Command, and the system takes Command+Space. Meta is Control there.
            "Meta+Space": partial(self._open_list, box, is_asked=True),
            "Ctrl+Shift+Space": lambda: self._helper.pick_field(_value_box(box.widget)),
        }
        if (listed := self._list) is None:
            return keys
        take = partial(self._complete, listed.current)
        steps = {"Down": partial(listed.step, 1), "Up": partial(listed.step, -1)}
        return {**keys, **steps, "Return": take, "Tab": take, "Esc": self._close_list}

    def _open_list(self, box: EditedText, is_asked: bool) -> None:
        if not (rows := self._helper.completions(box, is_asked)):
            self._close_list()
            return
        window = box.widget.window()
        if self._list is None:
            self._list = CompletionList(window)
            self._list.picked.connect(self._complete)
            self.destroyed.connect(self._list.deleteLater)
            self.completing.emit(True)
        self._listed_for, cursor = box, box.cursor_area()
        self._list.open_at(rows, QRect(box.widget.mapTo(window, cursor.topLeft()), cursor.size()))

    def _close_list(self) -> None:
        listed, self._list = self._list, None
        if listed and shiboken6.isValid(listed):
            listed.hide()
            listed.deleteLater()
            self.completing.emit(False)

    def _complete(self, index: int) -> None:
        if self._listed_for:
            self._helper.complete(self._listed_for, index)
        self._close_list()

    def _dragged(self, watched: QWidget, event: QDropEvent) -> bool:
        if not self._helper.can_drop(event.mimeData()):
            return False
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        under = watched.parentWidget() if isinstance(watched.parentWidget(), QPlainTextEdit) else watched
        box = _value_box(under) if isinstance(under, QLineEdit | QPlainTextEdit) else None
        if box and box.widget is under:
            box.move_to_point(watched.mapToGlobal(event.position().toPoint()))
        elif box:
            box.move_to(len(box.text))
        self._hide_caret()
        if event.type() == QEvent.Type.Drop:
            self._helper.drop(box, event.mimeData())
        elif box:
            # A box shows its own cursor only while it has the keyboard.
            area = box.cursor_area()
            self._caret = QFrame(box.widget)
            self._caret.setStyleSheet(f"background: {colour('accent').name()}")
            self._caret.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            self._caret.setGeometry(area.center().x(), area.top(), 2, area.height())
            self._caret.show()
        return True

    def _hide_caret(self) -> None:
        caret, self._caret = self._caret, None
        if caret and shiboken6.isValid(caret):
            caret.hide()
            caret.deleteLater()


def _boxes_in(part: QWidget) -> list[QLineEdit | QPlainTextEdit]:
    """Not those of a code editor's find bar."""
    found = (part, *part.findChildren(QWidget))
    boxes = [box for box in found if isinstance(box, QLineEdit | QPlainTextEdit)]
    return [box for box in boxes if not isinstance(box.parentWidget(), FindBar)]


def _value_box(widget: QLineEdit | QPlainTextEdit) -> EditedText:
    """A row's name stands for its value."""
    return EditedText(line.value if isinstance(line := widget.parentWidget(), KeyValueRow) else widget)
