"""Cron expressions: how one is saved, what it means, and when Hermes runs it."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from engine.errors import InvalidInput

DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
FIELD_NAMES = ("minute", "hour", "day", "month", "weekday", "second", "year")
_MONTH, _WEEKDAY = FIELD_NAMES.index("month"), FIELD_NAMES.index("weekday")
# The cron library takes such a range for the whole of its field.
EQUAL_ENDS = re.compile(r"(?<![\d/])0*(\d+)-0*\1(?!\d)(?:/\d+)?")
# Valid, and means what it says. Most jobs have such an expression, and need not load the cron library.
PLAIN = re.compile(
    r"(?:[0-5]?\d|\*/(?:[1-6]|10|15|20|30)) (?:[01]?\d|2[0-3]|\*|\*/(?:[2346]|8|12)) \* \* (?:\*|[0-7](?:,[0-7])*|1-5)",
    re.ASCII,
)
_DAY_WORDS = {
    "*": "Every day",
    "1-5": "Weekdays",
    "0,6": "Weekends",
    **{str(number): f"{DAYS[number % 7].title()}s" for number in range(8)},
}


class CronFields(Struct, frozen=True):
    """What the cron library makes of an expression. An empty list allows any value."""

    minutes: list[int]
    hours: list[int]
    days: list[int | Literal["l"]]
    months: list[int]
    weekdays: list[int]


def with_numbers(expression: str) -> str:
    """The expression in lower case, with numbers for the names of months and days: not every Hermes takes names."""
    fields = expression.lower().split()
    if len(fields) >= 5:
        fields[_MONTH] = _numbered(fields[_MONTH], MONTHS, first=1)
        fields[_WEEKDAY] = _numbered(fields[_WEEKDAY], DAYS, first=0)
    return " ".join(fields)


def number_of(word: str, names: tuple[str, ...]) -> int | None:
    """The index in `names` of a name, or of its first three or more letters."""
    return next((number for number, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)


def _numbered(field: str, names: tuple[str, ...], first: int) -> str:
    def numbered(word: re.Match[str]) -> str:
        number = number_of(word[0], names)
        return word[0] if number is None else str(first + number)

    return re.sub("[a-z]+", numbered, field)


@lru_cache(maxsize=8192)
def fields_of(expression: str) -> CronFields:
    from croniter import croniter

    if not 5 <= len(expression.split()) <= len(FIELD_NAMES):
        raise InvalidInput(f"{expression} is no cron expression: it needs five fields.")
    try:
        expanded, _ = croniter.expand(expression)
    except (ValueError, ZeroDivisionError):
        raise InvalidInput(f"{expression} is no cron expression: {_fault_in(expression)}.") from None
    allowed: list[Any] = [[] if "*" in values else values for values in expanded[:5]]
    return CronFields(*allowed)


@lru_cache(maxsize=8192)
def fault_of(expression: str) -> str:
    """Why Hermes never runs it. Empty if it does."""
    try:
        comes = PLAIN.fullmatch(expression) or next_time(expression, time.time(), UTC, by_wall_clock=True)
    except InvalidInput as error:
        return str(error)
    return "" if comes else f"{expression} never comes."


@lru_cache(maxsize=8192)
def _gives(expression: str, clock: datetime) -> bool:
    fields = expression.split()
    if clock.second and len(fields) == 5:
        return False
    if not PLAIN.fullmatch(expression):
        from croniter import croniter

        return bool(croniter.match(expression, clock))
    minute, hour, _, _, weekdays = fields
    days = {"*": "0123456", "1-5": "12345"}.get(weekdays, weekdays.replace("7", "0"))
    return _allows(minute, clock.minute) and _allows(hour, clock.hour) and str(clock.isoweekday() % 7) in days


def gives(expression: str, clock: datetime) -> bool:
    """Whether a valid expression names that time on the clock, whatever its zone."""
    return _gives(expression, clock.replace(tzinfo=None))


def _allows(plain_field: str, value: int) -> bool:
    return value % int(plain_field[2:] or 1) == 0 if plain_field[0] == "*" else value == int(plain_field)


def _fault_in(expression: str) -> str:
    from croniter import croniter

    fields = expression.split()
    for place, field in enumerate(fields):
        if not croniter.is_valid(" ".join(field if other == place else "*" for other in range(len(fields)))):
            return f"bad {FIELD_NAMES[place]} {field}"
    return "its fields do not go together"


def next_time(expression: str, after: float, zone: tzinfo | None, by_wall_clock: bool) -> float | None:
    """When Hermes next runs a job that last ran at `after`. None if it never does. No zone is this machine's."""
    fields_of(expression)
    planned = _planned(expression, datetime.fromtimestamp(after, UTC).astimezone(zone), by_wall_clock)
    if planned and zone is None:
        # With no zone of its own, Hermes plans by the offset of the moment. If clocks have gone back by then, it
        # plans again. If they have gone forward, that one run is late.
        then = datetime.fromtimestamp(planned.timestamp()).astimezone()
        if then.replace(tzinfo=None) < planned.replace(tzinfo=None):
            planned = _planned(expression, then, by_wall_clock)
    return planned.timestamp() if planned else None


