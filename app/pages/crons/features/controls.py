"""Pause, resume and run now."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from app.common.actions import action
from app.common.background import Background
from app.editing import EditPanel
from app.pages.crons.feature import CronFeature
from app.pipeline.cards import masked
from app.text.cron_words import what_running_does
from engine.bridge.cancellation import Cancellation
from engine.home.crons.jobs import Job
from engine.home.problems import gist
from widgets.dialogs import confirm
from widgets.parts import action_button, button

if TYPE_CHECKING:
    from app.pages.crons.page import CronsPage


class Controls(CronFeature):
    order = 10
    menu = ("crons.run", "crons.pause", "crons.resume")

    def __init__(self, page: "CronsPage") -> None:
        super().__init__(page)
        self._changing: set[str] = set()
        self._running: dict[str, tuple[str, Cancellation]] = {}
        # A run may take an hour, and must not hold up the page's reading.
        self._background = Background(self, page.complain, threads=16)
        self._buttons = {
            "crons.pause": button("Pause", self.pause, icon="pause"),
            "crons.resume": button("Resume", self.resume, icon="play"),
            "crons.run": button("Run now", self.run_now, "primary", "lightning"),
        }
        for widget in (action_button(page.commands["crons.schedule"]), *self._buttons.values()):
            page.header.addWidget(widget)

    @property
    def can_pause(self) -> bool:
        return self.can_edit and self.job.active and self.job.id not in self._changing

    @property
    def can_resume(self) -> bool:
        return self.can_edit and self.job.health == "paused" and self.job.id not in self._changing

    @property
    def can_run(self) -> bool:
        return self.can_pause and not self.report.running and self.job.id not in self._running

    @action("crons.pause", "Pause the job", icon="pause", when="can_pause")
    def pause(self) -> None:
        self._change(lambda job: self.page.editor.pause(job.id), "Paused")

    @action("crons.resume", "Resume the job", icon="play", when="can_resume")
    def resume(self) -> None:
        def resume(job: Job) -> str:
            note = self.page.editor.resume_note(job)
            self.page.editor.resume(job.id)
            return note

        self._change(resume, "Resumed")

    @action("crons.run", "Run the job now", "Ctrl+R", icon="lightning", when="can_run")
    def run_now(self) -> None:
        report, job, panel = self.report, self.job, self.page.panel
        question = f"Run {masked(job.name)} now?"
        if not (isinstance(panel, EditPanel) and panel.dirty):
            confirm(self.page, question, masked(what_running_does(report)), "Run now", lambda: self._run(job))
            return
        # Hermes runs what is stored, so the edit on screen is saved first. It may mend what would be refused.
        report = replace(report, problems=())
        if self.page.canvas.open_card == "deliver":
            typed = self.page.checkup.channels.judge(panel.editor.text().splitlines(), job.raw.get("origin"))
            report = replace(report, targets=typed)
        consequences = masked(f"Your edit of {panel.target.title} is saved first.\n\n{what_running_does(report)}")
        confirm(self.page, question, consequences, "Save and run", lambda: panel.save_and(lambda: self._run(job)))

    def refresh(self) -> None:
        self.page.commands.refresh()
        if self.has_job:
            for name, widget in self._buttons.items():
                widget.setEnabled(self.page.commands[name].isEnabled())
            self._buttons["crons.pause"].setVisible(self.job.health != "paused")
            self._buttons["crons.resume"].setVisible(self.job.health == "paused")
            self._buttons["crons.run"].setText("Running…" if self.job.id in self._running else "Run now")
            self._buttons["crons.run"].setToolTip("Resume the job to run it." * (self.job.health == "paused"))

    def unfinished_work(self) -> str:
        names = ", ".join(name for name, _ in self._running.values())
        return f"This stops the run of {names}." if names else ""

    def shut_down(self) -> None:
        for _, cancellation in self._running.values():
            cancellation.cancel()

    def _change(self, change: Callable[[Job], str | None], verb: str) -> None:
        """`change` may give a sentence for the user."""
        job = self.job
        self._changing.add(job.id)
        self._start(
            lambda: change(job),
            lambda note: self.page.shell.toast(f"{verb} {masked(job.name)}. {note or ''}".strip()),
            lambda: self._changing.discard(job.id),
        )

    def _run(self, job: Job) -> None:
        name, cancellation = self._running[job.id] = masked(job.name), Cancellation()

        def tell(result: dict[str, Any]) -> None:
            if not result["ok"]:
                self.page.complain(masked(f"{name} failed: {gist(result['error'] or 'Hermes gave no reason.')}"))
            elif undelivered := result["delivery_error"]:
                self.page.banners.post("error", masked(f"{name} ran, but was not delivered: {undelivered}"), "warn")
            else:
                self.page.shell.toast(f"{name} ran.")

        self._start(lambda: self.page.editor.run_now(job.id, cancellation), tell, lambda: self._running.pop(job.id))

    def _start(self, work: Callable[[], Any], done: Callable[[Any], object], over: Callable[[], object]) -> None:
        def ending(then: Callable[[Any], object]) -> Callable[[Any], None]:
            def end(outcome: Any) -> None:
                over()
                then(outcome)
                self.refresh()
                self.page.reload()

            return end

        self.page.banners.dismiss("error")
        self._background.run(work, ending(done), ending(self._background.report))
        self.refresh()


FEATURE = Controls
