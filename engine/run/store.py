"""Run records, shared between processes: a header, a copy of the graph, and the journal."""

import os
import shutil
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, Conflict, NotFound
from engine.flow.model import Flow
from engine.run.options import RunOptions
from engine.run.steps import ACTIVE, INSIDE, Step
from engine.storage.database import Database
from engine.storage.files import private_dir

RUNS_KEPT = 30
_LARGE_BYTES = 64 * 1024
_INSERT = "INSERT INTO batches VALUES (?, ?, ?, ?)"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, flow_id TEXT, flow_name TEXT, flow_revision INTEGER, origin TEXT,
    status TEXT, started REAL, ms REAL, error TEXT, pid INTEGER, attempt INTEGER
);
CREATE INDEX IF NOT EXISTS by_flow ON runs (flow_id, started);
CREATE INDEX IF NOT EXISTS by_start ON runs (started);
CREATE TABLE IF NOT EXISTS batches (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, attempt INTEGER, data BLOB,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS signals (run TEXT REFERENCES runs ON DELETE CASCADE, name TEXT, value TEXT)
"""


class RunHeader(Struct, frozen=True):
    id: str
    flow_id: str
    flow_name: str
    flow_revision: int
    origin: str
    status: str
    """running, waiting (for Ask me, with no process), done, error, cancelled or interrupted."""
    started: float
    ms: float = 0
    error: str = ""
    pid: int = 0
    attempt: int = 1
    """Each resume adds one."""


class RunSetup(Struct, frozen=True):
    """What ran: the flow with its inputs filled in, and each node's loops."""

    flow: Flow
    options: RunOptions
    loops: dict[str, tuple[str, ...]]
    inner: dict[str, "RunSetup"] = {}
    """For each node that runs a flow of its own."""
    titles: dict[str, str] = {}
    """What to call each node that has no title of its own."""

    def flows(self) -> list[Flow]:
        """This one, and all that it runs."""
        return [self.flow, *(flow for inner in self.inner.values() for flow in inner.flows())]

    def title(self, journal_id: str) -> str:
        outer, _, inner = journal_id.partition(INSIDE)
        node = self.flow.nodes.get(outer)
        title = (node and node.title) or self.titles.get(outer, outer)
        return f"{title} {INSIDE} {self.inner[outer].title(inner)}" if inner and outer in self.inner else title


class RunStore:
    def __init__(self, data_dir: Path) -> None:
        self._files = data_dir / "runs"
        self._database = Database(data_dir / "runs.db", _SCHEMA)
        self.path = self._database.path

    def folder(self, run_id: str) -> Path:
        return self._files / run_id

    def begin(self, header: RunHeader, setup: RunSetup) -> None:
        """Start a run, or its next attempt. The setup of attempt N is batch -N."""
        with self._database.transaction() as db:
            if header.attempt == 1:
                db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", msgspec.structs.astuple(header))
            elif not db.execute(
                "UPDATE runs SET status = :status, started = :started, ms = 0, error = '', pid = :pid,"
                " flow_revision = :flow_revision, attempt = :attempt WHERE id = :id AND attempt = :attempt - 1",
                msgspec.structs.asdict(header),
            ).rowcount:
                raise Conflict(f"Run {header.id} has just been resumed elsewhere.")
            db.execute("DELETE FROM signals WHERE run = ? AND name = 'stop'", (header.id,))
            db.execute(_INSERT, self._row(header, -header.attempt, setup))

    def last_batch(self, run_id: str) -> int:
        return self._database.rows("SELECT max(max(number), 0) FROM batches WHERE run = ?", (run_id,))[0][0]

    def append(self, header: RunHeader, number: int, steps: list[Step]) -> None:
        """One statement, since each blocking call waits for it."""
        self._database.rows(_INSERT, self._row(header, number, steps))

    def finish(self, header: RunHeader) -> bool:
        """False if the run wants to wait but has just been sent an answer, which it must take first."""
        with self._database.transaction() as db:
            if (
                header.status == "waiting"
                and db.execute("SELECT 1 FROM signals WHERE run = ?", (header.id,)).fetchone()
            ):
                return False
            db.execute("DELETE FROM signals WHERE run = ?", (header.id,))
            db.execute(
                "UPDATE runs SET status = ?, ms = ?, error = ? WHERE id = ?",
                (header.status, header.ms, header.error, header.id),
            )
        return True

    def prune(self, flow_id: str) -> None:
        old = [header.id for header in self.recent(flow_id, -1)[RUNS_KEPT:] if header.status not in ACTIVE]
        if old:
            with self._database.transaction() as db:
                db.executemany("DELETE FROM runs WHERE id = ?", [(run_id,) for run_id in old])
        for run_id in old:
            shutil.rmtree(self.folder(run_id), ignore_errors=True)

    def recent(self, flow_id: str | None = None, limit: int = RUNS_KEPT) -> list[RunHeader]:
        """Newest first."""
        where, arguments = ("WHERE flow_id = ?", [flow_id]) if flow_id else ("", [])
        rows = self._database.rows(f"SELECT * FROM runs {where} ORDER BY started DESC LIMIT ?", [*arguments, limit])
        return [self._checked(RunHeader(*row)) for row in rows]

    def latest_statuses(self) -> dict[str, str]:
        rows = self._database.rows("SELECT *, max(started) FROM runs GROUP BY flow_id")
        return {row["flow_id"]: self._checked(RunHeader(*row[:-1])).status for row in rows}

    def header(self, run_id: str) -> RunHeader:
        return self._checked(self._stored_header(run_id))

    def setup(self, run_id: str, attempt: int | None = None) -> RunSetup:
        number = -(attempt or self._stored_header(run_id).attempt)
        rows = self._database.rows("SELECT data FROM batches WHERE run = ? AND number = ?", (run_id, number))
        if not rows:
            raise NotFound(f"There is no run {run_id!r}.")
        return self._fetch(run_id, number, rows[0]["data"], RunSetup)

    def steps(self, run_id: str, after: int = 0, attempt: int | None = None) -> tuple[list[Step], int]:
        """The steps since batch `after`, of one attempt or of all, and the number to pass next time."""
        rows = self._database.rows(
            "SELECT * FROM batches WHERE run = ? AND number > ? AND attempt = coalesce(?, attempt) ORDER BY number",
            (run_id, after, attempt),
        )
        steps = [step for row in rows for step in self._fetch(run_id, row["number"], row["data"], list[Step])]
        return steps, rows[-1]["number"] if rows else after

    def signal(self, run_id: str, name: str, value: Any = None) -> None:
        """Tell a run in any process to `stop`, or answer the question with that id."""
        self._stored_header(run_id)
        with self._database.transaction() as db:
            if name == "stop":
                db.execute("UPDATE runs SET status = 'cancelled' WHERE id = ? AND status = 'waiting'", (run_id,))
            db.execute(
                "INSERT INTO signals SELECT id, ?, ? FROM runs WHERE id = ? AND status IN ('running', 'waiting')",
                (name, msgspec.json.encode(value), run_id),
            )

    def take_signals(self, run_id: str) -> list[tuple[str, Any]]:
        if not self._database.rows("SELECT 1 FROM signals WHERE run = ?", (run_id,)):
            return []
        with self._database.transaction() as db:
            rows = db.execute("DELETE FROM signals WHERE run = ? RETURNING name, value", (run_id,)).fetchall()
        return [(name, msgspec.json.decode(value)) for name, value in rows]

    def close(self) -> None:
        self._database.close()

    def _stored_header(self, run_id: str) -> RunHeader:
        rows = self._database.rows("SELECT * FROM runs WHERE id = ?", (run_id,))
        if not rows:
            raise NotFound(f"There is no run {run_id!r}. `clew flow runs` lists them.")
        return RunHeader(*rows[0])

    def _checked(self, header: RunHeader) -> RunHeader:
        if header.status != "running" or header.pid == os.getpid():
            return header
        from engine.storage.processes import alive_since

        if alive_since(header.pid, header.started):
            return header
        # It may have finished, and its process ended, since the row was read.
        header = self._stored_header(header.id)
        if header.status != "running":
            return header
        return msgspec.structs.replace(header, status="interrupted", error="The process that ran it ended first.")

    def _row(self, header: RunHeader, number: int, value: Any) -> tuple[str, int, int, bytes | None]:
        """Small batches go in the database. A large one goes to a file, before the row that names it."""
        data = msgspec.json.encode(value)
        if is_large := len(data) > _LARGE_BYTES:
            (private_dir(self.folder(header.id)) / f"batch{number:+}.json").write_bytes(data)
        return header.id, number, header.attempt, None if is_large else data

    def _fetch(self, run_id: str, number: int, data: bytes | None, shape: Any) -> Any:
        try:
            return msgspec.json.decode(data or (self.folder(run_id) / f"batch{number:+}.json").read_bytes(), type=shape)
        except (OSError, msgspec.DecodeError) as error:
            raise ClewError(f"The record of run {run_id} is damaged: {error}") from None


def new_header(run_id: str, flow: Flow, origin: str) -> RunHeader:
    return RunHeader(run_id, flow.id, flow.name, flow.revision, origin, "running", time.time(), pid=os.getpid())
