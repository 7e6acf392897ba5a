"""The bar above a run's answer that says how the run was judged, and lets its owner say otherwise."""

from functools import partial

from PySide6.QtWidgets import QFrame

from app.pages.crons.run_strip import run_look
from app.pipeline.page import PipelinePage
from app.text.expectation_words import verdict_in_words
from engine.api import crons
from engine.api.crons import CronRun, RunOpinion
from widgets.parts import Glyph, button, label, named, row
from widgets.theme import Space


class VerdictBar(QFrame):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._page = page
        self._job_id, self._started_at = "", 0.0
        self.setProperty("role", "bar")
        self._glyph = Glyph("question-fill", "warn")
        self.words = named("Verdict", label(wrap=True))
        self._fine = button("This was fine", partial(self._mark, "fine"), icon="thumbs-up")
        self._failed = button("This failed", partial(self._mark, "failed"), icon="thumbs-down")
        self._unmark = button("Take back", partial(self._mark, None), icon="arrow-counter-clockwise")
        for each in (self._fine, self._failed):
            each.setToolTip("This holds for the job's like runs too.")
        parts = row(self._glyph, self.words, self._fine, self._failed, self._unmark, margins=(Space.M, 6))
        parts.setStretch(1, 1)
        self.setLayout(parts)
        self.hide()

    def show_run(self, job_id: str, run: CronRun) -> None:
        self._job_id, self._started_at = job_id, run.started.at
        may_mark, is_suspect = run.can_be_marked and not self._page.read_only, run.status == "suspect"
        self.setVisible(run.can_be_marked or is_suspect)
        self._glyph.set(*run_look(run))
        self.words.setText(verdict_in_words(run))
        self._fine.setVisible(may_mark and is_suspect and not run.marked)
        self._failed.setVisible(may_mark and not is_suspect and not run.marked)
        self._unmark.setVisible(may_mark and bool(run.marked))

    def _mark(self, opinion: RunOpinion | None) -> None:
        page = self._page
        mark = partial(crons.mark_run, page.api, self._job_id, self._started_at, opinion)
        page.background.run(mark, lambda _: page.reload())
