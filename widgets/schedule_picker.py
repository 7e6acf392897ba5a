"""Buttons and boxes with which a usual schedule is picked. It gives, and shows, the text that one would type."""

import re
from functools import partial

from PySide6.QtCore import QDateTime, QEvent, QLocale, QObject, QSignalBlocker, Qt, QTime, Signal
from PySide6.QtWidgets import QDateTimeEdit, QSpinBox, QTimeEdit, QToolButton, QWidget

from widgets.forms.editors import ChoiceBox
from widgets.parts import ToolButton, column, label, named, row
from widgets.theme import Size, Space, font

_MODES = ("Interval", "Daily", "Weekdays", "Weekly", "Monthly", "Once")
_DAYS = {1: "Monday", 2: "Tuesday", 3: "Wednesday", 4: "Thursday", 5: "Friday", 6: "Saturday", 0: "Sunday"}
_UNITS = {"minutes": 1, "hours": 60, "days": 1440}
_DATE = "yyyy-MM-dd HH:mm"
_INTERVAL = re.compile(r"every ([0-9]{1,6}) ?([mhd])[a-z]*")
_AT_A_TIME = re.compile(r"([0-5]?[0-9]) ([01]?[0-9]|2[0-3]) (\*|[12]?[0-9]|3[01]) \* (\*|1-5|[0-7](?:,[0-7])*)")


class SchedulePicker(QWidget):
    picked = Signal(str)

    def __init__(self, repeats_only: bool = False) -> None:
        """One that `repeats_only` is a trigger's, and small enough for a side pane."""
        super().__init__()
        self.mode = ""
        """Empty while the text is none that can be picked."""
        self._is_showing = False
        size = Size.SMALL if repeats_only else Size.SMALL + 1
        self._modes = {name: _toggle(name, name, size) for name in _MODES if not (repeats_only and name == "Once")}
        self._days = {number: _toggle(name[:2], name, size) for number, name in _DAYS.items()}
        self._days[1].setChecked(True)
        self._count = named("Length of the interval", QSpinBox(minimum=1, maximum=999_999, value=1))
        self._unit = named("Unit", ChoiceBox())
        self._unit.addItems(list(_UNITS))
        self._unit.setCurrentText("hours")
        self._day = named("Day of the month", QSpinBox(minimum=1, maximum=31))
        self._time = named("Time of day", QTimeEdit(QTime(9, 0)))
        self._time.setDisplayFormat("HH:mm")
        self._date = named("Date and time", QDateTimeEdit(QDateTime.currentDateTime().addSecs(3600)))
        self._date.setDisplayFormat(_DATE)
        for box in (self._count, self._day, self._time, self._date):
            box.setButtonSymbols(box.ButtonSymbols.NoButtons if repeats_only else box.ButtonSymbols.UpDownArrows)
            box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            box.installEventFilter(self)
        at = [label("at", "muted"), self._time]
        self._shown_in: dict[str, list[QWidget]] = {
            "": [label("Pick one, or type any schedule above.", "small")],
            "Interval": [label("Every", "muted"), self._count, self._unit],
            "Monthly": [label("On day", "muted"), self._day, *at],
            "Weekly": [*self._days.values(), self._time],
            "Daily": at,
            "Weekdays": at,
            "Once": [self._date],
        }
        others = [part for parts in self._shown_in.values() for part in parts if part not in at]
        self._parts = [*others, *at]
        details = row(*self._parts, None, spacing=2 if repeats_only else Space.XS)
        # Its height stays, whichever boxes are shown.
        details.addStrut(self.fontMetrics().height() + Space.L)
        self.setLayout(column(row(*self._modes.values(), None, spacing=0), details, spacing=Space.XS))
        for name, toggle in self._modes.items():
            toggle.clicked.connect(partial(self._pick_mode, name))
        changes = (self._count.valueChanged, self._unit.currentIndexChanged, self._day.valueChanged)
        for signal in (*changes, self._time.timeChanged, self._date.dateTimeChanged):
            signal.connect(self._emit)
        for toggle in self._days.values():
            toggle.clicked.connect(partial(self._pick_day, toggle))
        self._show_mode("")

    def suggest_date_in(self, utc_offset_s: float) -> None:
        """Have Once begin an hour from now in the zone that schedules are read in, which may not be this machine's."""
        if self.mode != "Once":
            there = QDateTime.currentDateTimeUtc().addSecs(round(utc_offset_s) + 3600)
            with QSignalBlocker(self._date):
                self._date.setDateTime(QDateTime(there.date(), there.time()))

    def text(self) -> str:
        if self.mode == "Interval":
            return f"every {self._count.value()}{self._unit.currentText()[0]}"
        if self.mode == "Once":
            return QLocale.c().toString(self._date.dateTime(), _DATE)
        days = ",".join(str(number) for number, toggle in self._days.items() if toggle.isChecked())
        when = {"Weekdays": "* * 1-5", "Weekly": f"* * {days}", "Monthly": f"{self._day.value()} * *"}
        return f"{self._time.time().minute()} {self._time.time().hour()} {when.get(self.mode, '* * *')}"

    def show_text(self, text: str) -> None:
        """Set the boxes to a typed schedule, if they can show it."""
        if not (self.mode and text == self.text()):
            self._is_showing = True
            self._show_mode(self._take(" ".join(text.lower().split())))
            self._is_showing = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Scrolling past a box must not change the schedule.
        if is_wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return is_wheel

    def _take(self, text: str) -> str:
        """Gives the mode that fits."""
        if (interval := _INTERVAL.fullmatch(text)) and int(interval[1]):
            minutes = int(interval[1]) * next(size for unit, size in _UNITS.items() if unit[0] == interval[2])
            unit = next(unit for unit in reversed(_UNITS) if minutes % _UNITS[unit] == 0)
            self._count.setValue(minutes // _UNITS[unit])
            self._unit.setCurrentText(unit)
            return "Interval"
        if (date := QLocale.c().toDateTime(text[:16].replace("t", " "), _DATE)).isValid():
            self._date.setDateTime(date)
            return "Once"
        if not (timed := _AT_A_TIME.fullmatch(text)):
            return ""
        minute, hour, day, weekdays = timed.groups()
        self._time.setTime(QTime(int(hour), int(minute)))
        if day != "*":
            self._day.setValue(int(day))
            return "Monthly" if weekdays == "*" and int(day) else ""
        if weekdays in ("*", "1-5"):
            return "Daily" if weekdays == "*" else "Weekdays"
        for number, toggle in self._days.items():
            toggle.setChecked(number in [int(each) % 7 for each in weekdays.split(",")])
        return "Weekly"

    def _show_mode(self, mode: str) -> None:
        self.mode = mode if mode in self._modes else ""
        for name, toggle in self._modes.items():
            toggle.setChecked(name == self.mode)
        for part in self._parts:
            part.setVisible(part in self._shown_in[self.mode])

    def _pick_mode(self, mode: str, *_: object) -> None:
        self._show_mode(mode)
        self._emit()

    def _pick_day(self, toggle: QToolButton, *_: object) -> None:
        if not any(day.isChecked() for day in self._days.values()):
            toggle.setChecked(True)
        self._emit()

    def _emit(self, *_: object) -> None:
        if not self._is_showing:
            self.picked.emit(self.text())


def _toggle(text: str, name: str, size: int) -> QToolButton:
    toggle = named(name, ToolButton())
    toggle.setText(text)
    toggle.setCheckable(True)
    toggle.setProperty("role", "small")
    toggle.setMinimumHeight(24)
    toggle.setFont(font(size))
    return toggle
