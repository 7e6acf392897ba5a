"""The form that edits one step: each argument by itself, or all of them as JSON, and the checkpoint."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.common.unsaved import UnsavedCopy, UnsavedWork
from app.pages.routines.fields import CheckpointField, TextBox, masked_text
from app.pipeline.inspector import InspectorSection
from engine.api.own_files import parse_json
from engine.api.routines import RoutineStep
from engine.errors import InvalidInput
from widgets.parts import button, column, frame, label, row
from widgets.theme import Space

_FILENAMES = {"command": "a.sh", "code": "a.py"}
_MAX_FIELDS = 12


class StepForm(QWidget):
    edited = Signal()
    save_asked = Signal()
    discarded = Signal()
    parameter_asked = Signal(str)
    """With the selected text."""

    def __init__(self, routine_id: str, step: RoutineStep, read_only: bool) -> None:
        super().__init__()
        self.routine_id, self.step = routine_id, step
        self._read_only = read_only
        self._args = step.args
        """As they were when the boxes were last filled."""
        self.boxes: dict[str | None, TextBox] = {}
        """By argument; None is all of them, as JSON."""
        self._holder, self._fault = column(), label(role="bad", wrap=True)
        self._switch = button("", self._switch_shape, "quiet", "brackets-curly")
        self._extract = button("Make a parameter", lambda: self.parameter_asked.emit(self._selected()), "quiet", "tag")
        self._extract.setToolTip("Select a value above, then turn it into a named parameter.")
        self.checkpoint = CheckpointField(step.checkpoint)
        self._save = button("Save step", self.save_asked.emit, "primary")
        self._discard = button("Discard", self.discarded.emit)
        tools = row(self._extract, self._switch, None, spacing=0)
        foot = row(self._save, self._discard, None)
        self.setLayout(column(self._holder, tools, self.checkpoint, self._fault, foot, spacing=Space.S))
        self.checkpoint.edited.connect(self._edited)
        self.checkpoint.setEnabled(not read_only)
        self._extract.setVisible(not read_only)
        self._fill(as_json=not 0 < len(step.args) <= _MAX_FIELDS)
        UnsavedWork(self, self._unsaved_copy)

    @property
    def dirty(self) -> bool:
        typed = any(box.text() != box.original for box in self.boxes.values())
        return typed or self._args != self.step.args or self.checkpoint.value() != self.step.checkpoint

    def arguments(self) -> Any:
        """The arguments as they are typed. A box that was not touched gives its value as it was stored."""
        typed = {key: box.text() for key, box in self.boxes.items() if box.text() != box.original}
        if None in typed:
            return parse_json(typed[None], "The text of the arguments")
        return self._args | {
            key: text if isinstance(self._args[key], str) else parse_json(text, key)
            for key, text in typed.items()
            if key is not None
        }

    def _unsaved_copy(self) -> UnsavedCopy | None:
        if not self.dirty:
            return None
        checkpoint = self.checkpoint.value()
        parts = [f"{key or 'Arguments'}:\n{box.text()}" for key, box in self.boxes.items()]
        parts.append(f"Checkpoint: {checkpoint.kind} {checkpoint.expect}".rstrip())
        return UnsavedCopy(f"A {self.step.tool} step", ".txt", "\n\n".join(parts))

    def show_fault(self, text: str) -> None:
        self._fault.setText(masked_text(text))
        self._fault.setVisible(bool(text))

    def _fill(self, as_json: bool) -> None:
        while (item := self._holder.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        values: dict[Any, Any] = {None: self._args} if as_json else self._args
        self.boxes = {key: self._box(key, value) for key, value in values.items()}
        sections = (InspectorSection(key or "Arguments", box) for key, box in self.boxes.items())
        self._holder.addWidget(frame(column(*sections, spacing=Space.M)))
        self._switch.setText("As fields" if as_json else "As JSON")
        self.setFocusProxy(next(iter(self.boxes.values()), self._switch))
        self._edited()

    def _box(self, key: str | None, value: Any) -> TextBox:
        filename = _FILENAMES.get(str(key), "") if isinstance(value, str) else "a.json"
        box = TextBox(key or "Arguments", value, filename, self._read_only)
        box.edited.connect(self._edited)
        return box

    def _switch_shape(self) -> None:
        try:
            arguments = self.arguments()
        except InvalidInput as error:
            self.show_fault(str(error))
            return
        if isinstance(arguments, dict):
            self._args = arguments
            self._fill(as_json=None not in self.boxes)

    def _selected(self) -> str:
        selections = {box: box.area.textCursor().selectedText() for box in self.boxes.values()}
        latest = sorted(selections, key=lambda box: not box.area.hasFocus())
        return next((selections[box].replace("\u2029", "\n") for box in latest if selections[box]), "")

    def _edited(self) -> None:
        dirty = self.dirty
        self._save.setVisible((dirty or bool(self.step.flaw)) and not self._read_only)
        self._save.setText("Save step" if dirty else "It is right as it is")
        self._discard.setVisible(dirty)
        self.show_fault("")
        self.edited.emit()
