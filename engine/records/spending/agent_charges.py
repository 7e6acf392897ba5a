"""What the agent turns of cron jobs used, from the sessions in Hermes' state.db."""

import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, tzinfo
from typing import Any

from msgspec import Struct

from engine.home.crons.runs import session_cost, session_tokens
from engine.home.profiles import Home
from engine.home.state_db import has_table, reading
from engine.records.spending.amounts import Charge, amount_of
from engine.records.spending.days import ChargeSums
from engine.storage.file_cache import FileCache

_RUN = re.compile(r"cron_(?:(?P<job>(?!trial_).+)_\d{8}_\d{6}|trial_(?P<tried>.+)_\d{8}_\d{6}_[0-9a-f]{4})")
_COLUMNS = {
    *("id", "session_id", "parent_session_id", "started_at", "model", "task", "api_call_count"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("actual_cost_usd", "estimated_cost_usd", "cost_status"),
}
_PAGE = 900
# Fewer sessions than this are read afresh each time.
_CACHED_FROM = 1000
_CACHED_DAYS = 35
# No run lasts so long, so an older session's figures stand.
_SETTLED_S = 86400
_KEY = (1,)

_Row = dict[str, Any]


class _Settled(Struct, frozen=True):
    """The charges of the sessions up to a row of the table."""

    charges: list[Charge] = []
    last_row: int = 0
    mark: tuple[str, ...] = ()
    """Differs once the table is another, one of those rows is deleted, or days are counted in another zone."""


def agent_charges(home: Home, since: date, zone: tzinfo | None, remember: bool) -> list[Charge]:
    """A session that continues or serves a run counts towards the run's job, and so does a trial."""
    if not (home.path / "state.db").is_file():
        return []
    with reading(home) as db:
        if not has_table(db, "sessions"):
            return []
        sessions = _Sessions(db, zone)
        is_cached = sessions.count() >= _CACHED_FROM and since >= _first_cached_day()
        settled = _settled(home, sessions, remember) if is_cached else _Settled()
        recent = ChargeSums(zone)
        sessions.add_to(recent, settled.last_row or sessions.last_row_before(_start_of(since)))
    first_day = since.isoformat()
    return [charge for charge in (*settled.charges, *recent.charges()) if charge.day >= first_day]


def _settled(home: Home, sessions: "_Sessions", remember: bool) -> _Settled:
    cache: FileCache[_Settled] = FileCache(home.path, "spending/sessions", _Settled)
    known = cache.get(_KEY)
    if known is None or known.mark != sessions.mark(known.last_row):
        known = _Settled()
    last_row = sessions.last_row_before(time.time() - _SETTLED_S)
    if last_row < known.last_row + _PAGE // 10:
        return known
    sums = ChargeSums(sessions.zone)
    sums.add_charges(known.charges)
    first_day = _first_cached_day()
    sessions.add_to(sums, known.last_row or sessions.last_row_before(_start_of(first_day)), last_row)
    kept = [charge for charge in sums.charges() if charge.day >= first_day.isoformat()]
    known = cache.put(_KEY, _Settled(kept, last_row, sessions.mark(last_row)))
    if remember:
        cache.save()
    return known


def _first_cached_day() -> date:
    return date.fromtimestamp(time.time() - _CACHED_DAYS * 86400)


def _start_of(day: date) -> float:
    """Early enough for any time zone."""
    return (day - date(1970, 1, 2)).total_seconds()


class _Sessions:
    def __init__(self, db: sqlite3.Connection, zone: tzinfo | None) -> None:
        self._db, self.zone = db, zone
        self._columns = self._columns_of("sessions")
        self._usage_columns = self._columns_of("session_model_usage")

    def count(self) -> int:
        return self._db.execute("SELECT count(*) FROM sessions").fetchone()[0]

    def mark(self, last_row: int) -> tuple[str, ...]:
        last = self._db.execute("SELECT id FROM sessions WHERE rowid = ?", (last_row,)).fetchone()
        later = self._db.execute("SELECT count(*) FROM sessions WHERE rowid > ?", (last_row,)).fetchone()[0]
        return str(last and last["id"]), str(self.count() - later), str(self.zone or (time.tzname, time.timezone))

    def last_row_before(self, moment: float) -> int:
        """No session up to this row began later."""
        query = """SELECT coalesce(
            (SELECT min(+rowid) - 1 FROM sessions WHERE started_at > ?), (SELECT max(rowid) FROM sessions), 0)"""
        return self._db.execute(query, (moment,)).fetchone()[0]

    def add_to(self, sums: ChargeSums, after: int, up_to: int = 2**63 - 1) -> None:
        query = f"SELECT rowid, {self._columns} FROM sessions WHERE rowid > ? AND rowid <= ? ORDER BY rowid LIMIT ?"
        # A page at a time, since an open query can hold up Hermes' writes.
        while page := [dict(row) for row in self._db.execute(query, (after, up_to, _PAGE))]:
            after = page[-1]["rowid"]
            of_jobs = [(row, job_id) for row in page if (job_id := self._job_of(row)) and _is_time(row["started_at"])]
            by_model = self._usage_of([row["id"] for row, _ in of_jobs])
            for session, job_id in of_jobs:
                runs = int(not session.get("parent_session_id") and not session["id"].startswith("cron_trial_"))
                for part in _parts(session, by_model[session["id"]]):
                    tokens, cost, calls = session_tokens(part), session_cost(part), part.get("api_call_count")
                    if tokens or cost or calls:
                        amount = amount_of(tokens, cost, calls if isinstance(calls, int) and calls > 0 else 1)
                        sums.add(session["started_at"], job_id, "", str(part.get("model") or ""), amount, runs)
                        runs = 0

    def _job_of(self, session: _Row) -> str:
        session_id, parent, seen = session["id"], session.get("parent_session_id"), set()
        while not (run := _RUN.fullmatch(str(session_id))):
            if not parent or parent in seen:
                return ""
            seen.add(session_id := parent)
            above = self._db.execute("SELECT parent_session_id FROM sessions WHERE id = ?", (parent,)).fetchone()
            parent = above and above[0]
        return run["job"] or run["tried"]

    def _usage_of(self, ids: list[str]) -> defaultdict[str, list[_Row]]:
        rows = defaultdict(list)
        if self._usage_columns and ids:
            places = ", ".join("?" for _ in ids)
            query = f"SELECT {self._usage_columns} FROM session_model_usage WHERE session_id IN ({places})"
            for row in self._db.execute(query, ids):
                rows[row["session_id"]].append(dict(row))
        return rows

    def _columns_of(self, table: str) -> str:
        """They differ by version."""
        names = self._db.execute("SELECT name FROM pragma_table_info(?)", (table,))
        return ", ".join(name for (name,) in names if name in _COLUMNS)


def _parts(session: _Row, by_model: list[_Row]) -> Iterator[_Row]:
    """A session's own figures leave out its side tasks, such as compression, and name only one of its models."""
    main = [row for row in by_model if not row.get("task")]
    is_split = len(main) > 1 and sum(map(session_tokens, main)) == session_tokens(session)
    yield from main if is_split else [session]
    yield from (row for row in by_model if row.get("task"))


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and 86400 < value < 1e11
