"""The list of what has been said and done in a chat. All of it is shown as text.

Replies and notes arrive masked. The user's own messages and tool calls do not, and are masked here.
"""

import re
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from app.chat.screen_chip import ScreenChip
from app.common.text_views import new_editor
from app.text.on_screen import OnScreen
from engine.api.chat import ChatText, ChatToolCall, PermissionOption, PermissionRequest
from engine.api.masking import redact
from widgets.code import CodeEditor
from widgets.parts import ElidedLabel, Glyph, button, column, frame, icon_button, label, named, row, tooltip
from widgets.theme import Space, set_icon, status_look
from widgets.viewers.markdown import MarkdownView

_STATUSES = {"completed": "done", "failed": "error", "cancelled": "cancelled"}
_DIFF = re.compile(r"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)
_TOOL_NAME = re.compile(r"(?:mcp__clew__)?([a-z][a-z0-9_]*)(?=$|[: ])")
_MAX_SHOWN = 200_000
_MAX_FAILURE = 400
_MAX_ROWS = 400
_FRAME_MS = 50
_SCROLL_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Reply(MarkdownView):
    """A passage of Hermes' reply, as tall as its text."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Hermes' reply")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.setFixedHeight(1)
        self._text = ""
        self._redraw = QTimer(self, singleShot=True, interval=0)
        self._redraw.timeout.connect(self._draw)

    def show_text(self, text: str) -> None:
        self._text = text
        if not self._redraw.isActive():
            self._redraw.start()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Leave the scrolling keys to the conversation around it."""
        if event.key() in _SCROLL_KEYS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def _draw(self) -> None:
        began, text = time.perf_counter(), self._text
        self.show_markdown(text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}\n\n(The rest is not shown.)")
        # However long the reply grows, drawing it takes a small share of the window's time.
        self._redraw.setInterval(max(_FRAME_MS, round((time.perf_counter() - began) * 8000)))

    def _fit(self) -> None:
        bar = self.horizontalScrollBar()
        bar_height = bar.sizeHint().height() if bar.maximum() else 0
        self.setFixedHeight(round(self.document().size().height()) + 2 + bar_height)


def _in_words(title: str) -> str:
    """A call's title starts with its tool's name, such as mcp__clew__flow_apply. What follows stays as it is."""
    tool = _TOOL_NAME.match(title)
    return tool[1].replace("_", " ").capitalize() + title[tool.end() :] if tool else title


def _filename_for(detail: str) -> str:
    """It decides the colours."""
    if _DIFF.search(detail):
        return "detail.diff"
    return "detail.json" if detail.startswith(("{\n", "[\n")) else "detail.txt"


def _detail_view(name: str, text: str) -> CodeEditor:
    view = new_editor(name, read_only=True)
    view.set_text(text, _filename_for(text))
    view.setFixedHeight(min(220, 28 + 18 * sum(1 + len(line) // 36 for line in text.split("\n", 12))))
    return view


class ToolRow(QFrame):
    """A tool call in one line, which unfolds to its arguments and result."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.status, self.detail = "running", ""
        self.title, self._glyph = ElidedLabel(role="muted"), Glyph(*status_look("running"), 15)
        self._toggle = icon_button("caret-right", "Show details", self.toggle)
        self._view: QWidget | None = None
        head = row(self._glyph, self.title, self._toggle, spacing=6)
        head.setStretch(1, 1)
        self.failure = label(role="bad", wrap=True)
        self.failure.setContentsMargins(0, 0, 0, Space.S)
        self._layout = column(head, self.failure, spacing=0, margins=(Space.S, 1))
        self.setLayout(self._layout)
        self.failure.hide()

    def take(self, call: ChatToolCall) -> None:
        if call.title:
            self.title.setText(_in_words(redact(call.title)))
            self.title.setToolTip(tooltip(redact(call.title)))
        if call.detail and call.detail != self.detail:
            self.detail = f"{self.detail}\n\n{call.detail}" if self.detail and call.id != "plan" else call.detail
        if call.failure:
            self.failure.setText(redact(call.failure)[:_MAX_FAILURE])
            self.failure.show()
        self.status = _STATUSES.get(call.status, self.status)
        self._glyph.set(*status_look(self.status))
        self._toggle.setEnabled(bool(self.detail))
        self.setAccessibleName(f"{self.title.text()}: {self.status}")
        if self._view and call.status:
            self.toggle()
            self.toggle()

    def toggle(self) -> None:
        if self._view:
            self._view.hide()
            self._view.deleteLater()
            self._view = None
        else:
            self._view = _detail_view("Details", self.detail)
            self._layout.addWidget(self._view)
        set_icon(self._toggle, "caret-down" if self._view else "caret-right")


class PermissionCard(QFrame):
    """Hermes asks for permission. No button has the focus, so that a key meant for the message box answers nothing."""

    def __init__(self, permission: PermissionRequest, answer: Callable[[str], object]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName("Permission request")
        self._answer = answer
        self.open = True
        self._heading, self._glyph = label("Hermes asks for permission", "strong"), Glyph(*status_look("waiting"))
        buttons = [
            button(option.name, partial(self._choose, option), "primary" if option.kind == "allow_once" else "")
            for option in sorted(permission.options, key=lambda option: not option.kind.endswith("once"))
        ]
        pairs = (row(*buttons[start : start + 2], spacing=Space.XS) for start in range(0, len(buttons), 2))
        self._choices = frame(column(*pairs, spacing=Space.XS))
        detail = _detail_view("What is asked for", permission.detail or permission.title)
        self.setLayout(column(row(self._glyph, self._heading, None), detail, self._choices, margins=Space.S + 2))

    def lapse(self) -> None:
        if self.open:
            self._answer("")
            self._close("cancelled", "Not answered, so refused")

    def _choose(self, option: PermissionOption) -> None:
        self._answer(option.id)
        self._close("done" if option.kind.startswith("allow") else "blocked", f"You chose: {option.name}")

    def _close(self, status: str, words: str) -> None:
        self.open = False
        self._choices.hide()
        self._heading.setText(words)
        self._glyph.set(*status_look(status))


class Transcript(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Conversation")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._layout = column(None, margins=Space.M)
        self.setWidget(frame(self._layout))
        self.rows: list[QWidget] = []
        self._tools: dict[str, ToolRow] = {}
        self._passage: Reply | ToolRow | None = None
        self._passage_number = -1
        self._following = True
        self.verticalScrollBar().rangeChanged.connect(self._grew)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def answered(self) -> bool:
        return any(isinstance(entry, Reply | ToolRow) for entry in self.rows)

    @property
    def used_tools(self) -> bool:
        return any(tool.status == "done" for key, tool in self._tools.items() if key != "plan")

    def add_own(self, text: str, attached: OnScreen | None = None) -> None:
        layout = column(label(redact(text)[:_MAX_SHOWN], wrap=True), margins=(Space.M, Space.S))
        bubble = frame(layout, "bubble")
        if attached:
            layout.addWidget(chip := ScreenChip(removable=False))
            chip.show_screen(attached)
        self._following = True
        self._add(named("Your message", bubble))

    def show_passage(self, passage: ChatText) -> None:
        self._lapse_questions()
        if not passage.text.strip():
            return
        if passage.number != self._passage_number:
            self._passage, self._passage_number = ToolRow() if passage.thought else Reply(), passage.number
            self._add(self._passage)
        if isinstance(self._passage, Reply):
            self._passage.show_text(passage.text)
        elif self._passage:
            self._passage.detail = passage.text
            self._passage.take(ChatToolCall("", "Reasoning", "completed" if self._passage.status == "running" else ""))

    def add_tool(self, call: ChatToolCall) -> None:
        if call.id not in self._tools:
            self._add(self._tools.setdefault(call.id, ToolRow()))
        self._tools[call.id].take(call)

    def add_question(self, question: PermissionCard) -> None:
        self._following = True
        self._add(question)

    def add_note(self, text: str, role: str = "small") -> None:
        self._add(named("Note", label(text, role, wrap=True)))

    def end_turn(self, finished: bool) -> None:
        self._lapse_questions()
        self._tools.pop("plan", None)
        for key, tool in self._tools.items():
            if tool.status == "running":
                tool.take(ChatToolCall(key, status="completed" if finished else "cancelled"))

    def _lapse_questions(self) -> None:
        for entry in self.rows:
            if isinstance(entry, PermissionCard):
                entry.lapse()

    def _add(self, widget: QWidget) -> None:
        self.rows.append(widget)
        self._layout.insertWidget(self._layout.count() - 1, widget)
        if len(self.rows) > _MAX_ROWS:
            oldest = self.rows.pop(0)
            self._tools = {key: tool for key, tool in self._tools.items() if tool is not oldest}
            oldest.deleteLater()

    def _grew(self, _: int, end: int) -> None:
        if self._following:
            self.verticalScrollBar().setValue(end)

    def _scrolled(self, position: int) -> None:
        self._following = position >= self.verticalScrollBar().maximum() - Space.S
