"""Waits for files to change."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from engine.storage.files import Mark, mark_if_there

_GATHER_MS = 200
# Reading a database or taking a lock touches these.
_NOISE = ("-shm", ".lock", ".tmp", ".pyc")
_tick_ms = 450


class Watched(Struct, frozen=True):
    """What to watch. Nothing need exist yet."""

    paths: Iterable[Path] = ()
    """Files, or folders one level deep. They are looked at a few times a second, which outlasts a save by rename."""
    trees: Iterable[Path] = ()
    """Folders at any depth. The system reports their changes."""


class _Stop:
    """A Cancellation, in the shape of the event that watchfiles takes."""

    def __init__(self, wait: Callable[[float], bool]) -> None:
        self.wait = wait

    def is_set(self) -> bool:
        return self.wait(0)


def look_more_often() -> None:
    """For a process whose news has a link to cross, and must still be on screen within half a second."""
    global _tick_ms
    _tick_ms = 250


def changes(what: Callable[[], Watched], wait: Callable[[float], bool]) -> Iterator[None]:
    """Yields after each change, and once as soon as it is in place, for whatever happened since the caller read.

    `what` is asked again after each change. `wait(seconds)` gives True when it is time to end.
    """
    stop = _Stop(wait)
    while not stop.is_set():
        paths, trees = wanted = _listed(what())
        roots = _roots(trees)
        seen: object = None
        for touched in _ticks(list(roots), stop):
            before, seen = seen, [_state(path) for path in paths]
            if touched or seen != before:
                yield
                if _listed(what()) != wanted:
                    break
            # A folder that is removed and made again may get the same inode, but has lost its watch.
            if _roots(trees) != roots or not touched.isdisjoint(map(str, roots)):
                break


def _listed(watched: Watched) -> tuple[list[Path], list[Path]]:
    return sorted(watched.paths), sorted(watched.trees)


def _ticks(trees: list[Path], stop: _Stop) -> Iterator[set[str]]:
    """A few times a second: the paths in the trees that changed."""
    # Where the system has no watches left, the trees are polled.
    for polling in (None, True):
        if trees:
            with suppress(OSError, RuntimeError):
                yield from _reported(trees, stop, polling)
    while not stop.wait(_tick_ms / 1000):
        yield set()


def _reported(trees: list[Path], stop: _Stop, polling: bool | None) -> Iterator[set[str]]:
    import watchfiles

    for found in watchfiles.watch(
        *trees,
        watch_filter=None,
        debounce=_GATHER_MS,
        rust_timeout=_tick_ms,
        yield_on_timeout=True,
        stop_event=stop,
        force_polling=polling,
        ignore_permission_denied=True,
    ):
        yield {path for _, path in found if not path.endswith(_NOISE)}


def _roots(trees: list[Path]) -> dict[Path, int]:
    roots = {}
    for tree in trees:
        with suppress(OSError):
            roots[tree] = tree.stat().st_ino
    return roots


def _state(path: Path) -> Mark | dict[str, Mark | None] | None:
    try:
        if path.is_dir():
            with os.scandir(path) as entries:
                return {entry.name: mark_if_there(entry) for entry in entries if not entry.name.endswith(_NOISE)}
    except OSError:
        return None
    return mark_if_there(path)
