import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from engine.errors import ClewError
from engine.storage import journal_mode
from engine.storage.database import Database, _set_aside, check_databases, damaged_copies
from engine.storage.notices import recent_notices, take_notices
from tests.support.hermes import REPO
from tests.support.windows import not_on_windows

SCHEMA = "CREATE TABLE IF NOT EXISTS notes (text)"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "notes.db"


def add(database, *texts):
    database.write(lambda db: db.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in texts]))


def texts(database):
    return [text for (text,) in database.rows("SELECT text FROM notes")]


def fill(path):
    with closing(Database(path, SCHEMA)) as database:
        add(database, *["x" * 500] * 200)


def overwrite(path, offset):
    with path.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 4096)


def mode_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA journal_mode").fetchone()[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: overwrite(path, 0),
        lambda path: overwrite(path, 10 * 4096),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
    ],
    ids=["start", "middle", "cut short"],
)
def test_a_damaged_file_is_set_aside_whole_and_a_person_is_told_once(path, spoil):
    fill(path)
    spoil(path)
    damaged = path.read_bytes()
    with closing(Database(path, SCHEMA)) as database:
        assert texts(database) == []
        add(database, "new")
        assert texts(database) == ["new"]
    [copy] = damaged_copies(path)
    assert copy.read_bytes() == damaged
    assert [len(take_notices(path.parent, person)) for person in (False, True, True)] == [1, 1, 0]
    assert str(copy) in recent_notices(path.parent)[0].message
    copy.unlink()
    assert not recent_notices(path.parent)


@not_on_windows("Windows refuses to move an open file.")
def test_one_that_has_the_old_file_open_follows_to_the_new_one(path):
    fill(path)
    with closing(Database(path, SCHEMA)) as early:
        add(early, "old")
        overwrite(path, 10 * 4096)
        check_databases(path.parent)
        add(early, "new")
    with closing(Database(path, SCHEMA)) as late:
        assert texts(late) == ["new"]
    check_databases(path.parent)
    assert len(damaged_copies(path)) == 1


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows refuses to move an open file.")
def test_a_damaged_file_that_is_open_elsewhere_is_set_aside_once_it_is_closed(path):
    fill(path)
    with closing(Database(path, SCHEMA)) as early:
        add(early, "old")
        overwrite(path, 10 * 4096)
        with pytest.raises(ClewError, match="Close every other window"):
            check_databases(path.parent)
    check_databases(path.parent)
    assert len(damaged_copies(path)) == 1


@not_on_windows("Windows refuses to move an open file.")
def test_a_file_is_not_moved_under_a_transaction(path):
    fill(path)
    mover = threading.Thread(target=_set_aside, args=(path, path.stat().st_ino))
    with closing(Database(path, SCHEMA)) as database:
        with database.transaction() as db:
            db.execute("DELETE FROM notes")
            mover.start()
            mover.join(0.1)
            assert not damaged_copies(path)
        mover.join()
    assert len(damaged_copies(path)) == 1


WRITER = f"""
import sys, pathlib
from engine.storage.database import Database
database = Database(pathlib.Path(sys.argv[1]), {SCHEMA!r})
print(flush=True)
sys.stdin.read()
database.rows("SELECT max(text) FROM notes")
for _ in range(10):
    database.write(lambda db: db.execute("INSERT INTO notes VALUES ('new')"))
"""


def write_at_once(path, count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path], cwd=REPO, **pipes) for _ in range(count)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    return [writer.wait() for writer in writers]


@pytest.mark.parametrize("offset", [0, 10 * 4096])
def test_processes_that_meet_the_damage_together_set_it_aside_once(path, offset):
    fill(path)
    overwrite(path, offset)
    assert write_at_once(path, 5) == [0] * 5
    with closing(Database(path, SCHEMA)) as database:
        assert (texts(database), len(damaged_copies(path))) == (["new"] * 50, 1)


def test_a_newer_or_unusable_file_is_left_alone(path):
    with closing(Database(path, SCHEMA, version=2)) as database:
        add(database, "kept")
    with pytest.raises(ClewError, match="newer Clew"):
        texts(Database(path, SCHEMA))
    with pytest.raises(ClewError, match="no such column"), closing(Database(path, SCHEMA, version=2)) as database:
        database.rows("SELECT other FROM notes")
    assert not damaged_copies(path)


@pytest.mark.parametrize(
    ("version", "file_system", "mode"),
    [
        *((version, "ext4", "delete") for version in [(3, 40, 1), (3, 44, 5), (3, 45, 1), (3, 50, 6), (3, 51, 2)]),
        *((version, "ext4", "wal") for version in [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]),
        *(((3, 51, 3), name, "delete") for name in ["nfs4", "cifs", "virtiofs", "9p", "fuse.sshfs", "vboxsf"]),
    ],
)
def test_wal_is_used_only_where_it_is_safe_also_for_a_file_that_has_it(path, monkeypatch, version, file_system, mode):
    fill(path)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA journal_mode = {'wal' if mode == 'delete' else 'delete'}")
    mounts = {Path(path.anchor): "ext4", path.parent.resolve(): file_system, path.parent.resolve() / "below": "ext4"}
    listed = [SimpleNamespace(mountpoint=str(folder), fstype=kind, opts="rw") for folder, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with closing(Database(path, SCHEMA)) as database:
        assert len(texts(database)) == 200
    assert mode_of(path) == mode


def test_processes_that_start_together_lose_nothing_as_the_mode_changes(path):
    fill(path)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA journal_mode = {'delete' if journal_mode.wal_is_safe(path.parent) else 'wal'}")
    assert write_at_once(path, 5) == [0] * 5
    with closing(Database(path, SCHEMA)) as database:
        assert len(texts(database)) == 250
    assert (mode_of(path) == "wal") == journal_mode.wal_is_safe(path.parent)
