"""What the results of a run's tool calls say against it, where Hermes kept them."""

import bisect
import json
import re
import sqlite3
from contextlib import suppress

from msgspec import Struct

from engine.bridge.results import failure_of
from engine.bridge.tool_output import result_in
from engine.home.crons.judging.signs import JobPurpose
from engine.home.crons.judging.wording import Suspicion
from engine.home.lenient_reading import text_of
from engine.home.state_db import IS_RUN_OF_JOB

# An output is saved a little after its session ends.
_SLACK_S = 30
_BOOKKEEPING = ("memory", "todo", "todo_list", "skill_view", "skills_list", "tool_search", "tool_describe")
_DENIED = re.compile(r"BLOCKED|It needs an approval|Tool '[^']*' does not exist")
_DELIVERING = re.compile(r"\b(?:git\b[^;&|\n]* push|rsync|rclone|scp)\b")
# This is how grep and diff say "none" and "different".
_QUIET_ANSWER = "It exited with status 1."


class _Call(Struct):
    id: str
    tool: str
    failure: str | None


class ToolResults:
    """Those of one job's runs."""

    def __init__(self, db: sqlite3.Connection, job_id: str) -> None:
        self._db = db
        self._sessions = db.execute(
            f"SELECT id, ended_at FROM sessions WHERE {IS_RUN_OF_JOB} AND ended_at IS NOT NULL ORDER BY ended_at",
            [job_id],
        ).fetchall()

    def suspicion(self, saved_at: float, purpose: JobPurpose) -> Suspicion | None:
        place = bisect.bisect_right(self._sessions, saved_at + 1, key=lambda session: session["ended_at"]) - 1
        if place < 0 or saved_at - self._sessions[place]["ended_at"] > _SLACK_S:
            return None
        session = self._sessions[place]["id"]
        calls = self._calls(session)
        failed = [call for call in calls if call.failure]
        if not failed:
            return None
        if len(failed) == len(calls):
            # A watchdog's probe fails when what it watches is down.
            if purpose != "watching" or all(_DENIED.match(call.failure or "") for call in failed):
                return Suspicion(f"Every tool call failed. The last was {failed[-1].tool}", failed[-1].failure or "")
        elif purpose != "watching":
            commands = self._commands(session)
            last = next((call for call in reversed(calls) if _DELIVERING.search(commands.get(call.id, ""))), None)
            if last and last.failure:
                return Suspicion("Its last push or copy failed", last.failure)
        return None

    def _calls(self, session: str) -> list[_Call]:
        query = (
            "SELECT tool_call_id, tool_name, content FROM messages WHERE session_id = ? AND role = 'tool' ORDER BY id"
        )
        calls = []
        for call_id, tool, content in self._db.execute(query, [session]).fetchall():
            if tool not in _BOOKKEEPING:
                told = text_of(content)
                failure = told if _DENIED.match(told) else failure_of(result_in(told))
                calls.append(_Call(call_id, text_of(tool) or "a tool", None if failure == _QUIET_ANSWER else failure))
        return calls

    def _commands(self, session: str) -> dict[str, str]:
        query = "SELECT tool_calls FROM messages WHERE session_id = ? AND instr(tool_calls, 'terminal')"
        commands = {}
        for (written,) in self._db.execute(query, [session]).fetchall():
            with suppress(ValueError, TypeError, LookupError):
                for call in json.loads(written):
                    if call["function"]["name"] == "terminal":
                        commands[call["id"]] = text_of(json.loads(call["function"]["arguments"])["command"])
        return commands
