"""The tool calls of one chat: their exact arguments, and how each ended."""

import json
import re
import sqlite3
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from engine.bridge.results import failure_of, text_of
from engine.bridge.tool_output import result_in
from engine.errors import ClewError, InvalidInput, NotFound
from engine.flow.values import check_size
from engine.home.profiles import Home
from engine.home.settings import load_settings
from engine.home.state_db import reading
from engine.learning.chats import PastChat, find_chat, newer_note, working_folder
from engine.learning.wrapped_calls import WRAPPER, entries_of, results_of_each
from engine.nodes.steps.checkpoints import texts_in
from engine.nodes.tools.toolbox import access
from engine.storage.files import digest, parse_json

MAX_CALLS = 10_000
A_PICTURE = "(an image)"
"""Stands for a result that the model looked at."""
CallOutcome = Literal["done", "failed", "denied", "unfinished"]

_RESULT_KEPT = 4000
_MESSAGES_AT_ONCE = 200
_CUT = "...[truncated]"
_OWN_TOOLS = re.compile(r"(mcp_+clew_+)?(save_routine|run_routine|resume_routine|list_routines)")
_AGENT_ONLY = (
    *("memory", "todo", "todo_list", "session_search", "delegate_task", "clarify", "tool_search", "tool_describe"),
    *("process", "process_manage"),
)
_NOT_RUN = re.compile(r"\[(Tool execution|Orphan|Result unavailable)|Skipped:|Error[: ]|Tool '[^']*' does not exist")
_DENIAL = re.compile(r"blocked|denied|approval", re.IGNORECASE)


class ChatCall(Struct):
    """One tool call, as Hermes' history has it."""

    tool: str
    args: dict[str, Any]
    inexact: str = ""
    """Why `args` is not what ran."""
    outcome: CallOutcome = "unfinished"
    result: str = ""
    """The start of it, not yet redacted."""
    asked: str = ""
    """The start of what the user said, if this is the first call since. Not yet redacted."""
    obstacle: str = ""
    """Why it can't be a step at all."""
    told: Any = None
    """Its whole result, as the model got it."""
    typed: str = ""
    """All that the user wrote since the call before."""
    message: int = 0
    """Equal for calls that the model made together."""
    at: float = 0
    """When it was made."""
    answer: str = ""
    """What the model said to the user next, if this was its last call before that."""

    @property
    def suggested(self) -> bool:
        return self.outcome == "done" and not self.obstacle


class ChatVersion(Struct, frozen=True):
    """Stands for a chat's first calls. A chat may grow and keep its version, but not be rewound."""

    calls: int
    digest: str


class ChatTranscript(Struct, frozen=True):
    """A past chat with all its tool calls."""

    chat: PastChat
    folder: str
    calls: list[ChatCall]
    note: str = ""

    @property
    def suggested(self) -> list[int]:
        return [number for number, call in enumerate(self.calls) if call.suggested]

    def version_at(self, calls: int) -> ChatVersion:
        return ChatVersion(calls, digest([[call.tool, call.args] for call in self.calls[:calls]]))


def read_transcript(home: Home, reference: str) -> ChatTranscript:
    with reading(home) as db:
        return transcript_of(db, home, find_chat(db, reference))


def transcript_of(db: sqlite3.Connection, home: Home, chat: PastChat) -> ChatTranscript:
    sessions, reader = _lineage(db, chat.id), _Reader()
    for session_id in sessions:
        for message in _messages_of(db, session_id):
            reader.read(message)
    settings = load_settings(home)
    unusable = {*_AGENT_ONLY, *(t for t in {call.tool for call in reader.calls} if access(t, settings) == "never")}
    for call in reader.calls:
        call.at = call.at or chat.started
        if call.tool in unusable:
            call.obstacle = f"{call.tool} works only inside the chat that calls it."
    return ChatTranscript(chat, working_folder(db, home, chat, sessions[0]), reader.calls, newer_note(db))


