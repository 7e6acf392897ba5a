"""The chat dock. It receives every draft, and is built when it is first shown."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QDockWidget, QWidget

from app.common.actions import action
from app.shell.page_frame import PageFrame
from app.text.on_screen import OnScreen
from engine.api import chat
from widgets.focus import focus_in_sight
from widgets.parts import action_button

if TYPE_CHECKING:
    from app.chat.panel import ChatPanel
    from app.shell.window import MainWindow

_WIDTH = 360


class ChatDock(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._dock: QDockWidget | None = None
        self.panel: ChatPanel | None = None
        self._acp_works = False
        window.commands.bind(self)
        window.header.insertWidget(window.header.indexOf(window.hermes.pill), action_button(window.commands["chat"]))
        window.draft_requested.connect(self._take_draft)
        window.profile_changed.connect(self._start_over)
        window.closing.connect(self._shut_down)
        self._followed: WeakSet[PageFrame] = WeakSet()
        window.page_changed.connect(self._follow_pages)
        self._follow_pages()

    @action("chat", "Chat with Hermes", "Ctrl+J", icon="chat-circle-text")
    def toggle(self) -> None:
        if self._dock and self._dock.isVisible():
            self._hide()
        else:
            self._show().setFocus()

    def _show(self) -> "ChatPanel":
        if self._dock is None or self.panel is None:
            from app.chat.panel import ChatPanel

            self.panel = ChatPanel(self._window, self._hide)
            self._dock = QDockWidget("Chat", self._window)
            self._dock.setTitleBarWidget(QWidget())
            self._dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
            self._dock.setWidget(self.panel)
            self.panel.needs_answer.connect(self._dock.show)
            self._window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self._dock)
            self._window.resizeDocks([self._dock], [_WIDTH], Qt.Orientation.Horizontal)
        self._dock.show()
        self._show_screen()
        return self.panel

    def _follow_pages(self) -> None:
        for page in self._window.pages.values():
            if page not in self._followed:
                self._followed.add(page)
                page.on_screen_changed.connect(self._show_screen)
                page.fix_requested.connect(self._take_failure)
        self._show_screen()

    def _show_screen(self) -> None:
        if self.panel:
            self.panel.show_screen(self._window.page.on_screen)

    def _hide(self) -> None:
        if self._dock:
            self._dock.hide()
            focus_in_sight(self._window.page)

    def _take_failure(self, failure: OnScreen) -> None:
        self._take_draft(f"{failure.request_to_fix}\n\n{failure.for_agent}", failure)

    def _take_draft(self, draft: str, failure: OnScreen | None = None) -> None:
        def place(obstacle: str) -> None:
            self._acp_works = not obstacle
            if obstacle:
                QApplication.clipboard().setText(draft)
                text = f"The draft is on your clipboard, to paste into any Hermes chat. {obstacle}"
                self._window.banners.post("draft", text, "accent")
            else:
                self._window.banners.dismiss("draft")
                panel = self._show()
                if failure:
                    panel.offer_fix(failure)
                else:
                    panel.offer(draft)
                panel.setFocus()

        if self._acp_works:
            place("")
        else:
            self._window.background.run(partial(chat.obstacle, self._window.api), place)

    def _start_over(self) -> None:
        self._acp_works = False
        if self.panel:
            self.panel.change_profile()

    def _shut_down(self) -> None:
        if self.panel:
            self.panel.shut_down()


def install(window: "MainWindow") -> ChatDock:
    return ChatDock(window)
