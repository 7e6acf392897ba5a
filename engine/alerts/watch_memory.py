"""What the watch keeps from one pass to the next, in the default profile's `watch.json`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from engine.errors import InvalidInput
from engine.home.profiles import Home
from engine.storage.files import read_json, write_atomic
from engine.storage.locks import locked


class ToldTrouble(Struct, frozen=True):
    """A trouble that has been reported, and has not ended."""

    profile: str
    subject_kind: str
    subject_id: str
    name: str
    kind: str
    tone: str
    fault: str = ""
    """Of a file, masked. A profile may have several."""


class WatchMemory(Struct):
    version: Literal[1] = 1
    told: dict[str, ToldTrouble] = {}
    looked_at: float = field(default_factory=time.time)
    """When the last pass began, or the watch was installed."""
    newest_outputs: dict[str, dict[str, str]] = {}
    """By profile and job: the name of the newest saved output that a pass has seen."""
    printed: list[str] = []
    """The entries of the last pass's report. Only the next pass can know whether Hermes delivered it."""
    printed_at: float = 0
    owed: dict[str, list[str]] = {}
    """By chat, where there are several: the entries that have not reached it."""
    retry_at: float = 0

    def start_afresh(self) -> None:
        self.told, self.newest_outputs, self.printed, self.owed = {}, {}, [], {}
        self.looked_at = time.time()


def read_memory(home: Home) -> WatchMemory:
    # With a damaged one, today's trouble is only told once more.
    with suppress(FileNotFoundError, InvalidInput, msgspec.ValidationError):
        return msgspec.convert(read_json(_folder(home) / "watch.json"), WatchMemory)
    return WatchMemory()


@contextmanager
def editing_memory(home: Home) -> Iterator[WatchMemory]:
    """Its lock also keeps two passes, or two installs, apart."""
    with locked(_folder(home) / "locks" / "watch.lock", 120):
        yield (memory := read_memory(home))
        write_atomic(_folder(home) / "watch.json", msgspec.json.encode(memory))


def _folder(home: Home) -> Path:
    return Home(home.root).data_dir
