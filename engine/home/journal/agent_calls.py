"""Finds the agent's tool call that made a change, in Hermes' history of chats."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import Struct

from engine.errors import ClewError
from engine.home.journal.authors import UNKNOWN, ChangeAuthor
from engine.home.journal.store import Difference, Transition
from engine.home.lenient_reading import read_rows, text_of
from engine.home.profiles import Home

_MESSAGES_SEARCHED = 3000
_JOB_ACTIONS = {
    "created": ("create", "add"),
    "edited": ("update", "edit"),
    "paused": ("pause",),
    "resumed": ("resume",),
    "deleted": ("remove", "rm", "delete"),
}
_ROUTE_ACTIONS = {"created": ("subscribe", "add"), "edited": ("subscribe", "add"), "deleted": ("remove", "rm")}


class _Call(Struct, frozen=True):
    at: float
    chat: str
    tool: str
    arguments: dict[str, Any]


class AgentCalls:
    """A call counts only if it names the thing and asks for that kind of change."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def author_of(self, change: Transition, difference: Difference, since: float) -> ChangeAuthor:
        fitting = (call for call in self._calls if call.at >= since and _made(call, change, difference))
        return next((ChangeAuthor("agent", chat=call.chat) for call in fitting), UNKNOWN)

    @cached_property
    def _calls(self) -> list[_Call]:
        """The newest first."""
        query = """SELECT timestamp, session_id, tool_calls FROM messages
                   WHERE id > (SELECT max(id) FROM messages) - ? AND (instr(tool_calls, 'cron')
                       OR instr(tool_calls, 'webhook') OR instr(tool_calls, 'scripts')) ORDER BY id DESC"""
        calls: list[_Call] = []
        with suppress(ClewError, OSError):
            for row in read_rows(self._home.path / "state.db", query, [_MESSAGES_SEARCHED]):
                with suppress(ValueError, TypeError, AttributeError, KeyError, RecursionError):
                    for entry in json.loads(row["tool_calls"]):
                        calls += _calls_in(float(row["timestamp"]), row["session_id"], entry.get("function") or entry)
        return calls


def _calls_in(at: float, chat: str, function: dict[str, Any]) -> list[_Call]:
    """Hermes may wrap the calls of the tools that it loads on demand."""
    stored = function.get("arguments") or {}
    arguments = dict(json.loads(stored) if isinstance(stored, str) else stored)
    if function["name"] != "tool_call":
        return [_Call(at, chat, text_of(function["name"]), arguments)]
    return [call for inner in arguments.get("calls") or [arguments] for call in _calls_in(at, chat, inner)]


def _made(call: _Call, change: Transition, difference: Difference) -> bool:
    given, names = call.arguments, {change.thing.lower(), difference.name.lower()}
    if change.kind == "script":
        path = text_of(given.get("path")).replace("\\", "/")
        return call.tool in ("write_file", "patch") and f"/{path}".endswith(f"/scripts/{change.thing}")
    actions = (_JOB_ACTIONS if change.kind == "job" else _ROUTE_ACTIONS).get(difference.action, ())
    if call.tool.startswith("cronjob") and change.kind == "job":
        named = text_of(given.get("job_id") or given.get("name")).lower() in names
        unnamed = not given.get("name") and difference.name[:30] in text_of(given.get("prompt"))
        return text_of(given.get("action")).lower() in actions and (named or (unnamed and change.before is None))
    if call.tool != "terminal" or not actions:
        return False
    noun, name = "cron" if change.kind == "job" else "webhook", "|".join(map(re.escape, names))
    command = rf"\bhermes\b.*\b{noun}\s+(?:{'|'.join(actions)})\b.*(?<![\w-])(?:{name})(?![\w-])"
    return bool(re.search(command, text_of(given.get("command"))[:4000].lower()))
