"""The chat with Hermes: the conversation, and the box that the user sends from."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame, QStackedWidget

from app.chat.composer import Composer
from app.chat.transcript import Question, Transcript
from app.common.background import Background
from engine.chat.events import (
    ChatEvent,
    ChatFailed,
    ChatToolCall,
    ContextUsed,
    Permission,
    Ready,
    Said,
    Titled,
    TurnEnded,
    Warned,
)
from engine.chat.session import ChatSession
from engine.storage.redact import redact
from widgets.notices import EmptyState
from widgets.parts import ElidedLabel, button, column, frame, icon_button, label, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_ENDINGS = {
    "cancelled": "Stopped.",
    "refusal": "Hermes declined to go on.",
    "max_tokens": "The answer was cut off at the model's limit.",
    "max_turn_requests": "Hermes reached its limit of steps for one message.",
}
_WELCOME = (
    "Ask for a flow, a change to one, or anything else that Hermes can do. "
    "What you send goes to the model that Hermes is set up with."
)


class ChatPanel(QFrame):
    needs_answer = Signal()

    def __init__(self, shell: "MainWindow", hide: Callable[[], None]) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self.setMinimumWidth(300)
        self._shell = shell
        self._background = Background(self, shell.complain)
        self.chat: ChatSession | None = None
        self.busy = False
        self.transcript = Transcript()
        self._stack = QStackedWidget()
        first = {"Discuss the open flow": self._discuss_flow}
        self._stack.addWidget(EmptyState("chat-circle-text", "Chat with Hermes", _WELCOME, first))
        self._stack.addWidget(self.transcript)
        self._model, self.state = ElidedLabel(role="small"), ElidedLabel(role="small")
        self.composer = Composer("Message to Hermes", "Message Hermes", least_lines=2, most_lines=12)
        self._send = button("Send", self.send, "primary")
        self._stop = button("Stop", self.stop, icon="stop-circle")
        self._routine = button("Save as routine", self.save_as_routine, "quiet", "repeat")
        self._new = icon_button("plus", "New chat", self.reset)
        self.title, self.context = ElidedLabel(role="strong"), label(role="small")
        self.title.setText("Chat")
        about = row(self._model, self.context)
        about.setStretch(0, 1)
        self._about = frame(about)
        self._about.hide()
        head = row(self.title, self._new, icon_button("x", "Hide the chat", hide))
        head.setStretch(0, 1)
        head.setContentsMargins(Space.M, 6, Space.S, 6)
        foot = row(self._routine, self.state, self._stop, self._send)
        foot.setStretch(1, 1)
        layout = column(
            frame(head, "bar"), self._stack, column(self._about, self.composer, foot, margins=Space.M), spacing=0
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.composer)
        self.composer.submitted.connect(self.send)
        self.composer.textChanged.connect(self._refresh)
        self.composer.dismissed.connect(lambda: self.stop() if self.busy else hide())
        self._refresh()

    def offer(self, draft: str) -> None:
        """Goes after whatever was typed already."""
        typed = self.composer.toPlainText()
        self.composer.moveCursor(QTextCursor.MoveOperation.End)
        self.composer.insertPlainText(f"\n\n{draft}" if typed.strip() else draft)
        self.composer.ensureCursorVisible()

    def send(self) -> None:
        text = self.composer.toPlainText().strip()
        if not text or self.busy or self._shell.read_only:
            return
        if self.chat is None:
            transcript = self.transcript
            self.chat = ChatSession(
                self._shell.workspace, lambda event: self._background.post(partial(self._hear, transcript, event))
            )
        self.busy = True
        self.state.setText("Working…" if self.chat.pid else "Starting Hermes…")
        self.transcript.add_own(text)
        self.composer.clear()
        self.chat.send(text)
        self._refresh()

    def stop(self) -> None:
        if self.chat and self.busy:
            self.state.setText("Stopping…")
            self.chat.cancel()

    def save_as_routine(self) -> None:
        if self.chat:
            self._shell.go("routines", f"chat:{self.chat.session_id}")

    def reset(self) -> None:
        """Hermes keeps the old conversation in its own history."""
        self.shut_down(wait=False)
        self._stack.removeWidget(self.transcript)
        self.transcript.deleteLater()
        self.transcript = Transcript()
        self._stack.addWidget(self.transcript)
        self.title.setText("Chat")
        self.context.clear()
        self._about.hide()
        self._refresh()
        self.setFocus()

    def shut_down(self, wait: bool = True) -> None:
        if self.chat:
            self.chat.close(wait)
        self.chat, self.busy = None, False

    def _discuss_flow(self) -> None:
        if (discuss := self._shell.go("flows").commands["flow.discuss"]).isEnabled():
            discuss.trigger()
        else:
            self._shell.toast("Open a flow that you can edit first.")

    def _hear(self, transcript: Transcript, event: ChatEvent) -> None:
        if transcript is not self.transcript or self.chat is None:
            return
        match event:
            case Ready():
                self._model.setText(event.model.partition(":")[2] or event.model)
                self._about.show()
                self.state.setText("Working…")
                if not event.resumed and transcript.answered:
                    transcript.add_note("Hermes started again, without what was said above.")
            case Titled():
                self.title.setText(redact(event.title))
            case ContextUsed():
                self.context.setText(f"Context {event.used / event.size:.0%} full")
                self.context.setToolTip(f"About {event.used:,} of {event.size:,} tokens")
            case Warned():
                transcript.add_note(event.message, "bad")
            case Said():
                transcript.add_words(event.text, event.thought)
            case ChatToolCall():
                transcript.add_tool(event)
            case Permission():
                transcript.add_question(Question(event, partial(self.chat.answer, event.id)))
                self.needs_answer.emit()
            case TurnEnded():
                self._end_turn(event.reason == "end_turn")
                if event.reason in _ENDINGS:
                    transcript.add_note(_ENDINGS[event.reason])
            case ChatFailed():
                self._end_turn(False)
                transcript.add_note(event.message, "bad")
                if event.unsent:
                    self.offer(event.unsent)

    def _end_turn(self, finished: bool) -> None:
        self.busy = False
        self.transcript.end_turn(finished)
        self._refresh()

    def _refresh(self) -> None:
        read_only, offers_routine = self._shell.read_only, not self.busy and self.transcript.used_tools
        self._stack.setCurrentIndex(1 if self.transcript.rows else 0)
        self._send.setVisible(not self.busy)
        self._send.setEnabled(not read_only and bool(self.composer.toPlainText().strip()))
        self._stop.setVisible(self.busy)
        self._new.setEnabled(bool(self.transcript.rows) and not self.busy)
        self._routine.setVisible(offers_routine)
        if not self.busy:
            hint = "" if offers_routine else "Enter sends, Shift+Enter adds a line"
            self.state.setText("This profile is open read-only." if read_only else hint)
