"""Fields whose values are picked from a list that their owner fetches."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from widgets.forms.editors import make_editor
from widgets.forms.field import Field, FieldEditor, as_text, field_tool
from widgets.parts import ElidedLabel, Glyph, button, column, frame, icon_button, named, row, set_role
from widgets.theme import Space

OfferValues = Callable[[QWidget, Any, Callable[[str], object]], object]
"""Opens a picker. Gets the widget that it belongs to, the field's value, and what to call with the pick."""


def typed_or_picked(field: Field, icon: str, verb: str, offer: OfferValues) -> FieldEditor:
    """A line with a button beside it."""
    line = make_editor(replace(field, kind="line", choices=()))
    layout = row(named(field.title, line.widget), spacing=Space.XS)
    holder = frame(layout)

    def take(picked: str) -> None:
        line.show(picked)
        if isinstance(line.widget, QLineEdit):
            # Of a long path, the name tells most.
            line.widget.end(False)
        line.widget.setFocus()

    layout.addWidget(icon_button(icon, verb, lambda: offer(holder, line.read(), take)))
    holder.setFocusProxy(line.widget)
    return replace(line, widget=holder, show_fault=lambda fault: set_role(line.widget, "invalid", bool(fault)))


class PickedOne(QWidget):
    """Holds an id, and shows its name."""

    edited = Signal()

    def __init__(self, verb: str, offer: OfferValues, name_of: Callable[[str], str]) -> None:
        super().__init__()
        self._verb, self._name_of, self._value = verb, name_of, ""
        self._name = ElidedLabel()
        choose = named(verb, button("", lambda: offer(self, self._value, self._take), "field"))
        choose.setLayout(row(self._name, None, Glyph("caret-down", size=14), margins=(Space.S, 0)))
        self._name.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setLayout(column(choose))
        self.setFocusProxy(choose)

    def editor(self) -> FieldEditor:
        return FieldEditor(self, lambda: self._value, self._show, self.edited)

    def show_name(self) -> None:
        self._name.setText(self._name_of(self._value) if self._value else self._verb)
        set_role(self._name, "role", "" if self._value else "muted")

    def _show(self, value: Any) -> None:
        self._value = as_text(value)
        self.show_name()

    def _take(self, picked: str) -> None:
        self._show(picked)
        self.edited.emit()


class PickedMany(QWidget):
    """A list of names, each with a button that takes it out."""

    edited = Signal()

    def __init__(self, icon: str, verb: str, offer: OfferValues, title_of: Callable[[str], str] = str) -> None:
        """`title_of` gives what is shown for a name, such as an id."""
        super().__init__()
        self._icon, self._title_of = icon, title_of
        self._names: list[str] = []
        self._lines: list[QWidget] = []
        self._stack = column(spacing=Space.XS)
        self._add = button(verb, lambda: offer(self, self._names, self._take), "field", "plus")
        self.setLayout(column(self._stack, self._add, spacing=Space.XS))
        self.setFocusProxy(self._add)

    def editor(self) -> FieldEditor:
        # An empty list is not unset, which would bring the default back.
        return FieldEditor(self, lambda: list(self._names), self._show, self.edited)

    def _show(self, value: Any) -> None:
        entries = value if isinstance(value, list | tuple) else as_text(value).splitlines()
        self._names = [name for entry in entries if (name := as_text(entry).strip())]
        for line in self._lines:
            line.hide()
            line.deleteLater()
        self._lines = [self._line(name) for name in self._names]
        for line in self._lines:
            self._stack.addWidget(line)

    def _line(self, name: str) -> QWidget:
        title = self._title_of(name)
        remove = field_tool("x", f"Remove {title}", partial(self._remove, name))
        return frame(row(Glyph(self._icon, size=15), ElidedLabel(title), None, remove, margins=(Space.S, 4)), "well")

    def _take(self, picked: str) -> None:
        self._show([*self._names, picked])
        self.edited.emit()

    def _remove(self, name: str) -> None:
        self._add.setFocus()
        self._show([other for other in self._names if other != name])
        self.edited.emit()
