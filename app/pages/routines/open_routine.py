"""The shared state of the Routines page: the open routine, its chosen step, and the method that sends an edit."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from app.common.background import Background
from app.pipeline.canvas import PipelineCanvas
from app.shell.page import Page
from engine.api import Api
from engine.api.routines import Routine, RoutineDetails, RoutineStep
from engine.errors import explain
from widgets.notices import Banners

RoutineEdit = Callable[[Api, str], object]
"""A use case that takes a routine's id, with its other arguments filled in."""


class OpenRoutine(QObject):
    """What the routine's view, its inspector and its replays share."""

    changed = Signal()
    """A change is on its way to the engine, so the routines are to be read again."""

    def __init__(self, page: Page, writer: Background) -> None:
        super().__init__(page)
        self.page, self.writer = page, writer
        self.banners, self.canvas = Banners(), PipelineCanvas("Steps")
        self.details: RoutineDetails | None = None
        """Its `routine` is unmasked, for editing. Show the words of its `steps` instead."""
        self.is_in_front = True
        """False while the page shows past chats."""

    @property
    def shown(self) -> RoutineDetails:
        assert self.details
        return self.details

    @property
    def routine(self) -> Routine:
        return self.shown.routine

    @property
    def step(self) -> RoutineStep | None:
        chosen = self.canvas.selection[:1]
        return next((step for step in self.routine.steps if step.id in chosen), None) if self.details else None

    @property
    def step_number(self) -> int:
        return self.routine.steps.index(self.step)

    @property
    def showing(self) -> bool:
        return self.details is not None and self.is_in_front

    @property
    def can_edit(self) -> bool:
        return self.showing and not self.page.read_only

    def change(
        self,
        edit: RoutineEdit,
        refused: Callable[[Exception], object] | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """Send an edit to the engine. Without `refused`, a refusal goes to a banner above the steps."""
        self.banners.dismiss("edit")
        self.writer.run(partial(edit, self.page.api, self.routine.id), lambda _: then(), refused or self._show_refusal)
        self.changed.emit()

    def point_at(self, step_id: str) -> None:
        self.canvas.select([step_id])
        self.canvas.reveal(step_id)

    def _show_refusal(self, error: Exception) -> None:
        self.banners.post("edit", explain(error))
