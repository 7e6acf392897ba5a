"""A small cache by identity, so that a loop does not work through one large value again for each item."""

from collections import deque
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Result = TypeVar("Result")
_KEPT = 4
_SHORT_TEXT = 1000


def reusing_last_results(work: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """A decorator that caches by identity, which is sound because no node changes a value that it was given."""
    kept: deque[tuple[Any, Result]] = deque(maxlen=_KEPT)

    @wraps(work)
    def reusing(value: Any) -> Result:
        if not isinstance(value, list | dict | str) or (isinstance(value, str) and len(value) < _SHORT_TEXT):
            return work(value)
        # Over a copy, since runs on other threads share it.
        entry = next((entry for entry in tuple(kept) if entry[0] is value), None) or (value, work(value))
        kept.append(entry)
        return entry[1]

    return reusing
