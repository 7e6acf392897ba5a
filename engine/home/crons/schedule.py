"""A job's schedule: in words, as text that every Hermes reads alike, and as its next times."""

import heapq
import itertools
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from engine.errors import ClewError, InvalidInput
from engine.home.config import read_config
from engine.home.profiles import Home
from engine.home.records import moment_of, text_of

EXAMPLES = "`every 30m`, a cron expression such as `0 9 * * 1-5`, `in 2h`, or a time such as `2030-01-31 09:00`"
_UNITS = {"week": 10080, "day": 1440, "hour": 60, "minute": 1}
_SPAN = r"(\d{0,6}) ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)"
_LONGEST_MINUTES = 10 * 366 * 1440
_SHORTHANDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELD_LIMITS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_DAY_WORDS = {
    "*": "Every day",
    "1-5": "Weekdays",
    **{str(number): f"{_DAYS[number % 7].title()}s" for number in range(8)},
}


class Schedule(Struct, frozen=True):
    kind: str
    """cron, interval, once, or unknown."""
    text: str
    minutes: float = 0
    run_at: float = 0
    zone: tzinfo | None = None
    """Hermes' time zone. None is this machine's."""

    @property
    def words(self) -> str:
        if self.kind == "interval":
            unit, size = next((pair for pair in _UNITS.items() if self.minutes % pair[1] == 0), ("minute", 1))
            return f"Every {unit}" if self.minutes == size else f"Every {self.minutes / size:g} {unit}s"
        if self.kind == "once":
            return f"Once, {date_in_words(self.run_at, self.zone)}"
        return _cron_in_words(self.text) if self.kind == "cron" else self.text or "No schedule"

    def upcoming(self, count: int, after: float | None = None) -> list[float]:
        after = time.time() if after is None else after
        if self.kind == "interval":
            return [after + 60 * self.minutes * step for step in range(1, count + 1)]
        if self.kind == "cron":
            return list(itertools.islice(_cron_times(self.text, datetime.fromtimestamp(after, self.zone)), count))
        return [self.run_at] if self.run_at > after else []


def date_in_words(moment: float, zone: tzinfo | None = None) -> str:
    date = datetime.fromtimestamp(moment, zone)
    return f"{date:%a} {date.day} {date:%b %Y, %H:%M} {date.tzname() or ''}".rstrip()


def zone_of(home: Home, config: dict[str, Any] | None = None) -> tzinfo | None:
    """Hermes, too, takes this machine's zone in place of one that it can't find."""
    with suppress(ClewError, OSError, ValueError, KeyError):
        config = read_config(home.config_file) if config is None else config
        if name := (os.environ.get("HERMES_TIMEZONE") or text_of(config.get("timezone"))).strip():
            return ZoneInfo(name)
    return None


def parse_schedule(typed: str, zone: tzinfo | None = None) -> Schedule:
    """For a schedule that is to be saved: it has a next time."""
    schedule = _parse(typed, zone)
    if not schedule.upcoming(1):
        raise InvalidInput(f"{typed.strip()} {'is in the past' if schedule.kind == 'once' else 'never comes'}.")
    return schedule


def stored_schedule(stored: Any, zone: tzinfo | None = None) -> Schedule:
    """Whatever a job holds. What makes no sense is of the kind `unknown`."""
    if not isinstance(stored, dict):
        with suppress(InvalidInput):
            return _parse(text_of(stored), zone)
        return Schedule("unknown", text_of(stored)[:200])
    kind, minutes = stored.get("kind"), stored.get("minutes")
    if kind == "cron" and stored.get("expr"):
        return Schedule("cron", text_of(stored["expr"])[:200], zone=zone)
    if kind == "interval" and isinstance(minutes, int | float) and 0 < minutes <= _LONGEST_MINUTES:
        return Schedule("interval", f"every {minutes:.0f}m", minutes, zone=zone)
    if kind == "once" and (run_at := moment_of(stored.get("run_at"))):
        return _once(run_at, zone)
    return Schedule("unknown", text_of(stored.get("display"))[:200])


