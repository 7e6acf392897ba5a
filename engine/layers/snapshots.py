"""The store of snapshots of a skill's files: one file for each snapshot, named by its SHA-256.

A line of JSON lists each path, size and execute bits, and the contents follow. So a tree can be hashed, checked and
read in part without a second copy of it in memory.
"""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec

from engine.layers.errors import LayerError
from engine.layers.trees import Tree, shared_file
from engine.storage.files import file_digest, write_atomic

_VERSION = 1
_Header = tuple[Literal[1], list[tuple[str, int, int]]]


def digest_of(tree: Tree) -> str:
    hasher = hashlib.sha256()
    for part in _parts(tree):
        hasher.update(part)
    return hasher.hexdigest()


def _parts(tree: Tree) -> list[bytes]:
    files = sorted(tree.items())
    listing = [(path, len(file.data), file.execute) for path, file in files]
    return [msgspec.json.encode((_VERSION, listing)) + b"\n", *(file.data for _, file in files)]


class Snapshots:
    """Stores trees of files by their digests. The empty digest stands for no files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, tree: Tree) -> str:
        if not tree:
            return ""
        # In one piece: beside a merge, each step of a thread waits its turn for the interpreter's lock.
        data = b"".join(_parts(tree))
        digest = hashlib.sha256(data).hexdigest()
        if not self._is_intact(digest):
            write_atomic(self._folder / digest, data)
        return digest

    def get(self, digest: str, only: Collection[str] | None = None) -> Tree:
        if not digest:
            return {}
        tree, location = {}, self._folder / digest
        if not self._is_intact(digest):
            raise LayerError("STORAGE_ERROR", f"The snapshot {location} is missing or damaged.")
        with location.open("rb") as stream:
            try:
                _, listing = msgspec.json.decode(stream.readline(), type=_Header)
            except msgspec.DecodeError:
                raise LayerError("STORAGE_ERROR", f"Another version of Clew wrote the snapshot {location}.") from None
            for path, size, execute in listing:
                if only is None or path in only:
                    tree[path] = shared_file(stream.read(size), execute)
                else:
                    stream.seek(size, os.SEEK_CUR)
        return tree

    def keep_only(self, digests: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in digests:
                path.unlink()

    def _is_intact(self, digest: str) -> bool:
        path = self._folder / digest
        return path.is_file() and file_digest(path) == digest
