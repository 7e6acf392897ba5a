"""A cache of what was worked out from each file, kept while the file is unchanged. It lives outside the Hermes home."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from engine import VERSION
from engine.storage.files import write_atomic

Fact = TypeVar("Fact")
Stamp = tuple[int, ...]
_FORMAT = f"2/{VERSION}"


def stamp_of(status: os.stat_result) -> Stamp:
    """What a file is known by. It differs once the file has been changed, renamed or replaced."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class FileCache(Generic[Fact]):
    def __init__(self, folder: Path, topic: str, kind: Any) -> None:
        """There is one for each `topic`, such as `skills/headers`, of the files in or under each `folder`."""
        import platformdirs

        name = f"{topic}-{zlib.crc32(bytes(folder)):08x}.msgpack"
        self._file = platformdirs.user_cache_path("clew", appauthor=False) / name
        self._used: dict[Stamp, Fact] = {}
        self._known: dict[Stamp, Fact] = {}
        with suppress(OSError, msgspec.DecodeError):
            version, known = msgspec.msgpack.decode(self._file.read_bytes(), type=tuple[str, dict[Stamp, kind]])
            self._known = known if version == _FORMAT else {}

    def get(self, stamp: Stamp) -> Fact | None:
        if (fact := self._known.get(stamp)) is not None:
            self._used[stamp] = fact
        return self._used.get(stamp)

    def put(self, stamp: Stamp, fact: Fact) -> Fact:
        self._used[stamp] = fact
        return fact

    def save(self) -> None:
        """Keeps only what was asked for or put since it was opened. Without it a start is slower, and no worse."""
        if self._used != self._known:
            with suppress(OSError, OverflowError):
                write_atomic(self._file, msgspec.msgpack.encode((_FORMAT, self._used.copy())), synced=False)
