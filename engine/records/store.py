"""The run store, shared between processes: each run's header in `runs.db`, and its record in a folder."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.flow.model import Flow
from engine.flow.titled_secrets import mask_titled_secrets
from engine.records.call_counter import CallCounter
from engine.records.header import RunHeader, RunSetup
from engine.records.journal_file import (
    JournalWriter,
    damaged_record,
    folder_size,
    journal_path,
    read_setup,
    read_steps,
    save_header,
)
from engine.records.pruning import DAY_S, MAX_WAITING, RUNS_KEPT, SETTLED, surplus_runs
from engine.records.run_table import RunTable
from engine.records.signals import RunSignals
from engine.records.steps import Step
from engine.records.usage import UsageTable
from engine.records.view import RunCursor, RunUpdate, RunView
from engine.storage.files import write_atomic
from engine.storage.notices import post_notice

if TYPE_CHECKING:
    from engine.records.memory import Memory

__all__ = ["RunHeader", "RunSetup", "RunStore", "new_header", "next_attempt"]

_TAKEN_OVER = "taken-over"


class RunStore:
    """All of a profile's runs. Any thread may use it."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._files = data_dir / "runs"
        self._usage = UsageTable(data_dir)
        self._table = RunTable(data_dir / "runs.db", self._files, self._usage)
        self._database = self._table.database
        self.path = self._database.path
        self.signals = RunSignals(self._table)
        self.calls = CallCounter(self._usage)
        self._writers: dict[str, JournalWriter] = {}
        """Those of the attempts that this process is running."""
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
            elif (stored := self._table.stored_in(db, header.id)).attempt != header.attempt - 1 and stored != header:
                raise Conflict(f"Run {header.id} has just been resumed elsewhere.")
            self.signals.drop_stops(db, header.id)
            self._table.put_row(db, header)
            journal = JournalWriter(journal_path(self.folder(header.id), header.attempt), setup)
            save_header(self.folder(header.id), header)
            return journal

        self._writers[header.id] = self._database.write(start)
        self.calls.begin(header)

    def append(self, header: RunHeader, number: int, steps: list[Step]) -> None:
        """Add a batch to the journal. The batches of an attempt count from 1."""
        self._writers[header.id].append(number, steps)

    def finish(self, header: RunHeader) -> bool:
        """False if the run wants to wait but has just been sent an answer, which it must take first."""
        changes = {"status": header.status, "ms": header.ms, "error": header.error, "ended": time.time()}
        changes |= {"wakes_at": header.wakes_at, "warning": header.warning}
        if journal := self._writers.get(header.id):
            self.calls.count_stopped(header.id)
            with suppress(ClewError):
                journal.sync()
            changes |= {"batches": journal.batches, "size": folder_size(self.folder(header.id))}

        def end(db: sqlite3.Connection) -> bool:
            if header.status == "waiting" and self.signals.are_pending(db, header.id):
                return False
            self.signals.drop_all(db, header.id)
            self._table.put(db, replace(self._table.stored_in(db, header.id), **changes))
            return True

        finished = self._database.write(end)
        self._of_thread.finished = header.id
        if finished and self._writers.get(header.id) is journal:
            self._writers.pop(header.id, None)
            self.calls.forget(header.id)
        return finished

    def record_delivery(self, run_id: str, unsent: Sequence[str] = (), failure: str = "") -> None:
        """The run's message has been handed over, except to the targets in `unsent`. `failure` says why not."""

        def record(db: sqlite3.Connection) -> None:
            header = self._table.stored_in(db, run_id)
            error = f"{header.error.removesuffix(header.delivery_error).rstrip()} {failure}".strip()
            self._table.put(db, replace(header, error=error, unsent=tuple(unsent), delivery_error=failure))

        self._database.write(record)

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
        return self._table.where(f"{where} ORDER BY attempt_started DESC LIMIT ?", *arguments, limit)

    def listed(self, flow_id: str | None = None) -> list[RunHeader]:
        """The recent runs, and every other that runs, waits, can be resumed or is undelivered. Newest first."""
        unsettled = self._table.where(f"flow_id = coalesce(?, flow_id) AND NOT ({SETTLED})", flow_id)
        headers = {header.id: header for header in (*unsettled, *self.recent(flow_id))}
        return sorted(headers.values(), key=lambda header: header.attempt_started, reverse=True)

    def latest_statuses(self) -> dict[str, str]:
        """Each flow's, by its id. A newer success does not hide a run that waits."""
        real = "SELECT rowid AS own, max(attempt_started) FROM runs WHERE NOT dry_run GROUP BY flow_id"
        latest = f"rowid IN (SELECT own FROM ({real}))"
        statuses = {header.flow_id: header.status for header in self._table.where(latest)}
        waiting = self._database.rows("SELECT DISTINCT flow_id FROM runs WHERE status = 'waiting'")
        return statuses | {flow_id: "waiting" for (flow_id,) in waiting if statuses.get(flow_id) == "done"}

    def header(self, run_id: str) -> RunHeader:
        return self._table.checked(self._table.stored(run_id))

    def setup(self, run_id: str, attempt: int | None = None) -> RunSetup:
        """That of the latest attempt, unless another is named."""
        latest = self._table.stored(run_id).attempt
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
        header = self._table.stored(run_id)
        if attempt is None:
            attempts = range(1, header.attempt + 1)
            return [step for number in attempts for step in self.steps(run_id, 0, number)[0]], 0
        steps, last = read_steps(path := journal_path(self.folder(run_id), attempt), after)
        if attempt == header.attempt and last < header.batches:
            raise damaged_record(path, "its end is missing.")
        return steps, last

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

    def _close_abandoned(self, flow_id: str) -> None:
        """Runs whose process died are put on record as interrupted after a day, so that they too grow old."""
        old = self._table.where(
            "status = 'running' AND flow_id = ? AND attempt_started < ?", flow_id, time.time() - DAY_S
        )
        for header in old:
            if header.status == "interrupted":
                header = replace(header, size=folder_size(self.folder(header.id)))
                with self._database.transaction() as db:
                    if self._table.stored_in(db, header.id).attempt == header.attempt:
                        self._table.put(db, header)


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
