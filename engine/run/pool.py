"""The threads that blocking nodes run on. This is the engine's only use of Qt, and it is imported late."""

from collections.abc import Callable

from PySide6.QtCore import QThreadPool

# Each run limits its own calls. The pool is wide so that a stuck call never holds up another run.
_MAX_THREADS = 1024
_pool = QThreadPool()
_pool.setMaxThreadCount(_MAX_THREADS)
_pool.setExpiryTimeout(5000)


def start(work: Callable[[], None]) -> None:
    _pool.start(work)
