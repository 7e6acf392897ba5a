"""The view of one routine: its steps as a row of cards, and all that can be done to it."""

from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.routines.fields import review_dialog
from app.pages.routines.inspector import RoutineInspector
from app.pages.routines.open_routine import OpenRoutine
from app.pages.routines.replays import Replays
from app.runs.results import open_result
from engine.api import routines
from engine.api.masking import redact
from engine.api.routines import CHECKPOINT_KINDS, RoutineDetails, RoutineReview, RoutineStep
from widgets.canvas import Card
from widgets.dialogs import ask_text, confirm
from widgets.panes import Panes
from widgets.parts import ElidedLabel, StatusPill, button, column, frame, icon_button, row
from widgets.theme import Space

_ICONS = {"terminal": "terminal-window", "execute_code": "code", "write_file": "file-plus", "read_file": "file-text"}
_CARD_HEIGHT = 170
_WIDTH_FOR_SCHEDULE, _WIDTH_FOR_CONVERT = 760, 920
_STEP_MENU = ("replay.here", "-", "step.earlier", "step.later", "step.remove")


class RoutineView(QWidget):
    MENU = (
        "replay.run",
        "replay.resume",
        "-",
        "routine.allow",
        "routine.schedule",
        "routine.convert",
        "routine.chat",
        "-",
        "routine.restore",
        "routine.rename",
        "routine.delete",
    )

    def __init__(self, current: OpenRoutine) -> None:
        super().__init__()
        page = self._page = current.page
        self.current, self.banners, self.canvas = current, current.banners, current.canvas
        self._drawn: object = None
        page.commands.bind(self)
        self.replays = Replays(current, self._is_ready_to_replay)
        self.inspector = RoutineInspector(current, self.replays)
        self._title, self.status = ElidedLabel(role="title"), StatusPill()
        self._start = button("Replay", self.replays.start, "primary", "play-fill")
        self._stop = button("Stop", self.replays.stop, "danger", "stop-fill")
        self._more = icon_button("dots-three", "More for this routine", self._show_menu)
        self._convert = button("Convert to flow", self.convert, "quiet", "flow-arrow")
        self._convert.setHidden(page.read_only)
        self._schedule = button("Schedule", self.schedule, "quiet", "calendar-plus")
        self._schedule.setHidden(page.read_only)
        tools = (self._convert, self._schedule, self._more, self._start, self._stop)
        header = row(self._title, self.status, None, *tools, margins=(Space.L, Space.S))
        middle = column(header, self.banners, self.canvas, spacing=0)
        self.setLayout(column(Panes("routine", (frame(middle), 0), (self.inspector, 330))))
        self.replays.changed.connect(self.show_replay)
        self.replays.history_read.connect(self.inspector.show_history)
        self.inspector.step_edited.connect(self.draw)
        self.inspector.form_closed.connect(self.refresh)
        self.inspector.form_closed.connect(self.enter)
        self.canvas.selection_changed.connect(self.refresh)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.activated.connect(self._edit_step)
        self.canvas.menu_requested.connect(
            lambda at, _: page.commands.menu(*(_STEP_MENU if current.step else self.MENU)).popup(at)
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        # They are in the menu too.
        self._schedule.setHidden(self._page.read_only or self.width() < _WIDTH_FOR_SCHEDULE)
        self._convert.setHidden(self._page.read_only or self.width() < _WIDTH_FOR_CONVERT)

    @property
    def can_edit(self) -> bool:
        return self.current.can_edit

    @property
    def has_step(self) -> bool:
        return self.can_edit and self.current.step is not None

    @property
    def needs_review(self) -> bool:
        return self.can_edit and bool(self.current.shown.summary.blocked_steps)

    @property
    def has_chat(self) -> bool:
        return self.current.showing and bool(self.current.routine.chat) and not self.current.routine.was_imported

    def show_routine(self, details: RoutineDetails | None) -> None:
        before, self.current.details = self.current.details, details
        if details is None or details == before:
            return
        waiting = details.summary.blocked_steps
        switched = before is None or before.routine.id != details.routine.id
        if switched or (before and waiting != before.summary.blocked_steps):
            self.banners.dismiss("review", "edit")
        if waiting and not self._page.read_only and not self.banners.text("review"):
            origin = "An agent saved this routine. " if details.routine.by_agent else ""
            text = f"{origin}Its blocked tools don't run until you allow them."
            self.banners.post("review", text, "warn", {"Review": self.review}, closable=False)
        if switched:
            self.replays.change_routine()
        self.refresh()

    def enter(self) -> None:
        self.canvas.setFocus()

    def refresh(self) -> None:
        if self.current.details is None:
            return
        self.draw()
        self._title.setText(self.current.routine.name)
        self.inspector.refresh()
        self.show_replay()

    def show_replay(self) -> None:
        """All that a replay changes. The routine itself is drawn already."""
        if self.current.details is None:
            return
        cards = self.canvas.board.cards
        if changed := {key: state for key, state in self.replays.states().items() if state != cards[key].state}:
            self.canvas.show_states(changed)
        self.replays.update_banner()
        self.inspector.show_notes()
        self.status.set(*self.replays.status())
        self._start.setVisible(not self.replays.running and not self._page.read_only)
        self._stop.setVisible(self.replays.can_stop)
        self.tell_chat()
        self._page.commands.refresh()

    def tell_chat(self) -> None:
        self._page.set_on_screen(self.replays.describe(self.current.step) if self.current.showing else None)

    def draw(self) -> None:
        details, unsaved = self.current.shown, self._unsaved_steps()
        if self._drawn != (details, unsaved):
            self._drawn = (details, unsaved)
            steps = enumerate(details.routine.steps)
            cards = [[_card(details, number, step.id in unsaved)] for number, step in steps]
            self.canvas.show_pipeline(details.routine.id, cards)

    def unfinished_work(self) -> str:
        return "Your edit of a step is not saved." if any(form.dirty for form in self.inspector.forms.values()) else ""

    @action("routine.allow", "Review and allow its blocked tools…", icon="shield-check", when="needs_review")
    def review(self) -> None:
        def allow(review: RoutineReview) -> None:
            self.current.writer.run(partial(routines.allow, self._page.api, review.routine_id, review.fingerprint))

        def ask(review: RoutineReview) -> None:
            text = (
                "These tools are blocked by default. Once allowed, these calls also run unattended, and for an agent."
            )
            dialog = review_dialog(self, f"Allow {review.name}?", text, "Allow", review.text)
            dialog.accepted.connect(partial(allow, review))
            dialog.finished.connect(lambda: self.current.changed.emit())

        read = partial(routines.review, self._page.api.revealing(), self.current.routine.id)
        self.current.writer.run(read, ask, key="review")

    @action("routine.schedule", "Schedule…", "Ctrl+Alt+S", icon="calendar-plus", when="can_edit")
    def schedule(self) -> None:
        from app.pages.routines.scheduling import RoutineScheduleDialog
        from engine.api.routines import scheduling

        routine_id = self.current.routine.id

        def ask(platforms: tuple[str, ...]) -> None:
            if self.current.showing and self.current.routine.id == routine_id:
                RoutineScheduleDialog(self, self.current, platforms)

        if self._is_ready_to_replay():
            self.current.writer.run(partial(scheduling.platforms, self._page.api), ask, key="schedule")

    @action("routine.convert", "Convert to flow…", icon="flow-arrow", when="can_edit")
    def convert(self) -> None:
        routine_id, page = self.current.routine.id, self._page

        def make_flow(allowed_fingerprint: str = "") -> None:
            make = partial(routines.to_flow, page.api, routine_id, allowed_fingerprint)
            self.current.writer.run(make, lambda flow: page.shell.go("flows", flow.id))

        def ask(review: RoutineReview) -> None:
            if not review.steps:
                make_flow()
                return
            text = "The flow gets the same steps, checkpoints and parameters. May it make these calls, also unattended?"
            dialog = review_dialog(self, f"Convert {review.name} to a flow?", text, "Convert and allow", review.text)
            dialog.accepted.connect(partial(make_flow, review.fingerprint))
            convert_only = button("Convert only", dialog.reject)
            convert_only.clicked.connect(lambda: make_flow())
            dialog.buttons.insertWidget(2, convert_only)

        self.current.writer.run(partial(routines.review, page.api.revealing(), routine_id, for_flow=True), ask)

    @action("routine.chat", "Show the chat that it came from", icon="chat-circle", when="has_chat")
    def show_chat(self) -> None:
        self._page.show_target(f"chat:{self.current.routine.chat}")

    @action("routine.rename", "Rename…", "F2", icon="pencil-simple", when="can_edit")
    def rename(self) -> None:
        def name(text: str) -> None:
            self.current.change(partial(routines.rename, name=text))

        ask_text(self, "Rename the routine", "Rename", name, self.current.routine.name)

    @action("routine.delete", "Delete…", icon="trash", when="can_edit")
    def delete(self) -> None:
        routine = self.current.routine

        def remove() -> None:
            self.current.writer.run(partial(routines.delete, self._page.api, routine.id))
            self.current.changed.emit()

        text = "It can be restored for 30 days. The chat that it came from stays, and so do flows converted from it."
        confirm(self, f"Delete {routine.name}?", text, "Delete", remove, danger=True)

    @action("step.save", "Save this step", "Ctrl+S", icon="floppy-disk", when="has_step")
    def save_step(self) -> None:
        self.inspector.save_step()

    @action(
        "step.earlier", "Move this step earlier", "Alt+Left", "Alt+Up", icon="arrow-left", when="has_step", on="canvas"
    )
    def move_earlier(self) -> None:
        self._shift_step(-1)

    @action(
        "step.later", "Move this step later", "Alt+Right", "Alt+Down", icon="arrow-right", when="has_step", on="canvas"
    )
    def move_later(self) -> None:
        self._shift_step(1)

    @action("step.remove", "Remove this step…", "Delete", icon="trash", when="has_step", on="canvas")
    def remove_step(self) -> None:
        details, number = self.current.shown, self.current.step_number
        remove = partial(self.current.change, partial(routines.remove_step, step=details.routine.steps[number]))
        confirm(self, f"Remove step {number}?", details.steps[number].gist, "Remove", remove, danger=True)

    def _shift_step(self, places: int) -> None:
        if step := self.current.step:
            self.current.change(partial(routines.shift_step, step=step, places=places))

    def _unsaved_steps(self) -> list[str]:
        forms = self.inspector.forms
        return [step.id for step in self.current.routine.steps if step.id in forms and forms[step.id].dirty]

    def _is_ready_to_replay(self) -> bool:
        """If it is not, this takes the user to what must be done first."""
        if unsaved := self._unsaved_steps():
            self.canvas.select(unsaved[:1])
            self._page.shell.toast("Save or discard your edit of this step first.")
            return False
        if self.needs_review:
            self.review()
            return False
        return True

    def _clicked(self, step_id: str, key: str) -> None:
        run = self.replays.run
        if run and step_id in run.nodes and run.questions(step_id) and key:
            self.replays.answer(key)
        elif run and key.startswith("port:"):
            open_result(self, self._page.api, run, step_id, "port:text")

    def _edit_step(self) -> None:
        if form := self.inspector.form:
            form.setFocus()

    def _show_menu(self) -> None:
        self._page.commands.menu(*self.MENU).popup(self._more.mapToGlobal(QPoint(0, self._more.height())))


def _checkpoint_in_words(step: RoutineStep) -> str:
    words, expected = CHECKPOINT_KINDS.get(step.checkpoint.kind, step.checkpoint.kind), step.checkpoint.expect
    return f"{words}: {redact(expected)}" if expected else words


def _card(details: RoutineDetails, number: int, unsaved: bool) -> Card:
    step, described = details.routine.steps[number], details.steps[number]
    blocked = "Blocked until you allow it." if number in details.summary.blocked_steps else ""
    if unsaved:
        mark = "not saved"
    elif step.uses_model:
        mark = "uses a model"
    elif len(described.sources) > 1:
        mark = f"uses {len(described.sources)} steps"
    else:
        mark = f"uses step {described.sources[0]}" if described.sources else "follows the clock" if step.dates else ""
    return Card(
        step.id,
        f"{number} · {step.tool}",
        subtitle=_checkpoint_in_words(step),
        icon=_ICONS.get(step.tool, "globe" if step.tool.startswith("web_") else "wrench"),
        tone="purple" if step.uses_model else "teal",
        body=described.gist,
        problem=described.flaw or blocked,
        problem_tone="bad" if described.flaw else "warn",
        mark=mark,
        height=_CARD_HEIGHT,
        idle="Not run",
    )
