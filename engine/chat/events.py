"""What a chat with Hermes reports, read from the Agent Client Protocol's messages. Nothing here is masked yet."""

import json
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.results import failure_of, structured
from engine.bridge.tool_output import result_in
from engine.line_diff import unified_diff

_Json = dict[str, Any]
_MAX_DETAIL = 200_000
_FAILED = re.compile(r"\w+ failed: (.+)", re.DOTALL)
_RESULT_BULLET = re.compile(r"\w+ result\n- \*\*result:\*\* (.*)", re.DOTALL)
_CUT_ERROR = re.compile(r'\{"error": ?"((?:[^"\\\n]|\\u[0-9a-fA-F]{4}|\\[^u\n])+)')


class ChatReady(Struct, frozen=True, tag=True):
    """Hermes has started, and has a session for the chat."""

    session_id: str
    model: str
    resumed: bool


class TextChunk(Struct, frozen=True):
    """The next few characters of a reply, as Hermes streams it."""

    text: str
    thought: bool = False


class ChatText(Struct, frozen=True, tag=True):
    """One passage of a reply, as far as it has come. It is given whole, since a secret in pieces can't be masked."""

    number: int
    """A later one with the same number takes its place."""
    text: str
    thought: bool = False


class ChatToolCall(Struct, frozen=True, tag=True):
    """A tool call of Hermes'. A later one with the same id says only what has changed."""

    id: str
    title: str = ""
    status: str = ""
    detail: str = ""
    failure: str = ""
    """Why it failed, where Hermes itself takes it for a success."""


class PermissionOption(Struct, frozen=True):
    """One answer that a permission request offers."""

    id: str
    name: str
    kind: str


class PermissionRequest(Struct, frozen=True, tag=True):
    """Hermes asks whether it may do something, and waits."""

    id: int
    title: str
    detail: str
    options: tuple[PermissionOption, ...]


class TurnEnded(Struct, frozen=True, tag=True):
    """Hermes is done with a message."""

    reason: str


class ChatFailed(Struct, frozen=True, tag=True):
    """A message got no whole answer."""

    message: str
    was_sent: bool
    """False if Hermes never got the user's message."""


class ChatTitled(Struct, frozen=True, tag=True):
    """Hermes has given the chat a title."""

    title: str


class ContextUsed(Struct, frozen=True, tag=True):
    """How full the model's context is, in tokens, by Hermes' estimate."""

    used: int
    size: int


class ChatWarning(Struct, frozen=True, tag=True):
    """Something went wrong beside the chat, which goes on."""

    message: str


ChatNews = ChatReady | ChatText | TurnEnded | ChatFailed | ChatTitled | ContextUsed | ChatWarning
ChatEvent = ChatNews | ChatToolCall | PermissionRequest


def event_of(update: _Json) -> ChatEvent | TextChunk | None:
    kind = update.get("sessionUpdate")
    if kind in ("agent_message_chunk", "agent_thought_chunk"):
        return TextChunk(_text(update.get("content")), thought=kind == "agent_thought_chunk")
    if kind in ("tool_call", "tool_call_update"):
        title, status = (str(update.get(key) or "") for key in ("title", "status"))
        call = ChatToolCall(str(update.get("toolCallId")), title, status, _detail(update)[:_MAX_DETAIL])
        return _with_true_status(call) if status in ("completed", "failed") else call
    if kind == "session_info_update" and update.get("title"):
        return ChatTitled(str(update["title"]))
    if kind == "usage_update" and all(type(update.get(key)) is int for key in ("used", "size")) and update["size"] > 0:
        return ContextUsed(update["used"], update["size"])
    if kind == "plan":
        lines = (f"[{entry.get('status')}] {entry.get('content')}" for entry in update.get("entries") or ())
        return ChatToolCall("plan", "Plan", "completed", "\n".join(lines))
    return None


def permission_of(number: int, request: _Json) -> PermissionRequest:
    call = request.get("toolCall") or {}
    options = tuple(
        PermissionOption(option["optionId"], option["name"], option["kind"]) for option in request["options"]
    )
    return PermissionRequest(number, str(call.get("title") or "Use a tool"), _detail(call), options)


def _with_true_status(call: ChatToolCall) -> ChatToolCall:
    """The call with its true status. Hermes misses a failure inside an MCP server's answer, such as a refused edit."""
    if failed := _FAILED.fullmatch(call.detail):
        return replace(call, status="failed", failure=failed[1])
    result = _out_of_markdown(call.detail) or result_in(call.detail)
    if isinstance(result, dict) and result.keys() == {"result"}:
        result = structured(result["result"])
    failure = failure_of(result) or ""
    detail = result if isinstance(result, str) else _laid_out(result)
    return replace(call, status="failed" if failure else call.status, detail=detail, failure=failure)


def _out_of_markdown(detail: str) -> Any:
    """An MCP server's answer that Hermes laid out as a bullet, and perhaps cut short."""
    if not (bullet := _RESULT_BULLET.match(detail)):
        return None
    answer = result_in(bullet[1])
    if isinstance(answer, str) and (cut := _CUT_ERROR.match(answer)):
        return {"error": structured(f'"{cut[1]}"')}
    return answer


def _detail(call: _Json) -> str:
    if shown := "\n".join(filter(None, map(_text, call.get("content") or ()))):
        return shown
    raw = call.get("rawOutput") or call.get("rawInput") or ""
    return raw if isinstance(raw, str) else _laid_out(raw)


def _text(content: Any) -> str:
    if not isinstance(content, dict):
        return ""
    if content.get("type") == "diff":
        old, new = (str(content.get(key) or "").splitlines() for key in ("oldText", "newText"))
        path, lines = content.get("path"), list(unified_diff(old, new))
        return "\n".join([f"--- {path}", f"+++ {path}", *lines]) if lines else ""
    if content.get("type") == "content":
        return _text(content.get("content"))
    return str(content.get("text") or "") if content.get("type") == "text" else f"[{content.get('type')}]"


def _laid_out(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
