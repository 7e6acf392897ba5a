"""The view of one past chat: its tool calls, to tick and to save under a name."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from app.common.actions import action
from app.common.background import Background
from app.pages.routines.fields import CheckpointField, TextBox
from app.pipeline.inspector import InspectorSection, notice
from app.shell.page import Page
from app.text.words import count, relative
from engine.api import past_chats, routines
from engine.api.past_chats import ChatCalls, PastCall
from engine.api.routines import Checkpoint, SavedRoutine
from engine.errors import explain
from widgets.checklist import Checklist, ChecklistEntry
from widgets.notices import Banners
from widgets.panes import Panes
from widgets.parts import ElidedLabel, button, column, frame, label, named, row, scrolled
from widgets.theme import Space

_OUTCOMES = {
    "done": ("done", "Done"),
    "failed": ("error", "Failed"),
    "denied": ("blocked", "Denied"),
    "unfinished": ("cancelled", "No result"),
}


class ChatView(QWidget):
    opened = Signal()
    """Another chat is shown, or none."""
    saved = Signal(str)
    """With the new routine's id."""

    def __init__(self, page: Page, writer: Background) -> None:
        super().__init__()
        self._page, self._writer = page, writer
        self.is_in_front = False
        self.shown: ChatCalls | None = None
        self._checkpoints: dict[int, Checkpoint] = {}
        self.calls = Checklist("Tool calls")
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
        return self.shown is not None and self.is_in_front

    @property
    def can_save(self) -> bool:
        return self.showing and bool(self.calls.ticked) and not self._page.read_only

    def open(self, chat_id: str, naming: bool = False) -> None:
        def failed(error: Exception) -> None:
            self.shown = None
            self.opened.emit()
            self._page.background.report(error)

        self._page.banners.dismiss("error")
        # The fields paint over secrets, and a click shows them.
        read = partial(past_chats.calls, self._page.api.revealing(), chat_id)
        self._page.background.run(read, partial(self._show, naming), failed, key="chat")

    @action("chat.tick", "Tick the calls that succeeded", icon="checks", when="showing")
    def tick_suggested(self) -> None:
        self.calls.set_ticked(_suggested(self.shown) if self.shown else [])

    @action("chat.untick", "Untick all calls", icon="square", when="showing")
    def untick(self) -> None:
        self.calls.set_ticked([])

    @action("chat.save", "Save the ticked calls as a routine", icon="floppy-disk", when="can_save")
    def save(self) -> None:
        if self.shown and self.can_save:
            ticked = self.calls.ticked
            checkpoints = {number: chosen for number, chosen in self._checkpoints.items() if number in ticked}
            name, chat_id, seen = self.name.text(), self.shown.chat.id, self.shown.version
            save = partial(routines.save, self._page.api, name, chat_id, ticked, checkpoints, seen=seen)
            self._writer.run(save, self._saved, lambda error: self.banners.post("save", explain(error)))

    def _saved(self, saved: SavedRoutine) -> None:
        routine, note = saved.details.routine, saved.details.secret_note
        self.banners.dismiss("save")
        self.saved.emit(routine.id)
        self._page.shell.toast(f"Saved {routine.name}.")
        if note:
            self._page.banners.post("secret", f"Saved {routine.name}. {note}", "warn")

    def _show(self, naming: bool, found: ChatCalls) -> None:
        self.shown, self._checkpoints = found, {}
        self._title.setText(found.chat.title)
        folder = f" · in {found.short_folder}" if found.folder else ""
        self._about.setText(f"{count(len(found.calls), 'tool call')} · {relative(found.chat.started)}{folder}")
        self.name.setText(found.free_name)
        self.banners.dismiss("save")
        if not found.calls:
            self.banners.post(
                "save", "This chat called no tool, so there is nothing to keep.", "accent", closable=False
            )
        self._details.setVisible(bool(found.calls))
        self.calls.show_entries([_entry(number, call) for number, call in enumerate(found.calls)], _suggested(found))
        self.opened.emit()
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
        parts: list[QWidget] = [ElidedLabel(f"Call {number}: {call.tool}", "title")]
        if call.inexact:
            parts.append(notice("bad", call.inexact))
        if call.obstacle:
            parts.append(notice("muted", call.obstacle))
        if call.holds_secret:
            parts.append(notice("warn", "It holds what looks like a secret, which a routine would keep."))
        if call.uses_model:
            parts.append(notice("accent", f"{call.tool} itself uses a model."))
        parts.append(InspectorSection("Arguments", TextBox("Arguments", call.args, "a.json", read_only=True)))
        if call.result:
            parts.append(InspectorSection("Result", TextBox("Result", call.result, read_only=True)))
        if not call.obstacle:
            field = CheckpointField(self._checkpoints.get(number, call.default_checkpoint))
            field.edited.connect(lambda: self._checkpoints.update({number: field.value()}))
            parts.append(field)
        self._details.setWidget(frame(column(*parts, None, spacing=Space.L, margins=Space.L)))


def _suggested(chat: ChatCalls) -> list[int]:
    return [number for number, call in enumerate(chat.calls) if call.suggested]


def _entry(number: int, call: PastCall) -> ChecklistEntry:
    status, words = _OUTCOMES[call.outcome]
    if call.obstacle or call.inexact:
        status, words = ("skipped", "Chat only") if call.obstacle else ("warning", "Not exact")
    return ChecklistEntry(f"{number} · {call.tool}", call.gist, status, words, not call.obstacle, call.asked)
