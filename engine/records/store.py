"""The run store, shared between processes: each run's header in `runs.db`, and its record in a folder."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.errors import Cancelled, ClewError, Conflict, NotFound, Refused
from engine.flow.model import Flow
from engine.flow.titled_secrets import mask_titled_secrets
from engine.records.header import RunHeader, RunSetup
from engine.records.journal_file import (
    JournalWriter,
    damaged_record,
    folder_size,
    journal_path,
    read_setup,
    read_steps,
    save_header,
    saved_headers,
)
from engine.records.pruning import DAY_S, MAX_WAITING, RUNS_KEPT, SETTLED, WHAT_IS_KEPT, surplus_runs
from engine.records.steps import Step, StepFacts
from engine.records.usage import PAID, PaidCall, UsageTable, paid_call
from engine.records.view import RunCursor, RunUpdate, RunView
from engine.storage.database import Database
from engine.storage.files import new_id, write_atomic
from engine.storage.notices import post_notice

if TYPE_CHECKING:
    from engine.records.memory import Memory

__all__ = ["RunHeader", "RunSetup", "RunStore", "new_header", "next_attempt"]

_TAKEN_OVER = "taken-over"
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


class _OpenCall(Struct):
    """A call that is under way."""

    node: str
    facts: StepFacts
    """The call's own, which grow while it works."""


class _OpenAttempt(Struct):
    """An attempt that this process is running."""

    header: RunHeader
    journal: JournalWriter | None
    """A try has none."""
    calls: dict[str, _OpenCall] = {}
    """Those under way, by their id in the usage table."""


