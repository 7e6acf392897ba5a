"""A private SQLite file that threads and processes share. A damaged one is set aside, and a new one is started."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from engine.errors import ClewError, explain
from engine.storage.files import move_file, new_id, private_dir
from engine.storage.journal_mode import wal_is_safe
from engine.storage.locks import locked
from engine.storage.notices import Notice, post_notice

BUSY_TIMEOUT_S = 60
_UPGRADE_TIMEOUT_S = 600
_SWITCH_TIMEOUT_S = 0.5
_ROOM_TO_OPEN = 64 * 1024
_SIDE_FILES = ("-wal", "-shm", "-journal")
_AFTER_DAMAGE = {
    "cache.db": "Cached results are gone, so those calls will be made and paid for again.",
    "memory.db": "Flows have forgotten what they saw, so their next runs take every item as new.",
    "runs.db": "It lists every run whose own record could be read.",
    "usage.db": "The rows that could still be read were carried over.",
}

Result = TypeVar("Result")
Upgrade = Callable[[sqlite3.Connection, int], object]
"""Gets the version that was found, 0 for a new file. It runs after the schema, in the same transaction."""


class DatabaseDamaged(ClewError):
    """The file has been set aside, so the same request can be made again."""

    code = "damaged"


class Database:
    """Opened at first use. `schema` must be safe to run on an existing file."""

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int = 1,
        upgrade: Upgrade | None = None,
        after_upgrade: Callable[[], object] | None = None,
    ) -> None:
        self.path = path
        self._schema = schema
        self._version = version
        self._upgrade = upgrade
        self._after_upgrade = after_upgrade
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self.inode: int | None = None
        """Of the file that is open. It differs once any process has set that file aside."""

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Raises DatabaseDamaged where `write` would try again."""
        with self._using() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def write(self, change: Callable[[sqlite3.Connection], Result]) -> Result:
        """Makes a change in one transaction: on a new file, if this one turns out to be damaged.

        So `change` may be called twice.
        """
        with suppress(DatabaseDamaged), self.transaction() as connection:
            return change(connection)
        with self.transaction() as connection:
            return change(connection)

    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Reading never creates the first file. Without WAL a query holds up writers, so keep it short."""
        if self._connection is None and not self.path.exists() and not damaged_copies(self.path):
            return []
        with suppress(DatabaseDamaged), self._using() as connection:
            return connection.execute(query, arguments).fetchall()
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
                with _held_in_place(self.path):
                    if self._connection and _inode(self.path) != self.inode:
                        self.close()
                    self._connection = self._connection or self._open()
                    yield self._connection
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise ClewError(self._disk_fault() or f"{self.path} can't be used: {error}.") from error
                self.close()
                _set_aside(self.path, self.inode)
                raise DatabaseDamaged(f"{self.path} was damaged, and has been set aside. Try again.") from error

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
        mode = "wal" if wal_is_safe(private_dir(self.path.parent)) else "delete"
        deadline = time.monotonic() + _SWITCH_TIMEOUT_S
        while True:
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self.inode = _inode(self.path)
            connection = _connect(self.path)
            try:
                connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
                found = self._found_version(connection)
                if found == 0:
                    connection.execute("PRAGMA auto_vacuum = FULL")
                # If another program keeps the file open, its mode stays until a later opening.
                if _switch_mode(connection, mode) or time.monotonic() > deadline:
                    if found < self._version:
                        self._bring_up_to_date(connection)
                    return connection
            except BaseException:
                connection.close()
                raise
            # Leaving WAL needs the only connection, so processes that start together must take turns.
            connection.close()
            time.sleep(os.urandom(1)[0] / 10_000)

    def _found_version(self, connection: sqlite3.Connection) -> int:
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > self._version:
            raise ClewError(f"{self.path} was written by a newer Clew. Upgrade Clew to open it.")
        return found

    def _bring_up_to_date(self, connection: sqlite3.Connection) -> None:
        with _waiting(connection, _UPGRADE_TIMEOUT_S), connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have done it meanwhile.
            if (found := self._found_version(connection)) < self._version:
                for statement in self._schema.split(";"):
                    connection.execute(statement)
                if self._upgrade:
                    self._upgrade(connection, found)
                connection.execute(f"PRAGMA user_version = {self._version}")
        if 0 < found < self._version and self._after_upgrade:
            self._after_upgrade()


def check_databases(data_dir: Path) -> None:
    """Reads each database whole, and sets the damaged ones aside. The notices then say which."""
    for path in sorted(data_dir.glob("*.db")):
        inode = _inode(path)
        try:
            with _held_in_place(path), closing(_connect(path)) as connection:
                damaged = connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok"
        except sqlite3.Error as error:
            if not (damaged := _is_damage(error)):
                raise ClewError(f"{path} can't be used: {error}.") from error
        if damaged:
            _set_aside(path, inode)


def damaged_copies(path: Path) -> list[Path]:
    """The earlier files of this name that were set aside, oldest first."""
    return sorted(copy for copy in path.parent.glob(f"{path.name}.damaged-*") if not copy.name.endswith(_SIDE_FILES))


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: int) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")


def _switch_mode(connection: sqlite3.Connection, mode: str) -> bool:
    """False if another connection is in the way."""
    if connection.execute("PRAGMA journal_mode").fetchone()[0] == mode:
        return True
    try:
        with _waiting(connection, 0):
            connection.execute(f"PRAGMA journal_mode = {mode}").fetchone()
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False
    return True


@contextmanager
def _held_in_place(path: Path, alone: bool = False) -> Iterator[None]:
    """Each use of a database shares this lock, and moving it takes the lock alone.

    SQLite finds its journal by name, so a query on a file that is moved meanwhile would spoil the new file's journal.
    """
    with ExitStack() as held:
        if sys.platform == "win32":
            # Windows itself refuses to move an open file, so only those who move it need take turns.
            if alone:
                held.enter_context(locked(path.parent / "locks" / f"{path.name}.lock"))
        else:
            import fcntl

            # On a read-only disk nothing can move it.
            with suppress(OSError):
                lock = os.open(private_dir(path.parent / "locks") / f"{path.name}.lock", os.O_RDWR | os.O_CREAT, 0o600)
                held.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def _is_damage(error: sqlite3.Error) -> bool:
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return True
    # These have no code of their own.
    return str(error).startswith(("Could not decode to UTF-8", "unsupported file format"))


def _set_aside(path: Path, inode: int | None) -> None:
    """Does nothing if another process was quicker, so that a good new file never follows the damaged one."""
    with _held_in_place(path, alone=True):
        if inode is None or _inode(path) != inode:
            return
        aside = path.with_name(new_id(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}", 4))
        # The side files go first: the new file must not find them.
        try:
            for suffix in (*_SIDE_FILES, ""):
                with suppress(FileNotFoundError):
                    move_file(Path(f"{path}{suffix}"), Path(f"{aside}{suffix}"))
        except PermissionError as error:
            remedy = "Close every other window of Clew's, and try again."
            raise ClewError(f"{path} is damaged, and can't be set aside: {error.strerror}. {remedy}") from error
        sentences = (
            f"{path.name} was damaged, so Clew set it aside and started a new one.",
            _AFTER_DAMAGE.get(path.name),
            f"You can delete {aside}.",
        )
        message = " ".join(filter(None, sentences))
        post_notice(path.parent, Notice(key=aside.name, kind="damaged", message=message, file=aside.name))
