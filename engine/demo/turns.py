"""Writes a chat's or a cron run's messages as Hermes keeps them."""

import json
import sqlite3
from typing import Any

from engine.storage.files import new_id


def write_turns(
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
