"""The pane beside a routine's steps: the chosen step, then the routine's folder, parameters and past replays."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QLineEdit, QScrollArea, QWidget

from app.editing.ask_box import AskButton
from app.pages.routines.fields import MaskedLine, TextBox, masked_text
from app.pages.routines.open_routine import OpenRoutine
from app.pages.routines.replays import Replays
from app.pages.routines.step_form import StepForm
from app.pipeline.inspector import InspectorSection, notice
from app.text.words import duration, relative
from engine.api import routines
from engine.api.routines import FlowJob, RoutineDetails, RoutineStep
from engine.errors import Conflict, InvalidInput, explain
from engine.flow.values import to_text
from engine.records.header import RunHeader
from widgets.dialogs import confirm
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
    step_edited = Signal()
    """Something was typed in a step's form."""
    form_closed = Signal()

    def __init__(self, current: OpenRoutine, replays: Replays) -> None:
        super().__init__()
        self._current, self._replays, self._page = current, replays, current.page
        self.forms: dict[str, StepForm] = {}
        """By step: the form that is showing, and those with edits that are not saved."""
        self._heading, self._form_place = ElidedLabel(role="title"), column()
        self._notes, self._settings, self._history = WidgetSlot(), WidgetSlot(), WidgetSlot()
        self._schedules = WidgetSlot()
        self._jobs: Mapping[str, list[FlowJob]] = {}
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
        parts = (self._step, self._settings, self._adding, self._schedules, self._history)
        self._area: QScrollArea = scrolled(frame(column(*parts, None, spacing=Space.L, margins=Space.L)))
        self.setLayout(column(self._area))
        self.setMinimumWidth(280)
        self._adding.setVisible(not self._page.read_only)
        self._fault.hide()
        for field in (self.new_name, self.new_value):
            field.returnPressed.connect(self._add_parameter)

    @property
    def form(self) -> StepForm | None:
        return self.forms.get(self._current.step.id) if self._current.step else None

    def refresh(self) -> None:
        routine, step = self._current.routine, self._current.step
        for key, form in list(self.forms.items()):
            form.setVisible(step is not None and key == step.id)
            was_removed = form.routine_id == routine.id and key not in routine.step_ids
            if was_removed or (form.step != step and not form.dirty):
                self.drop_form(key)
        self._step.setVisible(step is not None)
        if step:
            self._heading.setText(f"Step {routine.steps.index(step)}: {step.tool}")
            if step.id not in self.forms:
                self._add_form(step)
        details = self._current.shown
        shown = (routine.id, routine.folder, routine.parameters, routine.is_traced, routine.suggestions, details.answer)
        if self._settings.differs(shown):
            self._show_settings(details)
        self.show_schedules(self._jobs)

    def show_schedules(self, jobs: Mapping[str, list[FlowJob]]) -> None:
        """`jobs` is by routine id."""
        self._jobs = jobs
        own = jobs.get(self._current.routine.id, []) if self._current.details else []
        if self._schedules.differs(own):
            self._schedules.put(*([self._schedule_cards(own)] if own else []))

    def _schedule_cards(self, jobs: list[FlowJob]) -> QWidget:
        from app.pages.routines.scheduling import schedule_card

        return InspectorSection("Schedules", *(schedule_card(self._current, job) for job in jobs))

    def drop_form(self, step_id: str) -> None:
        if form := self.forms.pop(step_id, None):
            form.hide()
            form.deleteLater()

    def drop_forms_of_deleted(self, routine_ids: Collection[str]) -> None:
        """Drop those whose routine is not among these."""
        for step_id in [key for key, form in self.forms.items() if form.routine_id not in routine_ids]:
            self.drop_form(step_id)

    def show_history(self, headers: list[RunHeader]) -> None:
        if self._history.differs([(header, relative(header.started)) for header in headers]):
            if headers:
                self._history.put(InspectorSection("Replays", column(*map(self._run_row, headers), spacing=0)))
            else:
                self._history.put()

    def save_step(self) -> None:
        if (form := self.form) is None:
            return
        try:
            arguments, checkpoint = form.arguments(), form.checkpoint.value()
        except InvalidInput as error:
            form.show_fault(str(error))
            return

        def refused(error: Exception) -> None:
            changed = "This step was changed meanwhile. Copy your text, then choose Discard."
            form.show_fault(changed if isinstance(error, Conflict) else explain(error))

        edit = partial(routines.edit_step, step=form.step, args=arguments, checkpoint=checkpoint)
        self._current.change(edit, refused, partial(self._discard, form.step.id))

    def _add_form(self, step: RoutineStep) -> None:
        form = self.forms[step.id] = StepForm(self._current.routine.id, step, self._page.read_only)
        form.edited.connect(self.step_edited)
        form.save_asked.connect(self.save_step)
        form.discarded.connect(partial(self._discard, step.id))
        form.parameter_asked.connect(self._begin_parameter)
        self._form_place.addWidget(form)

    def _discard(self, step_id: str) -> None:
        self.drop_form(step_id)
        self.form_closed.emit()

    def show_notes(self) -> None:
        """What there is to say about the chosen step, and about its latest failure."""
        if (step := self._current.step) is None:
            return
        name, number = self._current.routine.name, self._current.step_number
        described, facts = self._current.shown.steps[number], self._replays.failure_of(step)
        if not self._notes.differs((name, number, step, facts)):
            return
        parts: list[QWidget] = []
        if described.flaw:
            parts.append(notice("bad", described.flaw))
        if described.holds_secret:
            parts.append(notice("warn", "It holds what looks like a secret."))
        if step.uses_model:
            parts.append(notice("accent", f"{step.tool} itself uses a model."))
        if facts.get("error"):
            parts.append(notice("bad", facts["error"]))
        if (described.flaw or facts.get("error")) and self._current.can_edit:
            fix = button("Fix with Hermes", self._current.page.fix_with_hermes, icon="sparkle")
            parts.append(frame(row(fix, None)))
        if described.dependencies:
            lines = (label(sentence, "muted", wrap=True) for sentence in described.dependencies[:_DEPENDENCIES_SHOWN])
            fix = button("Keep its values fixed", partial(self._fix_values, number, step), "quiet", "push-pin")
            fix.setToolTip("Send these arguments as they are, whatever the day and the earlier steps give.")
            fix.setEnabled(not self._page.read_only)
            parts.append(InspectorSection("Kept current", column(*lines, row(fix, None), spacing=Space.XS)))
        if facts:
            result = to_text(facts.get("result"))[:_RESULT_SHOWN]
            quote = f"{masked_text(step.args)}\n\n{facts['error']}\n\n{result}".strip()
            subject = f'step {number} ({step.tool}) of the routine "{name}", which failed'
            if result:
                parts.append(InspectorSection("Result", TextBox("Result", result, "a.json", read_only=True)))
            parts.append(AskButton(self._page.shell, subject, lambda: quote))
        self._notes.put(*parts)

    def _fix_values(self, number: int, step: RoutineStep) -> None:
        text = "It will send what the chat sent, also on another day, or when earlier steps give something else."
        fix = partial(self._current.change, partial(routines.edit_step, step=step, fixed=True))
        confirm(self, f"Keep the values of step {number} fixed?", text, "Keep fixed", fix)

    def _show_settings(self, details: RoutineDetails) -> None:
        folder = self._line("Working folder", details.short_folder, self._set_folder)
        folder.setToolTip(tooltip(masked_text(details.routine.folder)))
        folder.setPlaceholderText("The default of Hermes")
        parts = [label("The whole routine", "title"), InspectorSection("Working folder", folder)]
        if details.untraced_note:
            parts.insert(1, notice("warn", details.untraced_note))
        parts.append(self._answer(details))
        for name, value in details.routine.parameters.items():
            field = self._line(name, value, partial(self._set_parameter, name))
            remove = partial(self._current.change, partial(routines.remove_parameter, name=name))
            line = row(field, icon_button("x", f"Remove the parameter {name}", remove))
            parts.append(InspectorSection("{{" + name + "}}", line))
        if details.routine.suggestions:
            parts.append(self._suggestions(details.routine.suggestions))
        self._settings.put(*parts)
        self._settings.setEnabled(not self._page.read_only)

    def _answer(self, details: RoutineDetails) -> QWidget:
        words = label(masked_text(details.answer), "muted", wrap=True)
        if not (details.routine.answer and details.routine.answer.template):
            return InspectorSection("Answer", words)
        plain = button(
            "Use the plain result",
            partial(self._current.change, partial(routines.use_plain_answer)),
            "quiet",
            "text-aa",
        )
        plain.setToolTip("Give what the telling step gives, in place of the chat's words.")
        return InspectorSection("Answer", words, row(plain, None))

    def _suggestions(self, suggestions: dict[str, str]) -> QWidget:
        def accept(*names: str) -> None:
            self._current.change(partial(routines.accept_suggestions, names=list(names)))

        lines = []
        for name, value in suggestions.items():
            line = row(label(name, "strong"), ElidedLabel(masked_text(value), "muted"))
            line.setStretch(1, 1)
            line.addWidget(icon_button("plus", f"Make the parameter {name}", partial(accept, name)))
            lines.append(line)
        dismiss = partial(self._current.change, partial(routines.dismiss_suggestions))
        choices = row(button("Make all", partial(accept, *suggestions)), button("No thanks", dismiss, "quiet"), None)
        return InspectorSection("Suggested parameters", column(*lines, spacing=0), choices)

    def _set_folder(self, folder: str) -> None:
        self._current.change(partial(routines.set_folder, folder=folder))

    def _set_parameter(self, name: str, value: str) -> None:
        self._current.change(partial(routines.set_parameter, name=name, value=value))

    def _line(self, name: str, text: str, store: Callable[[str], None]) -> MaskedLine:
        field = MaskedLine(name, text)

        def commit() -> None:
            if field.isModified():
                field.setModified(False)
                store(field.text())

        field.editingFinished.connect(commit)
        return field

    def _run_row(self, header: RunHeader) -> QBoxLayout:
        took = f" · {duration(header.ms / 1000)}" if header.ms else ""
        words = f"{_RUN_WORDS.get(header.status, header.status.capitalize())} {relative(header.started)}{took}"
        entry = button(words, partial(self._replays.show_past, header.id), "quiet")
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

        def refused(error: Exception) -> None:
            self._fault.setText(explain(error))
            self._fault.show()

        self._fault.hide()
        name, value = self.new_name.text().strip(), self.new_value.text()
        self._current.change(partial(routines.add_parameter, name=name, value=value), refused, added)
