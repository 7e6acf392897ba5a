"""Beside a routine's thread: the chosen step, then the routine's folder, parameters and past replays."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QBoxLayout, QLineEdit, QScrollArea, QWidget

from app.editing.ask_box import AskButton
from app.pages.routines.fields import MaskedLine, TextBox
from app.pages.routines.step_form import StepForm
from app.pipeline.inspector import InspectorSection, notice
from app.text.words import duration, relative
from engine.errors import Conflict, InvalidInput
from engine.flow.values import to_text
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.records.store import RunHeader
from engine.routines import edits
from engine.routines.words import dependency_words, holds_secret, short_folder, untraced_note
from engine.storage.redact import names_secret, redact, redact_value
from widgets.parts import (
    ElidedLabel,
    action_button,
    button,
    column,
    frame,
    icon_button,
    label,
    named,
    row,
    scrolled,
    tooltip,
)
from widgets.theme import Space, set_icon, status_look

if TYPE_CHECKING:
    from app.pages.routines.routine_view import RoutineView

_ABOUT_PARAMETERS = "It takes the place of that value in every step. In a command it stays one quoted word."
_RESULT_SHOWN = 20_000
_DEPENDENCIES_SHOWN = 12
_RUN_WORDS = {"done": "Done", "error": "Failed", "cancelled": "Stopped"}


class WidgetSlot(QWidget):
    """Holds one widget, which is made again only when what it shows has changed."""

    def __init__(self) -> None:
        super().__init__()
        self._layout: QBoxLayout = column()
        self.setLayout(self._layout)
        self._shown: object = self
        self._content: QWidget | None = None

    def differs(self, shown: object) -> bool:
        before, self._shown = self._shown, shown
        return bool(before != shown)

    def put(self, *parts: QWidget) -> None:
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._content = frame(column(*parts, spacing=Space.M))
        self._layout.addWidget(self._content)
        self.setVisible(bool(parts))


class RoutineInspector(QWidget):
    def __init__(self, view: "RoutineView") -> None:
        super().__init__()
        self._view, self._page = view, view.page
        self.forms: dict[str, StepForm] = {}
        """By step: the form that is showing, and those with edits that are not saved."""
        self._heading, self._form_place = ElidedLabel(role="title"), column()
        self._notes, self._settings, self._history = WidgetSlot(), WidgetSlot(), WidgetSlot()
        moves = [action_button(self._page.commands[f"step.{verb}"]) for verb in ("earlier", "later", "remove")]
        self._step = frame(column(row(self._heading, None, *moves, spacing=0), self._notes, self._form_place))
        self.new_name = named("Name of the parameter", QLineEdit(placeholderText="Name"))
        self.new_value = MaskedLine("Value to turn into a parameter")
        self.new_value.setPlaceholderText("A value in the steps")
        self._fault = label(role="bad", wrap=True)
        adding = row(self.new_name, self.new_value, icon_button("plus", "Make the parameter", self._add_parameter))
        adding.setStretch(0, 2)
        adding.setStretch(1, 3)
        self._adding = InspectorSection(
            "New parameter", adding, label(_ABOUT_PARAMETERS, "small", wrap=True), self._fault
        )
        parts = (self._step, self._settings, self._adding, self._history)
        self._area: QScrollArea = scrolled(frame(column(*parts, None, spacing=Space.L, margins=Space.L)))
        self.setLayout(column(self._area))
        self.setMinimumWidth(280)
        self._adding.setVisible(not self._page.read_only)
        self._fault.hide()
        for field in (self.new_name, self.new_value):
            field.returnPressed.connect(self._add_parameter)

    @property
    def form(self) -> StepForm | None:
        return self.forms.get(self._view.step.id) if self._view.step else None

    def refresh(self) -> None:
        routine, step = self._view.routine, self._view.step
        for key, form in list(self.forms.items()):
            form.setVisible(step is not None and key == step.id)
            if form.step != step and not form.dirty:
                self.drop_form(key)
        self._step.setVisible(step is not None)
        if step:
            self._heading.setText(f"Step {routine.steps.index(step)}: {step.tool}")
            self._show_notes(routine, step)
            if step.id not in self.forms:
                self._add_form(step)
        if self._settings.differs((routine.id, routine.folder, routine.parameters, routine.is_traced)):
            self._show_settings(routine)

    def drop_form(self, step_id: str) -> None:
        if form := self.forms.pop(step_id, None):
            form.hide()
            form.deleteLater()

    def show_history(self, headers: list[RunHeader]) -> None:
        if self._history.differs([(header, relative(header.started)) for header in headers]):
            self._history.put(
                *[InspectorSection("Replays", column(*map(self._run_row, headers), spacing=0))] * bool(headers)
            )

    def save_step(self) -> None:
        if (form := self.form) is None:
            return
        try:
            arguments, checkpoint = form.arguments(), form.checkpoint.value()
        except InvalidInput as error:
            form.show_fault(str(error))
            return

        def change(routine: Routine) -> Routine:
            if form.step not in routine.steps:
                raise Conflict("This step was changed meanwhile. Copy your text, then choose Discard.")
            return edits.change_step(routine, routine.steps.index(form.step), arguments, checkpoint)

        self._view.change(change, form.show_fault, partial(self._discard, form.step.id))

    def _add_form(self, step: RoutineStep) -> None:
        form = self.forms[step.id] = StepForm(step, self._page.read_only)
        form.edited.connect(self._view.draw)
        form.save_asked.connect(self.save_step)
        form.discarded.connect(partial(self._discard, step.id))
        form.parameter_asked.connect(self._begin_parameter)
        self._form_place.addWidget(form)

    def _discard(self, step_id: str) -> None:
        self.drop_form(step_id)
        self._view.refresh()
        self._view.canvas.setFocus()

    def _show_notes(self, routine: Routine, step: RoutineStep) -> None:
        facts = self._view.replays.failure_of(step)
        number = routine.steps.index(step)
        if not self._notes.differs((routine.name, number, step, facts)):
            return
        notes = {
            step.flaw: "bad",
            "It holds what looks like a secret." * holds_secret(step.args): "warn",
            f"{step.tool} itself uses a model." * step.uses_model: "accent",
            facts.get("error", ""): "bad",
        }
        parts: list[QWidget] = [notice(tone, redact(text)) for text, tone in notes.items() if text]
        if sentences := dependency_words(routine, step):
            lines = (label(redact(sentence), "muted", wrap=True) for sentence in sentences[:_DEPENDENCIES_SHOWN])
            fix = button("Keep its values fixed", self._view.fix_values, "quiet", "push-pin")
            fix.setToolTip("Send these arguments as they are, whatever the earlier steps give.")
            fix.setEnabled(not self._page.read_only)
            parts.append(InspectorSection("From earlier steps", column(*lines, row(fix, None), spacing=Space.XS)))
        if facts:
            result = to_text(redact_value(facts.get("result")))[:_RESULT_SHOWN]
            quote = f"{to_text(redact_value(step.args))}\n\n{facts['error']}\n\n{result}".strip()
            subject = f'step {number} ({step.tool}) of the routine "{routine.name}", which failed'
            parts += [InspectorSection("Result", TextBox("Result", result, "a.json", read_only=True))] * bool(result)
            parts.append(AskButton(self._page.shell, subject, lambda: quote))
        self._notes.put(*parts)

    def _show_settings(self, routine: Routine) -> None:
        folder = self._line("Working folder", short_folder(routine.folder), edits.in_folder)
        folder.setToolTip(tooltip(routine.folder))
        folder.setPlaceholderText("The default of Hermes")
        parts = [label("The whole routine", "title"), InspectorSection("Working folder", folder)]
        if untraced := untraced_note(routine):
            parts.insert(1, notice("warn", untraced))
        for name, value in routine.parameters.items():
            field = self._line(name, value, partial(_with_value, name))
            remove = partial(self._view.change, partial(edits.remove_parameter, name=name))
            parts.append(
                InspectorSection(
                    f"{{{{{name}}}}}", row(field, icon_button("x", f"Remove the parameter {name}", remove))
                )
            )
        self._settings.put(*parts)
        self._settings.setEnabled(not self._page.read_only)

    def _line(self, name: str, text: str, change: Callable[[Routine, str], Routine]) -> MaskedLine:
        field = MaskedLine(name, text, names_secret(name))

        def commit() -> None:
            if field.isModified():
                field.setModified(False)
                typed = field.text()
                self._view.change(lambda routine: change(routine, typed))

        field.editingFinished.connect(commit)
        return field

    def _run_row(self, header: RunHeader) -> QBoxLayout:
        took = f" · {duration(header.ms / 1000)}" if header.ms else ""
        words = f"{_RUN_WORDS.get(header.status, header.status.capitalize())} {relative(header.started)}{took}"
        entry = button(words, partial(self._view.replays.show_past, header.id), "quiet")
        set_icon(entry, *status_look(header.status))
        return row(entry, None)

    def _begin_parameter(self, value: str) -> None:
        self.new_value.setText(value)
        (self.new_name if value else self.new_value).setFocus()
        self._area.ensureWidgetVisible(self._adding)

    def _add_parameter(self) -> None:
        def added() -> None:
            for field in (self.new_name, self.new_value):
                field.clear()

        def refused(text: str) -> None:
            self._fault.setText(text)
            self._fault.show()

        self._fault.hide()
        name, value = self.new_name.text().strip(), self.new_value.text()
        self._view.change(lambda routine: edits.add_parameter(routine, name, value), refused, added)


def _with_value(name: str, routine: Routine, value: str) -> Routine:
    return edits.with_values(routine, {name: value})
