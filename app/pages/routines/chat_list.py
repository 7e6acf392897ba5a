"""The list of past chats and cron runs. Its search asks the database, so it finds what is not listed yet."""

from functools import partial

from PySide6.QtCore import QTimer, Signal

from app.shell.page import Page
from app.text.words import count, relative
from engine.api import past_chats
from engine.api.past_chats import PAGE, ChatKind, ChatPage, PastChat
from engine.errors import explain
from widgets.forms.editors import ChoiceBox
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.parts import named

_KINDS: dict[str, ChatKind] = {"All": "all", "Chats": "chats", "Crons": "crons"}
_OLDER = "\0older"
_TYPING_MS = 120


class ChatList(ItemList):
    picked = Signal(str)

    def __init__(self, page: Page) -> None:
        self._empty = EmptyState("chats", "", "")
        super().__init__("chats", self._empty)
        self._page = page
        self._limit = PAGE
        self._note = ""
        self.kind = named("Kind of chat", ChoiceBox())
        self.kind.setMinimumContentsLength(4)
        self.kind.addItems(list(_KINDS))
        self.search_row.addWidget(self.kind)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self.reload)
        self.search.textChanged.connect(self._narrowed)
        self.kind.currentIndexChanged.connect(self._narrowed)
        self.chosen.connect(self._chosen)

    def reload(self) -> None:
        query = self.search.text()
        read = partial(past_chats.search, self._page.api, query, _KINDS[self.kind.currentText()], self._limit)
        self._page.background.run(read, partial(self._show, query), self._failed, key="chats")

    def _narrowed(self) -> None:
        self._limit = PAGE
        self._typing.start()

    def _chosen(self, chat_id: str) -> None:
        if chat_id != _OLDER:
            self.picked.emit(chat_id)
            return
        self._limit += PAGE
        self.select("")
        self.reload()

    def _show(self, query: str, found: ChatPage) -> None:
        # The database has done the searching, so every item must pass the list's own filter.
        items = [_item(chat, query.casefold()) for chat in found.chats]
        older = (
            [ListItem(_OLDER, "Show older ones", icon="dots-three", keywords=query.casefold())] if found.more else []
        )
        self._empty.title.setText("No match" if query else "No chats yet")
        self._empty.text.setText(
            "Try fewer or other words." if query else "Chats with Hermes and cron runs appear here."
        )
        self.set_items(items + older)
        self._tell(found.note, "warn")

    def _failed(self, error: Exception) -> None:
        self._empty.title.setText("Chats can't be read")
        self._empty.text.setText("Saved routines still work.")
        self.set_items([])
        self._tell(explain(error), "bad")

    def _tell(self, note: str, tone: str) -> None:
        banners = self._page.banners
        if not note:
            banners.dismiss("state")
        elif note != self._note or (tone == "bad" and not banners.text("state")):
            banners.post("state", note, tone, {"Try again": self.reload} if tone == "bad" else None)
        self._note = note


def _item(chat: PastChat, keywords: str) -> ListItem:
    calls = count(chat.tool_calls, "call") if chat.tool_calls else "no calls"
    icon = "clock" if chat.source == "cron" else "chat-circle"
    subtitle = f"{calls} · {relative(chat.started)} · {chat.source}"
    return ListItem(chat.id, chat.title, subtitle, icon, "accent" if chat.tool_calls else "faint", keywords=keywords)
