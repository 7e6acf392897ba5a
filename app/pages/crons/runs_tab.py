"""The Runs tab beside a job's pipeline. Its content is made when it is first shown."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame

from app.pipeline.page import PipelinePage
from engine.api import crons
from engine.api.crons import JobView, RunAnswer
from widgets.parts import column

if TYPE_CHECKING:
    from app.pages.crons.runs_view import RunsView


class RunsTab(QFrame):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._page = page
        self._job: JobView | None = None
        self._runs: RunsView | None = None
        self._layout = column()
        self.setLayout(self._layout)
        page.views.addTab(self, "Runs")
        page.views.currentChanged.connect(self._fill)

    def show_job(self, view: JobView) -> None:
        self._job = view
        self._fill()

    def bring_up(self) -> None:
        self._page.views.setCurrentWidget(self)
        if self._runs and self._runs.table.isVisibleTo(self._runs):
            self._runs.table.setFocus()

    def show_run(self, place: int) -> None:
        """Bring up the tab and select a run. The newest run's place is 0."""
        self.bring_up()
        if self._runs:
            self._runs.select(place)

    def go_to_failed_line(self) -> None:
        """In the script that is open, if the last run's error names one of its lines."""
        from app.pages.crons.answer_tabs import open_script_at

        page, job_id = self._page, self._page.current

        def go(found: RunAnswer) -> None:
            if found.script_line and page.current == job_id and page.panel and not page.panel.dirty:
                open_script_at(page, found.script_line)

        if self._job and self._job.history.runs:
            page.background.run(partial(crons.answer, page.api, job_id), go, key="failed line")

    def _fill(self) -> None:
        if self._job and self._page.views.currentWidget() is self:
            if self._runs is None:
                from app.pages.crons.runs_view import RunsView

                self._runs = RunsView(self._page)
                self._layout.addWidget(self._runs)
            self._runs.show_history(self._job.job.id, self._job.history)
