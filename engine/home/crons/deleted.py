"""The jobs that were deleted through Clew. Each has a folder with its record and its outputs, for 30 days."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound, explain
from engine.home.crons.jobs import Job, find_named, job_of
from engine.home.lenient_reading import parse_records
from engine.home.profiles import Home
from engine.in_hermes.job_file import DELETED_RECORD
from engine.storage.files import MIB, new_id, private_dir, read_text, write_atomic
from engine.storage.trash import KEPT_FOR_S

_REMOVED_ELSEWHERE = "One that was removed outside Clew comes back by undoing that: see `clew cron changes`."


class KeptJob(Struct, frozen=True):
    job: Job
    deleted_at: float
    folder: Path
    link: str
    """For a job that ran a flow: the LINK of its script, as JSON."""


class KeptJobs(Struct, frozen=True):
    jobs: list[KeptJob]
    """The latest first."""
    problems: list[str]

    def find(self, reference: str) -> KeptJob:
        """Of a job that was deleted more than once, the latest."""
        latest = {kept.job.id: kept for kept in reversed(self.jobs)}
        try:
            return latest[find_named(tuple(kept.job for kept in latest.values()), reference, "deleted job").id]
        except NotFound as error:
            raise NotFound(" ".join([str(error), *self.problems, _REMOVED_ELSEWHERE])) from None


def new_folder(home: Home) -> Path:
    """Where a job that is about to be deleted is to be kept."""
    return private_dir(_folder(home)) / new_id(str(int(time.time())), 8)


def keep_record(home: Home, record: dict[str, Any]) -> None:
    """Put a job that somebody else has removed among the deleted ones, so that it can be restored."""
    kept = {"version": 1, "deleted_at": time.time(), "job": record, "notepad": []}
    write_atomic(new_folder(home) / DELETED_RECORD, json.dumps(kept).encode())


def read_deleted(home: Home) -> KeptJobs:
    jobs, problems = [], []
    for folder in _folder(home).glob("*_*"):
        try:
            if not _has_expired(folder):
                jobs.append(_read(home, folder))
        except (ClewError, OSError) as error:
            problems.append(explain(error))
    return KeptJobs(sorted(jobs, key=lambda kept: -kept.deleted_at), problems)


def drop_expired(home: Home) -> None:
    for folder in _folder(home).glob("*_*"):
        with suppress(OSError):
            if _has_expired(folder):
                shutil.rmtree(folder)


def _read(home: Home, folder: Path) -> KeptJob:
    path = folder / DELETED_RECORD
    record: Any = parse_records(read_text(path, 64 * MIB), path)
    match record:
        case {"version": 1, "deleted_at": float() | int() as at, "job": {"id": str()} as job, "notepad": list()}:
            return KeptJob(job_of(home, job), at, folder, str(record.get("link", "")))
    raise InvalidInput(f"{path} holds no deleted job that this Clew can read.")


def _has_expired(folder: Path) -> bool:
    seconds = folder.name.partition("_")[0]
    return seconds.isdecimal() and int(seconds) < time.time() - KEPT_FOR_S


def _folder(home: Home) -> Path:
    return home.data_dir / "deleted-jobs"
