"""The chat panel: the conversation, and the box that the user sends from."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame, QStackedWidget

from app.chat.screen_chip import ScreenChip
from app.chat.transcript import PermissionCard, Transcript
from app.common.background import Background
from app.common.events import Subscriptions
from app.common.unsaved import UnsavedCopy, UnsavedWork
from app.text.on_screen import OnScreen
from engine.api import Api, ConnectionState, chat
from engine.errors import explain
from widgets.composer import Composer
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


_Arguments = ParamSpec("_Arguments")


class _Conversation:
    """One chat of the engine's. It is started by its first call, on the thread that makes all its calls in order."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.id = ""
        self.session_id = ""
        """Hermes' own id for it, once Hermes has started."""
        self.hermes_is_up = False
        self.last_message = ""
        self.last_attached: OnScreen | None = None

    def call(
        self,
        use_case: Callable[Concatenate[Api, str, _Arguments], None],
        /,
        *arguments: _Arguments.args,
        **options: _Arguments.kwargs,
    ) -> None:
        self.id = self.id or chat.start(self._api)
        use_case(self._api, self.id, *arguments, **options)


class ChatPanel(QFrame):
    needs_answer = Signal()

    def __init__(self, shell: "MainWindow", hide: Callable[[], None]) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self.setMinimumWidth(300)
        self._shell = shell
        self._background = Background(self, shell.complain, threads=1)
        self._subscriptions = Subscriptions(self._background)
        self._conversation: _Conversation | None = None
        self.busy = False
        self._on_screen: OnScreen | None = None
        self._failure: OnScreen | None = None
        """What Fix with Hermes has drafted a message about. It stays while the user looks elsewhere."""
        self._told: OnScreen | None = None
        """What Hermes has been sent last, and need not be sent again."""
        self._withheld: tuple[str, str] | None = None
        """The kind and id of the thing whose chip the user removed."""
        self.chip = ScreenChip()
        self.chip.removed.connect(self._withhold)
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
        below = column(self._about, self.chip, self.composer, foot, margins=Space.M)
        layout = column(frame(head, "bar"), self._stack, below, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.composer)
        self.composer.submitted.connect(self.send)
        self.composer.textChanged.connect(self._refresh)
        self.composer.dismissed.connect(lambda: self.stop() if self.busy else hide())
        UnsavedWork(self, self._unsent)
        self._listen()
        self._refresh()

    def offer(self, draft: str) -> None:
        """Put a draft in the message box, after whatever was typed already."""
        typed = self.composer.toPlainText()
        self.composer.moveCursor(QTextCursor.MoveOperation.End)
        self.composer.insertPlainText(f"\n\n{draft}" if typed.strip() else draft)
        self.composer.ensureCursorVisible()

    def show_screen(self, shown: OnScreen | None) -> None:
        """What the page shows now. It goes with the next message, unless the user removes its chip."""
        self._on_screen = shown
        self._refresh_chip()

    def offer_fix(self, failure: OnScreen) -> None:
        if failure.request_to_fix not in self.composer.toPlainText():
            self.offer(failure.request_to_fix)
        self._failure, self._withheld = failure, None
        self._refresh_chip()

    def send(self) -> None:
        text = self.composer.toPlainText().strip()
        if not text or self.busy or self._shell.read_only:
            return
        conversation = self._conversation = self._conversation or _Conversation(self._shell.api)
        # Hermes would take it for the arguments of a slash command.
        attached = None if text.startswith("/") else self.chip.shown
        message = f"{text}\n\n{attached.for_agent}" if attached else text
        conversation.last_message, conversation.last_attached = text, attached
        self._told = attached or self._told
        self.busy = True
        self.state.setText("Working…" if conversation.hermes_is_up else "Starting Hermes…")
        self.transcript.add_own(text, attached)
        self.composer.clear()

        def refused(error: Exception) -> None:
            if conversation is self._conversation:
                self._show_failure(conversation, chat.ChatFailed(explain(error), was_sent=False))

        self._background.run(lambda: conversation.call(chat.send, message), failed=refused)
        self._refresh()

    def stop(self) -> None:
        if (conversation := self._conversation) and self.busy:
            self.state.setText("Stopping…")
            self._background.run(lambda: conversation.call(chat.stop))

    def save_as_routine(self) -> None:
        if self._conversation:
            self._shell.go("routines", f"chat:{self._conversation.session_id}")

    def change_profile(self) -> None:
        """Start over in the window's new profile. The old chat ended with its connection."""
        self.shut_down()
        self._failure = None
        self._listen()
        self.reset()

    def reset(self) -> None:
        """Begin a new chat. Hermes keeps the old conversation in its own history."""
        if conversation := self._conversation:
            self._background.run(lambda: conversation.call(chat.close))
        self._conversation, self.busy = None, False
        self._told = self._withheld = None
        self._stack.removeWidget(self.transcript)
        self.transcript.deleteLater()
        self.transcript = Transcript()
        self._stack.addWidget(self.transcript)
        self.title.setText("Chat")
        self.context.clear()
        self._about.hide()
        self._refresh()
        self.setFocus()

    def shut_down(self) -> None:
        self._subscriptions.close()
        self._conversation, self.busy = None, False

    def _listen(self) -> None:
        api = self._shell.api
        self._subscriptions.listen(api, chat.ChatUpdated, self._hear)
        self._subscriptions.listen(api, ConnectionState, self._link_changed)
        # A mask could hide part of a command, so the transcript paints over secrets, and a click shows them.
        self._subscriptions.listen(api.revealing(), chat.ChatToolUsed, self._hear)

    def _unsent(self) -> UnsavedCopy | None:
        text = self.composer.toPlainText()
        return UnsavedCopy("your message to Hermes", ".txt", text) if text.strip() else None

    def _link_changed(self, link: ConnectionState) -> None:
        if link.engine_restarted and self._conversation:
            self._conversation = self._told = None
            self._end_turn(False)
            ended = "Clew restarted on the server, which ended this chat. Your next message begins a new one."
            self.transcript.add_note(ended, "bad")

    def _discuss_flow(self) -> None:
        if (discuss := self._shell.go("flows").commands["flow.discuss"]).isEnabled():
            discuss.trigger()
        else:
            self._shell.toast("Open a flow that you can edit first.")

    def _hear(self, event: chat.ChatUpdated | chat.ChatToolUsed) -> None:
        conversation, transcript = self._conversation, self.transcript
        if conversation is None or event.chat_id != conversation.id:
            return
        match news := event.news:
            case chat.ChatReady():
                conversation.session_id, conversation.hermes_is_up = news.session_id, True
                self._model.setText(news.model.partition(":")[2] or news.model)
                self._about.show()
                self.state.setText("Working…")
                if not news.resumed and transcript.answered:
                    self._told = conversation.last_attached
                    transcript.add_note("Hermes started again, without what was said above.")
            case chat.ChatTitled():
                self.title.setText(news.title)
            case chat.ContextUsed():
                self.context.setText(f"Context {news.used / news.size:.0%} full")
                self.context.setToolTip(f"About {news.used:,} of {news.size:,} tokens")
            case chat.ChatWarning():
                transcript.add_note(news.message, "bad")
            case chat.ChatText():
                transcript.show_passage(news)
            case chat.ChatToolCall():
                transcript.add_tool(news)
            case chat.PermissionRequest():
                transcript.add_question(PermissionCard(news, partial(self._answer, conversation, news.id)))
                self.needs_answer.emit()
            case chat.TurnEnded():
                self._end_turn(news.reason == "end_turn")
                if news.reason in _ENDINGS:
                    transcript.add_note(_ENDINGS[news.reason])
            case chat.ChatFailed():
                self._show_failure(conversation, news)

    def _answer(self, conversation: _Conversation, request_id: int, option_id: str) -> None:
        self._background.run(lambda: conversation.call(chat.answer, request_id, option_id))

    def _show_failure(self, conversation: _Conversation, failure: chat.ChatFailed) -> None:
        conversation.hermes_is_up = False
        self._end_turn(False)
        self.transcript.add_note(failure.message, "bad")
        if not failure.was_sent:
            self.offer(conversation.last_message)
            self._failure, self._told = conversation.last_attached, None
            self._refresh_chip()

    def _end_turn(self, finished: bool) -> None:
        self.busy = False
        self.transcript.end_turn(finished)
        self._refresh()

    def _withhold(self) -> None:
        if shown := self._on_screen or self._failure:
            self._withheld = (shown.kind, shown.id)
        self._failure = None
        self._refresh_chip()

    def _refresh_chip(self) -> None:
        shown = self._on_screen
        is_news = shown and shown != self._told and (shown.kind, shown.id) != self._withheld
        self.chip.show_screen(self._failure or (shown if is_news else None))

    def _refresh(self) -> None:
        if not self.composer.toPlainText().strip():
            self._failure = None
        self._refresh_chip()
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
