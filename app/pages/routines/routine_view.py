"""One routine: its steps as a thread of cards, and all that can be done to it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.routines.fields import review_dialog
from app.pages.routines.inspector import RoutineInspector
from app.pages.routines.replays import Replays
from app.pipeline.canvas import PipelineCanvas
from app.viewer.window import ValueWindow
from engine.errors import Conflict, explain
from engine.flow.model import Flow
from engine.importers.taskreel import was_imported
from engine.nodes.steps.dependencies import sources_of
from engine.nodes.steps.permission import blocked_steps
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.routines import edits
from engine.routines.words import gist, review_of
from engine.storage.redact import redact
from widgets.canvas import Card
from widgets.dialogs import ask_text, confirm
from widgets.notices import Banners
from widgets.panes import Panes
from widgets.parts import ElidedLabel, StatusPill, button, column, frame, icon_button, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.routines.page import RoutinesPage

_ICONS = {"terminal": "terminal-window", "execute_code": "code", "write_file": "file-plus", "read_file": "file-text"}
_STEP_MENU = ("replay.here", "-", "step.earlier", "step.later", "step.remove")


class RoutineView(QWidget):
    MENU = (
        "replay.run",
        "replay.resume",
        "-",
        "routine.allow",
        "routine.convert",
        "routine.chat",
        "-",
        "routine.restore",
        "routine.rename",
        "routine.delete",
    )

    def __init__(self, page: "RoutinesPage") -> None:
        super().__init__()
        self.page = page
        self.shown: Routine | None = None
        self._waiting: list[int] = []
        self._cards: object = None
        self.banners, self.canvas = Banners(), PipelineCanvas("Steps")
        page.commands.bind(self)
        self.replays = Replays(self)
        self.inspector = RoutineInspector(self)
        self._title, self.status = ElidedLabel(role="title"), StatusPill()
        self._start = button("Replay", self.replays.start, "primary", "play-fill")
        self._stop = button("Stop", self.replays.stop, "danger", "stop-fill")
        self._more = icon_button("dots-three", "More for this routine", self._show_menu)
        self._convert = button("Convert to flow", self.convert, "quiet", "flow-arrow")
        self._convert.setHidden(page.read_only)
        tools = (self._convert, self._more, self._start, self._stop)
        header = row(self._title, self.status, None, *tools, margins=(Space.L, Space.S))
        middle = column(header, self.banners, self.canvas, spacing=0)
        self.setLayout(column(Panes("routine", (frame(middle), 0), (self.inspector, 330))))
        self.canvas.selection_changed.connect(self.refresh)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.activated.connect(self._edit_step)
        self.canvas.menu_requested.connect(
            lambda at, _: page.commands.menu(*(_STEP_MENU if self.step else self.MENU)).popup(at)
        )

    @property
    def routine(self) -> Routine:
        assert self.shown
        return self.shown

    @property
    def step(self) -> RoutineStep | None:
        chosen = self.canvas.selection[:1]
        return next((step for step in self.shown.steps if step.id in chosen), None) if self.shown else None

    @property
    def number(self) -> int:
        return self.routine.steps.index(self.step)

    @property
    def showing(self) -> bool:
        return self.shown is not None and not self.page.on_chats

    @property
    def can_edit(self) -> bool:
        return self.showing and not self.page.read_only

    @property
    def has_step(self) -> bool:
        return self.can_edit and self.step is not None

    @property
    def needs_review(self) -> bool:
        return self.can_edit and bool(self._waiting)

    @property
    def has_chat(self) -> bool:
        return self.showing and bool(self.routine.chat) and not was_imported(self.routine)

    def show_routine(self, routine: Routine | None) -> None:
        switched = not (routine and self.shown and routine.id == self.shown.id)
        self.shown = routine
        alive = {step.id for known in self.page.listing.shelf.routines for step in known.steps}
        for step_id in self.inspector.forms.keys() - alive:
            self.inspector.drop_form(step_id)
        if routine is None:
            return
        waiting = self.page.listing.waiting[routine.id]
        if switched or waiting != self._waiting:
            self._waiting = waiting
            self.banners.dismiss("review", "edit")
        if waiting and not self.page.read_only and not self.banners.text("review"):
            origin = "An agent saved this routine. " if routine.by_agent else ""
            text = f"{origin}Its blocked tools don't run until you allow them."
            self.banners.post("review", text, "warn", {"Review": self.review}, closable=False)
        self.replays.follow(switched)
        self.refresh()

    def enter(self) -> None:
        self.canvas.setFocus()

    def point_at(self, step_id: str) -> None:
        self.canvas.select([step_id])
        self.canvas.reveal(step_id)

    def refresh(self) -> None:
        if self.shown is None:
            return
        self.draw()
        cards = self.canvas.board.cards
        if changed := {key: state for key, state in self.replays.states().items() if state != cards[key].state}:
            self.canvas.show_states(changed)
        self.replays.tell()
        self.inspector.refresh()
        self._title.setText(self.routine.name)
        self.status.set(*self.replays.standing())
        self._start.setVisible(not self.replays.running and not self.page.read_only)
        self._stop.setVisible(self.replays.can_stop)
        self.page.commands.refresh()

    def draw(self) -> None:
        unsaved = self.unsaved_steps()
        if self._cards != (shown := (self.routine, self._waiting, unsaved)):
            self._cards = shown
            cards = [[self._card(number, step, step.id in unsaved)] for number, step in enumerate(self.routine.steps)]
            self.canvas.show_thread(self.routine.id, cards)

    def unsaved_steps(self) -> list[str]:
        forms = self.inspector.forms
        return [step.id for step in self.routine.steps if step.id in forms and forms[step.id].dirty]

    def unfinished_work(self) -> str:
        dirty = any(form.dirty for form in self.inspector.forms.values())
        return f"{'Your edit of a step is not saved. ' * dirty}{self.replays.unfinished_work()}".strip()

    def change(
        self,
        edit: Callable[[Routine], Routine],
        refused: Callable[[str], object] | None = None,
        then: Callable[[], object] | None = None,
    ) -> None:
        """Edits what is stored by the time the writer gets to it, so that quick edits build on each other."""
        keeper, routine_id = self.page.keeper, self.routine.id

        def write() -> None:
            stored = keeper.find(routine_id)
            keeper.update(stored, edit(stored))

        def failed(error: Exception) -> None:
            (refused or partial(self.banners.post, "edit"))(redact(explain(error)))

        self.banners.dismiss("edit")
        self.page.writer.run(write, lambda _: then and then(), failed)
        self.page.reload()

    @action("routine.allow", "Review and allow its blocked tools…", icon="shield-check", when="needs_review")
    def review(self) -> None:
        routine, page = self.routine, self.page

        def allow() -> None:
            page.writer.run(lambda: page.keeper.allow(routine))

        text = "These tools are blocked by default. Once allowed, these calls also run unattended, and for an agent."
        review = review_of(routine, page.listing.waiting[routine.id])
        dialog = review_dialog(self, f"Allow {routine.name}?", text, "Allow", review)
        dialog.accepted.connect(allow)
        dialog.finished.connect(lambda: page.reload())

    @action("routine.convert", "Convert to flow…", icon="flow-arrow", when="can_edit")
    def convert(self) -> None:
        routine, page = self.routine, self.page

        def make(allowed: bool) -> Flow:
            flow = page.keeper.to_flow(routine)
            if allowed:
                page.keeper.allow_flow(routine, flow)
            return flow

        def go(allowed: bool) -> None:
            page.writer.run(partial(make, allowed), lambda flow: page.shell.go("flows", flow.id))

        def ask(blocked: list[int]) -> None:
            if not blocked:
                go(False)
                return
            text = "The flow gets the same steps, checkpoints and parameters. May it make these calls, also unattended?"
            title, review = f"Convert {routine.name} to a flow?", review_of(routine, blocked)
            dialog = review_dialog(self, title, text, "Convert and allow", review)
            dialog.accepted.connect(partial(go, True))
            convert_only = button("Convert only", dialog.reject)
            convert_only.clicked.connect(lambda: go(False))
            dialog.buttons.insertWidget(2, convert_only)

        page.writer.run(partial(blocked_steps, page.workspace, routine), ask)

    @action("routine.chat", "Show the chat that it came from", icon="chat-circle", when="has_chat")
    def show_chat(self) -> None:
        self.page.show_target(f"chat:{self.routine.chat}")

    @action("routine.rename", "Rename…", "F2", icon="pencil-simple", when="can_edit")
    def rename(self) -> None:
        def name(text: str) -> None:
            self.change(lambda routine: replace(routine, name=text))

        ask_text(self, "Rename the routine", "Rename", name, self.routine.name)

    @action("routine.delete", "Delete…", icon="trash", when="can_edit")
    def delete(self) -> None:
        routine, page = self.routine, self.page

        def remove() -> None:
            page.writer.run(lambda: page.keeper.delete(routine), lambda _: page.reload())

        text = "It can be restored for 30 days. The chat that it came from stays, and so do flows converted from it."
        confirm(self, f"Delete {routine.name}?", text, "Delete", remove, danger=True)

    @action("step.save", "Save this step", "Ctrl+S", icon="floppy-disk", when="has_step")
    def save_step(self) -> None:
        self.inspector.save_step()

    @action(
        "step.earlier", "Move this step earlier", "Alt+Left", "Alt+Up", icon="arrow-left", when="has_step", on="canvas"
    )
    def move_earlier(self) -> None:
        self._change_step(lambda routine, number: edits.move_step(routine, number, max(number - 1, 0)))

    @action(
        "step.later", "Move this step later", "Alt+Right", "Alt+Down", icon="arrow-right", when="has_step", on="canvas"
    )
    def move_later(self) -> None:
        self._change_step(lambda routine, n: edits.move_step(routine, n, min(n + 1, len(routine.steps) - 1)))

    @action("step.remove", "Remove this step…", "Delete", icon="trash", when="has_step", on="canvas")
    def remove_step(self) -> None:
        step = self.routine.steps[self.number]
        remove = partial(self._change_step, edits.remove_step, step)
        confirm(self, f"Remove step {self.number}?", gist(step.args), "Remove", remove, danger=True)

    def fix_values(self) -> None:
        step = self.routine.steps[self.number]
        text = "It will send what the chat sent, also when the steps before it give something else."
        confirm(
            self,
            f"Keep the values of step {self.number} fixed?",
            text,
            "Keep fixed",
            partial(self._change_step, edits.fix_values, step),
        )

    def _change_step(self, edit: Callable[[Routine, int], Routine], step: RoutineStep | None = None) -> None:
        chosen = step or self.step

        def change(routine: Routine) -> Routine:
            if chosen not in routine.steps:
                raise Conflict("That step was changed meanwhile. Look at it again.")
            return edit(routine, routine.steps.index(chosen))

        self.change(change)

    def _card(self, number: int, step: RoutineStep, unsaved: bool) -> Card:
        blocked = "Blocked until you allow it." if number in self._waiting else ""
        return Card(
            step.id,
            f"{number} · {step.tool}",
            subtitle=redact(str(step.checkpoint)),
            icon=_ICONS.get(step.tool, "globe" if step.tool.startswith("web_") else "wrench"),
            tone="purple" if step.uses_model else "teal",
            body=gist(step.args),
            problem=redact(step.flaw) or blocked,
            problem_tone="bad" if step.flaw else "warn",
            mark="not saved" if unsaved else "uses a model" if step.uses_model else self._sources_of(step),
        )

    def _sources_of(self, step: RoutineStep) -> str:
        if not (sources := set(sources_of(step.dependencies))):
            return ""
        if len(sources) > 1:
            return f"uses {len(sources)} steps"
        return next(f"uses step {number}" for number, other in enumerate(self.routine.steps) if other.id in sources)

    def _clicked(self, step_id: str, key: str) -> None:
        run = self.replays.run
        if run and step_id in run.nodes and run.questions(step_id) and key:
            self.replays.answer(key)
        elif run and key.startswith("port:"):
            ValueWindow(self, run.setup.flow.nodes[step_id].title, lambda: run.outputs(step_id)["text"])

    def _edit_step(self) -> None:
        if form := self.inspector.form:
            form.setFocus()

    def _show_menu(self) -> None:
        self.page.commands.menu(*self.MENU).popup(self._more.mapToGlobal(QPoint(0, self._more.height())))
