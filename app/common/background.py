"""Keeps disk, Hermes and the network off the GUI thread."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from engine.api.masking import redact
from engine.errors import ClewError, Disconnected, explain

Result = TypeVar("Result")
Extra = TypeVar("Extra")
_log = logging.getLogger(__name__)
_draining: set[Future[Any]] = set()


def drained_work() -> list[Future[Any]]:
    """What is still under way, of all that was drained. Its connection is closed after it."""
    return list(_draining.copy())


def side_by_side(work: Callable[[], Result], extra: Callable[[], Extra]) -> tuple[Result, Extra | None]:
    """Make two calls in the time of one round trip. It blocks. If `extra` fails, its result is None."""
    with ThreadPoolExecutor(1, "clew") as pool:
        beside = pool.submit(extra)
        result = work()
    with suppress(ClewError):
        return result, beside.result()
    return result, None


class Background(QObject):
    """Runs work on threads and calls back on the GUI thread, unless its owner has gone by then."""

    _arrived = Signal(object)

    def __init__(self, owner: QObject, on_error: Callable[[str], object], threads: int = 4) -> None:
        """With one thread, work is done in the order given."""
        super().__init__(owner)
        self._on_error = on_error
        self._pool = ThreadPoolExecutor(threads, "clew")
        self._is_ordered, self._drained = threads == 1, False
        self._pending: set[Future[Any]] = set()
        self._newest: dict[str, Future[Any]] = {}
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    @property
    def has_queue(self) -> bool:
        """Whether work that is given now must wait for earlier work."""
        return self._is_ordered and self.busy and not self._drained

    def run(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        key: str = "",
    ) -> None:
        """Do `work` off the GUI thread, then call `done` or `failed` on it.

        Of work with the same `key`, only the newest is heard from.
        """
        if self._drained:
            return
        future = self._pool.submit(work)
        self._pending.add(future)
        if key:
            if older := self._newest.get(key):
                older.cancel()
            self._newest[key] = future
        future.add_done_callback(lambda ended: self.post(partial(self._finish, ended, key, done, failed)))

    def post(self, callback: Callable[[], object]) -> None:
        """Call something on the GUI thread, from any thread."""
        try:
            self._arrived.emit(callback)
        except RuntimeError:
            if shiboken6.isValid(self):
                raise

    def report(self, error: BaseException) -> None:
        if not isinstance(error, ClewError | OSError):
            _log.error("Unexpected error", exc_info=error)
        self._on_error(redact(explain(error)))

    def drain(self, wait: bool = False) -> None:
        """Take no more work, and have what was started finish. Only work that makes no call may be waited for."""
        self._drained = True
        for future in self._pending:
            _draining.add(future)
            future.add_done_callback(_draining.discard)
        self._pool.shutdown(wait)

    def _deliver(self, callback: Callable[[], object]) -> None:
        callback()

    def _finish(self, future: Future[Any], key: str, done: Any, failed: Any) -> None:
        self._pending.discard(future)
        if key:
            if self._newest.get(key) is not future:
                return
            del self._newest[key]
        if error := future.exception():
            if not isinstance(error, Disconnected):
                (failed or self.report)(error)
        elif done:
            done(future.result())
