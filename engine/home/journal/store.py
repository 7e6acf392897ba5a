"""`journal.db`: each followed thing as it was last seen, and the changes that were found or made."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Literal

from msgspec import Struct

from engine.errors import ClewError, NotFound
from engine.home.journal.authors import UNKNOWN, ChangeAuthor, current_author
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.state_db import connect_read_only
from engine.storage.database import Database
from engine.storage.files import MIB

KEPT_DAYS, MOST_ENTRIES, MOST_BYTES = 90, 20_000, 64 * MIB
ThingKind = Literal["job", "route", "script"]
_VERSION = 1
_LOOK_MAY_CUT_IN_S = 10
_SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (kind TEXT, thing TEXT, record TEXT NOT NULL, PRIMARY KEY (kind, thing));
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, mark TEXT NOT NULL, looked_at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL, thing TEXT NOT NULL,
    name TEXT NOT NULL, action TEXT NOT NULL, fields TEXT NOT NULL, author TEXT NOT NULL, in_clew INTEGER NOT NULL,
    chat TEXT NOT NULL, undoes INTEGER, size INTEGER NOT NULL, before TEXT, after TEXT);
CREATE INDEX IF NOT EXISTS entries_of_thing ON entries (kind, thing, id);
CREATE INDEX IF NOT EXISTS entries_by_age ON entries (id, at, size)
"""
_ROW = "id, at, kind, thing, name, action, fields, author, in_clew, chat, undoes"


class Difference(Struct, frozen=True):
    """What two records of one thing differ in."""

    name: str
    action: Literal["created", "edited", "paused", "resumed", "deleted"]
    fields: tuple[str, ...] = ()
    author: ChangeAuthor | None = None
    """Where the records themselves tell."""


class Transition(Struct, frozen=True):
    """A thing's record before and after: JSON, or a script's text. None stands for no such thing."""

    kind: ThingKind
    thing: str
    before: str | None
    after: str | None


Compare = Callable[[Transition], Difference | None]
"""Gives None for what is no news, such as a run's bookkeeping."""


class JournalEntry(Struct, frozen=True):
    id: int
    at: float
    """When Clew made the change, or noticed it."""
    kind: ThingKind
    thing: str
    """A job's id, a route's name, or a script's path in scripts/."""
    name: str
    action: str
    """created, edited, paused, resumed or deleted."""
    fields: tuple[str, ...]
    author: ChangeAuthor
    undoes: int | None


