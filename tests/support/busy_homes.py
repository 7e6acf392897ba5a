"""Homes whose jobs have a past: saved outputs, and the sessions that Hermes keeps of their agents."""

import os
import random
import sqlite3
import time
from contextlib import closing
from datetime import datetime

from engine.home.crons.schedule import stored_schedule
from tests.support.crons import iso, job, put, write_jobs, write_skill

_SESSIONS = """
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT, model TEXT, system_prompt TEXT, parent_session_id TEXT, started_at REAL,
    ended_at REAL, input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER, estimated_cost_usd REAL,
    actual_cost_usd REAL, cost_status TEXT, api_call_count INTEGER, tool_call_count INTEGER,
    model_config TEXT, cwd TEXT, title TEXT, end_reason TEXT
);
CREATE INDEX IF NOT EXISTS idx_sessions_started ON sessions(started_at DESC);
CREATE INDEX IF NOT EXISTS idx_sessions_parent ON sessions(parent_session_id);
CREATE TABLE IF NOT EXISTS session_model_usage (
    session_id TEXT, model TEXT, task TEXT, input_tokens INTEGER, estimated_cost_usd REAL, cost_status TEXT,
    PRIMARY KEY (session_id, model, task)
);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, tool_call_id TEXT, tool_calls TEXT,
    tool_name TEXT, effect_disposition TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0
);
CREATE INDEX IF NOT EXISTS idx_messages_session ON messages(session_id, timestamp)
"""
_SCHEDULES = ("{} 9 * * *", "{} 7 * * 1-5", "{} * * * *", "*/15 * * * *", "{} 8,20 * * *", "{} 6 1 * *", "{} */6 * * *")
_EXPIRED = "RuntimeError: Error code: 401 - {{'error': {{'message': 'API key expired', 'request_id': 'req_{}'}}}}"


def session(job_id, at, tokens=1000, cost=0.01, **fields):
    """A cost of None is one that Hermes does not know."""
    return {
        "id": f"cron_{job_id}_{datetime.fromtimestamp(at):%Y%m%d_%H%M%S}",
        "source": "cron",
        "model": "big-1",
        "system_prompt": "",
        "parent_session_id": None,
        "started_at": at,
        "ended_at": at + 5,
        "input_tokens": tokens - 100,
        "output_tokens": 100,
        "estimated_cost_usd": cost or 0,
        "cost_status": "unknown" if cost is None else "estimated",
        "api_call_count": 2,
    } | fields


def add_rows(folder, rows, table="sessions"):
    with closing(sqlite3.connect(folder / "state.db")) as db, db:
        db.executescript(_SESSIONS)
        for row in rows:
            db.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' for _ in row)})", [*row.values()]
            )


def save_output(folder, job_id, at, answer):
    path = folder / "cron" / "output" / job_id / f"{datetime.fromtimestamp(at):%Y-%m-%d_%H-%M-%S}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    head = f"# Cron Job: {job_id}\n\n**Job ID:** {job_id}\n**Run Time:** {datetime.fromtimestamp(at):%Y-%m-%d %H:%M:%S}"
    path.write_text(f"{head}\n\n## Prompt\n\nReport on the tides.\n\n## Response\n\n{answer}\n", "utf-8")


def make_busy_home(root, profiles=10, jobs=50, runs=200):
    """`jobs` in each profile, and `runs` of each job over 40 days. One job in 25 fails on an expired key."""
    dice, now = random.Random(1), time.time()
    for number in range(profiles):
        folder = root / "profiles" / f"team-{number}" if number else root
        put(folder / "config.yaml", "model: {provider: custom, default: big-1, base_url: 'http://127.0.0.1:9/v1'}\n")
        for skill in range(30):
            write_skill(folder, f"group/skill-{skill}")
        records, sessions = [], []
        for place in range(jobs):
            record = _busy_job(f"{number:06x}{place:06x}", place, dice)
            records.append(record)
            for back in range(runs):
                at = now - 600 - place - back * 40 * 86400 / runs
                news = f"High water is at {dice.randrange(24)}:10, and {dice.randrange(90)} boats are in. " * 8
                save_output(folder, record["id"], at + 5, "[SILENT]" if place % 17 == 3 else news)
                cost = None if place % 5 == 0 else dice.uniform(0.001, 0.02)
                model = "local-1" if cost is None else f"big-{place % 3}"
                sessions.append(session(record["id"], at, dice.randrange(2000, 30_000), cost, model=model))
            os.utime(folder / "cron" / "output" / record["id"], (now - 600, now - 600))
        add_rows(folder, sorted(sessions, key=lambda row: row["started_at"]))
        write_jobs(folder, *records)


def _busy_job(job_id, place, dice):
    expression = "* * * * *" if place == 1 else dice.choice(_SCHEDULES).format(dice.randrange(60))
    schedule = {"kind": "cron", "expr": expression} if place % 4 else {"kind": "interval", "minutes": 240}
    due = stored_schedule(schedule).upcoming(1, time.time() + 1800)[0]
    failure = {"last_status": "error", "last_error": _EXPIRED.format(job_id)} if place % 25 == 7 else {}
    return job(
        job_id,
        name=f"Report {job_id[4:]}",
        schedule=schedule,
        next_run_at=datetime.fromtimestamp(due).astimezone().isoformat(),
        last_run_at=iso(-600),
        skills=[f"skill-{place % 30}"] if place % 3 == 0 else [],
        **failure,
    )
