"""The trash of a library of flows, templates or routines, from which each can be restored by name."""

import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from engine.errors import InvalidInput, NotFound
from engine.storage.files import move_file, private_dir
from engine.storage.trash import KEPT_FOR_S


class TrashedFile(Struct, frozen=True):
    """One deleted file."""

    id: str
    """`<original id>--<nanoseconds>`, which no other file in the trash has."""
    original_id: str
    """The file's name before it was deleted, without `.json`."""
    deleted_at: float
    path: Path


class TrashFolder:
    """The trash of one folder of `<id>.json` files. Whoever changes it holds that folder's lock."""

    def __init__(self, folder: Path, noun: str) -> None:
        """`noun` says in messages what a file holds, such as "flow"."""
        self.folder = folder / ".trash"
        self._noun = noun

    def put(self, path: Path) -> TrashedFile:
        target = private_dir(self.folder) / f"{path.stem}--{time.time_ns()}.json"
        move_file(path, target)
        return _trashed(target)

    def files(self) -> list[TrashedFile]:
        """The last deleted comes first."""
        return sorted(map(_trashed, self.folder.glob("*--*.json")), key=lambda file: file.deleted_at, reverse=True)

    def find(self, reference: str, name_of: Callable[[TrashedFile], str]) -> TrashedFile:
        """Find a deleted file.

        By its id in the trash, its original id or its whole name. Of one thing deleted twice, the later.
        """
        files = self.files()
        for file in files:
            if reference in (file.id, file.original_id):
                return file
        named = [file for file in files if name_of(file).casefold() == reference.strip().casefold()]
        if not named:
            raise NotFound(f"The trash holds no {self._noun} {reference!r}.")
        if len({file.original_id for file in named}) > 1:
            choices = ", ".join(f"{name_of(file)} ({file.id})" for file in named[:8])
            raise InvalidInput(f"{reference!r} fits several deleted {self._noun}s: {choices}. Use an id.")
        return named[0]

    def take_back(self, file: TrashedFile, target: Path) -> None:
        """Move a file out of the trash. `target` must be free."""
        move_file(file.path, target)

    def empty_old(self) -> list[TrashedFile]:
        """Removes for good what was deleted more than `TRASH_DAYS` ago, and says what that was."""
        old = [file for file in self.files() if 0 < file.deleted_at < time.time() - KEPT_FOR_S]
        for file in old:
            file.path.unlink(missing_ok=True)
        return old


def _trashed(path: Path) -> TrashedFile:
    original_id, _, stamp = path.stem.rpartition("--")
    return TrashedFile(path.stem, original_id, int(stamp) / 1e9 if stamp.isdecimal() else 0, path)
