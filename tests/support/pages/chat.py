"""The chat dock and the Build with Hermes dialog, as a user sees and works them."""

from typing import NamedTuple

import psutil
from PySide6.QtWidgets import QLabel

from app.chat.panel import ChatPanel
from app.chat.transcript import PermissionCard, Reply, ToolRow
from app.pages.flows.build_dialog import BuildDialog


class ShownCall(NamedTuple):
    title: str
    status: str
    failure: str


class ChatUser:
    def __init__(self, user, window):
        self._user, self._window = user, window

    @property
    def _panel(self):
        return self._user.until(lambda: self._window.findChild(ChatPanel))

    def _rows(self, kind):
        return [row for row in self._panel.transcript.rows if isinstance(row, kind)]

    @property
    def was_opened(self):
        return self._window.findChild(ChatPanel) is not None

    @property
    def typed(self):
        return self._panel.composer.toPlainText()

    @property
    def attached(self):
        """What the chip says goes with the next message."""
        chip = self._panel.chip
        return chip.accessibleName().removeprefix("On screen: ") if chip.isVisible() else ""

    @property
    def is_busy(self):
        return self._panel.busy

    @property
    def title(self):
        return self._panel.title.text()

    @property
    def context_used(self):
        return self._panel.context.text()

    @property
    def replies(self):
        return [row.toPlainText().strip() for row in self._rows(Reply)]

    @property
    def notes(self):
        return [row.text() for row in self._rows(QLabel)]

    @property
    def calls(self):
        return [ShownCall(row.title.text(), row.status, row.failure.text()) for row in self._rows(ToolRow)]

    @property
    def is_asked(self):
        return any(card.open for card in self._rows(PermissionCard))

    def open(self):
        self._user.press("ctrl+j")
        self._user.find(ChatPanel, within=self._window)
        return self

    def push(self, name):
        self._user.push(name, self._panel)

    def say(self, text):
        self._user.click(self._panel.composer)
        self._user.press("ctrl+End")
        self._user.type(text + "\n")
        self._user.until(lambda: not self.typed)

    def wait_for_the_answer(self):
        self._user.until(lambda: not self.is_busy, 180)


def is_alive(process):
    try:
        return process.is_running() and process.status() != "zombie"
    except psutil.NoSuchProcess:
        return False


def chat_processes():
    """The Hermes of each chat that this process has open."""
    running = filter(is_alive, psutil.Process().children())
    return [child for child in running if "launch_acp" in " ".join(child.cmdline())]


class BuildUser:
    def __init__(self, user, keys):
        """Opens the dialog with these keys."""
        user.press(keys)
        self._user, self.dialog = user, user.find(BuildDialog)

    @property
    def marks(self):
        """By node: the mark on its proposed card."""
        return {key: item.card.mark for key, item in self.dialog.canvas.board.cards.items()}

    @property
    def typed(self):
        return self.dialog.request.toPlainText()

    @property
    def state(self):
        return self.dialog.state.text()

    @property
    def can_accept(self):
        return self.dialog.verb.isVisible()

    def banner(self, key):
        return self.dialog.banners.text(key)

    def describe(self, text):
        self._user.focus(self.dialog)
        self._user.type(text + "\n")
        return self

    def push(self, name):
        self._user.push(name, self.dialog)
