"""The date of a feed's item, in whatever style its publisher writes."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_ZONE_HOURS = {
    **{"UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2},
    **{"EET": 2, "SAST": 2, "EEST": 3, "MSK": 3, "IST": 5.5, "WIB": 7, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9},
    **{"KST": 9, "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "ADT": -3},
    **{"AST": -4, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"AKDT": -8, "AKST": -9, "HST": -10},
}
# How German, French, Spanish, Italian, Portuguese and Dutch start each month.
_MONTHS = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "feb|fév|fev",
    "Mar": "mar|mär|mrz|mrt|maa",
    "Apr": "apr|avr|abr",
    "May": "may|mai|mag|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|aoû|aou|ago",
    "Sep": "sep|set",
    "Oct": "oct|okt|ott|out",
    "Nov": "nov",
    "Dec": "dec|dez|déc|dic",
}
_MONTH = re.compile(rf"\b(?:{'|'.join(f'(?P<{name}>{starts})' for name, starts in _MONTHS.items())})[^\W\d]*\.?", re.I)
_WEEKDAY = re.compile(r"^[^\W\d]+(?:-feira)?\.?,\s*")
_FILLER = re.compile(r"\b(?:de|um|à|Uhr)\b|\([^)]*\)")
# dateutil takes GMT+2 for two hours behind, as POSIX does. A feed means ahead.
_BEFORE_OFFSET = re.compile(r"\b(?:GMT|UTC)\s*(?=[+-]\d)")
_EASTERN = re.compile(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]")
_MAX_LENGTH = 100


def utc_of(written: str) -> str | None:
    """As `2026-01-31T09:30:00Z`. With no zone it is UTC. None if it can't be read, or can be read in two ways."""
    with suppress(ValueError, OverflowError, OSError):
        if 0 < len(text := written.strip()) <= _MAX_LENGTH and (moment := _moment_of(text)):
            in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
            return f"{in_utc.replace(tzinfo=None).isoformat(timespec='seconds')}Z"
    return None


def _moment_of(text: str) -> datetime | None:
    if text.isdigit() and len(text) in (10, 13):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil.parser import parse

    text = _BEFORE_OFFSET.sub("", _FILLER.sub(" ", _WEEKDAY.sub("", _EASTERN.sub(r"\1-\2-\3 ", text))))
    text, months = _MONTH.subn(lambda found: found.lastgroup or "", text)
    is_dotted = bool(re.match(r"\d\d?\.", text))
    is_clear = is_dotted or months or re.match(r"\d{4}", text)
    # Two readings differ if the year is missing, or if day and month could be swapped.
    first = parse(text, default=datetime(2000, 1, 1), dayfirst=is_dotted, tzinfos=_offset_of)
    second = parse(text, default=datetime(2004, 1, 1), dayfirst=is_dotted or not is_clear, tzinfos=_offset_of)
    return first if first == second else None


def _offset_of(zone: str | None, seconds: int | None) -> int:
    if seconds is None and zone and zone not in _ZONE_HOURS:
        raise ValueError(zone)
    return int(_ZONE_HOURS[zone] * 3600) if seconds is None and zone else seconds or 0
