"""Filters and functions for dates. Each takes a date, ISO or feed text, or a Unix time."""

from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from engine.errors import InvalidInput
from engine.flow.expressions.dates import as_moment, format_date, in_zone, read_date
from engine.flow.expressions.registry import builtin
from engine.flow.expressions.scope import CLOCK, NameScope

_LONGEST_FORMAT = 200


def _moment(scope: NameScope, value: Any) -> datetime:
    return as_moment(read_date(value, scope[CLOCK].zone), scope[CLOCK].zone)


@builtin("function", "now")
def _now(scope: NameScope) -> Any:
    """The moment at which the run began, in Hermes' time zone."""
    return scope[CLOCK].now()


@builtin("function", "today")
def _today(scope: NameScope) -> Any:
    """The day on which the run began."""
    return scope[CLOCK].now().date()


@builtin("filter", "date", "strftime")
@builtin("method", "strftime", "date")
def _date(scope: NameScope, value: Any, format: str | None = None) -> Any:
    """As text in a format such as "%Y-%m-%d". With no format, the date itself, to compare or sort by."""
    found = read_date(value, scope[CLOCK].zone)
    if format is None:
        return found
    if "%" not in format or len(format) > _LONGEST_FORMAT:
        raise InvalidInput('The format of a date is written as in "%Y-%m-%d %H:%M".')
    return format_date(as_moment(found, scope[CLOCK].zone), format)


@builtin("filter", "to_date", "parse_date")
def _to_date(scope: NameScope, value: Any, format: str = "") -> date:
    """The date in a text that is written in this format, such as "%d/%m/%Y"."""
    return read_date(value, scope[CLOCK].zone, format)


@builtin("filter", "iso")
@builtin("method", "isoformat")
def _iso(scope: NameScope, value: Any) -> str:
    """As ISO text."""
    return read_date(value, scope[CLOCK].zone).isoformat()


@builtin("filter", "shift")
def _shift(
    scope: NameScope,
    value: Any,
    *,
    years: int = 0,
    months: int = 0,
    weeks: int = 0,
    days: int = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
) -> date:
    """Later or earlier: `shift(days=-1)`. Days keep the time on the clock; hours are hours that pass."""
    moved = read_date(value, scope[CLOCK].zone) + relativedelta(years=years, months=months, weeks=weeks, days=days)
    if not (passing := timedelta(hours=hours, minutes=minutes, seconds=seconds)):
        return moved
    moment = _moment(scope, moved)
    return (moment.astimezone(UTC) + passing).astimezone(moment.tzinfo)


@builtin("filter", "timezone", "tz")
def _timezone(scope: NameScope, value: Any, name: str | None = None) -> datetime:
    """The same moment in a zone such as "Europe/Berlin" or "UTC". With no name, in Hermes' zone."""
    try:
        zone = ZoneInfo(name) if name else scope[CLOCK].zone
    except (KeyError, ValueError, OSError):
        raise InvalidInput(f'There is no time zone {name!r}. Use a name such as "Europe/Berlin".') from None
    return _moment(scope, value).astimezone(zone)


@builtin("filter", "timestamp")
@builtin("method", "timestamp")
def _timestamp(scope: NameScope, value: Any) -> int:
    """The Unix time, in seconds."""
    return int(_moment(scope, value).timestamp())


@builtin("filter", "days_between", "days_until")
@builtin("function", "days_between")
def _days_between(scope: NameScope, value: Any, end: Any) -> int:
    """The days on the calendar from this date to another. Negative if that one is earlier."""
    first, last = (in_zone(_moment(scope, one), scope[CLOCK].zone).date() for one in (value, end))
    return (last - first).days


@builtin("filter", "seconds_between")
@builtin("function", "seconds_between")
def _seconds_between(scope: NameScope, value: Any, end: Any) -> int:
    """The seconds from this moment to another."""
    return _timestamp(scope, end) - _timestamp(scope, value)


@builtin("filter", "weekday")
@builtin("method", "weekday")
def _weekday(scope: NameScope, value: Any) -> int:
    """The day of the week, from 0 for Monday to 6 for Sunday."""
    return read_date(value, scope[CLOCK].zone).weekday()
