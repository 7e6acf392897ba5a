"""The dialog that schedules a routine, and the card of each of its schedules."""

from functools import partial

import shiboken6
from PySide6.QtWidgets import QWidget

from app.editing.schedule_field import ScheduleField
from app.pages.routines.fields import MaskedLine
from app.pages.routines.open_routine import OpenRoutine
from app.pipeline.automation_card import automation_card
from app.pipeline.delivery_field import DeliveryField
from app.pipeline.inspector import InspectorSection
from app.text.inputs import inputs_in_words
from app.text.words import relative
from engine.api import schedules
from engine.api.masking import names_secret
from engine.api.routines import scheduling
from engine.api.schedules import FlowJob, NewJob
from engine.errors import explain
from widgets.dialogs import Dialog, confirm
from widgets.parts import column, frame, icon_button, label, row, scrolled
from widgets.theme import Space

_WIDTH, _VALUES_WIDTH = 520, 260


class RoutineScheduleDialog(Dialog):
    """A failure shows here, and keeps what was typed."""

    def __init__(self, parent: QWidget, current: OpenRoutine, platforms: tuple[str, ...]) -> None:
        self._current, self._routine, api = current, current.routine, current.page.api
        self._when = ScheduleField(api, "0 9 * * *")
        self._targets = DeliveryField(
            api, platforms, "Only saved, and sent to nobody. Or type targets, such as telegram:12345."
        )
        defaults = self._routine.parameters
        self.values = {name: MaskedLine(name, value) for name, value in defaults.items() if not names_secret(name)}
        self._fault = label(role="bad", wrap=True)
        left = frame(column(InspectorSection("When", self._when), self._targets, None, spacing=Space.M))
        left.setMinimumWidth(_WIDTH - 2 * Space.XL)
        fields = row(left, spacing=Space.XL)
        if self.values:
            sections = (InspectorSection("{{" + name + "}}", field) for name, field in self.values.items())
            alone = label("What you change here is for this schedule alone.", "small", wrap=True)
            side = scrolled(frame(column(*sections, alone, None, spacing=Space.M)))
            side.setMinimumWidth(_VALUES_WIDTH)
            fields.addWidget(side)
        about = label("Each run replays the routine as it is saved then, with nobody there.", "muted", wrap=True)
        title = f"Schedule {self._routine.name}"
        super().__init__(parent, title, about, fields, self._fault, verb="Schedule", width=_WIDTH)
        self._fault.hide()
        self._when.field.selectAll()
        self.verb.setDefault(True)
        self.submit = self._add

    def _add(self) -> None:
        current, page = self._current, self._current.page

        def added(job: NewJob) -> None:
            if shiboken6.isValid(self):
                self.accept()
            page.shell.toast("Scheduled. Hermes' gateway runs it, also while Clew is closed.")
            if job.warnings:
                current.banners.post("edit", "\n".join(job.warnings[:3]), "warn")
            current.changed.emit()

        def failed(error: Exception) -> None:
            if not shiboken6.isValid(self):
                page.complain(explain(error))
                return
            self.verb.setEnabled(True)
            self._fault.setText(explain(error))
            self._fault.show()

        self.verb.setEnabled(False)
        typed = {name: field.text() for name, field in self.values.items()}
        values = {name: value for name, value in typed.items() if value != self._routine.parameters[name]}
        when, deliver = self._when.field.text(), self._targets.field.text().strip() or "local"
        add = partial(scheduling.add_job, page.api, self._routine.id, when, deliver, values=values)
        page.background.run(add, added, failed)


def schedule_card(current: OpenRoutine, job: FlowJob) -> QWidget:
    page = current.page

    def remove() -> None:
        page.background.run(partial(schedules.remove_job, page.api, job.id), lambda _: current.changed.emit())

    def ask() -> None:
        text = f"{job.schedule_words}. The job and its saved outputs go to Clew's trash. The routine stays."
        confirm(page, "Remove this schedule?", text, "Remove", remove, danger=True)

    when = f"Next {relative(job.next_run_at)}" if job.next_run_at else job.health.capitalize()
    detail = " · ".join(filter(None, [when, f"to {', '.join(job.deliver) or 'local'}", inputs_in_words(job.inputs)]))
    buttons = [icon_button("arrow-square-out", "Open this schedule", partial(page.shell.go, "crons", job.id))]
    if not page.read_only:
        buttons.append(icon_button("trash", "Remove this schedule", ask))
    return automation_card(job.health, job.schedule_words, buttons, label(detail, "small", wrap=True))
