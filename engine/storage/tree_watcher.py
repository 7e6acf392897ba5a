"""The system's reports of changes in folders. A process has one watcher, since each wakes twenty times a second."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NOISE = ("-shm", ".lock", ".tmp", ".pyc")
"""Reading a database or taking a lock touches these."""
_GATHER_MS = 200
# A watcher that is replaced may still be gathering changes from before the next was in place.
_OVERLAP_S = 0.5

Roots = dict[str, int]
"""The inodes of folders, by their real paths."""


class TreeListener:
    """Is given the changes under its roots."""

    def __init__(self, roots: Roots, is_stopped: Callable[[], bool]) -> None:
        self.roots, self.is_stopped = roots, is_stopped
        self._prefixes = tuple(f"{root.rstrip(os.sep)}{os.sep}" for root in roots)
        self._touched: list[str] = []
        self._news = threading.Event()

    def take(self, timeout_s: float) -> set[str]:
        """The paths that have changed, as soon as there are any or it is stopped."""
        self._news.wait(timeout_s)
        self._news.clear()
        return {self._touched.pop() for _ in range(len(self._touched))}

    def offer(self, paths: set[str]) -> None:
        if own := [path for path in paths if path.startswith(self._prefixes) or path in self.roots]:
            self._touched.extend(own)
            self.wake()

    def wake(self) -> None:
        self._news.set()


class _Watcher(threading.Thread):
    """Of a fixed set of roots. It is also the stop event that watchfiles takes."""

    def __init__(self, roots: Roots, earlier: "list[_Watcher]") -> None:
        super().__init__(name="tree watcher", daemon=True)
        self.roots, self._earlier = roots, earlier
        self.in_place = threading.Event()
        self.ends_at = math.inf
        self._links: dict[str, str] = {}

    def run(self) -> None:
        import watchfiles

        self._links = {link: target for root in self.roots for link, target in _folder_links(root)}
        # Where the system has no watches left, the trees are polled. A root may also vanish as it is added.
        for polling in (None, None, True):
            with suppress(OSError, RuntimeError):
                for found in watchfiles.watch(
                    *filter(os.path.exists, self.roots),
                    watch_filter=None,
                    debounce=_GATHER_MS,
                    stop_event=self,
                    force_polling=polling,
                    ignore_permission_denied=True,
                ):
                    self._hand_out({path for _, path in found if not path.endswith(NOISE)})
                break
        self.roots = {}
        self.in_place.set()

    def is_set(self) -> bool:
        if not self.in_place.is_set():
            self.in_place.set()
            for watcher in self._earlier:
                watcher.ends_at = min(watcher.ends_at, time.monotonic() + _OVERLAP_S)
            self._earlier = []
        for listener in _listeners:
            if listener.is_stopped():
                listener.wake()
        return time.monotonic() > self.ends_at

    def _hand_out(self, paths: set[str]) -> None:
        # A link that is made gets no watch, and one that is removed takes its target's along. So all start anew.
        if any(_linked_folder(path) != self._links.get(path) for path in paths):
            paths |= self.roots.keys()
        elif self._links:
            paths |= {name for path in paths for name in self._names_of(path)}
        # A folder that is removed and made again may get the same inode, but has lost its watch.
        self.roots = {root: inode for root, inode in self.roots.items() if root not in paths}
        for listener in _listeners:
            listener.offer(paths)

    def _names_of(self, path: str) -> Iterator[str]:
        """The system has one watch for a folder, and so reports it by only one of the ways that lead there."""
        yield (real := str(Path(os.path.realpath(Path(path).parent), Path(path).name)))
        for link, target in self._links.items():
            if real.startswith(target + os.sep):
                yield link + real.removeprefix(target)


def _linked_folder(path: str) -> str | None:
    with suppress(OSError):
        if Path(path).is_symlink() and Path(path).is_dir():
            return os.path.realpath(path)
    return None


def _folder_links(root: str) -> Iterator[tuple[str, str]]:
    """Each link to a folder under the root, with its real target."""
    pending, followed = [root], {root}
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.is_symlink() and (target := _linked_folder(entry.path)):
                    yield entry.path, target
                    if target not in followed:
                        followed.add(target)
                        pending.append(entry.path)


_lock = threading.Lock()
_listeners: tuple[TreeListener, ...] = ()
_watchers: list[_Watcher] = []
"""The last is the one in use."""


@contextmanager
def listening(roots: Roots, is_stopped: Callable[[], bool]) -> Iterator[TreeListener]:
    """Enters once no change under the roots can be missed."""
    global _listeners
    listener = TreeListener(roots, is_stopped)
    with _lock:
        _listeners = (*_listeners, listener)
        _watchers[:] = filter(threading.Thread.is_alive, _watchers)
        if not _watchers or not roots.items() <= _watchers[-1].roots.items():
            wanted = {root: inode for each in _listeners for root, inode in each.roots.items()}
            _watchers.append(_Watcher(wanted, list(_watchers)))
            _watchers[-1].start()
        watcher = _watchers[-1]
    try:
        watcher.in_place.wait()
        yield listener
    finally:
        with _lock:
            _listeners = tuple(other for other in _listeners if other is not listener)
            ending = [] if _listeners else list(_watchers)
            del _watchers[: len(ending)]
        for watcher in ending:
            watcher.ends_at = 0
        for watcher in ending:
            watcher.join()
