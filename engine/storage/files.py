"""Bounded reads and all-or-nothing writes."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from engine.errors import InvalidInput

MIB = 1024 * 1024
Mark = tuple[int, int, int]
_Result = TypeVar("_Result")


def private_dir(path: Path) -> Path:
    """Create a folder, and any missing parents, that only the user can enter."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomic(path: Path, data: bytes, mode: int = 0o600, synced: bool = True) -> None:
    """Write a file, all or nothing.

    After a crash or a full disk the file holds either its old bytes or all of the new ones. A file that can be
    made again need not be `synced`, and a power cut may then leave it damaged.
    """
    draft = private_dir(path.parent) / f".{path.name[:80]}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(data)
            if synced:
                stream.flush()
                os.fsync(stream.fileno())
        draft.chmod(mode)
        move_file(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def move_file(source: Path, target: Path) -> None:
    """Rename a file, in place of any that has that name."""
    _when_free(lambda: source.replace(target))


def _when_free(use: Callable[[], _Result]) -> _Result:
    """Windows refuses a file while another program reads or replaces it, which is seldom for long."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1) if os.name == "nt" else ():
        with suppress(PermissionError):
            return use()
        time.sleep(pause)
    return use()


def change_mark(path: "Path | os.DirEntry[str]") -> Mark:
    """Differs once the file has been changed or replaced."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size, status.st_ino


def mark_if_there(path: "Path | os.DirEntry[str]") -> Mark | None:
    """Its `change_mark`, or None if it can't be looked at."""
    try:
        return change_mark(path)
    except OSError:
        return None


def read_bytes(path: Path, limit: int) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput(f"{path} is not a regular file.")
    if status.st_size > limit:
        raise InvalidInput(f"{path} is {size_in_words(status.st_size)}; the limit is {size_in_words(limit)}.")
    return _when_free(path.read_bytes)


def read_text(path: Path, limit: int) -> str:
    """Line ends are left as they are; a BOM is dropped."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def parse_json(text: str, source: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        raise InvalidInput(f"{source} is nested too deeply.") from None
    except msgspec.DecodeError as error:
        cause = re.fullmatch(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?", str(error), re.DOTALL)
        assert cause
        line = text.encode()[: int(cause[2]) if cause[2] else None].count(b"\n") + 1
        raise InvalidInput(f"{source} is not valid JSON: line {line}: {cause[1]}.") from None


def read_json(path: Path, limit: int = 20 * MIB) -> Any:
    return parse_json(read_text(path, limit), str(path))


def pretty_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2)


def write_json(path: Path, value: Any) -> None:
    write_atomic(path, pretty_json(value) + b"\n")


def digest(value: Any) -> str:
    """SHA-256 of a value, whatever the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def new_id(prefix: str, digits: int) -> str:
    return f"{prefix}_{os.urandom(digits // 2).hex()}"


def utc_stamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def size_in_words(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if size < 1024:
            return f"{round(size, 1):g} {unit}"
        size /= 1024
    return f"{round(size, 1):g} GiB"
