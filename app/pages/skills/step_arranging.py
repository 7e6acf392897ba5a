"""The commands that add, remove and move the steps of the skill on show."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint

from app.common.actions import action
from app.pages.skills.state import SkillsState
from app.pages.skills.step_dragging import StepDragging
from app.pipeline.page import PipelinePage
from engine.api import Api
from engine.api.skills import arranging
from engine.api.skills.arranging import StepsArranged
from widgets.dialogs import ask_text

_MENU = ("step.add_before", "step.add", "-", "step.earlier", "step.later", "-", "step.remove")
_MENTIONS = " The text refers to steps by number, and those numbers were left as they were."


class StepArranging:
    def __init__(self, page: PipelinePage, state: SkillsState) -> None:
        self._page, self._state, self.canvas = page, state, page.canvas
        self._working = False
        self._done: list[StepsArranged] = []
        """The changes to the skill on show, to undo."""
        self._to_select: int | None = None
        StepDragging(page.canvas, lambda: state.card_ids if self.can_arrange else []).dropped.connect(self._move)
        page.canvas.menu_requested.connect(self._show_menu)

    @property
    def can_arrange(self) -> bool:
        page, skill = self._page, self._state.shown
        is_there = skill is not None and bool(skill.workflow.steps) and self._state.shown_id == page.current
        return is_there and not (page.read_only or page.panel or (skill and skill.locked))

    @property
    def can_undo(self) -> bool:
        shown = self._state.shown
        return bool(self._done and shown and self._done[-1].digest_after == shown.text_digest and not self._page.panel)

    @property
    def _selected(self) -> int | None:
        ids = self._state.card_ids
        return next((ids.index(key) for key in self.canvas.selection if key in ids), None)

    def cards_drawn(self) -> None:
        """The selection follows the step that was moved or added."""
        if self._to_select is not None and self.can_undo:
            self.canvas.select(self._state.card_ids[self._to_select : self._to_select + 1])
        self._to_select = None

    @action("step.add", "Add a step", "Ins", "A", icon="plus", when="can_arrange", on="canvas")
    def add_after(self) -> None:
        assert self._state.shown
        self._add(len(self._state.shown.workflow.steps) if self._selected is None else self._selected + 1)

    @action("step.add_before", "Add a step before", "Shift+A", icon="plus", when="can_arrange", on="canvas")
    def add_before(self) -> None:
        self._add(self._selected or 0)

    @action("step.earlier", "Move the step earlier", "Alt+Left", "Alt+Up", when="can_arrange", on="canvas")
    def move_earlier(self) -> None:
        if index := self._selected:
            self._move(index, index - 1)

    @action("step.later", "Move the step later", "Alt+Right", "Alt+Down", when="can_arrange", on="canvas")
    def move_later(self) -> None:
        if (index := self._selected) is not None and index + 1 < len(self._state.card_ids):
            self._move(index, index + 1)

    @action("step.remove", "Remove the step", "Del", icon="trash", when="can_arrange", on="canvas")
    def remove(self) -> None:
        if (index := self._selected) is not None:
            self._change(partial(arranging.remove, *self._as_shown(), index), f"Removed step {index + 1}.", None)

    @action("step.undo", "Undo the change to the steps", "Ctrl+Z", when="can_undo", on="canvas")
    def undo(self) -> None:
        def undone(_: None) -> None:
            self._page.banners.dismiss("undo")
            self._page.reload()

        if self._done:
            work = partial(arranging.undo, self._page.api, self._state.shown_id, self._done.pop())
            self._page.background.run(work, undone)

    def _as_shown(self) -> tuple[Api, str, str]:
        assert self._state.shown
        return self._page.api, self._state.shown_id, self._state.shown.text_digest

    def _add(self, index: int) -> None:
        shown = self._as_shown()

        def add(words: str) -> None:
            self._change(partial(arranging.add, *shown, index, words), f"Added step {index + 1}.", index)

        ask_text(self._page, f"What does step {index + 1} do?", "Add", add)

    def _move(self, index: int, to: int) -> None:
        self._change(
            partial(arranging.move, *self._as_shown(), index, to), f"Step {index + 1} is now step {to + 1}.", to
        )

    def _change(self, work: Callable[[], StepsArranged], outcome: str, select: int | None) -> None:
        page = self._page

        def done(arranged: StepsArranged) -> None:
            self._working, self._to_select = False, select
            self._done.append(arranged)
            text = outcome + _MENTIONS if arranged.mentions_numbers else outcome
            page.banners.post("undo", text, "accent", {"Undo": self.undo})
            self.canvas.select([])
            page.reload()

        def failed(error: Exception) -> None:
            self._working = False
            page.background.report(error)
            page.reload()

        if unsaved := page.unfinished_work():
            page.complain(unsaved)
        elif not self._working:
            self._working = True
            page.background.run(work, done, failed)

    def _show_menu(self, where: QPoint) -> None:
        if self.can_arrange:
            self._page.commands.menu(*(("step.add",) if self._selected is None else _MENU)).popup(where)
