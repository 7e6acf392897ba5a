"""The Try tab beside a job's pipeline, and its actions. Its content is made when it is first shown."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QFrame

from app.common.actions import action
from app.common.background import Background
from app.editing import EditPanel
from app.pipeline.cards import preview
from app.pipeline.page import PipelinePage
from app.text.cron_words import what_trying_does
from engine.api import Api, crons
from engine.api.crons import JobTrial, JobView, TrialKind
from engine.errors import Cancelled
from widgets.dialogs import confirm
from widgets.parts import column

if TYPE_CHECKING:
    from app.pages.crons.trial_view import TrialView


class _TrialUnderWay(NamedTuple):
    job_name: str
    kind: TrialKind
    task: Api


class TrialTab(QFrame):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._page = page
        self._job: JobView | None = None
        self._view: TrialView | None = None
        self._running: dict[str, _TrialUnderWay] = {}
        self._results: dict[str, JobTrial] = {}
        # A trial may take an hour, and must not hold up the page's reading.
        self._background = Background(self, page.complain, threads=8)
        self._layout = column()
        self.setLayout(self._layout)
        page.commands.bind(self)
        page.views.addTab(self, "Try")
        page.views.currentChanged.connect(self._refresh)

    @property
    def can_run(self) -> bool:
        return bool(self._job and not self._obstacle() and self._job.job.id not in self._running)

    @property
    def can_show_prompt(self) -> bool:
        return bool(self.can_run and self._job and not self._job.no_agent)

    @property
    def can_run_script(self) -> bool:
        view = self._job
        return bool(self.can_run and view and (view.job.script or view.settings.stored["monitor_script"]))

    @action("crons.try_prompt", "Show the prompt that Hermes would send", icon="eye", when="can_show_prompt")
    def show_prompt(self) -> None:
        self._ask("prompt")

    @action("crons.try_script", "Run only the script", icon="code", when="can_run_script")
    def run_script(self) -> None:
        self._ask("script")

    @action("crons.try_run", "Run the job without delivering", "Ctrl+Shift+R", icon="flask", when="can_run")
    def run_undelivered(self) -> None:
        self._ask("run")

    def show_job(self, view: JobView | None) -> None:
        self._job = view
        self._refresh()

    def unfinished_work(self) -> str:
        names = ", ".join(trial.job_name for trial in self._running.values())
        return f"This stops the trial of {names}." if names else ""

    def stop_all(self) -> None:
        for trial in self._running.values():
            trial.task.stop()

    def _obstacle(self) -> str:
        if self._page.read_only:
            return "This profile is open read-only."
        return "This job runs a flow. Open the flow, and try it with a dry run." if self._job and self._job.flow else ""

    def _ask(self, kind: TrialKind) -> None:
        view, panel = self._job, self._page.panel
        if view is None:
            return
        start: Callable[[], None] = partial(self._start, view, kind)
        question, words = f"Try {preview(view.job.name)}?", preview(what_trying_does(view)) if kind == "run" else ""
        if isinstance(panel, EditPanel) and panel.dirty:
            # Hermes tries what is stored. A refusal to save shows in the card.
            self._page.views.setCurrentWidget(self._page.canvas)
            words = f"Your edit of {panel.target.title} is saved first.\n\n{words}".strip()
            confirm(self._page, question, words, "Save and try", partial(panel.save_and, start))
        elif words:
            confirm(self._page, question, words, "Try it", start)
        else:
            start()

    def _start(self, view: JobView, kind: TrialKind) -> None:
        page, job_id = self._page, view.job.id
        trial = self._running[job_id] = _TrialUnderWay(preview(view.job.name), kind, page.api.new_task())

        def end(outcome: JobTrial | Exception) -> None:
            del self._running[job_id]
            if isinstance(outcome, JobTrial):
                self._results[job_id] = outcome
                if page.current != job_id or not self.isVisible():
                    page.shell.toast(f"The trial of {trial.job_name} is over.")
            elif not isinstance(outcome, Cancelled):
                self._background.report(outcome)
            self._refresh()

        self._results.pop(job_id, None)
        page.banners.dismiss("error")
        page.views.setCurrentWidget(self)
        self._background.run(partial(crons.try_job, trial.task, job_id, kind), end, end)
        self._refresh()

    def _stop(self) -> None:
        if trial := self._running.get(self._page.current):
            trial.task.stop()

    def _refresh(self) -> None:
        self._page.commands.refresh()
        if self._page.views.currentWidget() is not self:
            return
        if self._view is None:
            from app.pages.crons.trial_view import TrialView

            self._view = TrialView(self._page)
            self._view.asked.connect(self._ask)
            self._view.stopped.connect(self._stop)
            self._layout.addWidget(self._view)
        job_id = self._page.current
        self._view.offer({"prompt": self.can_show_prompt, "script": self.can_run_script, "run": self.can_run})
        if trial := self._running.get(job_id):
            self._view.show_busy(trial.kind)
        elif result := self._results.get(job_id):
            self._view.show_trial(result)
        else:
            self._view.show_idle(self._obstacle())
