"""The inspector's sections on a job's runs and its incidents."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from app.pages.crons.run_strip import RunStrip
from app.pipeline.inspector import InspectorSection, notice
from app.text.cron_words import costs_in_words, incident_in_words, silence_in_words
from app.text.expectation_words import expectations_in_words
from engine.api.crons import CronRuns, JobView
from widgets.parts import column, label

_INCIDENTS_SHOWN = 5


class SectionSlot(QWidget):
    """The place of a section that is made again only when its data has changed. It hides while it has none."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = column()
        self.setLayout(self._layout)
        self._data: object = None
        self._section: QWidget | None = None
        self.hide()

    def fill(self, data: object, make: Callable[[], QWidget | None]) -> None:
        if data == self._data:
            return
        if self._section:
            self._section.hide()
            self._section.deleteLater()
        self._data, self._section = data, make()
        if self._section:
            self._layout.addWidget(self._section)
        self.setVisible(self._section is not None)


def runs_section(history: CronRuns, show_run: Callable[[int], object]) -> QWidget:
    notes = [notice("warn", note) for note in history.notes]
    notes += [label(f"Expected: {words}", "muted", wrap=True) for words in expectations_in_words(history.expectations)]
    if not history.runs:
        return InspectorSection("Runs", label("None recorded.", "muted"), *notes)
    if silence := silence_in_words(history):
        notes.insert(0, notice("accent", silence))
    strip = RunStrip(history.runs)
    strip.picked.connect(show_run)
    return InspectorSection("Runs", strip, label(costs_in_words(history), "muted", wrap=True), *notes)


def incidents_section(view: JobView) -> QWidget | None:
    parts = [notice("warn", note) for note in view.detail_notes] + [
        notice("warn" if each.incident.open else "muted", incident_in_words(each))
        for each in view.incidents[:_INCIDENTS_SHOWN]
    ]
    if (more := len(view.incidents) - _INCIDENTS_SHOWN) > 0:
        parts.append(label(f"And {more:,} more, which `clew cron show` lists.", "muted", wrap=True))
    return InspectorSection("Incidents", *parts) if parts else None
