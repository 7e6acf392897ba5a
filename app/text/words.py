"""Times, counts and values in a few words."""

import itertools
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from engine.api.masking import MASK, names_secret, redact
from engine.flow.values import media_of, to_text
from engine.flow.wording import count as count

_clock: Callable[[], float] = time.time


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def use_clock(clock: Callable[[], float]) -> None:
    """Say how long ago things were by this clock: that of the machine on which they happened."""
    global _clock
    _clock = clock


def engine_time() -> float:
    """Now, by the clock of the machine that the window or the command works on."""
    return _clock()


def relative(moment: float | str) -> str:
    """Such as "3 h ago" or "in 2 days", for epoch seconds or an ISO time."""
    try:
        offset = (datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment) - _clock()
    except (ValueError, OverflowError, OSError):
        return str(moment)
    span = abs(offset)
    if span < 60:
        return "just now" if offset <= 1 else "in under a minute"
    # What is three hours away when it is set must not read "in 2 h" a second later.
    minutes, hours, days = ((int if offset < 0 else round)(span / unit) for unit in (60, 3600, 86400))
    amount = f"{minutes} min" if minutes < 60 else f"{hours} h" if hours < 24 else count(days, "day")
    return f"{amount} ago" if offset < 0 else f"in {amount}"


def brief(value: Any, depth: int = 2) -> str:
    """The start of a value, redacted, at a cost that does not grow with its size."""
    if media := media_of(value):
        return str(media.get("file", "file"))
    if isinstance(value, dict):
        pairs = itertools.islice(value.items(), 6 if depth else 0)
        shown = [
            f"{key}: {MASK if isinstance(item, str) and names_secret(key) else brief(item, depth - 1)}"
            for key, item in pairs
        ]
        return "{" + _first_of(shown, len(value)) + "}"
    if isinstance(value, list):
        shown = [brief(item, depth - 1) for item in value[: 6 if depth else 0]]
        return "[" + _first_of(shown, len(value)) + "]"
    # Redacted before the final cut, so that no secret is cut into something that goes unnoticed.
    return "null" if value is None else redact(to_text(value)[:1500])[:400]


def _first_of(shown: list[str], total: int) -> str:
    return ", ".join([*shown, "…"] if total > len(shown) else shown)[:400]
