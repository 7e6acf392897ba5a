"""Chats for routines to be made from: written straight into a state.db, or held with real Hermes."""

import json
import sqlite3
from contextlib import closing

from engine.agent.table import tools
from engine.learning.transcript import read_transcript
from engine.records.options import RunOptions
from engine.routines.replay import prepare_carry_on, prepare_replay
from engine.routines.report import report_of
from engine.routines.service import RoutineService
from tests.support.agent import hermes_cli, script_model
from tests.support.serialised import api_of

OK = {"output": "", "exit_code": 0, "error": None}
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, model_config TEXT, parent_session_id TEXT, started_at REAL NOT NULL,
    ended_at REAL, end_reason TEXT, tool_call_count INTEGER DEFAULT 0, input_tokens INTEGER DEFAULT 0,
    output_tokens INTEGER DEFAULT 0, cwd TEXT, estimated_cost_usd REAL, cost_status TEXT, title TEXT
);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, role TEXT NOT NULL, content TEXT, tool_call_id TEXT,
    tool_calls TEXT, tool_name TEXT, effect_disposition TEXT, timestamp REAL NOT NULL DEFAULT 0,
    active INTEGER NOT NULL DEFAULT 1, compacted INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS idx_sessions_started ON sessions(started_at DESC);
CREATE INDEX IF NOT EXISTS idx_messages_session ON messages(session_id, timestamp);
"""
FULL_TEXT = """
CREATE VIRTUAL TABLE messages_fts USING fts5(content);
INSERT INTO messages_fts (rowid, content)
SELECT id, coalesce(content, '') || ' ' || coalesce(tool_calls, '') FROM messages
"""


def shell(command, result=OK):
    return "terminal", {"command": command}, result


def state_db(home):
    db = sqlite3.connect(home / "state.db", isolation_level=None)
    db.executescript(_SCHEMA)
    return closing(db)


def insert(db, table, **row):
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def add_call(db, chat_id, call_id, tool, args, result, **columns):
    """Text is stored as it is, and a result of None is never stored."""
    function = {"name": tool, "arguments": args if isinstance(args, str) else json.dumps(args)}
    calls = json.dumps([{"id": call_id, "type": "function", "function": function}])
    insert(db, "messages", session_id=chat_id, role="assistant", tool_calls=calls, **columns)
    if result is not None:
        answer = {"content": result if isinstance(result, str) else json.dumps(result), "tool_name": tool}
        insert(db, "messages", session_id=chat_id, role="tool", tool_call_id=call_id, **answer, **columns)


def add_chat(home, chat_id, *calls, asked="Tidy up", answer="", **session):
    """Each call is (tool, arguments, result)."""
    with state_db(home) as db:
        db.execute("BEGIN")
        started = 1_790_000_000 + db.execute("SELECT count(*) FROM sessions").fetchone()[0]
        row = {"id": chat_id, "source": "cli", "started_at": started, "tool_call_count": len(calls)}
        insert(db, "sessions", **row | session)
        insert(db, "messages", session_id=chat_id, role="user", content=asked)
        for number, call in enumerate(calls):
            add_call(db, chat_id, f"call_{chat_id}_{number}", *call)
        if answer:
            insert(db, "messages", session_id=chat_id, role="assistant", content=answer)
        db.execute("COMMIT")


def add_routine(workspace, name, folder, *calls, checkpoints=None, by_agent=False):
    add_chat(workspace.home.path, f"chat-{name}", *calls, cwd=str(folder))
    transcript = read_transcript(workspace.home, f"chat-{name}")
    return RoutineService(workspace, by_agent).save(name, transcript, checkpoints=checkpoints)


def replay(workspace, routine, values=None, carry_on=False, start=None):
    options = RunOptions(origin="routine")
    if carry_on:
        run = prepare_carry_on(workspace, workspace.runs, workspace.prepare_resume, routine, options, values, start)
    else:
        run = prepare_replay(workspace, workspace.runs, routine, options, values)
    return report_of(workspace.runs.view(run.execute().id), routine).record()


def agent_tool(workspace, tool, chat="", **arguments):
    """Calls one of the agent's tools. A refusal is raised."""
    return tools()[tool](api_of(workspace).as_agent(chat), arguments)


def taskreel_step(checkpoint=None, **args):
    return {"tool": "terminal", "args": args, "checkpoint": checkpoint or {"kind": "exit_ok"}}


def write_taskreel(home, routines, recorded=()):
    """As its first release wrote it, unless there are `recorded` calls: (step, lossy)."""
    (folder := home / "plugin-data" / "taskreel").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "data.db")) as db, db:
        db.execute("CREATE TABLE routines (name TEXT PRIMARY KEY, steps_json TEXT, updated_at TEXT)")
        db.execute(f"CREATE TABLE steps (tool_name TEXT, args_json TEXT{', lossy INTEGER' * bool(recorded)})")
        for name, steps in routines.items():
            insert(db, "routines", name=name, steps_json=steps if isinstance(steps, str) else json.dumps(steps))
        for step, lossy in recorded:
            insert(db, "steps", tool_name=step["tool"], args_json=json.dumps(step["args"]), lossy=lossy)
    return folder / "data.db"


def chat_with_hermes(providers, folder, request, *calls):
    script_model(providers, *calls)
    done = hermes_cli("-z", request, cwd=folder)
    assert done.returncode == 0, done.stderr
