"""Brings the runs of version 1 of `runs.db` into today's form.

That version held the batches in a table, or if large in `batch+N.json` beside the run's files. A step with the fact
`echo` held only what stood before and after the text that it was fed.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.flow.first_schema import from_first_schema
from engine.records.header import RunHeader, RunSetup
from engine.records.journal_file import JournalWriter, folder_size, journal_path, save_header
from engine.records.steps import INSIDE, ItemPath, Step
from engine.records.usage import PAID, PaidCall, UsageTable, paid_call

_NEW_COLUMNS = (
    "attempt_started REAL",
    "ended REAL",
    "job TEXT",
    "unsent TEXT",
    "delivery_error TEXT",
    "batches INTEGER",
    "size INTEGER",
    "wakes_at REAL",
    "dry_run INTEGER",
    "warning TEXT",
)
_OLD_BATCHES = "batch[+-]*.json"
_UNREADABLE = (OSError, LookupError, TypeError, ValueError, msgspec.DecodeError)


def upgrade_runs(
    db: sqlite3.Connection, runs_folder: Path, usage: UsageTable, put: Callable[[RunHeader], object]
) -> None:
    """Writes the journals and the usage, and gives each new header to `put`. If it is cut short, it can start again."""
    headers = [RunHeader(*row) for row in db.execute("SELECT * FROM runs")]
    for column in _NEW_COLUMNS:
        db.execute(f"ALTER TABLE runs ADD COLUMN {column}")
    fault = None
    for header in headers:
        try:
            upgraded = _upgrade_run(db, runs_folder / header.id, header, usage)
            save_header(runs_folder / header.id, upgraded)
            put(upgraded)
        except sqlite3.DatabaseError as error:
            # If the file is damaged, the one that replaces it will list each run that could still be read.
            fault = fault or error
    if fault:
        raise fault
    for old in ("TABLE batches", "INDEX by_flow", "INDEX by_start"):
        db.execute(f"DROP {old}")


def remove_old_batches(runs_folder: Path) -> None:
    """For after the commit. Those of a run that could not be read whole stay."""
    for path in runs_folder.glob(f"*/{_OLD_BATCHES}"):
        journals = journal_path(path.parent, 1)
        if journals.exists() and not any(journals.parent.glob("*.damaged")):
            path.unlink(missing_ok=True)


def _upgrade_run(db: sqlite3.Connection, folder: Path, header: RunHeader, usage: UsageTable) -> RunHeader:
    header = replace(header, attempt_started=header.started)
    if header.status != "running":
        header = replace(header, ended=header.started + header.ms / 1000)
    paid: list[PaidCall] = []
    for attempt in range(1, header.attempt + 1):
        try:
            setup = _with_braces_as_text(_read(db, folder, header.id, -attempt, RunSetup))
        except _UNREADABLE:
            # With no journal, the run says that its record is damaged when it is opened.
            continue
        writer = JournalWriter(path := journal_path(folder, attempt), setup, limited=False)
        texts: dict[tuple[str, ItemPath], dict[str, Any]] = {}
        last_written = header.started
        numbers = "SELECT number FROM batches WHERE run = ? AND attempt = ? AND number > 0 ORDER BY number"
        for (number,) in db.execute(numbers, (header.id, attempt)).fetchall():
            try:
                steps = [_whole(step, texts) for step in _read(db, folder, header.id, number, list[Step])]
            except _UNREADABLE:
                # A journal with a gap would pass for whole, and a resume would repeat calls.
                path.rename(path.with_suffix(".damaged"))
                break
            writer.append(number, steps)
            last_written = max([last_written, *(header.started + step.ended for step in steps)])
            paid += _paid_calls(header, number, steps)
        else:
            writer.sync()
            # An interrupted run lasted until its journal was last written.
            os.utime(path, (last_written, last_written))
        header = _with_delivery(replace(header, batches=writer.batches), setup)
    usage.put(paid)
    return replace(header, size=folder_size(folder) - sum(path.stat().st_size for path in folder.glob(_OLD_BATCHES)))


def _with_braces_as_text(setup: RunSetup) -> RunSetup:
    """Its flows are of `clew-flow/1`, and must mean the same when the run is resumed."""
    inner = {key: _with_braces_as_text(part) for key, part in setup.inner.items()}
    return replace(setup, flow=from_first_schema(setup.flow), inner=inner)


def _read(db: sqlite3.Connection, folder: Path, run_id: str, number: int, shape: Any) -> Any:
    [(data,)] = db.execute("SELECT data FROM batches WHERE run = ? AND number = ?", (run_id, number))
    return msgspec.json.decode(data or (folder / f"batch{number:+}.json").read_bytes(), type=shape)


def _whole(step: Step, texts: dict[tuple[str, ItemPath], dict[str, Any]]) -> Step:
    """`texts` has the text outputs of the steps so far, and gains those of this one."""
    outputs = step.outputs
    facts: dict[str, Any] = dict(step.facts or {})
    if outputs and "echo" in facts:
        source, source_port = facts.pop("echo")
        text = texts[source, step.item][source_port]
        outputs = {port: f"{before}{text}{after}" for port, (before, after) in outputs.items()}
    if own := {port: value for port, value in (outputs or {}).items() if type(value) is str}:
        texts[step.node, step.item] = own
    return replace(step, outputs=outputs, facts=facts or None)


def _paid_calls(header: RunHeader, number: int, steps: list[Step]) -> Iterator[PaidCall]:
    for index, step in enumerate(steps):
        facts = step.facts or {}
        if step.status in ("done", "error") and "signature" in facts and not facts.get("reused"):
            if facts.get("model"):
                facts = facts | {PAID: True}
            call_id, node = f"{header.id}-{number}-{index}", step.node.rpartition(INSIDE)[2]
            if call := paid_call(call_id, header.started + step.ended, header, node, step.status, facts):
                yield call


def _with_delivery(header: RunHeader, setup: RunSetup) -> RunHeader:
    """A failed delivery was only a sentence in the run's error."""
    if failure := re.search(r"Not delivered to .*", header.error, re.DOTALL):
        unsent = tuple(target for target in setup.options.deliver if f"Not delivered to {target}: " in failure[0])
        return replace(header, unsent=unsent, delivery_error=failure[0])
    return header