def _planned(expression: str, after: datetime, by_wall_clock: bool) -> datetime | None:
    from croniter import CroniterError, croniter

    clock = croniter(expression, after.replace(tzinfo=None) if by_wall_clock else after)
    with suppress(CroniterError, OverflowError):
        while True:
            date = clock.get_next(datetime)
            # An hour that the clock shows twice is taken the first time round, unless that is past.
            readings = [date.replace(tzinfo=after.tzinfo, fold=fold) for fold in (0, 1)] if by_wall_clock else [date]
            for reading in readings:
                if reading.timestamp() > after.timestamp():
                    return reading
    return None


@lru_cache(maxsize=8192)
def in_words(expression: str) -> str:
    """What Hermes makes of it, which is not always what it seems to say. Failing that, the expression itself."""
    numeric = with_numbers(expression)
    daily = re.fullmatch(r"([0-5]?\d) ([01]?\d|2[0-3]) \* \* (\S+)", numeric)
    if daily and (days := _days_in_words(daily[3])):
        return f"{days} at {int(daily[2]):02}:{int(daily[1]):02}"
    if len(numeric.split()) != 5 or re.search("[hr]", numeric):
        return expression
    try:
        fields = fields_of(numeric)
    except InvalidInput:
        return expression
    minute, hour, day, month, weekday = ("*" if EQUAL_ENDS.search(field) else field for field in numeric.split())
    if "/" in weekday:
        weekday = ",".join(map(str, fields.weekdays)) or "*"
    weekday = re.sub(r"l(\d)", r"\1L", weekday)
    on_days = _described(minute, hour, day.upper(), month, "*") if fields.days or not fields.weekdays else ""
    on_weekdays = _described(minute, hour, "*", month, weekday) if fields.weekdays else ""
    if on_days is None or on_weekdays is None:
        return expression
    if on_days and on_weekdays:
        # Either kind of day is enough.
        return f"{on_days}, and also {on_weekdays[0].lower()}{on_weekdays[1:].replace(', only on', ', on')}"
    return on_days or on_weekdays


def _days_in_words(weekday: str) -> str:
    """Empty unless the field is a plain one."""
    if weekday in _DAY_WORDS or not re.fullmatch(r"[0-7](?:,[0-7])+", weekday):
        return _DAY_WORDS.get(weekday, "")
    *others, last = (_DAY_WORDS[day] for day in weekday.split(","))
    return f"{', '.join(others)} and {last}"


def _described(*fields: str) -> str | None:
    from cron_descriptor import Options, get_description

    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    # This library's errors share no base class.
    with suppress(Exception):
        return get_description(" ".join(fields), options)
    return None
