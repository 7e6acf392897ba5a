"""What the triggers remember, and the events that wait for their runs: `triggers.db`."""

import sqlite3
import time
from pathlib import Path

from msgspec import Struct

from engine.errors import Refused
from engine.nodes.triggers.source import Findings, TriggerEvent
from engine.storage.database import Database

MAX_WAITING_EVENTS = 10_000
TRIGGERS_FILE = "triggers.db"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS triggers (
    flow TEXT, node TEXT, source TEXT DEFAULT '', memory BLOB, polled_at REAL, trouble TEXT DEFAULT '', payload TEXT,
    PRIMARY KEY (flow, node)
);
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, flow TEXT, node TEXT, label TEXT, value TEXT, chain INTEGER, run TEXT
);
CREATE INDEX IF NOT EXISTS by_trigger ON events (flow, node)
"""
_OWN = "flow = ? AND node = ?"


class PollState(Struct, frozen=True):
    """How a trigger's last poll went."""

    polled_at: float | None = None
    trouble: str = ""
    waiting: int = 0


class WaitingEvent(Struct, frozen=True):
    """An event stays here until the outcome of its run has been handed over."""

    number: int
    event: TriggerEvent
    run_id: str
    """Set before the run does any work, so that a poll which is killed leaves word of it."""


class TriggerStore:
    """One trigger's part of the store. A `source` names the place that a memory is of."""

    def __init__(self, data_dir: Path, flow_id: str, node_id: str) -> None:
        self._database = Database(data_dir / TRIGGERS_FILE, _SCHEMA)
        self._key = (flow_id, node_id)

    def memory(self, source: str) -> bytes | None:
        rows = self._database.rows(f"SELECT memory FROM triggers WHERE {_OWN} AND source = ?", (*self._key, source))
        return rows[0]["memory"] if rows else None

    def take(self, source: str, before: bytes | None, findings: Findings) -> None:
        """Remember and queue what a look found, both or neither. Neither, if another look has been taken since."""

        def change(db: sqlite3.Connection) -> None:
            row = db.execute(f"SELECT memory FROM triggers WHERE {_OWN} AND source = ?", (*self._key, source))
            if (row.fetchone() or [None])[0] != before:
                return
            if findings.events and self._count(db) >= MAX_WAITING_EVENTS:
                raise Refused(f"{MAX_WAITING_EVENTS:,} events wait for their runs already. Raise “Most per poll”.")
            self._set(db, source=source, memory=findings.memory)
            db.executemany(
                "INSERT INTO events (flow, node, label, value, chain, run) VALUES (?, ?, ?, ?, ?, '')",
                ((*self._key, event.label, event.value, event.chain) for event in findings.events),
            )

        self._database.write(change)

    def next_event(self, after: int = 0) -> WaitingEvent | None:
        """The oldest whose number is greater."""
        query = f"SELECT * FROM events WHERE {_OWN} AND number > ? ORDER BY number LIMIT 1"
        for row in self._database.rows(query, (*self._key, after)):
            return WaitingEvent(row["number"], TriggerEvent(row["label"], row["value"], row["chain"]), row["run"])
        return None

    def assign(self, number: int, run_id: str) -> None:
        self._database.write(lambda db: db.execute("UPDATE events SET run = ? WHERE number = ?", (run_id, number)))

    def finish(self, numbers: list[int]) -> None:
        self._database.write(lambda db: db.executemany("DELETE FROM events WHERE number = ?", zip(numbers)))

    def note_poll(self, trouble: str) -> None:
        self._database.write(lambda db: self._set(db, polled_at=time.time(), trouble=trouble))

    def state(self) -> PollState:
        waiting = self._database.rows(f"SELECT count(*) FROM events WHERE {_OWN}", self._key)
        for row in self._database.rows(f"SELECT polled_at, trouble FROM triggers WHERE {_OWN}", self._key):
            return PollState(row["polled_at"], row["trouble"], waiting[0][0])
        return PollState()

    def keep_payload(self, payload: str) -> None:
        """A webhook's latest, for runs by hand."""
        self._database.write(lambda db: self._set(db, payload=payload))

    def last_payload(self) -> str:
        rows = self._database.rows(f"SELECT payload FROM triggers WHERE {_OWN}", self._key)
        return (rows and rows[0]["payload"]) or ""

    def forget_source(self) -> None:
        """The next look only remembers. Events that wait stay."""
        self._database.write(lambda db: self._set(db, source="", memory=None, polled_at=None, trouble=""))

    def forget_all(self) -> None:
        def delete(db: sqlite3.Connection) -> None:
            for table in ("triggers", "events"):
                db.execute(f"DELETE FROM {table} WHERE {_OWN}", self._key)

        self._database.write(delete)

    def close(self) -> None:
        self._database.close()

    def _count(self, db: sqlite3.Connection) -> int:
        return db.execute(f"SELECT count(*) FROM events WHERE {_OWN}", self._key).fetchone()[0]

    def _set(self, db: sqlite3.Connection, **columns: object) -> None:
        db.execute("INSERT OR IGNORE INTO triggers (flow, node) VALUES (?, ?)", self._key)
        changes = ", ".join(f"{name} = ?" for name in columns)
        db.execute(f"UPDATE triggers SET {changes} WHERE {_OWN}", (*columns.values(), *self._key))
