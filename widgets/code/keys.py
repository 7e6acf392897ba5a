"""Keys for a widget that may sit inside a canvas card, where Qt's shortcuts know nothing of its focus."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

Keys = Mapping[str, Callable[[], object]]
KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)


def take_key(event: QEvent, keys: Keys) -> bool:
    """Call from `event`. While the focus is within the widget, its keys win over the window's."""
    assert isinstance(event, QKeyEvent)
    key = Qt.Key.Key_Return if event.key() == Qt.Key.Key_Enter else event.key()
    name = QKeySequence(key | (event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier).value).toString()
    if name not in keys:
        return False
    event.accept()
    if event.type() == QEvent.Type.KeyPress:
        keys[name]()
    return True
