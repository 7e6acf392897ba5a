"""Lets a code editor be made large."""

from collections.abc import Callable

import shiboken6
from PySide6.QtCore import QEvent, QObject, QSize
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from widgets.code.editor import CodeEditor
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.dialogs import Dialog
from widgets.parts import column, icon_button, label
from widgets.theme import Space

_LARGE = QSize(1000, 480)


class Enlarger(QObject):
    """A button in an editor's corner. It moves the text itself into a dialog, so the cursor and Undo go along."""

    def __init__(self, editor: CodeEditor) -> None:
        super().__init__(editor)
        self._editor = editor
        self._button = icon_button("arrows-out-simple", f"Open {editor.area.accessibleName()} large", self._open)
        self._button.setProperty("role", "corner")
        self._button.setIconSize(QSize(16, 16))
        self._button.setParent(editor)
        editor.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            room, size = self._editor.size(), self._button.sizeHint()
            self._button.setVisible(room.boundedTo(_LARGE) != _LARGE)
            self._button.resize(size)
            # Clear of the scroll bars.
            self._button.move(room.width() - size.width() - Space.M, room.height() - size.height() - Space.M)
        return False

    def _open(self) -> None:
        editor, home = self._editor, self._editor.layout()
        # An editor on a card has no window of its own.
        window = QApplication.activeWindow() or editor.window()
        holder = _KeyHolder(editor.shortcuts)
        holder.setLayout(column(editor.finder, editor.area, spacing=0))
        holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        note = "" if editor.area.isReadOnly() else "What you type stays in the editor when you close this."
        name = editor.area.accessibleName()
        dialog = Dialog(window, name[:1].upper() + name[1:], holder, label(note, "small"))

        def put_back() -> None:
            if home and shiboken6.isValid(editor):
                home.addWidget(editor.finder)
                home.addWidget(editor.area)
                editor.setFocusProxy(editor.area)
                self._button.raise_()
                editor.setFocus()

        editor.setFocusProxy(None)  # type: ignore[arg-type]
        dialog.finished.connect(put_back)
        editor.destroyed.connect(dialog.deleteLater)
        dialog.fill(window)
        editor.area.setFocus()


class _KeyHolder(QWidget):
    """Takes the editor's keys, while the text is away from it."""

    def __init__(self, keys: Callable[[], Keys]) -> None:
        super().__init__()
        self._keys = keys

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, self._keys())) or super().event(event)
