"""Trees on disk: one file each, named by its SHA-256."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import msgspec

from engine.layers.errors import LayerError
from engine.layers.trees import Tree
from engine.storage.files import write_atomic

_VERSION = 1


def digest_of(tree: Tree) -> str:
    return _pack(tree)[0]


def _pack(tree: Tree) -> tuple[str, bytes]:
    packed = msgspec.msgpack.encode((_VERSION, tree), order="sorted")
    return hashlib.sha256(packed).hexdigest(), packed


class Snapshots:
    """The empty digest stands for no files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, tree: Tree) -> str:
        if not tree:
            return ""
        digest, packed = _pack(tree)
        path = self._folder / digest
        if not path.exists() or path.read_bytes() != packed:
            write_atomic(path, packed)
        return digest

    def get(self, digest: str) -> Tree:
        if not digest:
            return {}
        path = self._folder / digest
        packed = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(packed).hexdigest() != digest:
            raise LayerError("STORAGE_ERROR", f"The snapshot {path} is missing or damaged.")
        return msgspec.msgpack.decode(packed, type=tuple[int, Tree])[1]

    def keep_only(self, digests: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in digests:
                path.unlink()
