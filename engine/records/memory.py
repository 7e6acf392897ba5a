"""What flows remember between runs, in `memory.db`: the keys of items that they have seen, and values.

A run's changes are written while it works, under its hold. They count as claimed while the run is running or waiting,
and as remembered once it is done. So the one write that says that a run is done also decides its memory, and a kill at
any moment leaves the two in agreement.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.records.header import RunHeader
from engine.records.pruning import DAY_S, DAYS_KEPT
from engine.records.steps import ACTIVE
from engine.storage.database import Database

MAX_KEYS = 200_000
"""For one node. Those that its source showed longest ago go first, and none that it still shows."""
MAX_VALUES = 100_000
"""For one flow."""
_SHOWN = 20
_SCHEMA = """
CREATE TABLE IF NOT EXISTS holds (run TEXT PRIMARY KEY, flow TEXT, first_attempt INTEGER, sealed INTEGER, opened REAL);
CREATE TABLE IF NOT EXISTS lists (id INTEGER PRIMARY KEY, flow TEXT, node TEXT, UNIQUE (flow, node));
CREATE TABLE IF NOT EXISTS keys (
    list INTEGER REFERENCES lists ON DELETE CASCADE, key TEXT, run TEXT, attempt INTEGER, place TEXT, seen INTEGER,
    PRIMARY KEY (list, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS vals (
    flow TEXT, node TEXT, name TEXT, run TEXT, written REAL, value BLOB, PRIMARY KEY (flow, node, name, run)
)
"""
_HELD = "EXISTS (SELECT 1 FROM holds WHERE holds.run = keys.run AND keys.attempt >= first_attempt)"
_LIST = "(SELECT id FROM lists WHERE flow = ?1 AND node = ?2)"
_AMONG = "key IN (SELECT value FROM json_each(?3))"
_NOT_SETTLED = f"""
SELECT given.value, run, attempt, place, seen, {_HELD}
FROM json_each(?3) AS given LEFT JOIN keys ON list = {_LIST} AND keys.key = given.value
WHERE run IS NULL OR run = ?4 OR seen < ?5 OR run IN (SELECT run FROM holds)
"""


class StoredValue(Struct, frozen=True):
    """A value in a flow's memory."""

    node: str
    """The Changed node whose it is. Empty for one that is known by its name alone."""
    name: str
    written: float
    """Of two, the one that was written later holds, whichever run ends last."""
    value: Any


class Offer(Struct, frozen=True):
    """The keys of one list that a New items node was given."""

    node: str
    place: str
    """The loop item that it was given for. Empty outside loops."""
    keys: list[str]
    is_gone: Callable[[str], bool]
    """Whether a place of an earlier attempt is no longer part of the run."""
    most: int | None = None


class Sighting(Struct):
    """What one run has seen at one New items node."""

    shown: list[str] = []
    aging: list[str] = []
    """Those of them that were last noted more than a day ago."""
    taken: int = 0
    given_back: list[str] = []
    """They come again, since the work on them failed."""


class Remembered(Struct, frozen=True):
    """One entry of a flow's memory, as it is shown."""

    id: str
    kind: Literal["items", "changed", "value"]
    title: str
    count: int
    latest: list[Any]
    """The newest keys or values."""
    updated: float


class Memory:
    """The memory of all of a profile's flows. Any thread may use it."""

    def __init__(self, data_dir: Path, header_of: Callable[[str], RunHeader | None]) -> None:
        self._database = Database(data_dir / "memory.db", _SCHEMA)
        self._header_of = header_of

    def take(self, run: RunHeader, offer: Offer, sighting: Sighting, claim: bool) -> list[str]:
        """The keys that are new to this run, in their order. With `claim`, no other run gets them meanwhile."""
        aged = time.time() - DAY_S

        def arguments(keys: list[str]) -> tuple[Any, ...]:
            return run.flow_id, offer.node, _json(keys), run.id, aged

        def free(rows: list[sqlite3.Row]) -> list[sqlite3.Row]:
            has_lapsed = cache(self._has_lapsed)
            return [
                row
                for row, (_, holder, attempt, place, _, held) in zip(rows, rows, strict=True)
                if holder is None
                or (holder != run.id and held and has_lapsed(holder))
                or (holder == run.id and (place == offer.place or (attempt < run.attempt and offer.is_gone(place))))
            ]

        def claim_free(db: sqlite3.Connection) -> list[str]:
            rows = free(db.execute(_NOT_SETTLED, arguments(keys)).fetchall())[: offer.most]
            self._open_hold(db, run)
            db.execute("INSERT OR IGNORE INTO lists (flow, node) VALUES (?, ?)", (run.flow_id, offer.node))
            # What a run has remembered for good stays so when it is redone.
            claimed = [key for key, holder, *_, held in rows if held or holder is None]
            db.execute(
                f"INSERT OR REPLACE INTO keys SELECT {_LIST}, value, ?4, ?5, ?6, ?7 FROM json_each(?3)",
                (run.flow_id, offer.node, _json(claimed), run.id, run.attempt, offer.place, int(time.time())),
            )
            return [row[0] for row in rows]

        keys = offer.keys
        if self._database.path.exists():
            rows = self._database.rows(_NOT_SETTLED, arguments(keys))
            sighting.aging += (key for key, holder, _, _, seen, _ in rows if holder and seen < aged)
            keys = [row[0] for row in free(rows)]
        # Only a list with something new in it waits for other writers.
        keys = self._database.write(claim_free) if claim and keys else keys[: offer.most]
        sighting.taken += len(keys)
        return keys

    def value(self, run: RunHeader, node: str, name: str) -> StoredValue | None:
        """The latest that is remembered, or that another run under way has written."""
        return self._latest(self._database.rows, run, node, name)

    def swap(self, run: RunHeader, new: StoredValue, differs: Callable[[Any], bool]) -> StoredValue | None:
        """Writes the value under the run's hold, unless the latest one is there and no different. Gives that one."""

        def change(db: sqlite3.Connection) -> StoredValue | None:
            latest = self._latest(lambda *query: db.execute(*query).fetchall(), run, new.node, new.name)
            if latest is None or differs(latest.value):
                self._put_values(db, run, [new])
            return latest

        return self._database.write(change)

    def held_names(self, run: RunHeader) -> set[str]:
        """The named values that the run has written, and other runs may have built on."""
        query = "SELECT name FROM vals WHERE flow = ? AND node = '' AND run = ?"
        return {name for (name,) in self._database.rows(query, (run.flow_id, run.id))}

    def count_values(self, flow_id: str) -> int:
        return sum(count for (count,) in self._database.rows("SELECT count(*) FROM vals WHERE flow = ?", (flow_id,)))

    def hold_values(self, run: RunHeader, values: list[StoredValue]) -> None:
        """These take the place of all that the run has written so far."""
        if values or self._has_hold(run):
            self._database.write(lambda db: self._replace_values(db, run, values))

    def drop_values(self, flow_id: str, node: str, is_gone: Callable[[str], bool]) -> None:
        """Forget what a Changed node remembers for loop items that its list no longer has."""
        own = "FROM vals WHERE flow = ? AND node = ? AND run = ''"
        names = self._database.rows(f"SELECT name {own}", (flow_id, node))
        if gone := [(flow_id, node, name) for (name,) in names if is_gone(name)]:
            self._database.write(lambda db: db.executemany(f"DELETE {own} AND name = ?", gone))

    def seal(self, run: RunHeader, sightings: dict[str, Sighting], values: list[StoredValue]) -> None:
        """Makes the run's hold final. It is remembered as soon as this attempt is on record as done."""

        def change(db: sqlite3.Connection) -> None:
            self._replace_values(db, run, values)
            if run.attempt > 1:
                lists = "list IN (SELECT id FROM lists WHERE flow = ?)"
                query = f"DELETE FROM keys WHERE {lists} AND run = ? AND attempt < ? AND {_HELD}"
                db.execute(query, (run.flow_id, run.id, run.attempt))
            for node, sighting in sightings.items():
                _note_sighting(db, run, node, sighting)
            db.execute("UPDATE holds SET sealed = ? WHERE run = ?", (run.attempt, run.id))

        if values or self._has_hold(run) or any(sighting.aging for sighting in sightings.values()):
            self._database.write(change)

    def settle(self, flow_id: str) -> None:
        """Closes the holds of runs that are done, and of those that can no longer be resumed."""
        query = "SELECT run, sealed FROM holds WHERE flow = ? AND (sealed OR opened < ?)"
        for run_id, sealed in self._database.rows(query, (flow_id, time.time() - DAYS_KEPT * DAY_S)):
            header = self._header_of(run_id)
            if sealed and (header is None or (header.status, header.attempt) == ("done", sealed)):
                self._close_hold(flow_id, run_id, remember=True)
            elif header is None or header.status == "done":
                self._close_hold(flow_id, run_id, remember=False)

    def entries(self, flow_id: str) -> list[Remembered]:
        """What the flow remembers. Each title is the entry's node or name."""
        self.settle(flow_id)
        rows, found = self._database.rows, []
        for list_id, node in rows("SELECT id, node FROM lists WHERE flow = ? ORDER BY id", (flow_id,)):
            own = f"FROM keys WHERE list = ? AND NOT {_HELD}"
            [(count, updated)] = rows(f"SELECT count(*), max(seen) {own}", (list_id,))
            newest = rows(f"SELECT key {own} ORDER BY seen DESC, key DESC LIMIT ?", (list_id, _SHOWN))
            if count:
                found.append(Remembered(f"items:{node}", "items", node, count, [key for (key,) in newest], updated))
        entries: dict[str, list[sqlite3.Row]] = {}
        for row in rows("SELECT * FROM vals WHERE flow = ? AND run = '' ORDER BY written DESC", (flow_id,)):
            entries.setdefault(f"changed:{row['node']}" if row["node"] else f"value:{row['name']}", []).append(row)
        for entry_id, (first, *others) in sorted(entries.items()):
            latest = [msgspec.json.decode(row["value"]) for row in (first, *others[: _SHOWN - 1])]
            kind: Literal["changed", "value"] = "changed" if first["node"] else "value"
            title = first["node"] or first["name"]
            found.append(Remembered(entry_id, kind, title, 1 + len(others), latest, first["written"]))
        return found

    def forget(self, flow_id: str, entry_id: str | None = None) -> None:
        """One entry of a flow's memory, or all."""

        def change(db: sqlite3.Connection) -> None:
            entry = "CASE node WHEN '' THEN 'value:' || name ELSE 'changed:' || node END"
            db.execute("DELETE FROM lists WHERE flow = ?1 AND coalesce(?2 = 'items:' || node, 1)", (flow_id, entry_id))
            db.execute(f"DELETE FROM vals WHERE flow = ?1 AND coalesce(?2 = {entry}, 1)", (flow_id, entry_id))
            db.execute("DELETE FROM holds WHERE flow = ?1 AND ?2 IS NULL", (flow_id, entry_id))

        if self._database.path.exists():
            self._database.write(change)

    def close(self) -> None:
        self._database.close()

    def _has_lapsed(self, run_id: str) -> bool:
        header = self._header_of(run_id)
        return header is None or header.status not in (*ACTIVE, "done")

    def _has_hold(self, run: RunHeader) -> bool:
        return bool(self._database.rows("SELECT 1 FROM holds WHERE run = ?", (run.id,)))

    def _open_hold(self, db: sqlite3.Connection, run: RunHeader) -> None:
        query = "INSERT INTO holds VALUES (?, ?, ?, 0, ?) ON CONFLICT DO UPDATE SET sealed = 0"
        db.execute(query, (run.id, run.flow_id, run.attempt, time.time()))

    def _close_hold(self, flow_id: str, run_id: str, remember: bool) -> None:
        def change(db: sqlite3.Connection) -> None:
            if remember:
                db.execute(
                    "INSERT INTO vals SELECT flow, node, name, '', written, value FROM vals WHERE flow = ? AND run = ?"
                    " ON CONFLICT DO UPDATE SET written = excluded.written, value = excluded.value"
                    " WHERE excluded.written >= written",
                    (flow_id, run_id),
                )
            else:
                lists = "list IN (SELECT id FROM lists WHERE flow = ?)"
                db.execute(f"DELETE FROM keys WHERE {lists} AND run = ? AND {_HELD}", (flow_id, run_id))
            db.execute("DELETE FROM vals WHERE flow = ? AND run = ?", (flow_id, run_id))
            db.execute("DELETE FROM holds WHERE run = ?", (run_id,))

        self._database.write(change)

    def _latest(
        self, rows: Callable[..., list[sqlite3.Row]], run: RunHeader, node: str, name: str
    ) -> StoredValue | None:
        query = "SELECT * FROM vals WHERE flow = ? AND node = ? AND name = ? AND run != ? ORDER BY written DESC"
        for row in rows(query, (run.flow_id, node, name, run.id)):
            if not row["run"] or not self._has_lapsed(row["run"]):
                return StoredValue(node, name, row["written"], msgspec.json.decode(row["value"]))
        return None

    def _replace_values(self, db: sqlite3.Connection, run: RunHeader, values: list[StoredValue]) -> None:
        db.execute("DELETE FROM vals WHERE flow = ? AND run = ?", (run.flow_id, run.id))
        self._put_values(db, run, values)

    def _put_values(self, db: sqlite3.Connection, run: RunHeader, values: Iterable[StoredValue]) -> None:
        self._open_hold(db, run)
        rows = [
            (run.flow_id, one.node, one.name, run.id, one.written, msgspec.json.encode(one.value)) for one in values
        ]
        db.executemany("INSERT OR REPLACE INTO vals VALUES (?, ?, ?, ?, ?, ?)", rows)


def _note_sighting(db: sqlite3.Connection, run: RunHeader, node: str, sighting: Sighting) -> None:
    own, now, of_node = f"list = {_LIST}", int(time.time()), (run.flow_id, node)
    db.execute(
        f"DELETE FROM keys WHERE {own} AND {_AMONG} AND run = ?4 AND {_HELD}",
        (*of_node, _json(sighting.given_back), run.id),
    )
    db.execute(f"UPDATE keys SET seen = ?4 WHERE {own} AND {_AMONG}", (*of_node, _json(sighting.aging), now))
    count = db.execute(f"SELECT count(*) FROM keys WHERE {own}", of_node).fetchone()[0] if sighting.taken else 0
    if count > MAX_KEYS:
        oldest = f"SELECT key FROM keys WHERE {own} AND NOT {_AMONG} AND NOT {_HELD} ORDER BY seen LIMIT ?4"
        arguments = (*of_node, _json(sighting.shown), count - MAX_KEYS)
        db.execute(f"DELETE FROM keys WHERE {own} AND key IN ({oldest})", arguments)


def _json(keys: list[str]) -> str:
    return msgspec.json.encode(keys).decode()