def chat_waiting_for(home: Home, tool: str, name: str) -> str:
    """The chat whose last message is a call to this tool with this name. Over MCP, nothing else tells."""
    with reading(home) as db:
        rows = db.execute(
            "SELECT id, session_id, tool_calls FROM (SELECT * FROM messages ORDER BY id DESC LIMIT 200) AS asking "
            "WHERE instr(tool_calls, ?) AND NOT EXISTS (SELECT 1 FROM messages WHERE id > asking.id "
            "AND session_id = asking.session_id AND role != 'tool')",
            (tool,),
        ).fetchall()
        answered = "SELECT 1 FROM messages WHERE id > ? AND session_id = ? AND tool_call_id = ?"
        waiting = {
            row["session_id"]
            for row in rows
            for call_id, calls in _calls_in(row["tool_calls"])
            if any(call.tool.endswith(tool) and call.args.get("name") == name for call in calls)
            and not db.execute(answered, (row["id"], row["session_id"], call_id)).fetchone()
        }
    if len(waiting) != 1:
        raise NotFound("Clew can't tell which Hermes chat this is. Save the routine on Clew's Routines page.")
    return str(waiting.pop())


class _Reader:
    """Pairs calls with results. Compaction writes earlier messages again, and those copies are left out."""

    def __init__(self) -> None:
        self.calls: list[ChatCall] = []
        self._waiting: defaultdict[str, deque[list[ChatCall]]] = defaultdict(deque)
        self._seen: dict[str, ChatCall] = {}
        self._may_be_copied: set[str] = set()
        self._part: object = None
        self._asked = ""
        self._typed: list[str] = []
        self._unanswered: ChatCall | None = None

    def read(self, message: dict[str, Any]) -> None:
        compacted = bool(message.get("compacted"))
        if message["active"] == 0 and not compacted:
            return
        if self._part != (part := (message["session_id"], compacted)):
            self._part, self._may_be_copied = part, set(self._seen)
        content = message.get("content") if isinstance(message.get("content"), str) else ""
        if message["role"] == "user":
            self._asked = "" if str(content).startswith(("\0", "[")) else str(content)[:1500]
            # Later on, Hermes writes its summaries and notices as the user, in brackets, and they repeat results.
            if not (self.calls and str(content).startswith("[")):
                self._typed.append(str(content))
        elif message["role"] == "tool" and (waiting := self._waiting[str(message.get("tool_call_id"))]):
            calls = waiting.popleft()
            for call, told in zip(calls, results_of_each(str(content), len(calls)), strict=True):
                _record_result(call, told, message.get("effect_disposition"))
        elif message["role"] == "assistant" and message["tool_calls"]:
            self._waiting.clear()
            for call_id, calls in _calls_in(message["tool_calls"]):
                if not self._is_copy(call_id, calls[0], compacted):
                    self._add(call_id, calls, message)
        elif message["role"] == "assistant" and self._unanswered and not self._typed:
            self._unanswered.answer, self._unanswered = str(content), None

    def _is_copy(self, call_id: str, call: ChatCall, compacted: bool) -> bool:
        # Some providers use one id again and again, so the id alone proves nothing.
        first = self._seen.get(call_id)
        alike = first is not None and first.tool == call.tool and (first.args == call.args or bool(call.inexact))
        copied = alike and (compacted or call_id in self._may_be_copied)
        if copied:
            self._may_be_copied.discard(call_id)
        else:
            self._may_be_copied.clear()
        return copied

    def _add(self, call_id: str, calls: list[ChatCall], message: dict[str, Any]) -> None:
        self._seen[call_id] = calls[0]
        self._waiting[call_id].append(calls)
        # After one of Clew's own tools, the answer speaks of that.
        self._unanswered = None
        for call in (call for call in calls if not _OWN_TOOLS.fullmatch(call.tool)):
            if len(self.calls) == MAX_CALLS:
                raise InvalidInput(f"This chat made more than {MAX_CALLS:,} tool calls, which is more than Clew reads.")
            call.asked, call.typed, call.message = self._asked, "\n".join(self._typed), message["id"]
            call.at = message["timestamp"] if isinstance(message.get("timestamp"), int | float) else 0
            self._unanswered = call
            self._asked, self._typed = "", []
            self.calls.append(call)


