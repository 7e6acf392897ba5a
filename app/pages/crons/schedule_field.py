"""A schedule to type or pick, with its meaning and its next times."""

from datetime import tzinfo

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from app.text.words import relative
from engine.errors import InvalidInput
from engine.home.crons.schedule import EXAMPLES, Schedule, ScheduleRules, date_in_words, parse_schedule
from widgets.parts import button, column, label, named, row, set_role
from widgets.theme import Size, Space, font

_PRESETS = {
    "Hourly": "0 * * * *",
    "Daily": "0 9 * * *",
    "Weekdays": "0 9 * * 1-5",
    "Weekly": "0 9 * * 1",
    "Once": "in 1h",
}
_PREVIEWED = 5
_PREVIEWED_BESIDE_A_WARNING = 3


class ScheduleField(QWidget):
    changed = Signal()

    def __init__(self, zone: tzinfo | None, text: str = "") -> None:
        super().__init__()
        self._zone, self._rules = zone, ScheduleRules()
        self.schedule: Schedule | None = None
        self.field = named("Schedule", QLineEdit(text, placeholderText="every 30m"))
        self.field.setFont(font(Size.BODY, mono=True))
        self.meaning, self.preview = label(role="strong", wrap=True), label(role="muted", wrap=True)
        self.warning = label(role="bad", wrap=True)
        presets = [button(name, lambda text=text: self.offer(text), "quiet") for name, text in _PRESETS.items()]  # type: ignore[misc]
        parts = (self.field, row(*presets, None, spacing=0), self.meaning, self.warning, self.preview)
        self.setLayout(column(*parts, spacing=Space.S))
        self.setFocusProxy(self.field)
        self.field.textChanged.connect(self._read)
        self._read()

    def follow(self, rules: ScheduleRules) -> None:
        """Read the text as the installed Hermes does. Until this is called, it is read as the newest does."""
        self._rules = rules
        self._read()

    def offer(self, text: str) -> None:
        self.field.setText(text)
        self.field.setFocus()

    def _read(self) -> None:
        typed = self.field.text().strip()
        warnings: list[str] = []
        lines = _PREVIEWED
        try:
            self.schedule = parse_schedule(typed, self._zone, self._rules)
        except InvalidInput as error:
            self.schedule = None
            self.meaning.setText("Not a schedule yet")
            self.preview.setText((str(error) if typed else f"Write {EXAMPLES}.").replace("`", '"'))
        else:
            warnings = self.schedule.warnings
            lines = _PREVIEWED_BESIDE_A_WARNING if warnings else _PREVIEWED
            times = self.schedule.upcoming(lines)
            self.meaning.setText(self.schedule.words)
            self.preview.setText("\n".join(f"{date_in_words(at, self._zone)}  ·  {relative(at + 1)}" for at in times))
        self.preview.setMinimumHeight(lines * self.fontMetrics().lineSpacing())
        # One at a time, since the field has a fixed place. The next shows once this one is mended.
        self.warning.setText(warnings[0].replace("`", '"') if warnings else "")
        self.warning.setVisible(bool(warnings))
        set_role(self.field, "invalid", bool(typed) and self.schedule is None)
        self.changed.emit()
