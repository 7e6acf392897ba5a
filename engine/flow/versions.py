"""The last saves of each flow, with who made them."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound
from engine.flow.document import MAX_FILE_BYTES, flow_from_json, flow_to_json
from engine.flow.model import Flow
from engine.storage.files import MIB, digest, read_json, write_json
from engine.storage.trash import KEPT_FOR_S, keep_in_trash

VERSIONS_KEPT = 50
"""However old. Others stay for 30 days after they were replaced."""
MAX_BYTES_PER_FLOW = 64 * MIB


class FlowVersion(Struct, frozen=True):
    revision: int
    author: str
    saved_at: str
    nodes: int


class _KeptVersion(Struct, frozen=True):
    """A version's file."""

    author: str
    flow: dict[str, Any]


class Versions:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._root = data_dir / "versions"

    def keep(self, flow: Flow, author: str) -> None:
        write_json(
            self._folder(flow.id) / f"{flow.revision}.json",
            {"version": 1, "author": author, "flow": flow_to_json(flow)},
        )
        total, replaced_at = 0, time.time()
        for age, path in enumerate(self._files(flow.id)):
            status = path.stat()
            total += status.st_size
            if age >= VERSIONS_KEPT and replaced_at < time.time() - KEPT_FOR_S:
                path.unlink()
            elif age > 1 and total > MAX_BYTES_PER_FLOW:
                keep_in_trash(self._data_dir, path)
                path.unlink()
            replaced_at = status.st_mtime

    def last_revision(self, flow_id: str) -> int:
        return max((int(path.stem) for path in self._files(flow_id)), default=0)

    def get(self, flow_id: str, revision: int) -> Flow:
        path = self._folder(flow_id) / f"{revision}.json"
        try:
            return flow_from_json(_read_version(path).flow, str(path))
        except FileNotFoundError:
            raise NotFound(f"Revision {revision} is not kept. `clew flow versions` lists those that are.") from None

    def forget(self, flow_id: str) -> None:
        shutil.rmtree(self._folder(flow_id), ignore_errors=True)

    def _folder(self, flow_id: str) -> Path:
        return self._root / digest(flow_id)[:24]

    def _files(self, flow_id: str) -> list[Path]:
        paths = (path for path in self._folder(flow_id).glob("*.json") if path.stem.isdecimal())
        return sorted(paths, key=lambda path: int(path.stem), reverse=True)

    def list(self, flow_id: str) -> list[FlowVersion]:
        """A flow's saved versions, newest first."""
        versions = []
        for path in self._files(flow_id):
            with suppress(ClewError, OSError, KeyError, TypeError):
                kept = _read_version(path)
                versions.append(
                    FlowVersion(int(path.stem), kept.author, str(kept.flow["updated_at"]), len(kept.flow["nodes"]))
                )
        return versions


def _read_version(path: Path) -> _KeptVersion:
    try:
        return msgspec.convert(read_json(path, 2 * MAX_FILE_BYTES), _KeptVersion)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{path} is not a saved version of a flow: {error}. Choose another revision.") from None
