"""The line above a pane: a title, its status, and buttons."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QPushButton, QWidget

from widgets.parts import row
from widgets.theme import Space

_LEAST_FOR_ICONS, _LEAST_FOR_WORDS = 380, 500


class TitleBar(QFrame):
    """Where room is short, the buttons keep only their icons, so that the title can still be read."""

    def __init__(self, title: QWidget, status: QWidget) -> None:
        super().__init__()
        self._words: dict[QPushButton, str] = {}
        self._row = row(title, status, None, margins=(Space.L, Space.S))
        self.setLayout(self._row)

    def add_button(self, button: QAbstractButton) -> None:
        self._row.addWidget(button)
        if isinstance(button, QPushButton) and not button.icon().isNull():
            self.set_words(button, button.text())

    def set_words(self, button: QPushButton, words: str) -> None:
        """In place of the button's `setText`."""
        if button.accessibleName() in ("", self._words.get(button)):
            button.setAccessibleName(words)
        self._words[button] = words
        self._label()

    def minimumSizeHint(self) -> QSize:
        return QSize(_LEAST_FOR_ICONS, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label()

    def _label(self) -> None:
        has_room = self.width() >= _LEAST_FOR_WORDS
        for button, words in self._words.items():
            button.setText(words if has_room else "")
            button.setToolTip("" if has_room else words)
