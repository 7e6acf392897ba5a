"""Finds past chats and cron runs in Hermes' `state.db`. No query holds more than a page of them."""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound
from engine.home.config import read_config, section
from engine.home.profiles import Home
from engine.home.state_db import NEWEST_KNOWN_SCHEMA, has_table, reading, schema_version
from engine.storage.redact import redact

PAGE = 200
Kind = Literal["all", "chats", "crons"]
_KINDS = {"all": "1", "chats": "source != 'cron'", "crons": "source = 'cron'"}
_COLUMNS = """
    id, source, started_at, tool_call_count, coalesce(nullif(title, ''), (
        SELECT substr(content, 1, 1000) FROM messages WHERE session_id = sessions.id AND role = 'user'
        ORDER BY timestamp LIMIT 1
    ), '') AS title
"""
_CRON_RUN = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_MAX_WORDS = 12


class Chat(Struct, frozen=True):
    id: str
    title: str
    """Redacted."""
    source: str
    started: float
    tool_calls: int

    @property
    def job_id(self) -> str:
        return run[1] if (run := _CRON_RUN.fullmatch(self.id)) else ""


class ChatPage(Struct, frozen=True):
    chats: list[Chat] = []
    more: bool = False
    note: str = ""


def list_chats(home: Home, query: str = "", kind: Kind = "all", limit: int = PAGE) -> ChatPage:
    """Newest first. Each word of `query` must be in the title, a message or a tool call."""
    try:
        with reading(home) as db:
            conditions, arguments = [_KINDS[kind]], []
            for word in query.replace("\0", " ").split()[:_MAX_WORDS]:
                condition, values = _holding(db, word)
                conditions.append(condition)
                arguments += values
            where = " AND ".join(conditions)
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM sessions WHERE {where} ORDER BY started_at DESC LIMIT ?",
                [*arguments, limit + 1],
            ).fetchall()
            return ChatPage([_chat(row) for row in rows[:limit]], len(rows) > limit, newer_note(db))
    except NotFound:
        return ChatPage()


def newer_note(db: sqlite3.Connection) -> str:
    if (version := schema_version(db)) <= NEWEST_KNOWN_SCHEMA:
        return ""
    return f"state.db was written by a newer Hermes (schema {version}) than Clew knows. Check the steps that you keep."


def find_chat(db: sqlite3.Connection, reference: str) -> Chat:
    """By id, by the start of one id, or `last`: where a person's agent called a tool most recently."""
    if reference.lower() == "last":
        latest = db.execute(
            "SELECT session_id FROM messages CROSS JOIN sessions ON sessions.id = session_id WHERE role = 'tool' "
            "AND source NOT IN ('cron', 'subagent') ORDER BY messages.id DESC LIMIT 1"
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


def starting_with(db: sqlite3.Connection, prefix: str, limit: int) -> list[Chat]:
    """In descending order of id, which for one job's runs is newest first."""
    query = f"SELECT {_COLUMNS} FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id DESC LIMIT ?2"
    return [_chat(row) for row in db.execute(query, (prefix, limit))]


def working_folder(db: sqlite3.Connection, home: Home, chat: Chat, session_id: str) -> str:
    """Hermes records it for terminal chats, and elsewhere for editors' chats; a cron job has its own."""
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


def _holding(db: sqlite3.Connection, word: str) -> tuple[str, list[str]]:
    pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", word[:200]) + "%"
    named = "(coalesce(title, '') || ' ' || id) LIKE ? ESCAPE '\\'"
    # Hermes' index splits at spaces and punctuation, which misses the inside of Chinese or Japanese text.
    if word.isascii() and any(map(str.isalnum, word)) and has_table(db, "messages_fts"):
        said = (
            "id IN (SELECT session_id FROM messages "
            "WHERE id IN (SELECT rowid FROM messages_fts WHERE messages_fts MATCH ?))"
        )
        return f"({named} OR {said})", [pattern, '"{}"*'.format(word[:200].replace('"', '""'))]
    said = (
        "EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id "
        "AND (content LIKE ? ESCAPE '\\' OR tool_calls LIKE ? ESCAPE '\\'))"
    )
    return f"({named} OR {said})", [pattern] * 3


def _chat(row: sqlite3.Row) -> Chat:
    title = " ".join(redact(str(row["title"])).split())[:120] or "Untitled chat"
    started, calls = row["started_at"], row["tool_call_count"]
    return Chat(
        str(row["id"]),
        title,
        str(row["source"]),
        started if isinstance(started, int | float) else 0,
        calls if isinstance(calls, int) else 0,
    )
