"""A field in which a schedule is typed or picked, with its meaning and its next times."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from app.common.background import Background
from app.text.words import relative
from engine.api import Api, typed_schedules
from engine.api.crons import SCHEDULE_EXAMPLES, SchedulePreview
from widgets.parts import column, label, named, set_role
from widgets.schedule_picker import SchedulePicker
from widgets.theme import Size, Space, font

_PREVIEWED = 5
_PREVIEWED_BESIDE_A_WARNING = 3


class ScheduleField(QWidget):
    changed = Signal()

    def __init__(self, api: Api, text: str = "", for_trigger: bool = False) -> None:
        """A trigger's schedule always repeats, and stands in a side pane, where three times are enough."""
        super().__init__()
        self._for_trigger = for_trigger
        self._previewed = _PREVIEWED_BESIDE_A_WARNING if for_trigger else _PREVIEWED
        self._api = api
        self._terms: typed_schedules.ScheduleTerms | None = None
        self._has_suggested_date = False
        self._background = Background(self, self._show_fault, threads=1)
        self.is_refused = False
        """Whether the text is known to be no schedule. That is not known yet just after a keystroke."""
        self.field = named("Schedule", QLineEdit(text, placeholderText="every 30m"))
        self.field.setFont(font(Size.BODY, mono=True))
        self.meaning, self.preview = label(role="strong", wrap=True), label(role="muted", wrap=True)
        self.warning = label(role="bad", wrap=True)
        self.picker = SchedulePicker(repeats_only=for_trigger)
        self.picker.picked.connect(self.field.setText)
        parts = (self.field, self.picker, self.meaning, self.warning, self.preview)
        self.setLayout(column(*parts, spacing=Space.S))
        self.setFocusProxy(self.field)
        self._make_room(self._previewed)
        self.warning.hide()
        self.field.textChanged.connect(self._read)
        self._read()

    def offer(self, text: str) -> None:
        self.field.setText(text)
        self.field.setFocus()

    def _read(self) -> None:
        self.is_refused = False
        self.picker.show_text(self.field.text())
        preview = partial(self._preview, self.field.text().strip())
        self._background.run(preview, self._show_schedule, key="preview")
        self.changed.emit()

    def _preview(self, when: str) -> SchedulePreview:
        """Off the GUI thread. Only the first makes a call."""
        self._terms = self._terms or typed_schedules.schedule_terms(self._api)
        return typed_schedules.preview(self._terms, when, self._for_trigger)

    def _show_schedule(self, schedule: SchedulePreview) -> None:
        # One warning at a time, since the field has a fixed place. The next shows once this one is mended.
        warning = schedule.warnings[0] if schedule.warnings else ""
        upcoming = schedule.upcoming[: _PREVIEWED_BESIDE_A_WARNING if warning else self._previewed]
        times = "\n".join(f"{moment.words}  ·  {relative(moment.at + 1)}" for moment in upcoming)
        self._show(schedule.words, times, warning)

    def _show_fault(self, cause: str) -> None:
        self.is_refused = True
        self._show("Not a schedule yet", cause if self.field.text().strip() else f"Write {SCHEDULE_EXAMPLES}.")

    def _show(self, meaning: str, preview: str, warning: str = "") -> None:
        if self._terms and not self._has_suggested_date:
            self._has_suggested_date = True
            self.picker.suggest_date_in(self._terms.utc_offset_s)
        self.meaning.setText(meaning)
        self.preview.setText(preview.replace("`", '"'))
        self._make_room(_PREVIEWED_BESIDE_A_WARNING if warning else self._previewed)
        self.warning.setText(warning.replace("`", '"'))
        self.warning.setVisible(bool(warning))
        set_role(self.field, "invalid", self.is_refused and bool(self.field.text().strip()))
        self.changed.emit()

    def _make_room(self, lines: int) -> None:
        self.preview.setMinimumHeight(lines * self.fontMetrics().lineSpacing())
