"""Fields one under another, with the advanced ones folded away."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from widgets.forms.editors import make_editor
from widgets.forms.field import Field, FieldEditor
from widgets.parts import button, caption, column, frame, label, row, set_role, tooltip
from widgets.theme import Space, set_icon

_SHORT_HELP = 140


class Form(QWidget):
    edited = Signal(str, object)
    """A field's name and its new value; None when it was unset."""

    def __init__(
        self, fields: Sequence[Field], values: Mapping[str, Any], make: Callable[[Field], FieldEditor] = make_editor
    ) -> None:
        super().__init__()
        self._make = make
        self._holders: dict[str, QWidget] = {}
        self.fields = tuple(fields)
        self.editors: dict[str, FieldEditor] = {}
        self._faults: dict[str, QLabel] = {}
        self._shown: dict[str, Any] = {}
        self._filling = False
        self._told: Mapping[str, str] = {}
        self._completing = ""
        layout = column(*(self._field(field) for field in fields if not field.advanced), spacing=Space.M)
        if advanced := [field for field in fields if field.advanced]:
            self._more = frame(column(*map(self._field, advanced), spacing=Space.M))
            self._fold = button("More options", lambda: self._unfold(self._more.isHidden()), "quiet")
            layout.addLayout(row(self._fold, None))
            layout.addWidget(self._more)
        self.setLayout(layout)
        if advanced:
            self._unfold(any(values.get(field.name) not in (None, "") for field in advanced))
        self.show_values(values)

    def values(self) -> dict[str, Any]:
        return {name: editor.read() for name, editor in self.editors.items()}

    def show_values(self, values: Mapping[str, Any]) -> None:
        """A field that already holds its value is left alone, cursor and all."""
        self._filling = True
        for field in self.fields:
            value = values.get(field.name)
            if field.name not in self._shown or self._shown[field.name] != value:
                self._shown[field.name] = value
                self.editors[field.name].show(field.default if value is None else value)
        self._filling = False

    def show_faults(self, faults: Mapping[str, str]) -> None:
        self._told = faults
        faults = {name: fault for name, fault in faults.items() if name != self._completing}
        for name, line in self._faults.items():
            line.setText(faults.get(name, ""))
            line.setVisible(name in faults)
            set_role(self.editors[name].widget, "invalid", name in faults)
            if show_fault := self.editors[name].show_fault:
                show_fault(faults.get(name, ""))

    def hide_fields(self, names: Collection[str]) -> None:
        """Hide these fields, and show the others. A hidden field keeps its value."""
        for name, holder in self._holders.items():
            holder.setHidden(name in names)

    def _field(self, field: Field) -> QWidget:
        editor = self.editors[field.name] = self._make(field)
        editor.widget.setAccessibleName(field.title)
        editor.edited.connect(partial(self._edited, field.name))
        if editor.completing:
            editor.completing.connect(partial(self._hold_fault, field.name))
        fault = self._faults[field.name] = label(role="bad", wrap=True)
        top = row(spacing=0)
        if editor.is_titled:
            top.addWidget(editor.widget, 1)
            layout = column(top, fault, spacing=Space.XS)
        else:
            # On Linux, a combo box is announced by its value and its label, and never by its name.
            title = label(caption(field.title), "section")
            title.setBuddy(editor.widget)
            title.setMinimumWidth(1)
            top.addWidget(title, 1)
            layout = column(top, editor.widget, fault, spacing=Space.XS)
        for tool in editor.tools:
            top.addWidget(tool, 0, Qt.AlignmentFlag.AlignTop)
        if editor.below:
            layout.addWidget(editor.below)
        if field.help:
            hint = label(
                field.help if len(field.help) <= _SHORT_HELP else field.help[:_SHORT_HELP] + "…", "small", wrap=True
            )
            hint.setToolTip(tooltip(field.help))
            layout.addWidget(hint)
        holder = self._holders[field.name] = frame(layout)
        fault.hide()
        return holder

    def _edited(self, name: str, *_: object) -> None:
        if not self._filling:
            self._shown[name] = self.editors[name].read()
            self.edited.emit(name, self._shown[name])

    def _hold_fault(self, name: str, is_completing: bool) -> None:
        self._completing = name if is_completing else ""
        self.show_faults(self._told)

    def _unfold(self, wanted: bool) -> None:
        self._more.setVisible(wanted)
        set_icon(self._fold, "caret-down" if wanted else "caret-right")
