"""The threads that blocking nodes run on. Each run has its own, so a stuck call holds up no other run."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class Workers:
    """One run's threads. A new one starts whenever all are at work, up to `most`, and work is taken in order."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._threads = 0
        self._idle = threading.Semaphore(0)
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def start(self, work: Callable[[], None]) -> None:
        self._queue.put(work)
        if self._threads < self._most and not self._idle.acquire(blocking=False):
            self._threads += 1
            # Unlike an executor's threads, a call that is stuck does not keep the process from ending.
            threading.Thread(target=self._serve, name="run call", daemon=True).start()

    def close(self) -> None:
        for _ in range(self._threads):
            self._queue.put(None)

    def _serve(self) -> None:
        while work := self._queue.get():
            work()
            self._idle.release()
