"""The shared state of the Routines page: the open routine, its chosen step, and the method that sends an edit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from PySide6.QtCore import QObject, Signal

from app.common.background import Background
from app.common.unsaved import UnsavedCopy, UnsavedWork
from app.pipeline.canvas import PipelineCanvas
from app.shell.page import Page
from engine.api.routines import Routine, RoutineDetails, RoutineStep
from engine.errors import explain
from widgets.notices import Banners

RoutineEdit = partial[Any]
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
        self._unanswered: list[tuple[str, RoutineEdit]] = []
        """The edits that the engine may not have yet, each with its routine's name."""
        UnsavedWork(self, self._copy_of_unanswered)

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
        sent = self.routine.name, edit

        def done(_: object) -> None:
            self._unanswered.remove(sent)
            then()

        def failed(error: Exception) -> None:
            self._unanswered.remove(sent)
            (refused or self._show_refusal)(error)

        self.banners.dismiss("edit")
        self._unanswered.append(sent)
        self.writer.run(partial(edit, self.page.api, self.routine.id), done, failed)
        self.changed.emit()

    def point_at(self, step_id: str) -> None:
        self.canvas.select([step_id])
        self.canvas.reveal(step_id)

    def _copy_of_unanswered(self) -> UnsavedCopy | None:
        edits = [
            {"routine": name, "change": getattr(edit.func, "name", "").rpartition(".")[2], **edit.keywords}
            for name, edit in self._unanswered
        ]
        text = msgspec.json.format(msgspec.json.encode(edits)).decode()
        return UnsavedCopy("Changes to routines", ".json", text) if edits else None

    def _show_refusal(self, error: Exception) -> None:
        self.banners.post("edit", explain(error))
