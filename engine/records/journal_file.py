"""The files of a run's record: a copy of its header, and for each attempt a journal that is only appended to.

A journal has one JSON document a line: the setup, then the batches of steps. Being files, journals need no commit, no
reader can hold up their writer, and they outlast a damaged database.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from engine.errors import ClewError, explain
from engine.records.header import RunHeader, RunSetup
from engine.records.shared_values import Batch, Packer, unpack
from engine.records.steps import Step
from engine.storage.files import private_dir, size_in_words

MAX_RESULT_BYTES = 1024**3
"""For the results of one attempt, counting each different value once. A reader has to hold them all."""
_RECORD = ".record"
_BLOCK = 4096


class Bookmark(int):
    """The number of the last batch read, which also knows where the next starts and what it may refer to."""

    offset: int
    shared: dict[int, Any]


def journal_path(run_folder: Path, attempt: int) -> Path:
    return run_folder / _RECORD / f"attempt-{attempt}.jsonl"


class JournalWriter:
    """Appends batches of steps to one attempt's journal."""

    def __init__(self, path: Path, setup: RunSetup, limited: bool = True) -> None:
        """`limited` is off only for a run that was recorded before there was a limit."""
        self._path = path
        self._packer = Packer(setup)
        self.batches = 0
        """The number of the last batch that was written whole."""
        self._size = 0
        self._limited = limited
        private_dir(path.parent)
        self._write([msgspec.json.encode(setup)])

    def append(self, number: int, steps: list[Step]) -> None:
        try:
            self._write(self._packer.pack(number, steps))
        except BaseException:
            self._packer.forget()
            raise
        self.batches = number
        # Once only, so that the steps that end the run are still written.
        if self._size + self._packer.saved_characters > MAX_RESULT_BYTES and self._limited:
            self._limited = False
            raise ClewError(
                f"Its results passed {size_in_words(MAX_RESULT_BYTES)}, the limit for one run. "
                "Pass on less for each item, or split the list."
            )

    def sync(self) -> None:
        """Puts the journal on the disk itself, before the database says that the run has ended."""
        with _opened(self._path, "ab") as stream:
            os.fsync(stream.fileno())

    def _write(self, line: list[bytes]) -> None:
        with _opened(self._path, "ab") as stream:
            # A full disk may have left part of a line.
            if stream.tell() != self._size:
                stream.truncate(self._size)
            stream.writelines((*line, b"\n"))
        self._size += sum(map(len, line)) + 1


def read_setup(path: Path) -> RunSetup:
    with _reading(path) as stream:
        return msgspec.json.decode(stream.readline(), type=RunSetup)


def read_steps(path: Path, after: int = 0) -> tuple[list[Step], Bookmark]:
    """The steps since batch `after`. Given the bookmark of an earlier reading, it reads only what is new."""
    offset, shared = (after.offset, after.shared) if isinstance(after, Bookmark) else (0, {})
    steps: list[Step] = []
    number = int(after)
    with _reading(path) as stream:
        offset = stream.seek(offset) or len(stream.readline())
        for line in stream:
            # It is being written, or its writer was killed.
            if not line.endswith(b"\n"):
                break
            batch = msgspec.json.decode(line, type=Batch)
            whole = unpack(batch, shared)
            if batch.number > after:
                steps += whole
                number = batch.number
            offset += len(line)
    bookmark = Bookmark(number)
    bookmark.offset, bookmark.shared = offset, shared
    return steps, bookmark


def save_header(run_folder: Path, header: RunHeader) -> None:
    """Keeps the copy from which a new database is filled. Call it while holding the database's write lock."""
    draft = private_dir(run_folder / _RECORD) / "header.tmp"
    with _opened(draft, "wb") as stream:
        stream.write(msgspec.json.encode(header))
    draft.replace(draft.with_suffix(".json"))


def saved_headers(runs_folder: Path) -> Iterator[RunHeader]:
    for path in runs_folder.glob(f"*/{_RECORD}/header.json"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            header = msgspec.json.decode(path.read_bytes(), type=RunHeader)
            if header.id == path.parent.parent.name:
                yield header


def folder_size(run_folder: Path) -> int:
    """About what a run takes on the disk, where each file and folder fills whole blocks."""
    size = 0
    for folder, _, names in os.walk(run_folder):
        size += _BLOCK
        for name in names:
            with suppress(OSError):
                size += Path(folder, name).lstat().st_size + _BLOCK // 2
    return size


def damaged_record(path: Path, cause: object) -> ClewError:
    return ClewError(f"The record of run {path.parent.parent.name} is damaged: {cause}")


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Any]:
    try:
        with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            yield stream
    except OSError as error:
        raise ClewError(explain(OSError(error.errno, error.strerror, str(path)))) from error


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as stream:
            yield stream
    except MemoryError:
        raise ClewError(f"There is not enough memory to read run {path.parent.parent.name}.") from None
    except (OSError, LookupError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise damaged_record(path, explain(error) if isinstance(error, OSError) else error) from None
