"""The usage table: one row for each paid call. It has a file of its own, and is never pruned."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Final, Literal

from msgspec import Struct
from msgspec.structs import astuple

from engine.records.header import RunHeader
from engine.storage.database import Database, damaged_copies
from engine.storage.files import utc_stamp

PAID: Final = "paid"
"""The fact that a node sets as it sends a request that is billed, so that the call counts even with no answer."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS usage (
    id TEXT PRIMARY KEY, time REAL, run_id TEXT, flow_id TEXT, flow_name TEXT, origin TEXT, job TEXT, node TEXT,
    status TEXT, model TEXT, calls INTEGER, input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL
);
CREATE INDEX IF NOT EXISTS by_time ON usage (time)
"""
_PUT = "INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_PAGE = 2000

UsageGrouping = Literal["flow", "job", "model", "day"]


class PaidCall(Struct, frozen=True):
    """A row of the table. What the provider did not report is None."""

    id: str
    time: float
    run_id: str
    flow_id: str
    """A flow's, or a routine's."""
    flow_name: str
    origin: str
    job: str | None
    node: str
    status: str
    """done, error or cancelled."""
    model: str | None
    calls: int
    """More than 1 for a tool that asked a model several times."""
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None

    @property
    def utc_time(self) -> str:
        return utc_stamp(self.time)


class UsageTotal(Struct):
    """The sums for one flow, job, model or day. A sum is None if no call reported a figure."""

    id: str | None
    name: str | None
    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    calls_of_unknown_cost: int = 0

    def add(self, call: PaidCall) -> None:
        self.calls += call.calls
        if call.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + call.input_tokens
        if call.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + call.output_tokens
        if call.cost_usd is None:
            self.calls_of_unknown_cost += call.calls
        else:
            self.cost_usd = round((self.cost_usd or 0) + call.cost_usd, 12)


def paid_call(
    call_id: str, when: float, header: RunHeader, node: str, status: str, facts: Mapping[str, Any]
) -> PaidCall | None:
    """The row for a call with these facts, or None if it was free."""
    tokens_in, tokens_out, cost, calls = (
        _figure(facts.get(name)) for name in ("input_tokens", "output_tokens", "cost_usd", "model_calls")
    )
    model = str(facts["model"]) if facts.get("model") else None
    if not (facts.get(PAID) or calls or tokens_in or tokens_out or cost):
        return None
    run = (header.id, header.flow_id, header.flow_name, header.origin, header.job or None)
    return PaidCall(call_id, when, *run, node, status, model, calls or 1, tokens_in, tokens_out, cost)


class UsageTable:
    """The paid calls in `usage.db`."""

    def __init__(self, data_dir: Path) -> None:
        self._database = Database(data_dir / "usage.db", _SCHEMA, upgrade=self._rescue)

    def put(self, calls: list[PaidCall]) -> None:
        """A call that has a row already gets it replaced."""
        if calls:
            self._database.write(lambda db: db.executemany(_PUT, map(astuple, calls)))

    def calls(self, since: float = 0) -> Iterable[PaidCall]:
        """Oldest first. They are read a page at a time, so that no run has to wait."""
        place = (since, 0)
        query = "SELECT rowid, * FROM usage WHERE (time, rowid) > (?, ?) ORDER BY time, rowid LIMIT ?"
        while rows := self._database.rows(query, (*place, _PAGE)):
            yield from (PaidCall(*row[1:]) for row in rows)
            place = (rows[-1]["time"], rows[-1]["rowid"])

    def summed(self, since: float, span_s: int) -> list[PaidCall]:
        """Oldest first, with like calls of one span of time as one. Priced and unpriced calls are never alike."""
        query = """
            SELECT id, max(time), run_id, flow_id, flow_name, origin, job, node, status, model, sum(calls),
                   CAST(total(input_tokens) AS INTEGER), CAST(total(output_tokens) AS INTEGER), sum(cost_usd)
            FROM usage WHERE time >= ?
            GROUP BY CAST(time / ? AS INTEGER), flow_id, origin, job, model, cost_usd IS NULL ORDER BY 2"""
        return [PaidCall(*row) for row in self._database.rows(query, (since, span_s))]

    def spent_by(self, run: RunHeader) -> tuple[int, float]:
        """The calls and dollars of all of a run's attempts."""
        query = "SELECT total(calls), total(cost_usd) FROM usage WHERE time >= ? AND run_id = ?"
        calls, cost_usd = next(iter(self._database.rows(query, (run.started, run.id))), (0, 0))
        return int(calls), cost_usd

    def spent_by_flow(
        self, flow_id: str, since: float, after_row: int
    ) -> tuple[list[tuple[int, float | None, int]], int]:
        """A flow's tokens, dollars and calls in the rows after that one, the priced apart, and the row to pass next."""
        query = f"""
            SELECT total(input_tokens) + total(output_tokens), sum(cost_usd), total(calls), max(rowid)
            FROM usage {"NOT INDEXED" if after_row else ""} WHERE rowid > ? AND time >= ? AND flow_id = ?
            GROUP BY cost_usd IS NULL"""
        rows = self._database.rows(query, (after_row, since, flow_id))
        sums = [(int(tokens), cost_usd, int(calls)) for tokens, cost_usd, calls, _ in rows]
        return sums, max((last_row for *_, last_row in rows), default=after_row)

    def close(self) -> None:
        self._database.close()

    def _rescue(self, db: sqlite3.Connection, found_version: int) -> None:
        """Fills a new file with the rows before and after the damage in those that were set aside."""
        for path in damaged_copies(self._database.path):
            for order in ("ASC", "DESC"):
                with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as damaged:
                    # Lets SQLite read a file that was cut short.
                    damaged.execute("PRAGMA writable_schema = ON")
                    db.executemany(_PUT, damaged.execute(f"SELECT * FROM usage ORDER BY rowid {order}"))


def usage_totals(calls: Iterable[PaidCall], by: UsageGrouping) -> tuple[UsageTotal, list[UsageTotal]]:
    """The sum of all, and of each group: days in their order, others the dearest first. A flow has its latest name."""
    whole = UsageTotal(None, "All")
    totals: dict[str | None, UsageTotal] = {}
    for call in calls:
        key = _group_of(call, by)
        total = totals.setdefault(key, UsageTotal(key, key))
        total.name = call.flow_name if by == "flow" else key
        total.add(call)
        whole.add(call)
    groups = list(totals.values())
    if by != "day":
        groups.sort(key=lambda total: (total.cost_usd or 0, total.input_tokens or 0), reverse=True)
    return whole, groups


def _group_of(call: PaidCall, by: UsageGrouping) -> str | None:
    if by == "day":
        return time.strftime("%Y-%m-%d", time.localtime(call.time))
    return {"flow": call.flow_id, "job": call.job, "model": call.model}[by]


def _figure(value: Any) -> Any:
    """Providers send what they like."""
    return value if type(value) in (int, float) and 0 <= value < 2**63 else None
