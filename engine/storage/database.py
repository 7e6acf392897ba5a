"""A private SQLite file that threads and processes share."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.errors import ClewError, explain
from engine.storage.files import private_dir

BUSY_TIMEOUT_S = 20
_ROOM_TO_OPEN = 64 * 1024


class Database:
    """Opened at first use. `schema` must be safe to run twice: processes race to create it."""

    def __init__(self, path: Path, schema: str, version: int = 1) -> None:
        self.path = path
        self._schema = schema
        self._version = version
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._using() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Reading never creates the file."""
        if self._connection is None and not self.path.exists():
            return []
        with self._using() as connection:
            return connection.execute(query, arguments).fetchall()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except sqlite3.Error as error:
                raise ClewError(self._disk_fault() or f"{self.path} can't be used: {error}.") from error

    def _disk_fault(self) -> str:
        """To SQLite a full or read-only disk is an "I/O error", or a file that it is "unable to open"."""
        import tempfile

        try:
            with tempfile.TemporaryFile(dir=self.path.parent) as probe:
                probe.write(bytes(_ROOM_TO_OPEN))
        except OSError as error:
            return explain(OSError(error.errno, error.strerror, str(self.path)))
        return ""

    def _open(self) -> sqlite3.Connection:
        private_dir(self.path.parent)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        connection = sqlite3.connect(self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > self._version:
            connection.close()
            raise ClewError(f"{self.path} was written by a newer Clew. Upgrade Clew to open it.")
        if found == 0:
            _switch_to_wal(connection)
            connection.executescript(f"BEGIN IMMEDIATE; {self._schema}; PRAGMA user_version = {self._version}; COMMIT")
        return connection


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # This one statement ignores the busy timeout when two processes run it at once.
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
