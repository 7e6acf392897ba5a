"""The buttons and actions that pause a job, resume it, and run it now."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace
from PySide6.QtCore import QObject

from app.common.actions import action
from app.common.background import Background
from app.editing import EditPanel
from app.pipeline.cards import preview
from app.pipeline.page import PipelinePage
from app.text.cron_words import what_running_does
from engine.api import Api, crons
from engine.api.crons import JobRow, JobView, RunNowResult
from engine.api.pipelines import Target
from widgets.dialogs import ask_text, confirm
from widgets.parts import button

Outcome = TypeVar("Outcome")


class _RunUnderWay(NamedTuple):
    job_name: str
    task: Api


class JobControls(QObject):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__(page)
        self._page = page
        self._view: JobView | None = None
        self._changing: set[str] = set()
        self._running: dict[str, _RunUnderWay] = {}
        # A run may take an hour, and must not hold up the page's reading.
        self._background = Background(self, page.complain, threads=16)
        page.commands.bind(self)
        self._pause = button("Pause", self.pause, icon="pause")
        self._resume = button("Resume", self.resume, icon="play")
        self._run = button("Run now", self.run_now, "primary", "lightning")
        for widget in (self._pause, self._resume, self._run):
            page.header.add_button(widget)
        self._resume.hide()

    @property
    def can_pause(self) -> bool:
        return bool((job := self._free_job()) and job.active)

    @property
    def can_resume(self) -> bool:
        return bool((job := self._free_job()) and job.health == "paused")

    @property
    def can_note_why(self) -> bool:
        return self.can_pause or self.can_resume

    @property
    def can_run(self) -> bool:
        return bool((job := self._free_job()) and job.active and not job.running and job.id not in self._running)

    @action("crons.pause", "Pause the job", icon="pause", when="can_pause")
    def pause(self) -> None:
        if job := self._free_job():
            self._change(job, crons.pause, lambda _: f"Paused {preview(job.name)}.")

    @action("crons.pause_why", "Pause, and note why…", icon="pause", when="can_note_why")
    def pause_with_reason(self) -> None:
        def pause(job: JobRow, reason: str) -> None:
            self._change(job, partial(crons.pause, reason=reason), lambda _: f"Paused {preview(job.name)}.")

        if job := self._free_job():
            ask_text(self._page, f"Why is {preview(job.name)} paused?", "Pause", partial(pause, job))

    @action("crons.resume", "Resume the job", icon="play", when="can_resume")
    def resume(self) -> None:
        if job := self._free_job():
            self._change(job, crons.resume, lambda resumed: f"Resumed {preview(job.name)}. {resumed.note}".strip())

    @action("crons.run", "Run the job now", "Ctrl+R", icon="lightning", when="can_run")
    def run_now(self) -> None:
        page, view, panel = self._page, self._view, self._page.panel
        if view is None:
            return
        question, run = f"Run {preview(view.job.name)} now?", partial(self._start_run, view.job)
        if not (isinstance(panel, EditPanel) and panel.dirty):
            confirm(page, question, preview(what_running_does(view)), "Run now", run)
            return

        def ask_to_save(targets: list[Target]) -> None:
            # Hermes runs what is stored, so the edit on screen is saved first. It may mend what would be refused.
            edited = replace(view, job=replace(view.job, problems=()), targets=tuple(targets))
            consequences = preview(f"Your edit of {panel.target.title} is saved first.\n\n{what_running_does(edited)}")
            if page.panel is panel:
                confirm(page, question, consequences, "Save and run", lambda: panel.save_and(run))

        if page.canvas.open_card == "deliver":
            typed = ",".join(panel.editor.text().splitlines())
            page.background.run(partial(crons.judge_delivery, page.api, [typed], view.job.id), ask_to_save, key="run")
        else:
            ask_to_save(list(view.targets))

    def show_job(self, view: JobView | None) -> None:
        """Set the buttons for this job. With None, while one is on its way, they keep their look and do nothing."""
        self._view = view
        self._refresh()

    def unfinished_work(self) -> str:
        names = ", ".join(run.job_name for run in self._running.values())
        return f"This stops the run of {names}." if names else ""

    def stop_runs(self) -> None:
        for run in self._running.values():
            run.task.stop()

    def _free_job(self) -> JobRow | None:
        """The job on show, if it may be changed just now."""
        if self._view and not self._page.read_only and self._view.job.id not in self._changing:
            return self._view.job
        return None

    def _refresh(self) -> None:
        self._page.commands.refresh()
        if self._view:
            is_paused = self._view.job.health == "paused"
            self._pause.setEnabled(self.can_pause)
            self._pause.setVisible(not is_paused)
            self._resume.setEnabled(self.can_resume)
            self._resume.setVisible(is_paused)
            self._run.setEnabled(self.can_run)
            self._page.header.set_words(self._run, "Running…" if self._view.job.id in self._running else "Run now")
            self._run.setToolTip("Resume the job to run it." if is_paused else "")

    def _change(self, job: JobRow, change: Callable[[Api, str], Outcome], words: Callable[[Outcome], str]) -> None:
        self._changing.add(job.id)
        self._start(
            partial(change, self._page.api, job.id),
            lambda outcome: self._page.shell.toast(words(outcome)),
            lambda: self._changing.discard(job.id),
        )

    def _start_run(self, job: JobRow) -> None:
        page = self._page
        name, task = self._running[job.id] = _RunUnderWay(preview(job.name), page.api.new_task())

        def tell(result: RunNowResult) -> None:
            if not result.ok:
                page.complain(preview(f"{name} failed: {result.fault or 'Hermes gave no reason.'}"))
            elif result.delivery_error:
                page.banners.post("error", preview(f"{name} ran, but was not delivered: {result.fault}"), "warn")
            elif result.evidence:
                page.banners.post("error", preview(f"{name} ran, but is suspect. {result.evidence}"), "warn")
            else:
                page.shell.toast(f"{name} ran.")

        self._start(partial(crons.run_now, task, job.id), tell, lambda: self._running.pop(job.id))

    def _start(
        self, work: Callable[[], Outcome], done: Callable[[Outcome], object], over: Callable[[], object]
    ) -> None:
        """`over` is called however the work ends."""

        def end(tell: Callable[[], object]) -> None:
            over()
            tell()
            self._refresh()
            self._page.reload()

        self._page.banners.dismiss("error")
        self._background.run(
            work,
            lambda outcome: end(partial(done, outcome)),
            lambda error: end(partial(self._background.report, error)),
        )
        self._refresh()
