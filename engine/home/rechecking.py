"""Tells when to check jobs or routes again: after their files change, and once a minute."""

import time
from collections.abc import Callable, Iterator

from engine.bridge.cancellation import Cancellation
from engine.storage.watching import Watched, changes

# A job becomes overdue, and a gateway falls silent, with no file changing.
_RECHECK_S = 60


def changes_and_minutes(what: Callable[[], Watched], stop: Cancellation) -> Iterator[None]:
    """Yields at the start, after each change of the files, and once a minute."""
    deadline = 0.0

    def wait(seconds: float) -> bool:
        return stop.wait(seconds) or time.monotonic() > deadline

    while not stop.cancelled:
        deadline = time.monotonic() + _RECHECK_S
        yield from changes(what, wait)
