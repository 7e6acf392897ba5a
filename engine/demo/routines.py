"""Gives the demo home its past chats, a folder for them to have worked in, and routines made of them."""

import json
import sqlite3
import time
from contextlib import closing
from typing import Any

import resources
from engine.home.config import parse_yaml
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.learning.transcript import read_transcript
from engine.nodes.services import Services
from engine.routines.edits import add_parameter
from engine.routines.service import RoutineService
from engine.storage.files import MIB, new_id, private_dir, read_text


def seed(home: Home) -> None:
    source = resources.ROOT / "demo_chats.yaml"
    story, desk = parse_yaml(read_text(source, MIB), str(source)), home.path / "desk"
    for name, text in story["files"].items():
        (private_dir((desk / name).parent) / (desk / name).name).write_bytes(text.encode())
    with closing(sqlite3.connect(home.path / "state.db")) as db, db:
        for job in read_jobs(home).jobs:
            runs = db.execute("SELECT id, started_at FROM sessions WHERE id GLOB ?", (f"cron_{job.id}_*",))
            turn = {"ask": job.prompt, "calls": story["crons"].get(job.id, []), "answer": "The report is ready."}
            for run_id, started in runs.fetchall():
                title = f"{job.name} · {time.strftime('%b %d %H:%M', time.localtime(started))}"
                _write_turns(db, run_id, title, str(desk), started, [turn])
        for chat in reversed(story["chats"]):
            started = time.time() - chat["hours_ago"] * 3600
            chat["id"] = new_id(time.strftime("%Y%m%d_%H%M%S", time.localtime(started)), 6)
            row = (chat["id"], chat.get("source", "cli"), started)
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, ?, ?)", row)
            _write_turns(db, chat["id"], chat["title"], str(desk), started, chat["turns"])
    service = RoutineService(Services(home))
    for chat in (chat for chat in story["chats"] if "routine" in chat):
        routine = service.save(chat["routine"], read_transcript(home, chat["id"]))
        for name, value in chat.get("parameters", {}).items():
            routine = service.update(routine, add_parameter(routine, name, value))


def _write_turns(
    db: sqlite3.Connection, chat_id: str, title: str, folder: str, started: float, turns: list[dict[str, Any]]
) -> None:
    rows: list[tuple[str, str | None, str | None, str | None, str | None]] = []
    for turn in turns:
        rows.append(("user", turn["ask"], None, None, None))
        for tool, args, result in turn["calls"]:
            call = {
                "id": new_id("call", 12),
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps(args)},
            }
            reply = {"output": result, "exit_code": 0, "error": None} if isinstance(result, str) else result
            rows.append(("assistant", None, json.dumps([call]), None, None))
            rows.append(("tool", json.dumps(reply), None, str(call["id"]), tool))
        rows.append(("assistant", turn["answer"], None, None, None))
    db.executemany(
        "INSERT INTO messages (session_id, timestamp, role, content, tool_calls, tool_call_id, tool_name) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(chat_id, started + number, *row) for number, row in enumerate(rows)],
    )
    db.execute(
        "UPDATE sessions SET title = ?, cwd = ?, message_count = ?, tool_call_count = ? WHERE id = ?",
        (title, folder, len(rows), sum(len(turn["calls"]) for turn in turns), chat_id),
    )