def _messages_of(db: sqlite3.Connection, session_id: str) -> Iterator[dict[str, Any]]:
    """A session's messages, read a few at a time so that Hermes can write between the queries."""
    ids = sorted(row[0] for row in db.execute("SELECT id FROM messages WHERE session_id = ?", (session_id,)))
    for start in range(0, len(ids), _MESSAGES_AT_ONCE):
        # Columns are named so that a missing one is an error.
        rows = db.execute(
            "SELECT *, active, tool_calls, tool_call_id, content FROM messages "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id",
            (json.dumps(ids[start : start + _MESSAGES_AT_ONCE]),),
        ).fetchall()
        yield from map(dict, rows)


def _lineage(db: sqlite3.Connection, session_id: str) -> list[str]:
    """The sessions of one chat, oldest first. Hermes may end a long one, and go on in a child session."""
    sessions = [session_id]
    while parent := db.execute(
        "SELECT * FROM sessions WHERE id = (SELECT parent_session_id FROM sessions WHERE id = ?)", sessions[:1]
    ).fetchone():
        if dict(parent).get("end_reason") != "compression" or parent["id"] in sessions:
            break
        sessions.insert(0, parent["id"])
    return sessions


def _calls_in(stored: Any) -> list[tuple[str, list[ChatCall]]]:
    """A message's calls, by id. One that goes through Hermes' wrapper may stand for several calls."""
    try:
        return [
            (str(entry.get("id") or entry.get("call_id")), _unwrapped(_call(entry.get("function") or entry)))
            for entry in json.loads(stored)
        ]
    except (ValueError, TypeError, AttributeError, RecursionError):
        # Marked as done, so that a save has to face it and can't skip a step unnoticed.
        return [("", [ChatCall("unknown", {}, "Hermes' record of this call is damaged.", "done")])]


def _unwrapped(call: ChatCall) -> list[ChatCall]:
    if call.tool != WRAPPER:
        return [call]
    if inner := [_call(entry) for entry in entries_of(call.args)]:
        return inner
    # What the wrapper stood for is lost, and a save has to face that.
    return [ChatCall("unknown", call.args, call.inexact or "Hermes' record does not say which tool it called.")]


def _call(function: dict[str, Any]) -> ChatCall:
    tool, stored = str(function.get("name") or "unknown"), function.get("arguments") or "{}"
    try:
        args = check_size(parse_json(stored if isinstance(stored, str) else json.dumps(stored), "What Hermes kept"))
    except (ClewError, UnicodeError) as error:
        return ChatCall(tool, {}, f"Its arguments can't be stored exactly. {error}")
    if not isinstance(args, dict):
        return ChatCall(tool, {}, "Its arguments are not a JSON object.")
    if any(text.endswith(_CUT) for text in texts_in(args)):
        return ChatCall(tool, args, "Hermes cut its arguments short when it compressed the chat.")
    return ChatCall(tool, args)


def _record_result(call: ChatCall, content: str, effect: str | None) -> None:
    result = A_PICTURE if content.startswith("\0json:") else result_in(content)
    failure = failure_of(result) or (result if isinstance(result, str) and _NOT_RUN.match(result) else None)
    never_ran = not isinstance(result, dict) or result.get("exit_code") in (None, -1)
    if effect == "none" or (failure and never_ran and _DENIAL.search(failure) and "ermission" not in failure):
        call.outcome = "denied"
    else:
        call.outcome = "failed" if failure or effect == "unknown" else "done"
    call.told = result
    text = text_of(result)
    shown = failure or (json.dumps(result, ensure_ascii=False) if text is None else text)
    call.result = shown[:_RESULT_KEPT].encode(errors="replace").decode()
