"""One chat's tool calls, to tick and to save under a name."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QWidget

from app.common.actions import action
from app.pages.routines.fields import CheckpointField, TextBox
from app.pipeline.inspector import InspectorSection, notice
from app.text.words import count, relative
from engine.errors import explain
from engine.nodes.steps.checkpoints import Checkpoint, default_checkpoint
from engine.nodes.steps.routine import Routine, uses_model
from engine.routines.transcript import ChatTranscript, RecordedCall, read_transcript
from engine.routines.words import gist, holds_secret, name_for, secret_note, short_folder
from engine.storage.files import pretty_json
from engine.storage.redact import redact
from widgets.notices import Banners
from widgets.panes import Panes
from widgets.parts import ElidedLabel, button, column, frame, label, named, row, scrolled
from widgets.theme import Space
from widgets.tick_thread import Knot, TickThread

if TYPE_CHECKING:
    from app.pages.routines.page import RoutinesPage

_OUTCOMES = {
    "done": ("done", "Done"),
    "failed": ("error", "Failed"),
    "denied": ("blocked", "Denied"),
    "unfinished": ("cancelled", "No result"),
}


class ChatView(QWidget):
    def __init__(self, page: "RoutinesPage") -> None:
        super().__init__()
        self._page = page
        self.shown: ChatTranscript | None = None
        self._checkpoints: dict[int, Checkpoint] = {}
        self.calls = TickThread("Tool calls")
        page.commands.bind(self)
        self.banners = Banners()
        self._title, self._about, self._tally = (
            ElidedLabel(role="title"),
            ElidedLabel(role="muted"),
            label(role="muted"),
        )
        self.name = named("Name of the routine", QLineEdit(placeholderText="Name of the routine", maxLength=41))
        self._save = button("Save as routine", self.save, "primary", "floppy-disk")
        self._details = scrolled(QWidget())
        self._details.setMinimumWidth(260)
        heading = column(self._title, self._about, spacing=2, margins=(Space.L, Space.S))
        foot = row(self._tally, self.name, self._save, spacing=Space.M, margins=(Space.L, Space.M))
        middle = column(heading, self.calls, self.banners, foot, spacing=0)
        self.setLayout(column(Panes("routine-chat", (frame(middle), 0), (self._details, 330))))
        self.setFocusProxy(self.calls)
        self.name.returnPressed.connect(self.save)
        self.calls.moved.connect(self._inspect)
        self.calls.ticks_changed.connect(self._ticked)

    @property
    def showing(self) -> bool:
        return self.shown is not None and self._page.on_chats

    @property
    def can_save(self) -> bool:
        return self.showing and bool(self.calls.ticked) and not self._page.read_only

    def open(self, chat_id: str, naming: bool = False) -> None:
        def read() -> tuple[ChatTranscript, list[Knot]]:
            thread = read_transcript(self._page.workspace.home, chat_id)
            return thread, [_knot(number, call) for number, call in enumerate(thread.calls)]

        def failed(error: Exception) -> None:
            self.shown = None
            self._page.show_face()
            self._page.background.report(error)

        self._page.banners.dismiss("error")
        self._page.background.run(read, partial(self._show, naming), failed, key="chat")

    @action("chat.tick", "Tick the calls that succeeded", icon="checks", when="showing")
    def tick_suggested(self) -> None:
        self.calls.set_ticked(self.shown.suggested if self.shown else [])

    @action("chat.untick", "Untick all calls", icon="square", when="showing")
    def untick(self) -> None:
        self.calls.set_ticked([])

    @action("chat.save", "Save the ticked calls as a routine", icon="floppy-disk", when="can_save")
    def save(self) -> None:
        if self.shown and self.can_save:
            save = partial(
                self._page.keeper.save, self.name.text(), self.shown, self.calls.ticked, {**self._checkpoints}
            )
            self._page.writer.run(save, self._saved, lambda error: self.banners.post("save", redact(explain(error))))

    def _saved(self, routine: Routine) -> None:
        self.banners.dismiss("save")
        self._page.show_target(routine.id)
        self._page.shell.toast(f"Saved {routine.name}.")
        if note := secret_note(routine):
            self._page.banners.post("secret", f"Saved {routine.name}. {note}", "warn")

    def _show(self, naming: bool, found: tuple[ChatTranscript, list[Knot]]) -> None:
        thread = self.shown = found[0]
        self._checkpoints = {}
        self._title.setText(thread.chat.title)
        folder = f" · in {redact(short_folder(thread.folder))}" if thread.folder else ""
        self._about.setText(f"{count(len(thread.calls), 'tool call')} · {relative(thread.chat.started)}{folder}")
        self.name.setText(name_for(thread.chat.title, {routine.name for routine in self._page.listing.shelf.routines}))
        self.banners.dismiss("save")
        if not thread.calls:
            self.banners.post(
                "save", "This chat called no tool, so there is nothing to keep.", "accent", closable=False
            )
        self._details.setVisible(bool(thread.calls))
        self.calls.show_knots(found[1], thread.suggested)
        self._page.chats.select(thread.chat.id)
        self._page.show_face()
        if naming:
            self.name.selectAll()
            self.name.setFocus()

    def _ticked(self) -> None:
        self._tally.setText(f"{count(len(self.calls.ticked), 'step')} ticked")
        self._save.setEnabled(self.can_save)
        self._page.commands.refresh()

    def _inspect(self, number: int) -> None:
        assert self.shown
        call = self.shown.calls[number]
        notes = {
            call.inexact: "bad",
            call.obstacle: "muted",
            "It holds what looks like a secret, which a routine would keep." * holds_secret(call.args): "warn",
            f"{call.tool} itself uses a model." * uses_model(call.tool): "accent",
        }
        parts: list[QWidget] = [ElidedLabel(f"Call {number}: {call.tool}", "title")]
        parts += [notice(tone, text) for text, tone in notes.items() if text]
        parts.append(
            InspectorSection("Arguments", TextBox("Arguments", pretty_json(call.args).decode(), "a.json", True))
        )
        if call.result:
            parts.append(InspectorSection("Result", TextBox("Result", call.result, read_only=True)))
        if not call.obstacle:
            field = CheckpointField(self._checkpoints.get(number, default_checkpoint(call.tool)))
            field.edited.connect(lambda: self._checkpoints.update({number: field.value()}))
            parts.append(field)
        self._details.setWidget(frame(column(*parts, None, spacing=Space.L, margins=Space.L)))


def _knot(number: int, call: RecordedCall) -> Knot:
    status, words = _OUTCOMES[call.outcome]
    if call.obstacle or call.inexact:
        status, words = ("skipped", "Chat only") if call.obstacle else ("warning", "Not exact")
    heading = redact(call.asked)[:300].strip()
    return Knot(f"{number} · {call.tool}", gist(call.args), status, words, not call.obstacle, heading)
