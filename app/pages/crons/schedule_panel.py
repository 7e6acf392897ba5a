"""The open Schedule card."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QFrame

from app.background import Background
from app.editing.placing import show_whole
from app.pages.crons.schedule_field import ScheduleField
from app.threads.cards import masked
from engine.errors import Conflict
from engine.home.crons.jobs import Job, read_jobs
from widgets.canvas import Canvas
from widgets.code.keys import KEY_EVENTS, take_key
from widgets.dialogs import confirm
from widgets.parts import button, column, label, row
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
        footer = row(button("Cancel", self.fold), self._save)
        footer.insertWidget(0, self.note, 1)
        self.setLayout(column(self.schedule, None, footer, margins=Space.XS))
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self.setFixedSize(460, 250)
        self.setFocusProxy(self.schedule)
        self.schedule.changed.connect(self._refresh)
        self._refresh()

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
                page.editor.update(job, {"schedule": schedule.text})
            except Conflict:
                return read_jobs(page.home, page.checkup.zone).find(job.id)
            return None

        def done(changed: Job | None) -> None:
            if changed:
                self._job = changed
                self._stop(f"Changed meanwhile to: {changed.schedule.words}. Save again to replace that.")
            else:
                undo = (
                    {"Undo": lambda: _put_back(page, job, schedule.text)}
                    if job.schedule.kind in ("cron", "interval")
                    else {}
                )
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
        page.editor.update(job, {"schedule": before.schedule.text})

    page.background.run(write, lambda _: page.shell.toast(f"Back to: {before.schedule.words}."))
