"""The watch's reports: their text, and getting through those that Hermes did not deliver."""

import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from engine.alerts.watch_memory import WatchMemory
from engine.errors import ClewError
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import Job
from engine.home.crons.output_text import without_markers
from engine.home.crons.runs import recent_runs
from engine.home.lenient_reading import read_rows
from engine.home.profiles import Home

_RETRY_S = 600
_MOST_ENTRIES = 200
_OWN_RUNS_KEPT = 20
_MOST_OWN_RUNS = 80

Send = Callable[[str, str], str]
"""Takes a target and a text, and gives what went wrong, if anything."""


def report_text(entries: Sequence[str]) -> str:
    if not entries:
        return ""
    from engine.run.delivery import defused
    from engine.storage.redact import redact

    # A quoted error must not make Hermes keep the report back.
    return defused(without_markers(redact("\n".join(f"• {entry}" for entry in entries))))


def recover_undelivered(memory: WatchMemory, home: Home, watch: Job, send: Send) -> list[str]:
    """Gives the entries of the last report that are to be printed again.

    Where it had several chats, Clew sends it to those that missed it, so that the others are not told every minute.
    """
    again, memory.printed = memory.printed, []
    if again and not _was_lost(home, watch, memory.printed_at):
        again = []
    if again and len(chats := chats_of(home, watch)) > 1:
        for chat in [chat for chat in chats if _is_named(chat, watch.last_delivery_error)] or chats:
            memory.owed[chat] = latest_entries([*memory.owed.get(chat, ()), *again])
        again, memory.retry_at = [], 0
    if memory.owed and time.time() >= memory.retry_at:
        memory.owed = {chat: entries for chat, entries in memory.owed.items() if send(chat, report_text(entries))}
        memory.retry_at = time.time() + _RETRY_S
    return again


def latest_entries(entries: list[str]) -> list[str]:
    """Keeps a report that nobody can be sent from growing for ever."""
    if len(entries) <= _MOST_ENTRIES:
        return entries
    return ["Older reports could not be delivered. `clew overview` has all trouble.", *entries[1 - _MOST_ENTRIES :]]


def chats_of(home: Home, job: Job) -> list[str]:
    """Those that the job delivers to, each as `platform:chat`."""
    with suppress(ClewError, OSError):
        targets = read_channels(home).judge(job.deliver, job.raw.get("origin"))
        return list(dict.fromkeys(chat for target in targets for chat in target.chats))
    return []


def forget_old_passes(home: Home, watch: Job) -> None:
    """Hermes keeps the last 1,000 runs of all jobs together. A pass a minute would push out all the others."""
    path = home.path / "cron" / "executions.db"
    try:
        counted = read_rows(path, "SELECT count(*) AS runs FROM executions WHERE job_id = ?", [watch.id])
    except (ClewError, OSError):
        return
    # So it writes to Hermes' file once an hour, and only reads it otherwise.
    if all(row["runs"] <= _MOST_OWN_RUNS for row in counted):
        return
    query = """DELETE FROM executions WHERE rowid IN (
                   SELECT rowid FROM executions WHERE job_id = ? AND status IN ('completed', 'failed')
                   ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
    # The next pass does what this one can't.
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0.1)) as db, db:
        db.execute(query, (watch.id, _OWN_RUNS_KEPT))


def _was_lost(home: Home, watch: Job, printed_at: float) -> bool:
    if watch.last_delivery_error or watch.last_status == "delivery_failed":
        return True
    run = None
    with suppress(ClewError, OSError):
        run = next((run for run in recent_runs(home, watch.id) if run.started_at <= printed_at), None)
    if run is None or (run.seconds is not None and run.started_at + run.seconds < printed_at):
        return False
    return run.status in ("error", "interrupted") or run.delivery in ("failed", "not_configured")


def _is_named(chat: str, error: str) -> bool:
    return re.search(rf"(?i){re.escape(chat)}(?!\w)|'{re.escape(chat.partition(':')[0])}'", error) is not None
