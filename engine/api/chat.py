"""The chat with Hermes. A chat has an id, and all that is said and done in it arrives as events."""

from typing import TYPE_CHECKING

from engine.api.core.context import Context, OpenProfile
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.chat.events import (
    ChatEvent,
    ChatFailed,
    ChatNews,
    ChatReady,
    ChatText,
    ChatTitled,
    ChatToolCall,
    ChatWarning,
    ContextUsed,
    PermissionOption,
    PermissionRequest,
    TurnEnded,
)
from engine.errors import NotFound
from engine.storage.files import new_id

if TYPE_CHECKING:
    from engine.chat.session import ChatSession

__all__ = [
    "ChatFailed",
    "ChatReady",
    "ChatText",
    "ChatTitled",
    "ChatToolCall",
    "ChatToolUsed",
    "ChatUpdated",
    "ChatWarning",
    "ContextUsed",
    "PermissionOption",
    "PermissionRequest",
    "TurnEnded",
    "answer",
    "close",
    "obstacle",
    "send",
    "start",
    "stop",
]


class ChatUpdated(Event, frozen=True):
    """Hermes said something in a chat, or the chat's state has changed."""

    chat_id: str
    news: ChatNews


class ChatToolUsed(Event, frozen=True):
    """Hermes calls a tool, or asks whether it may. A kind of its own, so that a person can have these revealed."""

    chat_id: str
    news: ChatToolCall | PermissionRequest


class _OpenChats:
    """The chats of one connection, which end with it."""

    def __init__(self, profile: OpenProfile) -> None:
        self.sessions: dict[str, ChatSession] = {}

    def close(self) -> None:
        while self.sessions:
            _, session = self.sessions.popitem()
            session.close(wait=True)

    leave = close


@query()
def obstacle(context: Context) -> str:
    """Why no chat can be had. Empty if one can."""
    from engine.chat.session import why_no_chat

    if context.actor.read_only:
        return "This profile is open read-only, so there is no chat here."
    return why_no_chat(context.workspace)


@command(by="person")
def start(context: Context) -> str:
    """Begin a chat, and give its id. Hermes starts with the first message."""
    from engine.chat.session import ChatSession

    chat_id = new_id("chat", 12)

    def publish(news: ChatEvent) -> None:
        if isinstance(news, ChatToolCall | PermissionRequest):
            context.publish(ChatToolUsed(chat_id, news))
        else:
            context.publish(ChatUpdated(chat_id, news))

    context.profile.part(_OpenChats).sessions[chat_id] = ChatSession(context.workspace, publish)
    return chat_id


@command(by="person")
def send(context: Context, chat_id: str, text: str) -> None:
    """Send a message, without waiting. Its turn ends with one TurnEnded or one ChatFailed."""
    _session(context, chat_id).send(text)


@command(by="person")
def answer(context: Context, chat_id: str, request_id: int, option_id: str) -> None:
    """Answer a permission request with one of its options. An empty option refuses it."""
    _session(context, chat_id).answer(request_id, option_id)


@command(by="person")
def stop(context: Context, chat_id: str) -> None:
    """Stop the turn that is under way. The chat stays open."""
    _session(context, chat_id).cancel()


@command(by="person")
def close(context: Context, chat_id: str) -> None:
    """End a chat. Hermes keeps the conversation in its own history."""
    if session := context.profile.part(_OpenChats).sessions.pop(chat_id, None):
        session.close()


def _session(context: Context, chat_id: str) -> "ChatSession":
    if session := context.profile.part(_OpenChats).sessions.get(chat_id):
        return session
    raise NotFound("That chat has ended. Start a new one.")
