"""Opens Hermes' `state.db`, where it keeps chats and cron runs, without changing anything."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from engine.errors import ClewError, NotFound
from engine.home.profiles import Home

NEWEST_KNOWN_SCHEMA = 33
IS_RUN_OF_JOB = "id > 'cron_' || ?1 || '_0' AND id < 'cron_' || ?1 || '_:' AND length(id) = length(?1) + 21"
"""The SQL condition for the sessions of a job's runs, whose ids end in a time. The parameter is the job's id."""
_BUSY_TIMEOUT_S = 2
_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
_WAL_HEADER = b"\x02\x02"


class UnreadableState(ClewError):
    code = "state_db"


@contextmanager
def reading(home: Home) -> Iterator[sqlite3.Connection]:
    path = home.path / "state.db"
    if not path.is_file():
        raise NotFound(f"Hermes has kept no chats yet: there is no {path}.")
    version = 0
    try:
        with connect_read_only(path) as db:
            version = schema_version(db)
            yield db
    except sqlite3.Error as error:
        raise UnreadableState(f"{path} {_fault(error, version)}") from None


def connect_read_only(path: Path) -> closing[sqlite3.Connection]:
    """Open one of Hermes' databases for reading.

    Keep each query short: an open one holds up Hermes' writes, unless the database is in WAL mode.
    """
    address = f"{path.absolute().as_uri()}?mode=ro"
    # Even a read-only connection would create the -wal and -shm files and leave them, or fail where it can't.
    lacks_index = _has_side_file(path, "wal") and not _has_side_file(path, "shm")
    if lacks_index:
        address += f"&vfs={_WITHOUT_LOCKS}"
    elif _is_at_rest(path):
        address += "&immutable=1"
    db = sqlite3.connect(address, timeout=_BUSY_TIMEOUT_S, uri=True)
    if lacks_index:
        # In this mode SQLite builds the log's index in memory. No lock is taken, so no writer waits.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    db.row_factory = sqlite3.Row
    db.text_factory = lambda data: data.decode(errors="replace")
    return closing(db)


def schema_version(db: sqlite3.Connection) -> int:
    if not has_table(db, "schema_version"):
        return 0
    return db.execute("SELECT max(CAST(version AS INTEGER)) FROM schema_version").fetchone()[0] or 0


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def has_column(db: sqlite3.Connection, table: str, name: str) -> bool:
    return db.execute("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", (table, name)).fetchone() is not None


def is_locked(error: Exception) -> bool:
    """Whether a query failed only because another program is writing."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


def _has_side_file(path: Path, ending: str) -> bool:
    return path.with_name(f"{path.name}-{ending}").exists()


def _is_at_rest(path: Path) -> bool:
    """In WAL mode, and open in no process."""
    if _has_side_file(path, "wal"):
        return False
    with path.open("rb") as stream:
        return stream.read(20)[18:] == _WAL_HEADER


def _fault(error: sqlite3.Error, version: int) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if is_locked(error):
        return "is locked by another program. Try again when Hermes has finished writing."
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"is corrupt ({error}). Restore it from a backup, or run `hermes sessions repair`."
    if str(error).startswith("no such "):
        if version > NEWEST_KNOWN_SCHEMA:
            return f"was written by a newer Hermes (schema {version}; {error}). Upgrade Clew to read it."
        return f"is not laid out as Clew expects ({error}). Upgrade Hermes and start it once, or upgrade Clew."
    return f"can't be read: {error}."
