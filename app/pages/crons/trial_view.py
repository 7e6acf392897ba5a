"""The ways to try a job, and what the last trial of it gave."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.common.text_views import new_editor
from app.pages.crons.answer_tabs import AnswerTabs
from app.pipeline.page import PipelinePage
from app.text.cron_words import prompt_size
from app.text.words import duration
from engine.api.crons import JobTrial
from widgets.notices import EmptyState
from widgets.parts import Glyph, button, column, frame, label, row
from widgets.theme import Space, status_look

_INVITATION = (
    "See the exact prompt, run only the script, or run it all and deliver nothing. "
    "The job's schedule, counts and history stay as they are, and a paused job stays paused."
)
_BUSY = {"script": "Running the script…", "run": "Running, to deliver nothing…"}


class TrialView(QWidget):
    asked = Signal(str)
    """For this kind of trial."""
    stopped = Signal()

    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._shown: JobTrial | None = None
        self._buttons = {
            "prompt": button("Show the prompt", partial(self.asked.emit, "prompt"), icon="eye"),
            "script": button("Run the script", partial(self.asked.emit, "script"), icon="code"),
            "run": button("Run without delivering", partial(self.asked.emit, "run"), icon="flask"),
        }
        self._glyph, self.verdict = Glyph("info-fill", size=16), label(wrap=True)
        self._fill_in = button("Run it and fill in", partial(self.asked.emit, "prompt_with_script"))
        self.prompt, self.printed = new_editor("Prompt", read_only=True), new_editor("Script's output", read_only=True)
        self.report = AnswerTabs(page, {"Prompt": self.prompt, "Script's output": self.printed})
        summary = row(self._glyph, self.verdict, self._fill_in, margins=(Space.M, Space.S))
        summary.setStretch(1, 1)
        result = column(summary, spacing=0)
        result.addWidget(self.report, 1)
        self._idle = EmptyState("flask", "Try it safely", _INVITATION)
        self._busy = EmptyState("spinner-gap", "Trying", "", {"Stop": self.stopped.emit})
        self._result, self._faces = frame(result), QStackedWidget()
        for face in (self._idle, self._busy, self._result):
            self._faces.addWidget(face)
        layout = column(frame(row(*self._buttons.values(), None, margins=(Space.M, Space.S)), "bar"), spacing=0)
        layout.addWidget(self._faces, 1)
        self.setLayout(layout)

    def offer(self, kinds: dict[str, bool]) -> None:
        for kind, widget in self._buttons.items():
            widget.setEnabled(kinds[kind])

    def show_idle(self, obstacle: str) -> None:
        self._idle.text.setText(obstacle or _INVITATION)
        self._faces.setCurrentWidget(self._idle)

    def show_busy(self, kind: str) -> None:
        self._busy.title.setText(_BUSY.get(kind, "Building the prompt…"))
        self._faces.setCurrentWidget(self._busy)

    def show_trial(self, trial: JobTrial) -> None:
        self._faces.setCurrentWidget(self._result)
        if trial is self._shown:
            return
        self._shown = trial
        took = f"It took {duration(trial.seconds)}." if trial.kind in ("script", "run") else ""
        self._glyph.set(*status_look("ok" if trial.ok else "error"))
        self.verdict.setText(" ".join(filter(None, (trial.verdict, took, prompt_size(trial), *trial.answer.notes))))
        self._fill_in.setVisible(trial.ok and not trial.is_exact)
        self.prompt.set_text(trial.prompt or "", "prompt.md")
        self.printed.set_text(trial.script_output or "", "output.txt")
        adds_output = bool(trial.script_output) and trial.script_output not in (trial.answer.text, trial.answer.error)
        self.report.show_answer(trial.answer, "A trial", {self.prompt: bool(trial.prompt), self.printed: adds_output})
