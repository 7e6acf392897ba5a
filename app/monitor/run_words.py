"""A run's state in the monitor's words."""

from app.text.clock import clock_time
from app.text.origins import origin_in_words
from app.text.words import duration, engine_time
from engine.api.runs import Overview
from engine.records.header import RunHeader
from engine.records.steps import ACTIVE

_STATUS_WORDS = {
    "error": "Failed",
    "cancelled": "Stopped",
    "waiting": "Waiting for you",
    "ok": "Done",
    "silent": "Nothing to say",
    "undelivered": "Not delivered",
    "warning": "Done, with a warning",
    "skipped": "Dry run",
}


def status_in_words(status: str) -> str:
    return _STATUS_WORDS.get(status, status.capitalize())


def status_of(run: RunHeader, overview: Overview | None) -> tuple[str, str]:
    """A run's status, for its shape and in words. A run that holds an approval is recorded as running."""
    asks = overview and run.status in ACTIVE and any(waiting.run.id == run.id for waiting in overview.waiting)
    if run.wakes_at and not asks:
        return "waiting", f"Waiting until {clock_time(run.wakes_at)}"
    status = "waiting" if asks else run.outcome
    return status, status_in_words(status)


def origin_of(run: RunHeader) -> str:
    return f"from {origin_in_words(run.origin)}"


def time_so_far(run: RunHeader) -> str:
    """How long a running run has worked, in all its attempts."""
    return whole_seconds(run.ms / 1000 + engine_time() - run.attempt_started)


def whole_seconds(seconds: float) -> str:
    """A duration, for one that is still growing."""
    return duration(max(1, int(seconds))).replace(".0", "")


def joined(*parts: str) -> str:
    """Those that are not empty, on one line."""
    return " · ".join(filter(None, parts))
