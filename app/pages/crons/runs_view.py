"""The view of a job's runs: a table of them, and under it the chosen run's output or its diff from another's."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QHeaderView, QSplitter, QStackedWidget, QTableView

from app.common.text_views import new_diff_pane, new_editor
from app.pages.crons.run_strip import run_look
from app.shell.page import Page
from app.text.cron_words import RUN_HEADINGS, run_cells
from engine.api import crons
from engine.api.crons import OUTPUT_SHOWN_BYTES, CronRun, CronRuns
from engine.api.own_files import size_in_words
from widgets.notices import EmptyState
from widgets.parts import ElidedLabel, column, frame, named, row
from widgets.theme import Space, icon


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
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._model = _Runs(self)
        self._job_id = ""
        self._showing: object = None
        self.table = self._table()
        self.note = ElidedLabel(role="small")
        self.other = named("Compare with", QComboBox())
        self.output, self.diff = new_editor("Output", read_only=True), new_diff_pane()
        self._faces = QStackedWidget()
        for face in (self.output, self.diff):
            self._faces.addWidget(face)
        bar = row(self.note, self.other, margins=(Space.M, 6))
        bar.setStretch(0, 1)
        split = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        split.addWidget(self.table)
        split.addWidget(frame(column(frame(bar, "bar"), self._faces, spacing=0)))
        split.setSizes([210, 400])
        self.addWidget(EmptyState("clock-counter-clockwise", "No runs yet", "Each run's output and cost appear here."))
        self.addWidget(split)
        self.table.selectionModel().currentRowChanged.connect(self._show_output)
        self.other.currentIndexChanged.connect(self._show_output)

    def show_history(self, job_id: str, history: CronRuns) -> None:
        """The chosen run and the one that it is compared with stay chosen."""
        same_job = job_id == self._job_id
        chosen, other = (self._run(), self.other.currentData()) if same_job else (None, None)
        self._model.beginResetModel()
        self._job_id, self._model.no_agent, self._model.runs = job_id, history.no_agent, history.runs
        self._model.endResetModel()
        with QSignalBlocker(self.other):
            self.other.clear()
            self.other.addItem("Compare with…", "")
            for run in history.runs:
                if run.output:
                    self.other.addItem(run.started.words, run.output.name)
            self.other.setCurrentIndex(max(0, self.other.findData(other)))
        self.setCurrentIndex(1 if history.runs else 0)
        self.table.resizeColumnsToContents()
        self.select(next((n for n, run in enumerate(history.runs) if chosen and run.started == chosen.started), 0))

    def select(self, place: int) -> None:
        self.table.setCurrentIndex(self._model.index(place, 0))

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

    def _show_output(self) -> None:
        job_id, run, api = self._job_id, self._run(), self._page.api.revealing()
        if run is None:
            return
        chosen = self.other.currentData()
        other = next((o for o in self._model.runs if run.output and o.output and o.output.name == chosen), run)
        runs = [run] if other is run else sorted((run, other), key=lambda each: each.started.at)
        self.other.setEnabled(run.output is not None and self.other.count() > 2)
        if self._showing == (job_id, runs):
            return
        self._showing = (job_id, runs)

        def show(texts: list[str]) -> None:
            if len(texts) == 2:
                older, newer = (each.started.words for each in runs)
                self.diff.show_texts(texts[0], texts[1], "output.md", older, newer)
            else:
                self.output.set_text(texts[0], "output.md")
            self._faces.setCurrentIndex(len(texts) - 1)
            self.note.setText(_about(runs))

        def read(each: CronRun) -> str:
            if each.output:
                return crons.output(api, job_id, each.output.name).text
            return crons.run_error(api, job_id, each.started.at) if each.error else ""

        self._page.background.run(lambda: [read(each) for each in runs], show, key="output")


def _about(runs: list[CronRun]) -> str:
    outputs = [run.output for run in runs if run.output]
    if not outputs:
        return "Still running." if runs[0].status == "running" else "Hermes has no output of this run."
    if sizes := [size_in_words(output.size) for output in outputs if output.cut]:
        return f"Only the first {size_in_words(OUTPUT_SHOWN_BYTES)} of {' and '.join(sizes)} are shown."
    return " and ".join(output.name for output in outputs)
