"""Tells a page that files of the home have changed."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

_TICK_MS = 450
_GATHER_MS = 200
# Reading a database or taking a lock touches these.
_NOISE = ("-shm", ".lock", ".tmp", ".pyc")


class HomeWatcher(QObject):
    """The system reports changes in trees. Single paths are looked at instead, which outlasts a save by rename."""

    changed = Signal()
    _noticed = Signal()

    def __init__(self, owner: QObject) -> None:
        super().__init__(owner)
        self._watched: tuple[list[Path], list[Path]] | None = None
        self._threads: list[threading.Thread] = []
        self._stop = threading.Event()
        self._noticed.connect(self._announce, Qt.ConnectionType.QueuedConnection)

    def watch(self, paths: Iterable[Path], trees: Iterable[Path] = ()) -> None:
        """`paths` are files, or folders one level deep. Nothing need exist yet.

        It says `changed` once as soon as it is in place, for whatever happened since the caller read.
        """
        wanted = (sorted(paths), sorted(trees))
        if wanted != self._watched and not (self._watched is None and self._stop.is_set()):
            self._stop.set()
            self._watched, self._stop = wanted, threading.Event()
            thread = threading.Thread(target=self._run, args=(*wanted, self._stop), name="home watcher", daemon=True)
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()

    def stop(self) -> None:
        """For good."""
        self._stop.set()
        self._watched = None
        for thread in self._threads:
            thread.join(2)

    def _announce(self) -> None:
        if self._watched:
            self.changed.emit()

    def _run(self, paths: list[Path], trees: list[Path], stop: threading.Event) -> None:
        seen = None
        while not stop.is_set():
            roots = _roots(trees)
            for touched in _ticks(list(roots), stop):
                before, seen = seen, [_state(path) for path in paths]
                if touched or seen != before:
                    try:
                        self._noticed.emit()
                    except RuntimeError:
                        return  # The owner has gone.
                # A folder that is removed and made again may get the same inode, but has lost its watch.
                if _roots(trees) != roots or not touched.isdisjoint(map(str, roots)):
                    break
            seen = None


def _ticks(trees: list[Path], stop: threading.Event) -> Iterator[set[str]]:
    """A few times a second: the paths in the trees that changed."""
    import watchfiles

    # Where the system has no watches left, the trees are polled.
    for polling in (None, True) if trees else ():
        with suppress(OSError, RuntimeError):
            for changes in watchfiles.watch(
                *trees,
                watch_filter=None,
                debounce=_GATHER_MS,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                stop_event=stop,
                force_polling=polling,
                ignore_permission_denied=True,
            ):
                yield {path for _, path in changes if not path.endswith(_NOISE)}
    while not stop.wait(_TICK_MS / 1000):
        yield set()


def _roots(trees: list[Path]) -> dict[Path, int]:
    roots = {}
    for tree in trees:
        with suppress(OSError):
            roots[tree] = tree.stat().st_ino
    return roots


def _state(path: Path) -> Any:
    try:
        if path.is_dir():
            with os.scandir(path) as entries:
                return {entry.name: _stamp(entry) for entry in entries if not entry.name.endswith(_NOISE)}
    except OSError:
        return None
    return _stamp(path)


def _stamp(path: "Path | os.DirEntry[str]") -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
