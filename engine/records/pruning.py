"""Which runs of a flow are deleted, and when."""

import os
import sqlite3
import time

from msgspec import Struct

from engine.records.followers import unread_since
from engine.storage.database import Database
from engine.storage.files import digest, size_in_words, utc_stamp
from engine.storage.notices import Notice

RUNS_KEPT = 30
DAYS_KEPT = 30
UNFINISHED_BYTES = 2 * 1024**3
"""What one flow's failed, stopped and interrupted runs may take in all."""
MAX_WAITING = 10
"""A schedule starts no run while this many of its runs wait for an answer."""

DAY_S = 24 * 3600
SETTLED = "status = 'done' AND unsent = ''"
"""In SQL: a run that nobody has to come back to."""
_RESUMABLE = "status IN ('error', 'cancelled', 'interrupted')"

WHAT_IS_KEPT = (
    f"Clew keeps a flow's latest {RUNS_KEPT} successes, and its failed, stopped and undelivered runs "
    f"for {DAYS_KEPT} days."
)


class Surplus(Struct, frozen=True):
    """The runs to delete."""

    attempts: dict[str, int]
    """By id, the attempt that each was in. One that is resumed meanwhile must stay."""
    notice: Notice | None
    """For those that go early, because of their size."""


def surplus_runs(database: Database, flow_id: str) -> Surplus:
    """Runs that are running or waiting are never among them."""
    now = time.time()
    # By their end, so that a slow run is the newest when it ends, however many overtook it.
    successes = database.rows(
        f"SELECT * FROM runs WHERE flow_id = ? AND {SETTLED} ORDER BY ended DESC LIMIT -1 OFFSET ?",
        (flow_id, RUNS_KEPT),
    )
    if successes:
        unread = unread_since(database.path.parent, flow_id)
        successes = [run for run in successes if run["ended"] < unread]
    aged = database.rows(
        f"SELECT * FROM runs WHERE flow_id = ?1 AND ended < ?2 AND ({_RESUMABLE} OR status = 'done' AND unsent != '')"
        " AND id NOT IN (SELECT id FROM runs WHERE flow_id = ?1 ORDER BY ended DESC LIMIT ?3)",
        (flow_id, now - DAYS_KEPT * DAY_S, RUNS_KEPT),
    )
    over = _over_size(database, flow_id, {run["id"] for run in aged})
    runs = [*(run for run in successes if not _may_be_read_yet(run, now)), *aged, *over]
    return Surplus({run["id"]: run["attempt"] for run in runs}, _notice(over[0]) if over else None)


def _may_be_read_yet(run: sqlite3.Row, now: float) -> bool:
    """Whether whoever started a run that is done may still come for its result."""
    if run["origin"] == "chat":
        return now - run["ended"] < DAY_S
    # Hermes attaches a job's files after Clew's process has ended.
    if run["origin"] == "cron" and now - run["ended"] < 600:
        return True
    if run["pid"] == os.getpid() or now - run["ended"] > 3600:
        return False
    from engine.storage.processes import alive_since

    return alive_since(run["pid"], run["attempt_started"])


def _over_size(database: Database, flow_id: str, leaving: set[str]) -> list[sqlite3.Row]:
    """Newest first. The latest run stays, however large it is."""
    resumable = f"FROM runs WHERE flow_id = ? AND {_RESUMABLE}"
    if sum(size for (size,) in database.rows(f"SELECT total(size) {resumable}", (flow_id,))) <= UNFINISHED_BYTES:
        return []
    over, total = [], 0
    for run in database.rows(f"SELECT * {resumable} ORDER BY ended DESC", (flow_id,)):
        if run["id"] not in leaving:
            if total and total + run["size"] > UNFINISHED_BYTES:
                over.append(run)
            total += run["size"]
    return over


def _notice(newest: sqlite3.Row) -> Notice:
    message = (
        f"The failed and stopped runs of {newest['flow_name']} passed {size_in_words(UNFINISHED_BYTES)}, so those "
        f"that ended by {utc_stamp(newest['ended'])} were deleted early. Mend the flow, or more will go."
    )
    flow_id = newest["flow_id"]
    return Notice(key=f"dropped-{digest(flow_id)[:16]}", kind="dropped", message=message, flow_id=flow_id)
