"""The edit panel's note and buttons."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from PySide6.QtWidgets import QAbstractButton, QWidget

from widgets.parts import button, icon_button, label, row
from widgets.theme import Space


class _Button(NamedTuple):
    text: str
    role: str = ""
    icon: str = ""
    key: str = ""


_BUTTONS = {
    "ask": _Button("Ask Hermes", "quiet", "chat-circle-dots"),
    "undo": _Button("Undo save", "quiet", "arrow-counter-clockwise"),
    "history": _Button("History", "quiet", "clock-counter-clockwise"),
    "edit": _Button("Edit", icon="pencil-simple", key="Enter"),
    "back": _Button("Back", key="Esc"),
    "revert": _Button("Revert to this", "primary"),
    "cancel": _Button("Cancel", key="Esc"),
    "save": _Button("Save", "primary", key="Ctrl+Enter"),
    "discard": _Button("Discard mine"),
    "overwrite": _Button("Overwrite", "danger"),
    "resume": _Button("Keep editing", "primary", key="Esc"),
}
_BY_MODE = {
    "view": ("ask", "undo", "history", "edit", "close"),
    "edit": ("ask", "cancel", "save"),
    "conflict": ("discard", "overwrite", "resume"),
    "history": ("back", "revert"),
}


class Footer(QWidget):
    def __init__(self, handlers: Mapping[str, Callable[[], object]]) -> None:
        super().__init__()
        self.note = label(role="small", wrap=True)
        self._buttons: dict[str, QAbstractButton] = {}
        for name, (text, role, icon, key) in _BUTTONS.items():
            self._buttons[name] = button(text, handlers[name], role, icon)
            self._buttons[name].setToolTip(key)
        self._buttons["close"] = icon_button("x", "Close (Esc)", handlers["close"])
        layout = row(self.note, *self._buttons.values(), spacing=Space.XS, margins=Space.S)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def show_mode(self, mode: str, without: Collection[str], disabled: Collection[str], busy: bool) -> None:
        for name, widget in self._buttons.items():
            widget.setVisible(name in _BY_MODE[mode] and name not in without)
            widget.setEnabled(not busy and name not in disabled)
