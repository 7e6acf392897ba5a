"""Paid jobs whose results have not been fetched yet. Any later run that would submit the same job polls it instead."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.storage.files import digest, private_dir, read_json, write_json

# As long as a failed run can be resumed, which would otherwise pay for the job again.
KEEP_S = 30 * 86400
_holders: dict[str, Cancellation] = {}
"""The calls of this process that hold a ticket, by its lock."""


class Ticket:
    """One job's entry, which nobody else takes while it is held."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.job: dict[str, Any] = {}
        with suppress(OSError, ClewError, KeyError, TypeError, msgspec.ValidationError):
            self.job = msgspec.convert(read_json(file)["job"], dict[str, Any])

    def record(self, job: dict[str, Any]) -> None:
        self.job = job
        # A full disk must not cost a job that has been paid for.
        with suppress(OSError):
            write_json(self._file, {"version": 1, "job": job})

    def close(self) -> None:
        self._file.unlink(missing_ok=True)


class PendingJobs:
    def __init__(self, data_dir: Path, flow_id: str, node_id: str) -> None:
        self._folder = data_dir / "jobs"
        self._node = digest([flow_id, node_id])[:16]

    def waiting(self, request: str = "") -> list[Path]:
        """The node's entries, oldest first."""
        found = []
        for file in self._folder.glob(f"{self._node}-{request}*.json"):
            with suppress(FileNotFoundError):
                if (submitted := file.stat().st_mtime) > time.time() - KEEP_S:
                    found.append((submitted, file))
                else:
                    file.unlink()
        return [file for _, file in sorted(found)]

    def forget(self) -> int:
        files = self.waiting()
        for file in files:
            file.unlink(missing_ok=True)
        return len(files)

    @contextmanager
    def ticket(self, request: str, cancellation: Cancellation) -> Iterator[Ticket]:
        """An abandoned job for this request, or else a blank ticket. Two equal items of a loop get one each."""
        import filelock

        new = private_dir(self._folder) / f"{self._node}-{request}-{os.urandom(4).hex()}.json"
        # An attempt that was just stopped may still be waiting to hear its job's id.
        while any(f"{self._node}-{request}" in name and held.cancelled for name, held in _holders.copy().items()):
            cancellation.sleep(0.02)
        for file in (*self.waiting(request), new):
            lock = filelock.FileLock(file.with_suffix(".lock"), mode=0o600)
            with suppress(filelock.Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked:
                _holders[lock.lock_file] = cancellation
                try:
                    yield Ticket(file)
                finally:
                    lock.release()
                    _holders.pop(lock.lock_file, None)
                    if not file.exists():
                        # Windows refuses while another item has the lock open.
                        with suppress(OSError):
                            file.with_suffix(".lock").unlink()
                return
