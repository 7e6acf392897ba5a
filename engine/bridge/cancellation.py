"""Lets one thread interrupt what another is waiting for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine.errors import Cancelled


class Cancellation:
    def __init__(self) -> None:
        self._event = threading.Event()
        self._wakers: list[Callable[[], None]] = []

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        self._event.set()
        for wake in list(self._wakers):
            wake()

    def sleep(self, seconds: float = 0) -> None:
        """Raises Cancelled as soon as it is cancelled."""
        if self._event.wait(seconds) if seconds else self._event.is_set():
            raise Cancelled("Stopped.")

    @contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        self._wakers.append(wake)
        try:
            self.sleep()
            yield
        finally:
            self._wakers.remove(wake)
