"""What the forms for a job and for a route have in common."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QWidget

from widgets.forms import Form
from widgets.parts import column
from widgets.theme import Space

PlaceOf = Callable[[QWidget], tuple[QWidget, QPoint]]
"""Gives a widget of the window, and the point in it that lies under a field's editor."""


class FieldGroup(Struct, frozen=True):
    """Fields that are edited together."""

    card_id: str
    """Of the card that holds its form. Most such cards are only there while they are open."""
    title: str
    icon: str
    tone: str
    fields: tuple[str, ...]
    folded: tuple[str, ...] = ()


def under(editor: QWidget) -> tuple[QWidget, QPoint]:
    return editor, QPoint(0, editor.height() + Space.XS)


class ChangedFields(QWidget):
    """A form that knows what the user has changed in it."""

    edited = Signal()

    def hold(self, form: Form) -> None:
        self.form, self._at_first = form, form.values()
        form.edited.connect(self.edited)
        self.setLayout(column(form, None, spacing=0))

    def changes(self) -> dict[str, Any]:
        """Only what the user has changed, so that no other field is written."""
        return {name: value for name, value in self.form.values().items() if value != self._at_first[name]}

    def focus(self, name: str = "") -> None:
        editors = self.form.editors
        (editors.get(name) or next(iter(editors.values()))).widget.setFocus()