class RunStore:
    """All of a profile's runs. Any thread may use it."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._files = data_dir / "runs"
        self._database = Database(data_dir / "runs.db", _SCHEMA, _VERSION, self._fill, self._tidy)
        self.path = self._database.path
        self._usage = UsageTable(data_dir)
        self._open: dict[str, _OpenAttempt] = {}
        self._uncounted: dict[str, PaidCall] = {}
        self._of_thread = threading.local()

    def folder(self, run_id: str) -> Path:
        return self._files / run_id

    def mark_taken_over(self, run_id: str) -> None:
        write_atomic(self.folder(run_id) / _TAKEN_OVER, b"")

    def is_taken_over(self, run_id: str) -> bool:
        """Whether it failed and a converted job's agent went on with its work, which leaves nothing to resume."""
        return (self.folder(run_id) / _TAKEN_OVER).exists()

    def begin(self, header: RunHeader, setup: RunSetup) -> None:
        """Start a run, or its next attempt. Until `record_delivery`, its targets count as not reached."""
        _mask_typed_secrets(setup)
        header = replace(
            header, job=setup.options.job, unsent=tuple(setup.options.deliver), dry_run=setup.options.dry_run
        )

        def start(db: sqlite3.Connection) -> JournalWriter:
            if header.attempt == 1:
                _refuse_if_many_wait(db, header)
            elif (stored := self._stored(db, header.id)).attempt != header.attempt - 1 and stored != header:
                raise Conflict(f"Run {header.id} has just been resumed elsewhere.")
            db.execute("DELETE FROM signals WHERE run = ? AND name = 'stop'", (header.id,))
            db.execute(_PUT, _row(header))
            journal = JournalWriter(journal_path(self.folder(header.id), header.attempt), setup)
            save_header(self.folder(header.id), header)
            return journal

        self._begin_counting(header, self._database.write(start))

    def append(self, header: RunHeader, number: int, steps: list[Step]) -> None:
        """Add a batch to the journal. The batches of an attempt count from 1."""
        journal = self._open[header.id].journal
        assert journal
        journal.append(number, steps)

    def finish(self, header: RunHeader) -> bool:
        """False if the run wants to wait but has just been sent an answer, which it must take first."""
        changes = {"status": header.status, "ms": header.ms, "error": header.error, "ended": time.time()}
        changes |= {"wakes_at": header.wakes_at, "warning": header.warning}
        if (attempt := self._open.get(header.id)) and attempt.journal:
            self._end_counting(header.id)
            with suppress(ClewError):
                attempt.journal.sync()
            changes |= {"batches": attempt.journal.batches, "size": folder_size(self.folder(header.id))}

        def end(db: sqlite3.Connection) -> bool:
            signalled = db.execute("SELECT 1 FROM signals WHERE run = ?", (header.id,)).fetchone()
            if header.status == "waiting" and signalled:
                return False
            db.execute("DELETE FROM signals WHERE run = ?", (header.id,))
            self._put(db, replace(self._stored(db, header.id), **changes))
            return True

        finished = self._database.write(end)
        self._of_thread.finished = header.id
        if finished and self._open.get(header.id) is attempt:
            self._open.pop(header.id, None)
        return finished

    def record_delivery(self, run_id: str, unsent: Sequence[str] = (), failure: str = "") -> None:
        """The run's message has been handed over, except to the targets in `unsent`. `failure` says why not."""

        def record(db: sqlite3.Connection) -> None:
            header = self._stored(db, run_id)
            error = f"{header.error.removesuffix(header.delivery_error).rstrip()} {failure}".strip()
            self._put(db, replace(header, error=error, unsent=tuple(unsent), delivery_error=failure))

        self._database.write(record)

    @contextmanager
    def counting(self, run_id: str, node_id: str, facts: StepFacts) -> Iterator[None]:
        """Goes around a call that is really made. If it is a paid one, it gets a row in the usage table."""
        call_id, status, attempt = new_id("c", 16), "error", self._open.get(run_id)
        if attempt is None:
            raise Cancelled("The run has ended.")
        call = attempt.calls[call_id] = _OpenCall(node_id, facts)
        try:
            yield
            status = "done"
        except Cancelled:
            status = "cancelled"
            raise
        finally:
            self._count(call_id, attempt.header, call, status)
            del attempt.calls[call_id]
            facts.pop(PAID, None)
            self._save_counted()

    @property
    def usage(self) -> UsageTable:
        # Opening the runs first brings in the usage of an older version's.
        self._database.rows("SELECT 1")
        return self._usage

    @cached_property
    def memory(self) -> "Memory":
        from engine.records.memory import Memory

        return Memory(self._data_dir, self._header_if_kept)

    def prune(self, flow_id: str) -> None:
        """Delete the flow's runs that are past keeping, but never the one that this thread has just finished."""
        self._close_abandoned(flow_id)
        surplus = surplus_runs(self._database, flow_id)
        surplus.attempts.pop(getattr(self._of_thread, "finished", ""), None)
        if not surplus.attempts:
            return
        if surplus.notice:
            post_notice(self._data_dir, surplus.notice)

        def delete(db: sqlite3.Connection) -> list[str]:
            one = "DELETE FROM runs WHERE id = ? AND attempt = ?"
            return [
                run_id for run_id, attempt in surplus.attempts.items() if db.execute(one, (run_id, attempt)).rowcount
            ]

        for run_id in self._database.write(delete):
            shutil.rmtree(self.folder(run_id), ignore_errors=True)

    def recent(self, flow_id: str | None = None, limit: int = RUNS_KEPT) -> list[RunHeader]:
        """Those that began or were resumed last come first."""
        where, arguments = ("flow_id = ?", [flow_id]) if flow_id else ("true", [])
        return self._headers(f"{where} ORDER BY attempt_started DESC LIMIT ?", *arguments, limit)

    def listed(self, flow_id: str | None = None) -> list[RunHeader]:
        """The recent runs, and every other that runs, waits, can be resumed or is undelivered. Newest first."""
        unsettled = self._headers(f"flow_id = coalesce(?, flow_id) AND NOT ({SETTLED})", flow_id)
        headers = {header.id: header for header in (*unsettled, *self.recent(flow_id))}
        return sorted(headers.values(), key=lambda header: header.attempt_started, reverse=True)

    def latest_statuses(self) -> dict[str, str]:
        """Each flow's, by its id. A newer success does not hide a run that waits."""
        real = "SELECT rowid AS own, max(attempt_started) FROM runs WHERE NOT dry_run GROUP BY flow_id"
        latest = f"rowid IN (SELECT own FROM ({real}))"
        statuses = {header.flow_id: header.status for header in self._headers(latest)}
        waiting = self._database.rows("SELECT DISTINCT flow_id FROM runs WHERE status = 'waiting'")
        return statuses | {flow_id: "waiting" for (flow_id,) in waiting if statuses.get(flow_id) == "done"}

    def header(self, run_id: str) -> RunHeader:
        return self._checked(self._stored_header(run_id))

    def setup(self, run_id: str, attempt: int | None = None) -> RunSetup:
        """That of the latest attempt, unless another is named."""
        latest = self._stored_header(run_id).attempt
        setup = read_setup(journal_path(self.folder(run_id), attempt or latest))
        _mask_typed_secrets(setup)
        return setup

    def read(self, run_id: str, after: RunCursor | None = None) -> RunUpdate:
        """The steps of the latest attempt, whichever process writes them. A cursor that is not in it reads all."""
        header = self.header(run_id)
        if after and (after.run_id, after.attempt) == (run_id, header.attempt):
            return RunUpdate(header, None, *self.steps(run_id, after.batch, header.attempt))
        return RunUpdate(header, self.setup(run_id, header.attempt), *self.steps(run_id, 0, header.attempt))

    def view(self, run_id: str) -> RunView:
        return RunView.of(self.read(run_id))

    def steps(self, run_id: str, after: int = 0, attempt: int | None = None) -> tuple[list[Step], int]:
        """One attempt's steps since batch `after`, and the number to pass next time. With no attempt, all steps.

        A value that several steps hold is one object, so it must not be changed.
        """
        header = self._stored_header(run_id)
        if attempt is None:
            attempts = range(1, header.attempt + 1)
            return [step for number in attempts for step in self.steps(run_id, 0, number)[0]], 0
        steps, last = read_steps(path := journal_path(self.folder(run_id), attempt), after)
        if attempt == header.attempt and last < header.batches:
            raise damaged_record(path, "its end is missing.")
        return steps, last

    def signal(self, run_id: str, name: str, value: Any = None, also_if_waiting: bool = True) -> None:
        """Tell a run in any process to `stop`, or answer the question with that id."""
        self._stored_header(run_id)

        def send(db: sqlite3.Connection) -> None:
            header = self._stored(db, run_id)
            if header.status == "waiting" and not also_if_waiting:
                return
            if name == "stop" and header.status == "waiting":
                self._put(db, replace(header, status="cancelled", ended=time.time(), wakes_at=0))
            elif header.status in ("running", "waiting"):
                db.execute("INSERT INTO signals VALUES (?, ?, ?)", (run_id, name, msgspec.json.encode(value)))

        self._database.write(send)

    def stop_waiting(self, flow_id: str) -> list[str]:
        """Stop all of a flow's runs that wait for an answer, and give their ids. A resume asks again."""

        def stop(db: sqlite3.Connection) -> list[str]:
            rows = db.execute("SELECT * FROM runs WHERE status = 'waiting' AND flow_id = ?", (flow_id,)).fetchall()
            for row in rows:
                self._put(db, replace(_header(row), status="cancelled", ended=time.time(), wakes_at=0))
            return [row["id"] for row in rows]

        return self._database.write(stop)

    def take_signals(self, run_id: str) -> list[tuple[str, Any]]:
        if not self._database.rows("SELECT 1 FROM signals WHERE run = ?", (run_id,)):
            return []
        take = "DELETE FROM signals WHERE run = ? RETURNING name, value"
        rows = self._database.write(lambda db: db.execute(take, (run_id,)).fetchall())
        return [(name, msgspec.json.decode(value)) for name, value in rows]

    def close(self) -> None:
        self._database.close()
        self._usage.close()
        if "memory" in vars(self):
            self.memory.close()

    def _header_if_kept(self, run_id: str) -> RunHeader | None:
        try:
            return self.header(run_id)
        except NotFound:
            return None

    def _fill(self, db: sqlite3.Connection, found_version: int) -> None:
        """Fills a new database from the runs' folders, or upgrades an older one."""
        if found_version == 1:
            from engine.records.upgrade import upgrade_runs

            upgrade_runs(db, self._files, self._usage, lambda header: db.execute(_PUT, _row(header)))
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

    def _close_abandoned(self, flow_id: str) -> None:
        """Runs whose process died are put on record as interrupted after a day, so that they too grow old."""
        old = self._headers("status = 'running' AND flow_id = ? AND attempt_started < ?", flow_id, time.time() - DAY_S)
        for header in old:
            if header.status == "interrupted":
                header = replace(header, size=folder_size(self.folder(header.id)))
                with self._database.transaction() as db:
                    if self._stored(db, header.id).attempt == header.attempt:
                        self._put(db, header)

    def _headers(self, condition: str, *arguments: Any) -> list[RunHeader]:
        rows = self._database.rows(f"SELECT * FROM runs WHERE {condition}", arguments)
        headers = [_header(row) for row in rows]
        # Each process is looked for once: if it is the one that began its earliest run, it began the later ones too.
        latest_first = sorted(filter(_needs_process, headers), key=lambda header: header.attempt_started, reverse=True)
        earliest = {header.pid: header for header in latest_first}
        alive = {pid for pid, header in earliest.items() if _has_process(header)}
        return [header if header.pid in alive else self._checked(header) for header in headers]

    def _stored_header(self, run_id: str) -> RunHeader:
        return _only_header(run_id, self._database.rows("SELECT * FROM runs WHERE id = ?", (run_id,)))

    def _stored(self, db: sqlite3.Connection, run_id: str) -> RunHeader:
        return _only_header(run_id, db.execute("SELECT * FROM runs WHERE id = ?", (run_id,)).fetchall())

    def _put(self, db: sqlite3.Connection, header: RunHeader) -> None:
        db.execute(_PUT, _row(header))
        # A full disk must not keep the database from saying how the run ended.
        with suppress(ClewError, OSError):
            save_header(self.folder(header.id), header)

    def _checked(self, header: RunHeader) -> RunHeader:
        """The header as it is to be shown, if the process that was running or delivering has gone."""
        if not _needs_process(header) or _has_process(header):
            return header
        # It may have moved on, and its process ended, since the row was read.
        if (latest := self._stored_header(header.id)) != header:
            return self._checked(latest)
        if header.status == "done":
            failure = f"Not delivered to {', '.join(header.unsent)}: the process that ran it ended first."
            return replace(header, error=failure, delivery_error=failure)
        ended = header.attempt_started
        with suppress(OSError):
            ended = max(ended, journal_path(self.folder(header.id), header.attempt).stat().st_mtime)
        ms = header.ms + (ended - header.attempt_started) * 1000
        return replace(header, status="interrupted", error="The process that ran it ended first.", ms=ms, ended=ended)

    def _begin_counting(self, header: RunHeader, journal: JournalWriter | None = None) -> None:
        self._open[header.id] = _OpenAttempt(header, journal)

    def _end_counting(self, run_id: str) -> None:
        """The process may end before the threads of the calls that were stopped."""
        attempt = self._open[run_id]
        for call_id, call in attempt.calls.copy().items():
            self._count(call_id, attempt.header, call, "cancelled")
        self._save_counted()

    def _count(self, call_id: str, header: RunHeader, call: _OpenCall, status: str) -> None:
        if paid := paid_call(call_id, time.time(), header, call.node, status, call.facts):
            self._uncounted[call_id] = paid

    def _save_counted(self) -> None:
        """What can't be written now is tried again later: it must not cost a result that has been paid for."""
        calls = list(self._uncounted.copy().values())
        with suppress(ClewError, OSError):
            self._usage.put(calls)
            for call in calls:
                self._uncounted.pop(call.id, None)


