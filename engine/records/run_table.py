"""`runs.db`: each run's header, and whether the process that has it is still there."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from engine.errors import ClewError, NotFound
from engine.records.header import RunHeader
from engine.records.journal_file import journal_path, save_header, saved_headers
from engine.records.pruning import WHAT_IS_KEPT
from engine.records.usage import UsageTable
from engine.storage.database import Database

_VERSION = 3
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, flow_id TEXT, flow_name TEXT, flow_revision INTEGER, origin TEXT,
    status TEXT, started REAL, ms REAL, error TEXT, pid INTEGER, attempt INTEGER, attempt_started REAL,
    ended REAL, job TEXT, unsent TEXT, delivery_error TEXT, batches INTEGER, size INTEGER,
    wakes_at REAL, dry_run INTEGER, warning TEXT
);
CREATE TABLE IF NOT EXISTS signals (run TEXT REFERENCES runs ON DELETE CASCADE, name TEXT, value TEXT)
"""
_INDEXES = {
    "by_flow": "flow_id, attempt_started",
    "by_start": "attempt_started",
    "by_status": "status, flow_id, ended, size",
    "by_end": "flow_id, ended",
}
_COLUMNS = RunHeader.__struct_fields__
_PUT = (
    f"INSERT INTO runs VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"
    f" ON CONFLICT DO UPDATE SET {', '.join(f'{name} = :{name}' for name in _COLUMNS[1:])}"
)


class RunTable:
    """The headers of a profile's runs. A method that takes `db` is for use within a write."""

    def __init__(self, path: Path, files: Path, usage: UsageTable) -> None:
        """`files` holds each run's folder. An older version's usage is moved to `usage`."""
        self._files, self._usage = files, usage
        self.database = Database(path, _SCHEMA, _VERSION, self._fill, self._tidy)

    def where(self, condition: str, *arguments: Any) -> list[RunHeader]:
        """The headers that meet an SQL condition, as they are to be shown."""
        rows = self.database.rows(f"SELECT * FROM runs WHERE {condition}", arguments)
        headers = [_header(row) for row in rows]
        # Each process is looked for once: if it is the one that began its earliest run, it began the later ones too.
        latest_first = sorted(filter(_needs_process, headers), key=lambda header: header.attempt_started, reverse=True)
        earliest = {header.pid: header for header in latest_first}
        alive = {pid for pid, header in earliest.items() if _has_process(header)}
        return [header if header.pid in alive else self.checked(header) for header in headers]

    def stored(self, run_id: str) -> RunHeader:
        return _only_header(run_id, self.database.rows("SELECT * FROM runs WHERE id = ?", (run_id,)))

    def stored_in(self, db: sqlite3.Connection, run_id: str) -> RunHeader:
        return _only_header(run_id, db.execute("SELECT * FROM runs WHERE id = ?", (run_id,)).fetchall())

    def put_row(self, db: sqlite3.Connection, header: RunHeader) -> None:
        db.execute(_PUT, _row(header))

    def put(self, db: sqlite3.Connection, header: RunHeader) -> None:
        """Also in the run's folder, from which a damaged database is filled again."""
        self.put_row(db, header)
        # A full disk must not keep the database from saying how the run ended.
        with suppress(ClewError, OSError):
            save_header(self._files / header.id, header)

    def checked(self, header: RunHeader) -> RunHeader:
        """The header as it is to be shown, if the process that was running or delivering has gone."""
        if not _needs_process(header) or _has_process(header):
            return header
        # It may have moved on, and its process ended, since the row was read.
        if (latest := self.stored(header.id)) != header:
            return self.checked(latest)
        if header.status == "done":
            failure = f"Not delivered to {', '.join(header.unsent)}: the process that ran it ended first."
            return replace(header, error=failure, delivery_error=failure)
        ended = header.attempt_started
        with suppress(OSError):
            ended = max(ended, journal_path(self._files / header.id, header.attempt).stat().st_mtime)
        ms = header.ms + (ended - header.attempt_started) * 1000
        return replace(header, status="interrupted", error="The process that ran it ended first.", ms=ms, ended=ended)

    def _fill(self, db: sqlite3.Connection, found_version: int) -> None:
        """Fills a new database from the runs' folders, or upgrades an older one."""
        if found_version == 1:
            from engine.records.upgrade import upgrade_runs

            upgrade_runs(db, self._files, self._usage, lambda header: self.put_row(db, header))
        elif found_version == 2:
            for column in ("wakes_at REAL DEFAULT 0", "dry_run INTEGER DEFAULT 0", "warning TEXT DEFAULT ''"):
                db.execute(f"ALTER TABLE runs ADD COLUMN {column}")
        else:
            db.executemany(_PUT, map(_row, saved_headers(self._files)))
        for name, columns in _INDEXES.items():
            db.execute(f"CREATE INDEX IF NOT EXISTS {name} ON runs ({columns})")

    def _tidy(self) -> None:
        from engine.records.upgrade import remove_old_batches

        remove_old_batches(self._files)


def _only_header(run_id: str, rows: list[sqlite3.Row]) -> RunHeader:
    if not rows:
        raise NotFound(f"There is no run {run_id!r}. `clew flow runs` lists them. {WHAT_IS_KEPT}")
    return _header(rows[0])


def _needs_process(header: RunHeader) -> bool:
    """Whether it is running or being delivered."""
    is_delivering = header.status == "done" and bool(header.unsent) and not header.delivery_error
    return header.status == "running" or is_delivering


def _has_process(header: RunHeader) -> bool:
    if header.pid == os.getpid():
        return True
    from engine.storage.processes import alive_since

    return alive_since(header.pid, header.attempt_started)


def _header(row: sqlite3.Row) -> RunHeader:
    header = RunHeader(*row)
    return replace(header, unsent=tuple(row["unsent"].splitlines()), dry_run=bool(header.dry_run))


def _row(header: RunHeader) -> dict[str, Any]:
    return asdict(header) | {"unsent": "\n".join(header.unsent)}
