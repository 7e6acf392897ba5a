"""A cache of what was worked out from each file, kept while the file is unchanged. It lives outside the Hermes home."""

import zlib
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec
import platformdirs

from engine import VERSION
from engine.home.profiles import Home
from engine.storage.files import write_atomic

Fact = TypeVar("Fact")
Stamp = tuple[int, ...]
_FORMAT = f"2/{VERSION}"


class FileCache(Generic[Fact]):
    def __init__(self, home: Home, topic: str, kind: Any) -> None:
        name = f"{topic}-{zlib.crc32(bytes(home.path)):08x}.msgpack"
        self._file = platformdirs.user_cache_path("clew", appauthor=False) / "skills" / name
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
        if self._used.keys() != self._known.keys():
            with suppress(OSError, OverflowError):
                write_atomic(self._file, msgspec.msgpack.encode((_FORMAT, self._used.copy())))
