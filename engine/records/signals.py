"""Stops and answers, on their way to a run in any process."""

import sqlite3
import time
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.records.header import RunHeader
from engine.records.run_table import RunTable


class RunSignals:
    """The `signals` table. A method that takes `db` is for use within a write."""

    def __init__(self, table: RunTable) -> None:
        self._table, self._database = table, table.database

    def send(self, run_id: str, name: str, value: Any = None, also_if_waiting: bool = True) -> None:
        """Tell a run to `stop`, or answer the question with that id."""
        self._table.stored(run_id)

        def add(db: sqlite3.Connection) -> None:
            header = self._table.stored_in(db, run_id)
            if header.status == "waiting" and not also_if_waiting:
                return
            if name == "stop" and header.status == "waiting":
                self._cancel(db, header)
            elif header.status in ("running", "waiting"):
                db.execute("INSERT INTO signals VALUES (?, ?, ?)", (run_id, name, msgspec.json.encode(value)))

        self._database.write(add)

    def stop_waiting(self, flow_id: str) -> list[str]:
        """Stop all of a flow's runs that wait for an answer, and give their ids. A resume asks again."""

        def stop(db: sqlite3.Connection) -> list[str]:
            rows = db.execute("SELECT id FROM runs WHERE status = 'waiting' AND flow_id = ?", (flow_id,)).fetchall()
            for (run_id,) in rows:
                self._cancel(db, self._table.stored_in(db, run_id))
            return [run_id for (run_id,) in rows]

        return self._database.write(stop)

    def take(self, run_id: str) -> list[tuple[str, Any]]:
        if not self._database.rows("SELECT 1 FROM signals WHERE run = ?", (run_id,)):
            return []
        take = "DELETE FROM signals WHERE run = ? RETURNING name, value"
        rows = self._database.write(lambda db: db.execute(take, (run_id,)).fetchall())
        return [(name, msgspec.json.decode(value)) for name, value in rows]

    def are_pending(self, db: sqlite3.Connection, run_id: str) -> bool:
        return bool(db.execute("SELECT 1 FROM signals WHERE run = ?", (run_id,)).fetchone())

    def drop_stops(self, db: sqlite3.Connection, run_id: str) -> None:
        db.execute("DELETE FROM signals WHERE run = ? AND name = 'stop'", (run_id,))

    def drop_all(self, db: sqlite3.Connection, run_id: str) -> None:
        db.execute("DELETE FROM signals WHERE run = ?", (run_id,))

    def _cancel(self, db: sqlite3.Connection, header: RunHeader) -> None:
        self._table.put(db, replace(header, status="cancelled", ended=time.time(), wakes_at=0))
