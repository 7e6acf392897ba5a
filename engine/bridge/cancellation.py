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

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled("Stopped.")

    def wait(self, seconds: float) -> bool:
        """Wait this long, or until it is cancelled. Gives whether it is."""
        return self._event.wait(seconds) if seconds else self.cancelled

    def sleep(self, seconds: float) -> None:
        """Wait this long. Raises Cancelled as soon as it is cancelled."""
        self.wait(seconds)
        self.raise_if_cancelled()

    @contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        self._wakers.append(wake)
        try:
            self.raise_if_cancelled()
            yield
        finally:
            self._wakers.remove(wake)
