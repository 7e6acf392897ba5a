"""The dialog in which a job is made, blank or from a template."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox

from app.common.background import Background
from app.editing.schedule_field import ScheduleField
from app.pages.crons.field_editors import JobFields
from app.shell.page import Page
from engine.api import crons
from engine.api.crons import SavedJob
from engine.api.job_forms import JobForm, JobTemplate
from widgets.dialogs import Dialog, is_on_small_screen
from widgets.item_list import ItemList, ListItem
from widgets.parts import column, frame, label, row, scrolled
from widgets.theme import Space

_BLANK = JobTemplate("", "Blank", "Your own prompt, or a script", "file", {"schedule": "0 9 * * *"})
_FOLDED = ("skills", "model", "script", "no_agent")


class NewJobDialog(Dialog):
    def __init__(self, page: Page, form: JobForm, on_made: Callable[[SavedJob], object]) -> None:
        self._page, self._on_made = page, on_made
        self._templates = {template.id or "blank": template for template in (_BLANK, *form.templates)}
        self._template, self._home_target = _BLANK, form.home_target
        self._offered: dict[str, Any] = {}
        """What the template put into the fields."""
        self.starts = ItemList("templates", row_height=52)
        self.starts.search.hide()
        is_small = is_on_small_screen(page)
        self.starts.setFixedWidth(200 if is_small else 270)
        self.starts.set_items(
            [ListItem(key, each.title, each.description, each.icon, "accent") for key, each in self._templates.items()]
        )
        self._asked = {name for template in form.templates for name in template.asks}
        self.fields = JobFields(page, form, ("name", *sorted(self._asked), "prompt", "deliver"), _FOLDED)
        self.fields.form.editors["prompt"].widget.setMinimumHeight(170)
        self.schedule = ScheduleField(page.api)
        self.schedule.setFixedWidth(330)
        self.paused = QCheckBox("Keep it paused, to try it first")
        self.fault = label(role="bad", wrap=True)
        middle = scrolled(frame(column(self.fields, None, margins=(Space.XS, 0))))
        middle.setMinimumSize(*((270, 200) if is_small else (340, 400)))
        right = column(label("Schedule", "section"), self.schedule, None, spacing=Space.XS)
        parts = row(column(label("Start from", "section"), self.starts, spacing=0), middle, right, spacing=Space.M)
        parts.setStretch(1, 1)
        super().__init__(page, "New job", parts, self.fault, verb="Create", width=1040)
        self.buttons.insertWidget(0, self.paused)
        self._background = Background(self, self._say, threads=1)
        self.submit = self._create
        self.starts.chosen.connect(self._start_from)
        self.fields.edited.connect(lambda: self._say(""))
        self.starts.select("blank")
        self._start_from("blank")
        self.fields.focus("name")

    def _start_from(self, key: str) -> None:
        """What the user has typed stays."""
        form, before = self.fields.form, self._values()
        typed = {name: value for name, value in before.items() if value and value != self._offered.get(name)}
        self._template = template = self._templates[key]
        self._offered = {"deliver": self._home_target} | template.fields
        values = self._offered | typed
        form.show_values(values)
        self.schedule.field.setText(values["schedule"])
        form.hide_fields(self._hidden())
        self._say("")

    def _hidden(self) -> set[str]:
        return (self._asked - set(self._template.asks)) | ({"prompt"} if self._template.script else set())

    def _values(self) -> dict[str, Any]:
        return self.fields.form.values() | {"schedule": self.schedule.field.text()}

    def _create(self) -> None:
        values = {name: value for name, value in self._values().items() if name not in self._hidden()}
        if missing := [name for name in ("name", *self._template.asks) if not (values[name] or "").strip()]:
            self.fields.form.show_faults(dict.fromkeys(missing, "The job needs this."))
            self.fields.focus(missing[0])
            return
        self.verb.setEnabled(False)
        self.cancel.setEnabled(False)
        values["enabled"] = not self.paused.isChecked()
        self._background.run(partial(crons.create, self._page.api, values, self._template.id), self._made)

    def reject(self) -> None:
        # While the job is being made, closing would hide how that ends.
        if self.cancel.isEnabled():
            super().reject()

    def _made(self, job: SavedJob) -> None:
        self.accept()
        self._on_made(job)

    def _say(self, fault: str) -> None:
        self.fields.form.show_faults({})
        self.fault.setText(fault)
        self.fault.setVisible(bool(fault))
        if not self._background.busy:
            self.verb.setEnabled(True)
            self.cancel.setEnabled(True)
