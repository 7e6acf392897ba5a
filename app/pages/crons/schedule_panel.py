"""The panel in a job's open Schedule card, in which its schedule is changed."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QFrame, QMenu

from app.common.background import Background
from app.editing.placing import show_whole
from app.editing.schedule_field import ScheduleField
from app.pipeline.cards import preview
from app.pipeline.page import PipelinePage
from app.text.words import relative
from engine.api import crons
from engine.api.crons import JobView, PastSchedule, Rescheduled, ScheduleChanged
from widgets.canvas import Canvas
from widgets.code.keys import KEY_EVENTS, take_key
from widgets.dialogs import confirm
from widgets.parts import button, caption, column, label, row
from widgets.theme import Space


class SchedulePanel(QFrame):
    saved = Signal()
    closed = Signal()

    def __init__(self, page: PipelinePage, view: JobView) -> None:
        super().__init__()
        self._page, self._job = page, view.job
        self._stored = view.job.schedule
        """The schedule that a save replaces."""
        self._can_undo = view.schedule_kind != "unknown"
        self._writing = False
        self.schedule = ScheduleField(page.api, self._stored)
        self.schedule.setEnabled(not page.read_only)
        self.note = label("This profile is open read-only." if page.read_only else "", "small", wrap=True)
        self._background = Background(self, self.note.setText, threads=1)
        self._save = button("Save", self.save, "primary")
        self._history = button("History", self._show_history, "quiet", "clock-counter-clockwise")
        self._history.setEnabled(False)
        self._past: list[PastSchedule] = []
        footer = row(self._history, button("Cancel", self.fold), self._save)
        footer.insertWidget(0, self.note, 1)
        self.setLayout(column(self.schedule, None, footer, margins=Space.XS))
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self.setFixedSize(460, 330)
        self.setFocusProxy(self.schedule)
        self.schedule.changed.connect(self._refresh)
        self._refresh()
        self._background.run(partial(crons.past_schedules, page.api, view.job.id), self._take_history)

    @property
    def dirty(self) -> bool:
        return self.schedule.field.text() != self._stored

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
        if self._save.isEnabled():
            self._writing = True
            self.note.setText("Saving…")
            self._refresh()
            write = partial(crons.reschedule, self._page.api, self._job.id, self.schedule.field.text(), self._stored)
            self._background.run(write, self._saved, self._not_saved)

    def event(self, event: QEvent) -> bool:
        if event.type() in KEY_EVENTS:
            typing = {"Return": self.save} if self.focusWidget() is self.schedule.field else {}
            if take_key(event, {"Esc": self.fold, "Ctrl+Return": self.save, **typing}):
                return True
        return super().event(event)

    def _saved(self, change: Rescheduled) -> None:
        if self.dirty:
            undo = {"Undo": partial(_put_back, self._page, change, self._stored)} if self._can_undo else {}
            text = preview(f"New schedule for {self._job.name}: {change.schedule.words}.")
            self._page.banners.post("undo", text, "good", undo)
        self.saved.emit()
        self.fold()

    def _not_saved(self, error: Exception) -> None:
        if isinstance(error, ScheduleChanged):
            self._stored = error.text
            self._stop(f"Changed meanwhile to: {error.words}. Save again to replace that.")
            return
        self._stop("")
        # The field itself says why a text is no schedule.
        if not self.schedule.is_refused:
            self._background.report(error)

    def _take_history(self, past: list[PastSchedule]) -> None:
        self._past = past
        self._history.setEnabled(bool(past))

    def _show_history(self) -> None:
        # As a child of this widget it would become part of the scene.
        menu = QMenu(self._page)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for past in self._past:
            title = caption(f"{preview(past.words)}  ·  replaced {relative(past.replaced_at)}")
            menu.addAction(title, partial(self.schedule.offer, past.text))
        menu.popup(self._history.mapToGlobal(self._history.rect().bottomLeft()))

    def _stop(self, note: str) -> None:
        self._writing = False
        self.note.setText(note)
        self._refresh()

    def _refresh(self) -> None:
        self._save.setEnabled(not (self.schedule.is_refused or self._writing or self._page.read_only))


def _put_back(page: PipelinePage, change: Rescheduled, earlier: str) -> None:
    write = partial(crons.reschedule, page.api, change.id, earlier, change.schedule.text)
    page.background.run(write, lambda undone: page.shell.toast(f"Back to: {undone.schedule.words}."))
