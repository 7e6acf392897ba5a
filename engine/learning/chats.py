"""Finds past chats and cron runs in Hermes' `state.db`. No query holds more than a page of them."""

import json
import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from engine.bridge.source import HermesFeature
from engine.errors import ClewError, InvalidInput, NotFound
from engine.home.config import read_config, section
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home
from engine.home.state_db import NEWEST_KNOWN_SCHEMA, has_column, has_table, reading, schema_version
from engine.storage.files import utc_stamp
from engine.storage.redact import redact

PAGE = 200
ChatKind = Literal["all", "chats", "crons"]
_KINDS = {"all": "1", "chats": "source != 'cron'", "crons": "source = 'cron'"}
_COLUMNS = """
    id, source, started_at, tool_call_count, coalesce(nullif(title, ''), (
        SELECT substr(content, 1, 1000) FROM messages WHERE session_id = sessions.id AND role = 'user'
        ORDER BY timestamp LIMIT 1
    ), '') AS title
"""
_CRON_RUN = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_MAX_WORDS = 12
_SEARCHED_AT_ONCE = 100
_INDEXES_START_ONLY = HermesFeature("hermes_state*.py", "FTS_TOOL_CONTENT_PREFIX_CHARS")
"""Hermes' index covers only the first 8,192 characters of a tool's result."""
_AMONG = "(SELECT value FROM json_each(:ids))"
_LIKE = "LIKE :pattern ESCAPE '\\'"
_ANY_MESSAGE = f"(content {_LIKE} OR tool_calls {_LIKE})"
_LONG_RESULT = f"role = 'tool' AND length(content) > 8192 AND content {_LIKE}"


class PastChat(Struct, frozen=True):
    """A chat or a cron run in Hermes' history."""

    id: str
    title: str
    """Always masked."""
    source: str
    started: float
    tool_calls: int

    @property
    def started_at(self) -> str:
        return utc_stamp(self.started)

    @property
    def job_id(self) -> str:
        return run[1] if (run := _CRON_RUN.fullmatch(self.id)) else ""


class ChatPage(Struct, frozen=True):
    """The first chats that a search finds."""

    chats: list[PastChat] = []
    more: bool = False
    note: str = ""


def list_chats(home: Home, query: str = "", kind: ChatKind = "all", limit: int = PAGE) -> ChatPage:
    """The chats whose title, messages or tool calls hold each word of `query`, newest first."""
    try:
        with reading(home) as db:
            listed = f"{_KINDS[kind]} AND {_not_hidden(db)}"
            if words := query.replace("\0", " ").split()[:_MAX_WORDS]:
                rows = _search(db, listed, words, limit + 1, installed_hermes(home).has(_INDEXES_START_ONLY))
            else:
                newest = f"SELECT {_COLUMNS} FROM sessions WHERE {listed} ORDER BY started_at DESC LIMIT ?"
                rows = db.execute(newest, (limit + 1,)).fetchall()
            return ChatPage([_chat(row) for row in rows[:limit]], len(rows) > limit, newer_note(db))
    except NotFound:
        return ChatPage()


def newer_note(db: sqlite3.Connection) -> str:
    if (version := schema_version(db)) <= NEWEST_KNOWN_SCHEMA:
        return ""
    return f"state.db was written by a newer Hermes (schema {version}) than Clew knows. Check the steps that you keep."


def find_chat(db: sqlite3.Connection, reference: str) -> PastChat:
    """A chat by id, by the start of one id, or `last`: where a person's agent called a tool most recently."""
    if reference.lower() == "last":
        latest = db.execute(
            "SELECT session_id FROM messages CROSS JOIN sessions ON sessions.id = session_id WHERE role = 'tool' "
            f"AND source NOT IN ('cron', 'subagent') AND {_not_hidden(db)} ORDER BY messages.id DESC LIMIT 1"
        ).fetchone()
        if latest is None:
            raise NotFound("No chat has called a tool yet. `clew routine chats` lists cron runs too.")
        reference = latest[0]
    found = starting_with(db, reference, 2) if reference else []
    if not found:
        raise NotFound(f"There is no chat {reference[:80]!r}. `clew routine chats` lists them.")
    exact = db.execute(f"SELECT {_COLUMNS} FROM sessions WHERE id = ?", (reference,)).fetchone()
    if exact is None and len(found) > 1:
        raise InvalidInput(f"The ids of several chats start with {reference!r}. Give more of it.")
    return _chat(exact) if exact else found[0]


