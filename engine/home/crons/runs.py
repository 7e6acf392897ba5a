"""What a job's runs left behind: their outcomes, their saved outputs and what they cost."""

import math
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import NotFound
from engine.home.crons.jobs import Job
from engine.home.crons.output_text import agent_was_skipped, result_in, run_failed, run_was_silent, script_error_in
from engine.home.gateway_state import serving_gateway
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import moment_of, read_rows, text_of
from engine.home.profiles import Home
from engine.home.state_db import IS_RUN_OF_JOB
from engine.storage.redact import secret_spans

OUTPUT_SHOWN_BYTES = 256 * 1024
COST_DAYS = 30
OUTPUT_NAME = "%Y-%m-%d_%H-%M-%S"
_HEAD_BYTES = 2048
_SEARCHED_BYTES = 4 * 2**20
_LONGEST_RUN_S = 6 * 3600
_END_BYTES = 4096
_STATUSES = {"completed": "ok", "failed": "error", "claimed": "running", "running": "running", "unknown": "interrupted"}
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Execution(Struct, frozen=True, gc=False):
    status: str
    """ok, error, running or interrupted."""
    started_at: float
    seconds: float | None
    error: str
    delivery: str
    """delivered, failed, queued, suppressed, suppressed_acked or not_configured. Empty if Hermes did not record it."""
    due_at: float | None
    """The scheduled time that it ran for. A run by hand has none."""
    written_start: str
    """With the offset of Hermes' clock."""


class Output(Struct, frozen=True):
    name: str
    saved_at: float
    size: int
    failed: bool
    silent: bool
    """The run had nothing to say, so Hermes sent nothing."""
    agent_skipped: bool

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


def runs_by_job(home: Home, job_id: str | None = None) -> dict[str, list[Execution]]:
    """The runs in Hermes' executions.db, by job id, newest first."""
    # The columns differ by version.
    query = "SELECT * FROM executions WHERE ?1 IS NULL OR job_id = ?1"
    runs = defaultdict(list)
    for row in read_rows(home.path / "cron" / "executions.db", query, [job_id]):
        start = text_of(row.get("started_at") or row.get("claimed_at"))
        started, finished = moment_of(start) or 0, moment_of(row.get("finished_at"))
        status = _STATUSES.get(text_of(row.get("status")), text_of(row.get("status")))
        if status == "running" and _was_abandoned(home, row, started):
            status = "interrupted"
        runs[text_of(row.get("job_id"))].append(
            Execution(
                status,
                started,
                seconds=max(0, finished - started) if finished else None,
                error=text_of(row.get("error")),
                delivery=text_of(row.get("delivery_outcome")),
                due_at=moment_of(row.get("scheduled_instant")),
                written_start=start,
            )
        )
    return {key: sorted(found, key=lambda run: -run.started_at) for key, found in runs.items()}


def recent_runs(home: Home, job_id: str) -> list[Execution]:
    return runs_by_job(home, job_id).get(job_id, [])


def saved_outputs(home: Home, job_id: str, zone: tzinfo | None = None) -> list[Output]:
    """A job's saved outputs, newest first."""
    outputs, hermes = [], installed_hermes(home)
    for path in _output_files(home, job_id):
        # Hermes may prune it at any moment.
        with suppress(FileNotFoundError), path.open("rb") as stream:
            status, head = path.stat(), _plain(stream.read(_HEAD_BYTES))
            stream.seek(max(0, status.st_size - _END_BYTES))
            _, heading, answer = _plain(stream.read(_END_BYTES)).rpartition("## Response\n")
            answer = answer.strip() if heading else ""
            # The name outlasts a copy of the home; the file's own time may not.
            saved_at = time_in_name(path.name, zone) or status.st_mtime
            failed, silent = run_failed(head, answer, hermes), run_was_silent(head, answer, hermes)
            outputs.append(Output(path.name, saved_at, status.st_size, failed, silent, agent_was_skipped(head)))
    return sorted(outputs, key=lambda output: -output.saved_at)


def time_in_name(output_name: str, zone: tzinfo | None) -> float | None:
    """An output is named for the time on Hermes' clock, with no zone."""
    with suppress(ValueError, OverflowError, OSError):
        # Several times as quick as strptime, and a first pass reads 100,000 names.
        day, clock = output_name.removesuffix(".md").split("_")
        return datetime.fromisoformat(f"{day}T{clock.replace('-', ':')}").replace(tzinfo=zone).timestamp()
    return None


def script_errors(home: Home, job_id: str) -> dict[str, str]:
    """By the output's name: how the script failed that ran before the agent."""
    return {path.name: error for path in _output_files(home, job_id) if (error := _script_error(path))}


