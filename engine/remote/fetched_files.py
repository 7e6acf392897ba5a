"""Copies of a server's media files, in a private folder that lasts as long as the link."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from engine.errors import Conflict, InvalidInput
from engine.storage.files import MIB, Mark, size_in_words

MAX_BYTES = 2048 * MIB
PieceReader = Callable[[int, Mark | None], tuple[Mark, bytes]]
"""Takes the offset and the mark of the copy at hand. Gives the file's mark, and the bytes from there."""


class _Copy(Struct, frozen=True):
    path: Path
    mark: Mark
    size: int


class FetchedFiles:
    def __init__(self, limit: int = MAX_BYTES) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._folder: Path | None = None
        self._copies: dict[Hashable, _Copy] = {}
        """The one that is longest out of use comes first."""
        self._turns: dict[Hashable, threading.Lock] = {}

    def at_hand(self, key: Hashable) -> Path | None:
        copy = self._copies.get(key)
        return copy.path if copy else None

    def fetch(self, key: Hashable, name: str, read: PieceReader) -> Path:
        """A current copy. Of the server's `name` it has only a plain suffix, which viewers go by."""
        with self._turns.setdefault(key, threading.Lock()):
            copy = self._copies.get(key)
            copy = copy if copy and copy.path.exists() else None
            mark, piece = read(0, copy.mark if copy else None)
            if not copy or copy.mark != mark:
                copy = self._download(name, mark, piece, read)
            self._keep(key, copy)
            return copy.path

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _download(self, name: str, mark: Mark, piece: bytes, read: PieceReader) -> _Copy:
        _, size, _ = mark
        if size > self._limit:
            raise InvalidInput(f"{name} is {size_in_words(size)}; Clew fetches up to {size_in_words(self._limit)}.")
        with self._lock:
            self._folder = self._folder or Path(tempfile.mkdtemp(prefix="clew-media-"))
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        path, now = self._folder / f"{os.urandom(8).hex()}{suffix[0] if suffix else ''}", mark
        try:
            with path.open("xb") as stream:
                while stream.tell() < size:
                    if now != mark or not 0 < len(piece) <= size - stream.tell():
                        raise Conflict(f"{name} changed while it was fetched. Try again.")
                    stream.write(piece)
                    if stream.tell() < size:
                        now, piece = read(stream.tell(), None)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return _Copy(path, mark, size)

    def _keep(self, key: Hashable, copy: _Copy) -> None:
        with self._lock:
            older = self._copies.pop(key, copy)
            dropped = [older] if older is not copy else []
            self._copies[key] = copy
            total = sum(each.size for each in self._copies.values())
            while total > self._limit:
                dropped.append(self._copies.pop(next(iter(self._copies))))
                total -= dropped[-1].size
        for each in dropped:
            # Windows refuses while a viewer has it open.
            with suppress(OSError):
                each.path.unlink()
