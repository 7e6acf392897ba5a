"""Reads and writes files that the user names on the front end's own machine, such as a flow to import."""

from pathlib import Path

from engine.errors import InvalidInput, NotFound
from engine.storage.files import (
    MIB,
    change_mark,
    parse_json,
    read_bytes,
    read_json,
    read_text,
    size_in_words,
    write_atomic,
)

__all__ = [
    "MIB",
    "change_mark",
    "keep_log",
    "parse_json",
    "read_bytes",
    "read_database",
    "read_json",
    "read_text",
    "size_in_words",
    "write_atomic",
]


def keep_log(data_folder: str | None) -> Path:
    """Log unexpected errors in a data folder of this machine, or else in the user's folder for logs. Gives the file."""
    import platformdirs

    from engine.storage import log_file

    path = Path(data_folder or platformdirs.user_log_dir("clew", appauthor=False)) / "clew.log"
    log_file.keep_log(path)
    return path


def read_database(path: Path, limit: int) -> bytes:
    """An SQLite database as one file, with what its write-ahead log holds."""
    import sqlite3

    from engine.home.state_db import connect_read_only

    if not path.is_file():
        raise NotFound(f"There is no database at {path}.")
    if (size := path.stat().st_size) > limit:
        raise InvalidInput(f"{path} is {size_in_words(size)}; the limit is {size_in_words(limit)}.")
    try:
        with connect_read_only(path) as database:
            database.execute("SELECT count(*) FROM sqlite_master")
            return database.serialize()
    except sqlite3.Error as error:
        raise InvalidInput(f"{path} can't be read as a database: {error}.") from None
