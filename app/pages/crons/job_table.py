"""The table of jobs, with a bar that acts on those that are selected."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from app.pages.crons.changing import JobChanges
from app.pages.crons.job_cards import status_of
from app.pipeline.cards import preview
from app.text.cron_words import cause
from app.text.words import count, relative
from engine.api.crons import HEALTH_WORDS, JOB_COLUMNS, JobRow
from widgets.parts import ElidedLabel, button, column, frame, row
from widgets.record_table import RecordTable, TableRecord
from widgets.theme import Space

# In the order of JOB_COLUMNS.
_WIDTHS = {"Name": 150, "Status": 116, "Schedule": 126, "Next run": 96, "Last run": 96, "Model": 84, "Delivery": 76}


def table_record(job: JobRow, searched: str) -> TableRecord:
    cells = (
        preview(job.name),
        "Running" if job.running else cause(job) if job.trouble else HEALTH_WORDS[job.health],
        preview(job.schedule_words),
        relative(job.next_run_at) if job.active and job.next_run_at else "",
        relative(job.last_run_at) if job.last_run_at else "",
        preview(job.model),
        preview(", ".join(job.deliver)),
    )
    return TableRecord(job.id, cells, tuple(map(job.sort_key, JOB_COLUMNS)), searched, status_of(job))


class JobTable(QWidget):
    def __init__(self, changes: JobChanges, read_only: bool) -> None:
        super().__init__()
        self._read_only = read_only
        self._jobs: dict[str, JobRow] = {}
        self.records = RecordTable("jobs", _WIDTHS, JOB_COLUMNS.index("health"))
        self._just_deleted = QTimer(self, singleShot=True, interval=QApplication.doubleClickInterval())
        self.summary = ElidedLabel(role="muted")
        self._pause = button("Pause", lambda: changes.pause(self._pausable()), "quiet", "pause")
        self._resume = button("Resume", lambda: changes.resume(self._resumable()), "quiet", "play")
        self._others = (
            button("Model…", lambda: changes.ask_for_model(self.selected), "quiet", "sparkle"),
            button("Delivery…", lambda: changes.ask_for_delivery(self.selected), "quiet", "paper-plane-tilt"),
            button("Delete", lambda: self._delete(changes), "quiet", "trash"),
        )
        for each in (self._pause, self._resume, *self._others):
            each.setAccessibleName(f"{each.text().rstrip('…')}: the selected jobs")
        bar = row(self.summary, self._pause, self._resume, *self._others, spacing=0, margins=(Space.M, Space.XS))
        bar.setStretch(0, 1)
        # Under the search, since notices float over the foot of the page.
        self.records.add_bar(frame(bar))
        self.setLayout(column(self.records))
        self.setContentsMargins(0, Space.S + 2, 0, 0)
        self.setFocusProxy(self.records)
        self.records.selection_changed.connect(self._refresh)
        self._refresh()

    @property
    def selected(self) -> list[JobRow]:
        return [self._jobs[job_id] for job_id in self.records.selected]

    def show_jobs(self, jobs: dict[str, JobRow], records: Sequence[TableRecord]) -> None:
        self._jobs = jobs
        self.records.set_records(records)

    def menu(self) -> QMenu:
        """The bar's buttons, as a menu."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for each in (self._pause, self._resume, *self._others):
            if each.isEnabled():
                menu.addAction(each.icon(), each.text(), each.click)
        return menu

    def _delete(self, changes: JobChanges) -> None:
        # The second of a double click would find another job selected.
        if not self._just_deleted.isActive():
            changes.delete(self.selected)
        self._just_deleted.start()

    def _pausable(self) -> list[JobRow]:
        return [job for job in self.selected if job.active]

    def _resumable(self) -> list[JobRow]:
        return [job for job in self.selected if job.health == "paused"]

    def _refresh(self) -> None:
        selected, shown = self.selected, count(len(self.records.rows), "job")
        self.summary.setText(f"{len(selected):,} of {shown} selected" if selected else shown)
        may_change = not self._read_only
        self._pause.setEnabled(may_change and any(job.active for job in selected))
        self._resume.setEnabled(may_change and any(job.health == "paused" for job in selected))
        for each in self._others:
            each.setEnabled(may_change and bool(selected))
