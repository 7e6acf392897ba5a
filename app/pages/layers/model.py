"""The state of the Layers page: the last survey, what is chosen, and the change that is under way."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from app.common.background import Background
from app.shell.page import Page
from engine.api.layers import survey
from engine.api.layers.changes import PreparedCandidate
from engine.api.layers.survey import EditedSkill, LayerDetail, LayersSurvey
from widgets.code.languages import prepare_colouring

_Answer = TypeVar("_Answer")


class LayersModel(QObject):
    target_chosen = Signal(str)
    change_started = Signal()
    surveyed = Signal(bool)
    """`found` is new. True if it follows the user's own change."""
    candidate_prepared = Signal()
    candidate_opened = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.api, self.read_only = page.api, page.read_only
        self.found = LayersSurvey()
        self.chosen = ""
        self.working = False
        self.open_path = ""
        """The candidate's file that is on show, which comes with each survey."""
        self.worker = Background(self, page.complain, threads=1)
        """Changes and the readings after them go through here, in order."""
        self._candidate_id = ""
        self._has_asked = False

    @property
    def detail(self) -> LayerDetail | None:
        return self.found.detail

    @property
    def edited_skill(self) -> EditedSkill | None:
        return next((skill for skill in self.found.edited if skill.id == self.found.chosen), None)

    @property
    def can_change(self) -> bool:
        return not self.read_only and not self.working

    def choose(self, target: str) -> None:
        """Show a layer, by its id or label, or an edited skill."""
        self.chosen, self._candidate_id = target, ""
        self.target_chosen.emit(target)
        self.reload()

    def open_candidate(self, candidate_id: str) -> None:
        """Show one of the chosen layer's candidates as it is now. With no id, the newest."""
        self._candidate_id = candidate_id
        self.change(lambda: None, lambda _: self.candidate_opened.emit())

    def reload(self) -> None:
        chosen = self.chosen

        def show(found: LayersSurvey) -> None:
            if chosen == self.chosen and not self.working:
                self._take(found, own_change=False)

        # The first is shown even if another has been asked for, which would take a round trip more.
        key, self._has_asked = "survey" if self._has_asked else "", True
        self.worker.run(partial(self._survey, chosen, self._candidate_id), show, key=key)

    def change(self, work: Callable[[], _Answer], then: Callable[[_Answer], object] | None = None) -> None:
        """Make one change, and show the layers as it left them."""
        chosen, candidate_id = self.chosen, self._candidate_id

        def done(answer: _Answer, found: LayersSurvey) -> None:
            if chosen != self.chosen:
                self.reload()
                return
            self._take(found, own_change=True)
            if then:
                then(answer)

        self._work(lambda: (work(), self._survey(chosen, candidate_id)), done)

    def prepare(self, work: Callable[[], PreparedCandidate]) -> None:
        """Prepare a candidate, and go to it."""

        def run() -> tuple[PreparedCandidate, LayersSurvey]:
            prepared = work()
            return prepared, self._survey(prepared.layer_id, prepared.candidate_id)

        def done(_: PreparedCandidate, found: LayersSurvey) -> None:
            self._take(found, own_change=True)
            self.candidate_prepared.emit()

        self._work(run, done)

    def _work(
        self, run: Callable[[], tuple[_Answer, LayersSurvey]], done: Callable[[_Answer, LayersSurvey], None]
    ) -> None:
        def finished(outcome: tuple[_Answer, LayersSurvey]) -> None:
            self.working = False
            done(*outcome)

        def failed(error: Exception) -> None:
            self.working = False
            self.worker.report(error)
            self.reload()

        if not self.working:
            self.working = True
            self.change_started.emit()
            self.worker.run(run, finished, failed)

    def _survey(self, chosen: str, candidate_id: str) -> LayersSurvey:
        found = survey.read(self.api.revealing(), chosen, candidate_id, self.open_path)
        for file in found.files.candidate.opened if found.files.candidate else ():
            prepare_colouring(file.path, "")
        return found

    def _take(self, found: LayersSurvey, own_change: bool) -> None:
        self.found, self.chosen = found, found.chosen
        self._candidate_id = found.detail.review.id if found.detail and found.detail.review else ""
        self.surveyed.emit(own_change)