def newest_script_errors(home: Home, jobs: Iterable[Job]) -> dict[str, str]:
    """By job id, how the script of its last run failed. Hermes records that run as `ok` all the same."""
    wanted, errors = {job.id for job in jobs if job.script_feeds_agent}, {}
    # This reads a folder for each of thousands of jobs, which takes three times as long with pathlib.
    with suppress(FileNotFoundError), os.scandir(home.path / "cron" / "output") as folders:
        for folder in folders:
            if folder.name in wanted and folder.is_dir(follow_symlinks=False):
                with suppress(OSError):
                    names = sorted(os.listdir(folder), reverse=True)  # noqa: PTH208
                    newest = next((name for name in names if name[0].isdigit() and name.endswith(".md")), "")
                    path = f"{folder.path}{os.sep}{newest}"
                    if stat.S_ISREG(os.lstat(path).st_mode) and (error := _script_error(path)):
                        errors[folder.name] = error
    return errors


def newest_script_error(home: Home, job: Job) -> str:
    return newest_script_errors(home, [job]).get(job.id, "")


def _script_error(output: str | Path) -> str:
    with suppress(FileNotFoundError), open(output, "rb", buffering=0) as stream:  # noqa: PTH123
        data = stream.read(min(os.fstat(stream.fileno()).st_size, _SEARCHED_BYTES))
        return script_error_in(_plain(data)) if b"## Script Error" in data else ""
    return ""


def read_output(home: Home, job_id: str, name: str) -> str:
    """The first 256 KiB. A secret that the limit would cut in two, and so disguise, is left out."""
    with _output_file(home, job_id, name).open("rb") as stream:
        head, beyond = stream.read(OUTPUT_SHOWN_BYTES), stream.read(4096)
    text = (head + beyond).decode("utf-8-sig", "replace")
    if not beyond:
        return text
    end = len(text) - len(beyond.decode(errors="replace"))
    return text[: next((start for start, stop in secret_spans(text) if start < end < stop), end)]


def read_result(home: Home, job_id: str, name: str) -> str:
    """The whole of what a run had to say."""
    return result_in(_plain(_output_file(home, job_id, name).read_bytes()))


def _output_file(home: Home, job_id: str, name: str) -> Path:
    path = next((path for path in _output_files(home, job_id) if path.name == name), None)
    if path is None:
        raise NotFound(f"The job has no saved output {name}.")
    return path


def cron_sessions(home: Home, job_id: str) -> list[Spend]:
    """One for each run that called a model, newest first. Sessions that continue or serve a run count towards it."""
    query = f"""WITH RECURSIVE family(run, id) AS (
                   SELECT id, id FROM sessions WHERE {IS_RUN_OF_JOB}
                   UNION SELECT run, child.id FROM sessions child JOIN family ON child.parent_session_id = family.id)
               SELECT run, sessions.* FROM family JOIN sessions USING (id)"""
    families = defaultdict(list)
    for row in read_rows(home.path / "state.db", query, [job_id]):
        if isinstance(row["started_at"], int | float):
            families[row["run"]].append(row)
    return sorted((_spend(run, rows) for run, rows in families.items()), key=lambda spend: -spend.started_at)


def _spend(run: str, rows: list[dict[str, Any]]) -> Spend:
    costs = [session_cost(row) for row in rows]
    return Spend(
        run,
        min(row["started_at"] for row in rows),
        max(row.get("ended_at") or 0 for row in rows) or None,
        sum(map(session_tokens, rows)),
        None if None in costs else sum(filter(None, costs)),
        any(cost and not row.get("actual_cost_usd") for cost, row in zip(costs, rows, strict=True)),
    )


def session_tokens(row: dict[str, Any]) -> int:
    return sum(count for name in _TOKENS if isinstance(count := row.get(name), int))


def session_cost(row: dict[str, Any]) -> float | None:
    """In dollars. None is unknown."""
    cost = _written_cost(row)
    return cost if isinstance(cost, int | float) and 0 <= cost < math.inf else None


def _written_cost(row: dict[str, Any]) -> object:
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
    if "\0" in job_id or folder.parent != root or folder.is_symlink() or job_id == ".." or not folder.is_dir():
        return []
    return [
        path
        for path in folder.glob("*.md")
        if path.is_file() and (not path.is_symlink() or path.resolve().is_relative_to(folder))
    ]


def _plain(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _was_abandoned(home: Home, row: dict[str, Any], started: float) -> bool:
    """Hermes itself notices only once a gateway runs again."""
    if time.time() - (moment_of(row.get("progress_at")) or started) > _LONGEST_RUN_S:
        return True
    # While it is handed to a worker, the row still names the gateway.
    if row.get("handoff_pending") or not isinstance(row.get("pid"), int) or process_exists(row["pid"]):
        return False
    # The process ids of a gateway in a container mean nothing here.
    gateway = serving_gateway(home)
    return not gateway.running or gateway.process_is_here


def process_exists(pid: int) -> bool:
    import psutil

    return pid < 2**31 and psutil.pid_exists(pid)
