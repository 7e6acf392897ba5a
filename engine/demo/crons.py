"""Turns the demo's stories of jobs into Hermes' files, with times that lead up to now, and signs its routes."""

import json
import random
import secrets
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from string import Template
from typing import Any

from msgspec import Struct

from engine.demo.turns import write_turns
from engine.home.config import parse_yaml, with_key
from engine.home.crons.runs import OUTPUT_NAME
from engine.home.crons.schedule import Schedule, parse_schedule
from engine.storage.files import MIB, private_dir, read_json, read_text, write_json

_DAY = 86400
_OUTPUTS_KEPT, _CHATS_KEPT = 12, 24
_BY_FLOW = "f!"
_EXECUTIONS = """CREATE TABLE executions (
    id TEXT PRIMARY KEY, job_id TEXT NOT NULL, source TEXT NOT NULL, process_id TEXT NOT NULL, pid INTEGER NOT NULL,
    process_started_at INTEGER, status TEXT NOT NULL, claimed_at TEXT NOT NULL, started_at TEXT, finished_at TEXT,
    error TEXT, delivery_outcome TEXT);
CREATE TABLE cron_incidents (
    id TEXT PRIMARY KEY, job_id TEXT NOT NULL, error_sig TEXT NOT NULL, state TEXT NOT NULL,
    failure_type TEXT NOT NULL DEFAULT 'unknown', first_seen_at TEXT NOT NULL, last_seen_at TEXT NOT NULL,
    acked_at TEXT, alerted_at TEXT, closed_at TEXT, error TEXT NOT NULL, output_file TEXT)"""
_NOTEPAD = """CREATE TABLE IF NOT EXISTS cron_notepad (
    job_id TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, updated_at TEXT NOT NULL,
    PRIMARY KEY (job_id, key))"""
# Hermes adds the columns that it misses.
_STATE = """
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, title TEXT, model TEXT, started_at REAL NOT NULL, ended_at REAL,
    input_tokens INTEGER DEFAULT 0, output_tokens INTEGER DEFAULT 0, estimated_cost_usd REAL, cost_status TEXT,
    actual_cost_usd REAL, parent_session_id TEXT, cwd TEXT, user_id TEXT, end_reason TEXT,
    message_count INTEGER DEFAULT 0, tool_call_count INTEGER DEFAULT 0, api_call_count INTEGER DEFAULT 0,
    archived INTEGER NOT NULL DEFAULT 0);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL REFERENCES sessions(id), role TEXT NOT NULL,
    content TEXT, tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL NOT NULL,
    active INTEGER NOT NULL DEFAULT 1, compacted INTEGER NOT NULL DEFAULT 0);
"""


class FlowStory(Struct, frozen=True):
    """The runs of a job since it was converted."""

    job_id: str
    template: str
    agent_tokens: int
    agent_cost_usd: float
    runs: list[tuple[float, str]]
    """When each began, and why the agent took it over, if it did."""


def fill(folder: Path, now: float) -> list[FlowStory]:
    """Gives the jobs that are still to be converted."""
    stories_file = folder / "cron" / "stories.yaml"
    stories = parse_yaml(read_text(stories_file, MIB), str(stories_file))
    stories_file.unlink()
    with (
        closing(sqlite3.connect(folder / "cron" / "executions.db")) as executions,
        closing(sqlite3.connect(folder / "state.db")) as state,
    ):
        executions.executescript(_EXECUTIONS)
        state.executescript(_STATE)
        with executions, state:
            tellers = [_Teller(folder, now, story, executions, state) for story in stories]
            jobs = [teller.job() for teller in tellers]
    write_json(folder / "cron" / "jobs.json", {"jobs": jobs, "updated_at": _iso(now)})
    (folder / "cron" / "ticker_heartbeat").write_text(str(now))
    return [teller.flow_story() for teller in tellers if teller.flow_runs]


def sign_routes(folder: Path, now: float) -> None:
    routes = read_json(folder / "webhook_subscriptions.json")
    for age, route in enumerate(routes.values(), 2):
        route |= {"secret": secrets.token_urlsafe(), "created_at": _iso(now - 9 * age * _DAY)}
    write_json(folder / "webhook_subscriptions.json", routes)
    config = folder / "config.yaml"
    signed = with_key(read_text(config, MIB), ("platforms", "webhook", "extra", "secret"), secrets.token_urlsafe())
    config.write_bytes(signed.encode())