def _parse(typed: str, zone: tzinfo | None) -> Schedule:
    text = " ".join(typed[:200].lower().split())
    if span := re.fullmatch(rf"(every |in |){_SPAN}", text):
        size = next(size for unit, size in _UNITS.items() if unit[0] == span[3][0])
        minutes = int(span[2] or 1) * size
        if not span[1]:
            # Hermes releases disagree on whether that repeats.
            raise InvalidInput(f"{text} could mean once or again and again. Write `every {text}` or `in {text}`.")
        if not 0 < minutes <= _LONGEST_MINUTES:
            raise InvalidInput(f"{text} is not between one minute and ten years.")
        if span[1] == "in ":
            return _once(int(time.time()) + 60 * minutes, zone)
        return Schedule("interval", f"every {minutes}m", minutes, zone=zone)
    if re.match(r"\d{4}-\d\d-\d\d", text):
        try:
            date = datetime.fromisoformat(text.upper())
            return _once((date if date.tzinfo else date.replace(tzinfo=zone)).timestamp(), zone)
        except (ValueError, OverflowError, OSError):
            raise InvalidInput(f"{text} is no date and time. Write it as 2030-01-31 09:00.") from None
    fields = _SHORTHANDS.get(text.lstrip("@"), text).split()
    if len(fields) != 5:
        raise InvalidInput(f"{typed.strip()[:80]!r} is no schedule. Write {EXAMPLES}.")
    # Hermes takes only numbers, and in a range Sunday is 0 at the start but 7 at the end.
    fields[4] = re.sub("-sun(day)?", "-7", fields[4])
    for place, names in ((3, _MONTHS), (4, _DAYS)):
        for number, name in enumerate(names, _FIELD_LIMITS[place][0]):
            fields[place] = re.sub(f"{name[:3]}[a-z]*", str(number), fields[place])
    expression = " ".join(_unwrapped(field, *limits) for field, limits in zip(fields, _FIELD_LIMITS, strict=True))
    if not re.fullmatch(r"[0-9*,/ -]+", expression):
        raise InvalidInput(f"Hermes reads only numbers and * , - / in a cron expression. Write {EXAMPLES}.")
    return Schedule("cron", expression, zone=zone)


def _unwrapped(field: str, least: int, most: int) -> str:
    """A range that runs past the field's end, as the hours 22-2 do, becomes two."""

    def split(part: str) -> str:
        ends = re.fullmatch(r"([0-9]+)-([0-9]+)", part)
        if not (ends and least <= int(ends[2]) < int(ends[1]) <= most):
            return part
        halves = ((int(ends[1]), most), (least, int(ends[2])))
        return ",".join(f"{first}-{last}" if first < last else str(first) for first, last in halves)

    return ",".join(map(split, field.split(",")))


def _once(run_at: float, zone: tzinfo | None) -> Schedule:
    text = datetime.fromtimestamp(run_at).astimezone(zone).isoformat(timespec="seconds")
    return Schedule("once", text, run_at=run_at, zone=zone)


def _cron_times(expression: str, after: datetime) -> Iterator[float]:
    from cronsim import CronSim, CronSimError

    variants, fields = [expression], expression.split()
    if len(fields) == 5 and not {fields[2], fields[4]} & {"*", "*/1"}:
        # For Hermes either kind of day is enough, even after `*/2`, where cronsim would want both.
        variants = [" ".join([*fields[:place], "*", *fields[place + 1 :]]) for place in (2, 4)]
    try:
        times = [(date.timestamp() for date in CronSim(variant, after)) for variant in variants]
    except CronSimError as error:
        raise InvalidInput(f"{expression} is no cron expression: {str(error).lower()}.") from None
    return (moment for moment, _ in itertools.groupby(heapq.merge(*times)))


@lru_cache(maxsize=8192)
def _cron_in_words(expression: str) -> str:
    daily = re.fullmatch(r"([0-5]?\d) ([01]?\d|2[0-3]) \* \* (\S+)", expression)
    if daily and daily[3] in _DAY_WORDS:
        return f"{_DAY_WORDS[daily[3]]} at {int(daily[2]):02}:{int(daily[1]):02}"
    from cron_descriptor import Options, get_description

    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    # A sixth field means seconds to Hermes, but a year to this library. Its errors share no base class.
    with suppress(Exception):
        if len(expression.split()) == 5:
            return get_description(expression, options)
    return expression
