"""Locks that hold across processes and end with their owner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import Conflict
from engine.storage.files import private_dir


@contextmanager
def locked(path: Path, timeout_s: float = 20) -> Iterator[None]:
    import filelock

    private_dir(path.parent)
    lock = filelock.FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=timeout_s, poll_interval=0.01)
    except filelock.Timeout:
        raise Conflict(f"Another process has held {path} for {timeout_s:g} s. Try again.") from None
    try:
        yield
    finally:
        lock.release()
