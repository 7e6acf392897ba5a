"""The panel of the questions that runs wait on."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined
from app.pages.overview.panel import Panel
from app.shell import destination
from app.text.words import count, relative
from engine.api.overview import Subject
from widgets.dashboard.rows import Act, RowLook, SummaryList, SummaryRow

_ONE_ROW, _MORE_ROWS = 54, 124


class QuestionsPanel(Panel):
    """Hidden while none waits."""

    def __init__(self, acts: OverviewActs) -> None:
        self.list = SummaryList("Questions", QWidget())
        super().__init__("Waiting for you", "chat-circle-dots", self.list)
        self._acts = acts
        self.hide()

    def show_homes(self, homes: Combined) -> None:
        rows = []
        for home, asked in homes.each(lambda report: report.questions):
            run, question = asked.waiting.run, asked.waiting.question
            flow = Subject(asked.profile, "flow", run.flow_id, run.flow_name)
            detail = f"{homes.name_of(home, flow)} · {relative(run.started)}"
            text = question.text if question.kind == "ask" else f"Allow {question.text}"
            look = RowLook(text or question.title, "hand-palm-fill", "warn", detail=detail, is_strong=True)
            answer: dict[str, Act] = {"Answer": partial(self._acts.answer, home, asked)} if self._acts.allowed else {}
            show_run = partial(self._acts.open, home, flow, destination.flow(run.id))
            rows.append(SummaryRow(f"{home.place} {run.id} {question.id}", look, show_run, answer))
        self.list.show_rows(rows)
        self.list.setFixedHeight(_ONE_ROW if len(rows) == 1 else _MORE_ROWS)
        self.summary.setText(count(len(rows), "question"))
        self.setVisible(bool(rows))
