"""A job's past runs: a strip in the inspector, and the Runs view."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.crons.feature import CronFeature
from app.pages.crons.run_strip import RunStrip
from app.pipeline.inspector import InspectorSection, notice
from app.text.cron_words import costs_in_words, silence_in_words
from engine.home.crons.history import History, job_history
from engine.home.crons.jobs import Job
from widgets.parts import column, frame, label

if TYPE_CHECKING:
    from app.pages.crons.page import CronsPage
    from app.pages.crons.runs_view import RunsView


class Runs(CronFeature):
    order = 20
    menu = ("crons.runs",)

    def __init__(self, page: "CronsPage") -> None:
        super().__init__(page)
        self.view: RunsView | None = None
        self._layout = column()
        self._tab = frame(self._layout)
        page.views.addTab(self._tab, "Runs")
        page.views.currentChanged.connect(self._fill)

    @action("crons.runs", "Show the job's runs", icon="clock-counter-clockwise", when="has_job")
    def show_runs(self) -> None:
        self.page.views.setCurrentWidget(self._tab)
        if self.view and self.view.table.isVisibleTo(self.view):
            self.view.table.setFocus()

    def survey(self, job: Job) -> History:
        return job_history(self.page.home, job, self.page.checkup.zone)

    def section(self, job: Job, found: History) -> QWidget:
        self._fill()
        notes = [notice("warn", note) for note in found.notes]
        if not found.runs:
            return InspectorSection("Runs", label("None recorded.", "muted"), *notes)
        if silence := silence_in_words(found, bool(job.monitor)):
            notes.insert(0, notice("accent", silence))
        strip = RunStrip(found.runs)
        strip.picked.connect(self._show_run)
        return InspectorSection("Runs", strip, label(costs_in_words(found.costs, job), "muted", wrap=True), *notes)

    def _show_run(self, place: int) -> None:
        self.show_runs()
        if self.view:
            self.view.select(place)

    def _fill(self) -> None:
        if self.page.views.currentWidget() is self._tab and self.has_job and self in self.page.found:
            if self.view is None:
                from app.pages.crons.runs_view import RunsView

                self.view = RunsView(self.page)
                self._layout.addWidget(self.view)
            self.view.show_history(self.job, self.page.found[self])


FEATURE = Runs