class _Teller:
    def __init__(
        self, folder: Path, now: float, story: dict[str, Any], executions: sqlite3.Connection, state: sqlite3.Connection
    ) -> None:
        self._folder, self._now, self._executions, self._state = folder, now, executions, state
        self._past = story.get("past", {})
        self._job = {key: value for key, value in story.items() if key != "past"}
        self._dice = random.Random(story["id"])
        self.flow_runs: list[tuple[float, str]] = []

    def flow_story(self) -> FlowStory:
        past = self._past
        cost_usd = past["tokens"] * past["usd_per_million"] / 1e6
        return FlowStory(self._job["id"], past["flow"], past["tokens"], cost_usd, self.flow_runs)

    def job(self) -> dict[str, Any]:
        job, outcomes = self._job, self._past.get("outcomes", "") * self._past.get("repeated", 1)
        schedule = parse_schedule(job["schedule"])
        stopped = self._now - self._past.get("stopped_days_ago", 0) * _DAY
        times = _times_before(schedule, stopped, len(outcomes))
        for place, (started, outcome) in enumerate(zip(times, outcomes, strict=True)):
            self._run(started, outcome, len(outcomes) - place)
        if failures := [started for started, outcome in zip(times, outcomes, strict=True) if outcome == "x"]:
            self._incident(failures, over=not outcomes.endswith("x"))
        if "notepad" in self._past:
            self._notepad(times[-1])
        if "monitor_script" in job:
            job["monitor_state"] = {"last_changed_at": _iso(times[outcomes.rindex(".")])}
        failed, state = outcomes.endswith("x"), job.get("state", "scheduled")
        upcoming = schedule.upcoming(1, times[-1] if times else self._now)[0]
        detail = {"cron": "expr", "interval": "minutes", "once": "run_at"}[schedule.kind]
        value = {"expr": schedule.text, "minutes": schedule.minutes, "run_at": _iso(stopped)}[detail]
        defaults: dict[str, Any] = {
            "prompt": "",
            "skills": [],
            "script": None,
            "no_agent": False,
            "deliver": "local",
            "origin": None,
        }
        return (
            defaults
            | job
            | {
                "skill": next(iter(job.get("skills", [])), None),
                "schedule": {"kind": schedule.kind, detail: value, "display": schedule.text},
                "schedule_display": schedule.text,
                "repeat": {"times": 1 if schedule.kind == "once" else None, "completed": len(outcomes)},
                "enabled": state == "scheduled",
                "state": state,
                "paused_at": _iso(stopped) if state == "paused" else None,
                "created_at": _iso((times[0] if times else self._now) - _DAY),
                "next_run_at": None if state == "completed" else _iso(upcoming),
                "last_run_at": _iso(times[-1]) if times else None,
                "last_status": job.get("last_status") or ("error" if failed else "ok" if times else None),
                "last_error": self._past["error"].strip() if failed else None,
            }
        )

    def _incident(self, failures: list[float], over: bool) -> None:
        job_id, error = self._job["id"], self._past["error"].strip()
        self._job["last_failure"] = {"at": _iso(failures[-1]), "detail": error}
        self._executions.execute(
            "INSERT INTO cron_incidents (id, job_id, error_sig, state, first_seen_at, last_seen_at, error)"
            " VALUES (?, ?, '', ?, ?, ?, ?)",
            [f"{job_id}_1", job_id, "resolved" if over else "alerted", _iso(failures[0]), _iso(failures[-1]), error],
        )

    def _notepad(self, written: float) -> None:
        rows = [(self._job["id"], key, value, _iso(written)) for key, value in self._past["notepad"].items()]
        with closing(sqlite3.connect(self._folder / "cron" / "notepad.db")) as notepad, notepad:
            notepad.execute(_NOTEPAD)
            notepad.executemany("INSERT INTO cron_notepad VALUES (?, ?, ?, ?)", rows)

    def _delivery(self, outcome: str, age: int) -> str:
        job = self._job
        targets = (outcome == "x" and job.get("failure_deliver")) or job.get("deliver", "local")
        if outcome == "-" or targets == "local" or self._past["answers"] == ["[SILENT]"]:
            return "suppressed"
        return "failed" if age == 1 and "last_delivery_error" in job else "delivered"

    def _turn(self, outcome: str, age: int) -> tuple[list[Any], str]:
        """A run's calls and its answer."""
        past = self._past
        if outcome == "?":
            return past["suspect"]["calls"], past["suspect"]["answer"]
        values = {name: each[(age - 1) % len(each)] for name, each in past.get("values", {}).items()}
        turn = json.dumps([past.get("calls", []), past["answers"][(age - 1) % len(past["answers"])]])
        calls, answer = json.loads(Template(turn).safe_substitute(values))
        return calls, answer

    def _run(self, started: float, outcome: str, age: int) -> None:
        job, past, date = self._job, self._past, datetime.fromtimestamp(started)
        failed, by_agent = outcome == "x", outcome in ".?!" and not job.get("no_agent")
        calls, answer = self._turn(outcome, age)
        if outcome in _BY_FLOW:
            self.flow_runs.append((started, past["fallback"] if outcome == "!" else ""))
        ended = started + self._dice.uniform(*((14, 55) if by_agent else (0.3, 2)))
        error = past["error"].strip() if failed else None
        self._executions.execute(
            "INSERT INTO executions VALUES (?, ?, 'builtin', 'demo', 0, NULL, ?, ?, ?, ?, ?, ?)",
            [
                f"{job['id']}{age}",
                job["id"],
                "failed" if failed else "completed",
                *map(_iso, (started, started, ended)),
                error,
                self._delivery(outcome, age),
            ],
        )
        if "tokens" in past and by_agent:
            tokens = int(past["tokens"] * self._dice.uniform(0.8, 1.25))
            price = past.get("usd_per_million", 0)
            session_id = f"cron_{job['id']}_{date:%Y%m%d_%H%M%S}"
            session = [session_id, job.get("model", "small-1"), started, ended]
            self._state.execute(
                "INSERT INTO sessions (source, id, model, started_at, ended_at, input_tokens, output_tokens,"
                " estimated_cost_usd, cost_status) VALUES ('cron', ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    *session,
                    tokens - tokens // 12,
                    tokens // 12,
                    tokens * price / 1e6,
                    "estimated" if price else "unknown",
                ],
            )
            if age <= _CHATS_KEPT:
                title, turn = (
                    f"{job['name']} · {date:%b %d %H:%M}",
                    {"ask": job["prompt"], "calls": calls, "answer": answer},
                )
                write_turns(self._state, session_id, title, str(self._folder / "desk"), started, [turn])
        if age <= _OUTPUTS_KEPT:
            head = f"# Cron Job: {job['name']}{' (FAILED)' if failed else ''}\n\n**Job ID:** {job['id']}\n"
            head += f"**Run Time:** {date:%Y-%m-%d %H:%M:%S}"
            body = {
                "x": f"\n\n## Error\n\n{error}",
                "-": "\n**Mode:** monitor\n**Status:** no_change (agent run suppressed)\n",
                **dict.fromkeys(_BY_FLOW, f"\n**Mode:** no_agent (script)\n\n---\n\n{answer}"),
            }.get(outcome, f"\n\n## Response\n\n{answer}")
            name = f"{datetime.fromtimestamp(ended):{OUTPUT_NAME}}.md"
            (private_dir(self._folder / "cron" / "output" / job["id"]) / name).write_bytes(f"{head}{body}".encode())


def _times_before(schedule: Schedule, end: float, count: int) -> list[float]:
    if schedule.kind == "once":
        return [end] * count
    if schedule.kind == "interval":
        # In whole seconds, which a record and its session store alike.
        return [round(end - 60 * schedule.minutes * (step - 0.6)) for step in range(count, 0, -1)]
    # No demo job is rarer than weekly, or more frequent than daily by cron expression.
    days = 7 * (count + 1)
    past = [moment for moment in schedule.upcoming(days + 1, end - days * _DAY) if moment <= end]
    return past[len(past) - count :]


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat()
