"""What a job's runs left behind: their outcomes, their saved outputs and what they cost."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import NotFound
from engine.home.profiles import Home
from engine.home.records import moment_of, read_rows, text_of
from engine.storage.redact import secret_spans

OUTPUT_SHOWN_BYTES = 256 * 1024
COST_DAYS = 30
OUTPUT_NAME = "%Y-%m-%d_%H-%M-%S"
_FAILED = re.compile(rb"# Cron Job: .*(?:\(FAILED\)\s|\s+(?:\*\*.*\n)*\*\*Status:\*\* (?:script failed|BLOCKED))")
_GATED = re.compile(rb"(?m)^(?:\*\*Status:\*\* silent |Script gate returned `wakeAgent=false`)")
_SILENCE = rb"(?:\[SILENT\]|SILENT|NO[_ ]REPLY)"
_SILENT_ANSWER = re.compile(rb"(?is)## Response\s+(?:\[SILENT\]|%s\s*?\n|.*\n\s*%s\s*\Z)" % (_SILENCE, _SILENCE))
_END_BYTES = 4096
_STATUSES = {"completed": "ok", "failed": "error", "claimed": "running", "running": "running", "unknown": "interrupted"}
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Execution(Struct, frozen=True):
    status: str
    """ok, error, running or interrupted."""
    started_at: float
    seconds: float | None
    error: str


class Output(Struct, frozen=True):
    name: str
    saved_at: float
    size: int
    failed: bool
    silent: bool
    """The run had nothing to say, so Hermes sent nothing."""

    @property
    def cut(self) -> bool:
        return self.size > OUTPUT_SHOWN_BYTES


class Spend(Struct, frozen=True):
    session_id: str
    started_at: float
    ended_at: float | None
    tokens: int
    cost_usd: float | None
    """None is unknown."""
    estimated: bool


class Costs(Struct, frozen=True):
    """Over the last 30 days."""

    runs: int
    tokens: int
    cost_usd: float | None
    """Of the runs whose cost is known; None if there is none."""
    unknown_runs: int
    estimated: bool


def runs_by_job(home: Home, job_id: str | None = None) -> dict[str, list[Execution]]:
    """Newest first."""
    query = "SELECT job_id, source, pid, status, claimed_at, started_at, finished_at, error FROM executions"
    rows = read_rows(home.path / "cron" / "executions.db", f"{query} WHERE ?1 IS NULL OR job_id = ?1", [job_id])
    runs = defaultdict(list)
    for row in rows:
        started, finished = moment_of(row["started_at"] or row["claimed_at"]) or 0, moment_of(row["finished_at"])
        status = _STATUSES.get(row["status"], text_of(row["status"]))
        # Hermes notices only at its gateway's next start that a run by hand was cut short.
        if status == "running" and row["source"] == "direct" and not _exists(row["pid"]):
            status = "interrupted"
        seconds = max(0, finished - started) if finished else None
        runs[row["job_id"]].append(Execution(status, started, seconds, text_of(row["error"])))
    return {key: sorted(found, key=lambda run: -run.started_at) for key, found in runs.items()}


def recent_runs(home: Home, job_id: str) -> list[Execution]:
    return runs_by_job(home, job_id).get(job_id, [])


def saved_outputs(home: Home, job_id: str, zone: tzinfo | None = None) -> list[Output]:
    """Newest first."""
    outputs = []
    for path in _output_files(home, job_id):
        # Hermes may prune it at any moment.
        with suppress(FileNotFoundError), path.open("rb") as stream:
            status, head = path.stat(), stream.read(600)
            stream.seek(max(0, status.st_size - _END_BYTES))
            answer = b"".join(stream.read(_END_BYTES).rpartition(b"## Response")[1:])
            failed, silent = (
                bool(_FAILED.match(head)),
                not head or bool(_GATED.search(head) or _SILENT_ANSWER.match(answer)),
            )
            saved_at = status.st_mtime
            # The name outlasts a copy of the home; the file's own time may not.
            with suppress(ValueError, OverflowError):
                saved_at = datetime.strptime(path.stem, OUTPUT_NAME).replace(tzinfo=zone).timestamp()
            outputs.append(Output(path.name, saved_at, status.st_size, failed, silent))
    return sorted(outputs, key=lambda output: -output.saved_at)


def read_output(home: Home, job_id: str, name: str) -> str:
    """The first 256 KiB. A secret that the limit would cut in two, and so disguise, is left out."""
    path = next((path for path in _output_files(home, job_id) if path.name == name), None)
    if path is None:
        raise NotFound(f"The job has no saved output {name}.")
    with path.open("rb") as stream:
        head, beyond = stream.read(OUTPUT_SHOWN_BYTES), stream.read(4096)
    text = (head + beyond).decode("utf-8-sig", "replace")
    if not beyond:
        return text
    end = len(text) - len(beyond.decode(errors="replace"))
    return text[: next((start for start, stop in secret_spans(text) if start < end < stop), end)]


def cron_sessions(home: Home, job_id: str) -> list[Spend]:
    """One for each run that called a model, newest first. Sessions that continue or serve a run count towards it."""
    query = """WITH RECURSIVE family(run, id) AS (
                   SELECT id, id FROM sessions WHERE id > ?1 || '0' AND id < ?1 || ':' AND length(id) = length(?1) + 15
                   UNION SELECT run, child.id FROM sessions child JOIN family ON child.parent_session_id = family.id)
               SELECT run, sessions.* FROM family JOIN sessions USING (id)"""
    families = defaultdict(list)
    for row in read_rows(home.path / "state.db", query, [f"cron_{job_id}_"]):
        families[row["run"]].append(row)
    return sorted((_spend(run, rows) for run, rows in families.items()), key=lambda spend: -spend.started_at)


def job_costs(spends: Sequence[Spend]) -> Costs:
    recent = [spend for spend in spends if spend.started_at >= time.time() - COST_DAYS * 86400]
    known = [spend.cost_usd for spend in recent if spend.cost_usd is not None]
    return Costs(
        len(recent),
        sum(spend.tokens for spend in recent),
        sum(known) if known else None,
        len(recent) - len(known),
        any(spend.estimated for spend in recent),
    )


def _spend(run: str, rows: list[dict[str, Any]]) -> Spend:
    costs = [_cost(row) for row in rows]
    return Spend(
        run,
        min(row["started_at"] for row in rows),
        max(row.get("ended_at") or 0 for row in rows) or None,
        sum(row.get(name) or 0 for row in rows for name in _TOKENS),
        None if None in costs else sum(filter(None, costs)),
        any(cost and not row.get("actual_cost_usd") for cost, row in zip(costs, rows, strict=True)),
    )


def _cost(row: dict[str, Any]) -> float | None:
    # Hermes writes 0 beside the status `unknown`.
    if row.get("actual_cost_usd") or row.get("cost_status") == "actual":
        return row.get("actual_cost_usd")
    if row.get("cost_status") == "included":
        return 0
    if row.get("cost_status") == "estimated":
        return row.get("estimated_cost_usd")
    return None if row.get("cost_status") else row.get("estimated_cost_usd") or None


def _output_files(home: Home, job_id: str) -> list[Path]:
    root = Path(os.path.realpath(home.path / "cron" / "output"))
    folder = root / job_id
    if "\0" in job_id or folder.parent != root or Path(os.path.realpath(folder)) != folder or not folder.is_dir():
        return []
    return [
        path
        for path in folder.glob("*.md")
        if path.is_file() and (not path.is_symlink() or path.resolve().is_relative_to(folder))
    ]


def _exists(pid: int) -> bool:
    import psutil

    return psutil.pid_exists(pid)