class JournalTransaction:
    """One transaction. Files are read inside it, so that no two processes record one change."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.added = 0

    def seen(self, kind: ThingKind) -> dict[str, str]:
        return dict(self._db.execute("SELECT thing, record FROM seen WHERE kind = ?", (kind,)).fetchall())

    def seen_one(self, kind: ThingKind, thing: str) -> str | None:
        row = self._db.execute("SELECT record FROM seen WHERE kind = ? AND thing = ?", (kind, thing)).fetchone()
        return row and row[0]

    def see(self, kind: ThingKind, thing: str, record: str | None) -> None:
        if record is None:
            self._db.execute("DELETE FROM seen WHERE kind = ? AND thing = ?", (kind, thing))
        else:
            self._db.execute("REPLACE INTO seen VALUES (?, ?, ?)", (kind, thing, record))

    def files(self) -> dict[str, tuple[str, float]]:
        """The mark of each file that has been looked at, and when it last differed."""
        return {name: (mark, at) for name, mark, at in self._db.execute("SELECT * FROM files")}

    def mark_file(self, name: str, mark: str | None) -> None:
        if mark is None:
            self._db.execute("DELETE FROM files WHERE name = ?", (name,))
        else:
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", (name, mark, time.time()))

    def last_change_at(self, kind: ThingKind, thing: str) -> float:
        last = self._last(kind, thing)
        return last["at"] if last else 0

    def add(self, change: Transition, difference: Difference, author: ChangeAuthor) -> None:
        size = len(change.before or "") + len(change.after or "")
        facts = (time.time(), change.kind, change.thing, text_of(difference.name), difference.action)
        who = (author.kind, author.in_clew, author.chat)
        self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)",
            (*facts, text_of(",".join(difference.fields)), *who, size, change.before, change.after),
        )
        self.added += 1

    def add_own(self, change: Transition, compare: Compare) -> None:
        """A change that Clew has just made. What others did to the thing before it comes first."""
        kind, thing, author = change.kind, change.thing, current_author()
        seen, difference, last = self.seen_one(kind, thing), compare(change), self._last(kind, thing)

        def is_same(one: str | None, other: str | None) -> bool:
            return not compare(Transition(kind, thing, one, other))

        is_fresh = last and not last["in_clew"] and last["at"] > time.time() - _LOOK_MAY_CUT_IN_S
        if difference and last and is_fresh and is_same(seen, change.after):
            # A look came between the write and this, and took it for somebody else's.
            if is_same(last["before"], change.before):
                update = "UPDATE entries SET author = ?, in_clew = 1, chat = ? WHERE id = ?"
                self._db.execute(update, (author.kind, author.chat, last["id"]))
            return
        earlier = Transition(kind, thing, seen, change.before)
        if seen is not None and (unseen := compare(earlier)):
            self.add(earlier, unseen, unseen.author or UNKNOWN)
        if difference:
            self.add(change, difference, author)
        self.see(kind, thing, change.after)

    def mark_undoing(self, undone: JournalEntry) -> None:
        if (last := self._last(undone.kind, undone.thing)) and last["id"] != undone.id:
            self._db.execute("UPDATE entries SET undoes = ? WHERE id = ?", (undone.id, last["id"]))

    def prune(self) -> None:
        self._db.execute(
            """DELETE FROM entries WHERE id <= (SELECT max(id) FROM (
                   SELECT id, at, count(*) OVER newer AS place, sum(size) OVER newer AS total
                   FROM entries INDEXED BY entries_by_age WINDOW newer AS (ORDER BY id DESC))
               WHERE place > 1 AND (at < ? OR place > ? OR total > ?))""",
            (time.time() - KEPT_DAYS * 86400, MOST_ENTRIES, MOST_BYTES),
        )

    def _last(self, kind: ThingKind, thing: str) -> sqlite3.Row | None:
        query = "SELECT * FROM entries WHERE kind = ? AND thing = ? ORDER BY id DESC LIMIT 1"
        return self._db.execute(query, (kind, thing)).fetchone()


class ChangeJournal:
    def __init__(self, home: Home) -> None:
        self.path = home.data_dir / "journal.db"

    @contextmanager
    def writing(self) -> Iterator[JournalTransaction]:
        with closing(Database(self.path, _SCHEMA, _VERSION)) as database, database.transaction() as db:
            yield (writer := JournalTransaction(db))
            if writer.added:
                writer.prune()

    def record(self, changes: Sequence[Transition], compare: Compare) -> None:
        """Enter what Clew has just written. That write stands even if this fails: the next look then finds it."""
        try:
            if changes:
                with self.writing() as writer:
                    for change in changes:
                        writer.add_own(change, compare)
        except (ClewError, OSError):
            return

    def entries(self, things: Sequence[tuple[ThingKind, str | None]], limit: int) -> list[JournalEntry]:
        """The newest first. None stands for every thing of its kind."""
        wanted = " OR ".join("kind = ?" if thing is None else "kind = ? AND thing = ?" for _, thing in things)
        arguments = [part for pair in things for part in pair if part is not None]
        query = f"SELECT {_ROW} FROM entries WHERE {wanted} ORDER BY id DESC LIMIT ?"
        return [_entry(row) for row in self._rows(query, [*arguments, limit])]

    def things_named(self, kind: ThingKind, reference: str) -> list[str]:
        query = "SELECT DISTINCT thing FROM entries WHERE kind = ?1 AND (thing = ?2 OR name = ?2 COLLATE NOCASE)"
        return [row[0] for row in self._rows(query, (kind, reference))]

    def find(self, entry_id: int) -> tuple[JournalEntry, Transition]:
        for row in self._rows("SELECT * FROM entries WHERE id = ?", (min(max(entry_id, 0), 2**62),)):
            return _entry(row), Transition(row["kind"], row["thing"], row["before"], row["after"])
        raise NotFound(f"The journal has no change {entry_id}.")

    def newest(self) -> int:
        return next((row[0] or 0 for row in self._rows("SELECT max(id) FROM entries", ())), 0)

    def _rows(self, query: str, arguments: Sequence[Any]) -> list[sqlite3.Row]:
        """Reading writes nothing, not even a lock's file."""
        if not self.path.exists():
            return []
        try:
            with connect_read_only(self.path) as db:
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _VERSION:
                    raise ClewError(f"{self.path} was written by a newer Clew. Upgrade Clew to open it.")
                return db.execute(query, arguments).fetchall() if version else []
        except sqlite3.Error as error:
            raise ClewError(f"{self.path} can't be read: {error}.") from None


def _entry(row: sqlite3.Row) -> JournalEntry:
    fields = tuple(filter(None, row["fields"].split(",")))
    author = ChangeAuthor(row["author"], bool(row["in_clew"]), row["chat"])
    return JournalEntry(
        row["id"], row["at"], row["kind"], row["thing"], row["name"], row["action"], fields, author, row["undoes"]
    )


def compare_scripts(change: Transition) -> Difference | None:
    if change.before == change.after:
        return None
    return Difference(
        change.thing, "created" if change.before is None else "deleted" if change.after is None else "edited"
    )
