"""The view of a job's runs: a table of them, and under it the chosen run's answer, or its diff from another's."""

from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QHeaderView, QSplitter, QStackedWidget, QTableView, QWidget

from app.common.text_views import new_diff_pane, new_editor
from app.pages.crons.answer_tabs import AnswerTabs
from app.pages.crons.expectations_dialog import ExpectationsDialog
from app.pages.crons.run_strip import run_look
from app.pages.crons.verdict_bar import VerdictBar
from app.pipeline.page import PipelinePage
from app.text.cron_words import RUN_HEADINGS, failures_in_words, run_cells
from engine.api import crons
from engine.api.crons import OUTPUT_SHOWN_BYTES, CronRun, CronRuns, RunAnswer
from engine.api.own_files import size_in_words
from widgets.notices import EmptyState
from widgets.parts import ElidedLabel, button, column, frame, label, named, row
from widgets.theme import Space, icon

_FILTERS = {
    "": "All runs",
    "failed": "Failed",
    "suspect": "Suspect",
    "undelivered": "Undelivered",
    "ok": "OK",
    "silent": "Nothing to send",
}


class _Runs(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.no_agent = False
        self.runs: list[CronRun] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.runs)

    def columnCount(self, parent: Any = None) -> int:
        return len(RUN_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return RUN_HEADINGS[section] if across and role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        run = self.runs[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return run_cells(run, self.no_agent)[index.column()]
        return icon(*run_look(run)) if role == Qt.ItemDataRole.DecorationRole and not index.column() else None


class RunsView(QStackedWidget):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._page = page
        self._model = _Runs(self)
        self._job_id = ""
        self._history: CronRuns | None = None
        self._showing: object = None
        self._showing_saved: object = None
        self.table = self._table()
        self.only, self.rate = named("Which runs", QComboBox()), ElidedLabel(role="muted")
        for name, words in _FILTERS.items():
            self.only.addItem(words, name)
        self.note = label(role="small", wrap=True)
        self.other = named("Compare with", QComboBox())
        self.output, self.diff = new_editor("Output", read_only=True), new_diff_pane()
        self.report = AnswerTabs(page, {"As saved": self.output})
        self._faces = QStackedWidget()
        for face in (self.report, self.diff, QWidget()):
            self._faces.addWidget(face)
        self.verdict = VerdictBar(page)
        self._expect = button("Expectations…", self._edit_expectations, icon="target")
        self._expect.setEnabled(not page.read_only)
        top = row(self.only, self.rate, self._expect, self.other, margins=(Space.M, 6))
        top.setStretch(1, 1)
        self.note.setContentsMargins(Space.M, Space.S, Space.M, 0)
        split = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        split.addWidget(frame(column(frame(top, "bar"), self.table, spacing=0)))
        split.addWidget(frame(column(self.verdict, self.note, self._faces, spacing=0)))
        split.setSizes([230, 400])
        first = {} if page.read_only else {"Expectations…": self._edit_expectations}
        about = "Each run's answer and cost appear here."
        self.addWidget(EmptyState("clock-counter-clockwise", "No runs yet", about, first))
        self.addWidget(split)
        self.table.selectionModel().currentRowChanged.connect(self._show_run)
        self.other.currentIndexChanged.connect(self._show_run)
        self.only.currentIndexChanged.connect(lambda: self._list(self._run()))
        self.report.currentChanged.connect(self._show_saved)

    def show_history(self, job_id: str, history: CronRuns) -> None:
        """The filter, the chosen run and the one that it is compared with stay chosen."""
        same_job = job_id == self._job_id
        chosen, other = (self._run(), self.other.currentData()) if same_job else (None, None)
        self._job_id, self._history = job_id, history
        with QSignalBlocker(self.other), QSignalBlocker(self.only):
            self.other.clear()
            self.other.addItem("Compare with…", "")
            for run in history.runs:
                if run.output:
                    self.other.addItem(run.started.words, run.output.name)
            self.other.setCurrentIndex(max(0, self.other.findData(other)))
            for place, (name, words) in enumerate(_FILTERS.items()):
                self.only.setItemText(place, f"{words} ({len(history.only(name)):,})")
            if not same_job:
                self.only.setCurrentIndex(0)
        self.rate.setText(failures_in_words(history))
        self.setCurrentIndex(1 if history.runs else 0)
        self._list(chosen)

    def select(self, place: int) -> None:
        """By its place among all runs."""
        self.only.setCurrentIndex(0)
        self.table.setCurrentIndex(self._model.index(place, 0))

    def _edit_expectations(self) -> None:
        if self._history:
            ExpectationsDialog(self._page, self._job_id, self._history.expectations)

    def _list(self, chosen: CronRun | None) -> None:
        assert self._history
        runs = self._history.only(self.only.currentData())
        self._model.beginResetModel()
        self._model.no_agent, self._model.runs = self._history.no_agent, runs
        self._model.endResetModel()
        self.table.resizeColumnsToContents()
        place = next((n for n, run in enumerate(runs) if chosen and run.started == chosen.started), 0)
        self.table.setCurrentIndex(self._model.index(place, 0))
        if not runs:
            self._showing = None
            self.verdict.hide()
            self._tell(2, "No run ended so.")

    def _table(self) -> QTableView:
        table = named("Runs", QTableView(showGrid=False, wordWrap=False))
        table.setTabKeyNavigation(False)
        table.setModel(self._model)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(28)
        header = table.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setResizeContentsPrecision(20)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        return table

    def _run(self) -> CronRun | None:
        place = self.table.currentIndex().row()
        return self._model.runs[place] if place >= 0 else None

    def _show_run(self) -> None:
        job_id, run, api = self._job_id, self._run(), self._page.api
        if run is None or self._history is None:
            return
        self.verdict.show_run(job_id, run)
        chosen = self.other.currentData()
        other = next((o for o in self._history.runs if run.output and o.output and o.output.name == chosen), run)
        runs = [run] if other is run else sorted((run, other), key=lambda each: each.started.at)
        self.other.setEnabled(run.output is not None and self.other.count() > 2)
        if self._showing == (job_id, runs):
            return
        self._showing = wanted = (job_id, runs)

        def show_answer(found: RunAnswer) -> None:
            if self._showing == wanted:
                self.report.show_answer(found, f"Run of {run.started.words}", {self.output: run.output is not None})
                self._tell(0, _about(runs) or " ".join(found.notes))
                self._show_saved()

        def show_diff(texts: list[str]) -> None:
            if self._showing == wanted:
                older, newer = (each.started.words for each in runs)
                self.diff.show_texts(texts[0], texts[1], "output.md", older, newer)
                self._tell(1, _about(runs))

        def read_both() -> list[str]:
            return [crons.output(api.revealing(), job_id, each.output.name).text for each in runs if each.output]

        if other is run:
            self._page.background.run(partial(crons.answer, api, job_id, run.started.at), show_answer, key="answer")
        else:
            self._page.background.run(read_both, show_diff, key="answer")

    def _show_saved(self) -> None:
        """The whole file, with its prompt, is fetched only when its tab is up."""
        run = self._run()
        if run and run.output and self.report.currentWidget() is self.output and self._showing_saved != self._showing:
            self._showing_saved = self._showing
            self.output.set_text("")
            read = partial(crons.output, self._page.api.revealing(), self._job_id, run.output.name)
            self._page.background.run(read, lambda saved: self.output.set_text(saved.text, "output.md"), key="output")

    def _tell(self, face: int, note: str) -> None:
        self._faces.setCurrentIndex(face)
        self.note.setText(note)
        self.note.setVisible(bool(note))


def _about(runs: list[CronRun]) -> str:
    outputs = [run.output for run in runs if run.output]
    if not outputs:
        return "Still running." if runs[0].status == "running" else "Hermes has no output of this run."
    if sizes := [size_in_words(output.size) for output in outputs if output.cut]:
        return f"Only the first {size_in_words(OUTPUT_SHOWN_BYTES)} of {' and '.join(sizes)} are shown."
    return ""