def starting_with(db: sqlite3.Connection, prefix: str, limit: int) -> list[PastChat]:
    """The chats whose id starts so, in descending order, which for one job's runs is newest first."""
    query = f"SELECT {_COLUMNS} FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id DESC LIMIT ?2"
    return [_chat(row) for row in db.execute(query, (prefix, limit))]


def working_folder(db: sqlite3.Connection, home: Home, chat: PastChat, session_id: str) -> str:
    """Where a chat's commands began. Terminal chats, editors' chats and cron jobs each record it in another place."""
    session = dict(db.execute("SELECT * FROM sessions WHERE id = ?", (session_id,)).fetchone())
    folder = session.get("cwd")
    with suppress(msgspec.DecodeError, AttributeError, TypeError):
        folder = folder or msgspec.json.decode(session.get("model_config") or "{}").get("cwd")
    if not folder and chat.job_id:
        from engine.home.crons.jobs import read_jobs

        with suppress(ClewError, OSError):
            folder = read_jobs(home).find(chat.job_id).raw.get("workdir")
    return folder if isinstance(folder, str) and folder not in ("", ".") else usual_folder(home)


def usual_folder(home: Home) -> str:
    """Where Hermes' gateway works. Empty when commands run on another machine or in a container."""
    terminal = {}
    with suppress(ClewError, OSError):
        terminal = section(read_config(home.config_file), "terminal")
    if terminal.get("backend") not in (None, "", "local"):
        return ""
    configured = Path(str(terminal.get("cwd") or ".")).expanduser()
    return str(configured if configured.is_absolute() else Path.home())


def _not_hidden(db: sqlite3.Connection) -> str:
    """The SQL condition that leaves out the chats which Hermes hides. Their ids still open them."""
    return "hidden IS NOT 1" if has_column(db, "sessions", "hidden") else "1"


def _search(db: sqlite3.Connection, listed: str, words: list[str], limit: int, reads_ends: bool) -> list[sqlite3.Row]:
    """Searches a few chats at a time, newest first, so that Hermes can write between the queries."""
    ids = [row[0] for row in db.execute(f"SELECT id FROM sessions WHERE {listed} ORDER BY started_at DESC")]
    indexed = {word: _indexed_under(db, word) for word in words}
    rows: list[sqlite3.Row] = []
    for start in range(0, len(ids), _SEARCHED_AT_ONCE):
        left = set(ids[start : start + _SEARCHED_AT_ONCE])
        for word, found in indexed.items():
            unindexed = _ANY_MESSAGE if found is None else _LONG_RESULT if reads_ends else "0"
            known = left & (found or set())
            left = known | _holding(db, left - known, word, unindexed)
        newest = f"SELECT {_COLUMNS} FROM sessions WHERE id IN {_AMONG} ORDER BY started_at DESC"
        rows += db.execute(newest, {"ids": json.dumps(list(left))}).fetchall()
        if len(rows) >= limit:
            break
    return rows[:limit]


def _indexed_under(db: sqlite3.Connection, word: str) -> set[str] | None:
    """The chats that Hermes' index lists for a word. None if it can't tell, as inside Chinese or Japanese text."""
    if not (word.isascii() and any(map(str.isalnum, word)) and has_table(db, "messages_fts")):
        return None
    said = "SELECT session_id FROM messages WHERE id IN (SELECT rowid FROM messages_fts WHERE messages_fts MATCH ?)"
    return {row[0] for row in db.execute(said, ('"{}"*'.format(word[:200].replace('"', '""')),))}


def _holding(db: sqlite3.Connection, ids: set[str], word: str, unindexed: str) -> set[str]:
    """Those with the word in their title or id, or in a message that meets the condition `unindexed`."""
    query = (
        f"SELECT id FROM sessions WHERE id IN {_AMONG} AND ((coalesce(title, '') || ' ' || id) {_LIKE} "
        f"OR EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id AND {unindexed}))"
    )
    pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", word[:200]) + "%"
    return {row[0] for row in db.execute(query, {"ids": json.dumps(list(ids)), "pattern": pattern})}


def _chat(row: sqlite3.Row) -> PastChat:
    title = " ".join(redact(str(row["title"])).split())[:120] or "Untitled chat"
    started, calls = row["started_at"], row["tool_call_count"]
    return PastChat(
        str(row["id"]),
        title,
        str(row["source"]),
        started if isinstance(started, int | float) else 0,
        calls if isinstance(calls, int) else 0,
    )