def new_header(run_id: str, flow: Flow, origin: str) -> RunHeader:
    now = time.time()
    return RunHeader(
        run_id, flow.id, flow.name, flow.revision, origin, "running", now, pid=os.getpid(), attempt_started=now
    )


def next_attempt(before: RunHeader, flow: Flow) -> RunHeader:
    """The header of a run that is resumed or answered. It keeps its start, and the time that it has worked."""
    header = new_header(before.id, flow, before.origin)
    return replace(header, started=before.started, ms=before.ms, attempt=before.attempt + 1, job=before.job)


def _mask_typed_secrets(setup: RunSetup) -> None:
    """Whatever is shown of a run from here on hides the value of an input that is titled Password, say."""
    for flow in setup.flows():
        mask_titled_secrets(flow)


def _refuse_if_many_wait(db: sqlite3.Connection, header: RunHeader) -> None:
    if header.origin != "cron":
        return
    # Runs from before jobs were recorded count for each job of the flow.
    waiting = db.execute(
        "SELECT count(*) FROM runs WHERE status = 'waiting' AND flow_id = ? AND origin = 'cron' AND job IN (?, '')"
        " AND NOT wakes_at",
        (header.flow_id, header.job),
    ).fetchone()[0]
    if waiting >= MAX_WAITING:
        raise Refused(
            f"{header.flow_name} did not run, because {waiting:,} of its earlier runs still wait for your answer. "
            f"Answer them in Clew, or stop them all with `clew flow stop-waiting {header.flow_id}`."
        )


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
