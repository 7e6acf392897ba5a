"""The open Schedule card."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QFrame, QMenu

from app.common.background import Background
from app.editing.placing import show_whole
from app.pages.crons.schedule_field import ScheduleField
from app.pipeline.cards import masked
from app.text.words import relative
from engine.errors import Conflict
from engine.home.crons.editing import JobText
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.schedule import schedule_rules, stored_schedule
from engine.home.guarded import TextVersion
from widgets.canvas import Canvas
from widgets.code.keys import KEY_EVENTS, take_key
from widgets.dialogs import confirm
from widgets.parts import button, caption, column, label, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.crons.page import CronsPage


class SchedulePanel(QFrame):
    saved = Signal()
    closed = Signal()

    def __init__(self, page: "CronsPage", job: Job) -> None:
        super().__init__()
        self._page, self._job = page, job
        self._writing = False
        self.schedule = ScheduleField(page.checkup.zone, job.schedule.text)
        self.schedule.setEnabled(not page.read_only)
        self.note = label("This profile is open read-only." if page.read_only else "", "small", wrap=True)
        self._background = Background(self, self.note.setText, threads=1)
        self._save = button("Save", self.save, "primary")
        self._history = button("History", self._show_history, "quiet", "clock-counter-clockwise")
        self._history.setEnabled(False)
        self._versions: list[TextVersion] = []
        footer = row(self._history, button("Cancel", self.fold), self._save)
        footer.insertWidget(0, self.note, 1)
        self.setLayout(column(self.schedule, None, footer, margins=Space.XS))
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self.setFixedSize(460, 290)
        self.setFocusProxy(self.schedule)
        self.schedule.changed.connect(self._refresh)
        self._refresh()
        self._background.run(partial(schedule_rules, page.home), self.schedule.follow)
        self._background.run(JobText(page.editor, job.id, "schedule").history, self._take_history)

    @property
    def dirty(self) -> bool:
        return self.schedule.field.text() != self._job.schedule.text

    def open_in(self, canvas: Canvas, card_id: str) -> None:
        canvas.expand(card_id, self)
        show_whole(canvas, card_id)
        canvas.setFocus()
        self.setFocus()
        self.schedule.field.selectAll()

    def leave(self, then: Callable[[], object]) -> None:
        if self.dirty and not self._writing:
            confirm(self._page, "Discard the new schedule?", "It is not saved.", "Discard", then, danger=True)
        else:
            then()

    def fold(self) -> None:
        if self._page.panel is self:
            self._page.canvas.expand("trigger", None)
            self.closed.emit()

    def save(self) -> None:
        if not (schedule := self.schedule.schedule) or not self._save.isEnabled():
            return
        page, job = self._page, self._job

        def write() -> Job | None:
            """Gives the job as it is now, if that stood in the way."""
            try:
                page.editor.reschedule(job, schedule.text)
            except Conflict:
                return read_jobs(page.home, page.checkup.zone).find(job.id)
            return None

        def done(changed: Job | None) -> None:
            if changed:
                self._job = changed
                self._stop(f"Changed meanwhile to: {changed.schedule.words}. Save again to replace that.")
                return
            if self.dirty:
                undo = {} if job.schedule.kind == "unknown" else {"Undo": lambda: _put_back(page, job, schedule.text)}
                page.banners.post("undo", masked(f"New schedule for {job.name}: {schedule.words}."), "good", undo)
            self.saved.emit()
            self.fold()

        def failed(error: Exception) -> None:
            self._stop("")
            self._background.report(error)

        self._writing = True
        self.note.setText("Saving…")
        self._refresh()
        self._background.run(write, done, failed)

    def event(self, event: QEvent) -> bool:
        if event.type() in KEY_EVENTS:
            typing = {"Return": self.save} if self.focusWidget() is self.schedule.field else {}
            if take_key(event, {"Esc": self.fold, "Ctrl+Return": self.save, **typing}):
                return True
        return super().event(event)

    def _take_history(self, versions: list[TextVersion]) -> None:
        self._versions = [version for version in versions if version.content]
        self._history.setEnabled(bool(self._versions))

    def _show_history(self) -> None:
        # As a child of this widget it would become part of the scene.
        menu = QMenu(self._page)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for version in self._versions:
            words = masked(stored_schedule(version.content, self._page.checkup.zone).words)
            title = caption(f"{words}  ·  replaced {relative(version.saved_at)}")
            menu.addAction(title, partial(self.schedule.offer, version.content))
        menu.popup(self._history.mapToGlobal(self._history.rect().bottomLeft()))

    def _stop(self, note: str) -> None:
        self._writing = False
        self.note.setText(note)
        self._refresh()

    def _refresh(self) -> None:
        self._save.setEnabled(bool(self.schedule.schedule) and not (self._writing or self._page.read_only))


def _put_back(page: "CronsPage", before: Job, saved: str) -> None:
    def write() -> None:
        job = read_jobs(page.home, page.checkup.zone).find(before.id)
        if job.schedule.text != saved:
            raise Conflict("The schedule has changed again since. Nothing was written.")
        page.editor.reschedule(job, before.schedule.text)

    page.background.run(write, lambda _: page.shell.toast(f"Back to: {before.schedule.words}."))
