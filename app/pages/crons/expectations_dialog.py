"""The dialog in which a job's owner says what must hold for it to count as working."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from app.common.background import Background
from app.pipeline.page import PipelinePage
from engine.api import crons
from engine.api.crons import Expectations
from widgets.dialogs import Dialog
from widgets.parts import column, label, named, row
from widgets.theme import Space


class ExpectationsDialog(Dialog):
    def __init__(self, page: PipelinePage, job_id: str, expected: Expectations) -> None:
        self._page, self._job_id = page, job_id
        answer = _field("Expression", expected.answer, "'Pushed' in answer")
        file = _field("File", expected.file, "~/backups/latest.tar.gz")
        file_within = _time_field("Changed within", expected.file_within, "1 d")
        success_within = _time_field("Longest time between successes", expected.success_within, "26 h")
        self._shown = {field: field.text() for field in (answer, file, file_within, success_within)}
        self.fault = label(role="bad", wrap=True)
        self.fault.hide()
        parts = column(
            label("Leave empty what does not matter.", "muted"),
            column(label("Each answer meets this expression"), answer, spacing=Space.XS),
            column(label("This file is fresh"), row(file, label("within", "muted"), file_within), spacing=Space.XS),
            column(label("It succeeds at least every"), row(success_within, None), spacing=Space.XS),
            spacing=Space.M,
        )
        super().__init__(page, "What do you expect of this job?", parts, self.fault, verb="Save", width=520)
        self._background = Background(self, self._say, threads=1)
        self.submit = self._save
        answer.setFocus()

    def _save(self) -> None:
        # What was not edited is not sent, since it may have been shown masked.
        edits = [None if field.text() == shown else field.text() for field, shown in self._shown.items()]
        self._background.run(partial(crons.expect, self._page.api, self._job_id, *edits), self._saved)

    def _saved(self, _: Expectations) -> None:
        self.accept()
        self._page.reload()

    def _say(self, fault: str) -> None:
        self.fault.setText(fault)
        self.fault.show()


def _field(name: str, text: str, example: str) -> QLineEdit:
    return named(name, QLineEdit(text, placeholderText=f"Such as {example}"))


def _time_field(name: str, text: str, example: str) -> QLineEdit:
    field = _field(name, text, example)
    field.setFixedWidth(120)
    return field
