"""What a chat with Hermes reports, read from the Agent Client Protocol's messages. Nothing here is redacted yet."""

import difflib
from typing import Any

from msgspec import Struct

from engine.storage.files import pretty_json

Json = dict[str, Any]
_MAX_DETAIL = 200_000


class Ready(Struct, frozen=True):
    session_id: str
    model: str
    resumed: bool


class Said(Struct, frozen=True):
    text: str
    thought: bool = False


class ToolCall(Struct, frozen=True):
    """A later one with the same id says only what has changed."""

    id: str
    title: str = ""
    status: str = ""
    detail: str = ""


class Option(Struct, frozen=True):
    id: str
    name: str
    kind: str


class Permission(Struct, frozen=True):
    id: int
    title: str
    detail: str
    options: tuple[Option, ...]


class TurnEnded(Struct, frozen=True):
    reason: str


class Failed(Struct, frozen=True):
    message: str
    unsent: str = ""
    """The user's message, if Hermes never got it."""


Event = Ready | Said | ToolCall | Permission | TurnEnded | Failed


def event_of(update: Json) -> Event | None:
    kind = update.get("sessionUpdate")
    if kind in ("agent_message_chunk", "agent_thought_chunk"):
        return Said(_text(update.get("content")), thought=kind == "agent_thought_chunk")
    if kind in ("tool_call", "tool_call_update"):
        title, status = (str(update.get(key) or "") for key in ("title", "status"))
        return ToolCall(str(update.get("toolCallId")), title, status, _detail(update)[:_MAX_DETAIL])
    if kind == "plan":
        lines = (f"[{entry.get('status')}] {entry.get('content')}" for entry in update.get("entries") or ())
        return ToolCall("plan", "Plan", "completed", "\n".join(lines))
    return None


def permission_of(number: int, request: Json) -> Permission:
    call = request.get("toolCall") or {}
    options = tuple(Option(option["optionId"], option["name"], option["kind"]) for option in request["options"])
    return Permission(number, str(call.get("title") or "Use a tool"), _detail(call), options)


def _detail(call: Json) -> str:
    if shown := "\n".join(filter(None, map(_text, call.get("content") or ()))):
        return shown
    raw = call.get("rawOutput") or call.get("rawInput") or ""
    return raw if isinstance(raw, str) else pretty_json(raw).decode()


def _text(content: Any) -> str:
    if not isinstance(content, dict):
        return ""
    if content.get("type") == "diff":
        old, new = (str(content.get(key) or "").splitlines() for key in ("oldText", "newText"))
        path = str(content.get("path"))
        return "\n".join(difflib.unified_diff(old, new, path, path, lineterm=""))
    if content.get("type") == "content":
        return _text(content.get("content"))
    return str(content.get("text") or "") if content.get("type") == "text" else f"[{content.get('type')}]"
