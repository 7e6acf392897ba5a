"""Whether Hermes' scheduler is running this home's jobs, by the marks that it leaves at each tick."""

import time
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError
from engine.home.config import section
from engine.home.crons.runs import process_exists
from engine.home.crons.schedule import date_in_words
from engine.home.gateway_state import FRESH_S, serving_gateway
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.storage.files import MIB, read_text

LATE_S = 300
"""The gateway ticks every minute, so what lies further back than this was missed."""
_BUILT_IN = (None, "", "builtin", "in-process", "inprocess")
HOW_TO_START = "Start it with `hermes gateway start`."


class SchedulerState(Struct, frozen=True):
    now: float
    fault: str = ""
    worked_until: float | None = None
    """With a fault, the time of the last good tick."""


class _Mark(Struct, frozen=True):
    at: float
    rest: str


def scheduler_clock(home: Home) -> float:
    """The time now. No scheduler serves the demo home, so its clock stands where it was made."""
    tick = _mark(home.path / "cron" / "ticker_heartbeat") if home.demo else None
    return tick.at if tick else time.time()


def scheduler_state(home: Home, config: dict[str, Any], zone: tzinfo | None) -> SchedulerState:
    tick, success, error = (
        _mark(home.path / "cron" / f"ticker_{name}") for name in ("heartbeat", "last_success", "last_error")
    )
    now = scheduler_clock(home)
    if section(config, "cron").get("provider") not in _BUILT_IN:
        return SchedulerState(now)
    if tick is None:
        return SchedulerState(now, f"Hermes' scheduler has never ticked here, so no job runs. {HOW_TO_START}")
    if now - tick.at > LATE_S or _writer_is_gone(home, tick, now):
        fault = f"Hermes' scheduler has not ticked since {date_in_words(tick.at, zone)}, so no job runs. {HOW_TO_START}"
        return SchedulerState(now, fault, success.at if success else tick.at)
    if error and error.rest.startswith("CronTickYielded"):
        fault = "Hermes was updated under its gateway, so no job runs. Restart it with `hermes gateway restart`."
        return SchedulerState(now, fault, success.at if success else None)
    # Hermes deletes the error at the next tick that works.
    if (success and now - success.at > LATE_S) or (error and (not success or error.at >= success.at)):
        since = f" since {date_in_words(success.at, zone)}" if success else ""
        cause = f": {gist(error.rest).rstrip('.')}" if error and error.rest else ""
        fault = f"Every tick of Hermes' scheduler has failed{since}{cause}. See `hermes logs`."
        return SchedulerState(now, fault, success.at if success else None)
    return SchedulerState(now)


def _writer_is_gone(home: Home, tick: _Mark, now: float) -> bool:
    if not tick.rest.isdecimal():
        return False
    if now - tick.at > FRESH_S:
        return not process_exists(int(tick.rest))
    gateway = serving_gateway(home)
    return gateway.pid == int(tick.rest) and (
        gateway.was_killed or (gateway.stopped and (gateway.updated_at or 0) >= tick.at)
    )


def _mark(path: Path) -> _Mark | None:
    """A time in epoch seconds. A process id or an error may follow it."""
    with suppress(ClewError, OSError, ValueError):
        first, *rest = read_text(path, MIB).split(maxsplit=1)
        if 0 < float(first) < 1e11:
            return _Mark(float(first), "".join(rest).strip())
    return None
