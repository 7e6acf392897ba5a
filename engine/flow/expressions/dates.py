"""Reads dates as files, feeds and APIs write them. Text with no zone is in Hermes' time zone."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any

from engine.errors import InvalidInput

_ALL_DIGITS = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)\b")
_ZONES_BY_HOURS: dict[float, str] = {
    **{-10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "EDT", -3: "BRT ADT"},
    **{0: "UT UTC GMT Z WET", 1: "BST CET MEZ WEST", 2: "CEST EET MESZ SAST", 3: "EEST MSK", 7: "WIB"},
    **{8: "HKT SGT AWST", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT"},
}
_NAMED_ZONES = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}
_TIMESTAMP = re.compile(r"\d{9,13}(\.\d+)?")
_DATE_CODE = re.compile(r"%([-_^#:\dEO]*)([A-Za-z%])")
_PADDED_WITH_BLANKS = {"k": "H", "l": "I", "e": "d"}
_FIRST_MILLISECONDS = 1e11
_LONGEST = 100


def read_date(value: Any, zone: tzinfo | None, pattern: str = "") -> date:
    """A day, or a moment with its zone. `pattern` is one for `strptime`."""
    if isinstance(value, date):
        return value
    with suppress(ValueError, OverflowError, OSError):
        text = str(value).strip()
        if pattern:
            found = datetime.strptime(text, pattern)
            return _zoned(found, zone) if re.search("%[HIMScX]", pattern) else found.date()
        if _TIMESTAMP.fullmatch(text) or value == 0:
            seconds = float(value) / (1000 if float(value) >= _FIRST_MILLISECONDS else 1)
            return in_zone(datetime.fromtimestamp(seconds, UTC), zone)
        if type(value) is str and len(text) <= _LONGEST:
            with suppress(ValueError):
                return date.fromisoformat(text) if len(text) <= 10 else _zoned(datetime.fromisoformat(text), zone)
            return _read_loosely(text, zone)
    shown = "Nothing (null)" if value is None else repr(str(value)[:60])
    raise InvalidInput(f'{shown} is not a date. Say how it is written, as in `| to_date("%d/%m/%Y")`.')


def as_moment(value: date, zone: tzinfo | None) -> datetime:
    """A day begins at midnight."""
    return value if isinstance(value, datetime) else _zoned(datetime.combine(value, time()), zone)


def format_date(moment: datetime, pattern: str) -> str:
    """`strftime`, also on Windows, which lacks the codes such as %-d and refuses text outside its code page."""

    def written(code: re.Match[str]) -> str:
        flag, letter = code.groups()
        if letter == "s":
            return str(int(moment.timestamp()))
        if letter == "P":
            return moment.strftime("%p").lower()
        if letter in _PADDED_WITH_BLANKS:
            flag, letter = flag or "_", _PADDED_WITH_BLANKS[letter]
        if flag not in ("", "-", "_"):
            return moment.strftime(code[0])
        text = moment.strftime(f"%{letter}")
        return str(int(text)).rjust(len(text) if flag == "_" else 0) if flag and text.isdigit() else text

    return _DATE_CODE.sub(written, pattern)


def comparable(left: Any, right: Any, zone: tzinfo | None) -> tuple[date, date]:
    """Beside a day, a moment counts as the day on which it falls."""
    first, second = read_date(left, zone), read_date(right, zone)
    if type(first) is type(second):
        return first, second
    return _day(first, zone), _day(second, zone)


def _day(value: date, zone: tzinfo | None) -> date:
    return in_zone(value, zone).date() if isinstance(value, datetime) else value


def _zoned(moment: datetime, zone: tzinfo | None) -> datetime:
    if moment.tzinfo:
        return moment
    return moment.replace(tzinfo=zone) if zone else in_zone(moment, None)


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    try:
        return moment.astimezone(zone)
    except OSError:
        # Windows knows no local time before 1970 or after 3000.
        own = datetime.now().astimezone().tzinfo
        return moment.astimezone(own) if moment.tzinfo else moment.replace(tzinfo=own)


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name and name not in _NAMED_ZONES:
        raise InvalidInput(f"The time zone {name} is not known. Replace it with an offset, such as +0530.")
    if offset is None:
        return timezone(timedelta(hours=_NAMED_ZONES[name])) if name else None
    return timezone(timedelta(seconds=offset))


def _read_loosely(text: str, zone: tzinfo | None) -> date:
    from dateutil.parser import parse

    day_first = False
    if digits := _ALL_DIGITS.search(text) if not text[:4].isdigit() else None:
        first, second = int(digits[1]), int(digits[3])
        day_first = digits[2] == "." or first > 12
        if not day_first and second <= 12 and first != second:
            raise InvalidInput(
                f'In {text!r} either the day or the month may come first. Say which: `| to_date("%d/%m/%Y")`.'
            )
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", text)
    # What the text leaves out is taken from the default, so two defaults show it.
    one, other = (
        parse(text, default=default, dayfirst=day_first, tzinfos=_named_zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))
    )
    if one.date() != other.date():
        raise ValueError(text)
    return _zoned(one, zone) if one.hour == other.hour else one.date()
