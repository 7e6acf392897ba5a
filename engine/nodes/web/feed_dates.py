"""The date of a feed's item, in whatever style its publisher writes."""

import re
from datetime import UTC

from engine.errors import InvalidInput
from engine.flow.expressions.dates import as_moment, read_date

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
_EASTERN = re.compile(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]")


def utc_of(written: str) -> str | None:
    """As `2026-01-31T09:30:00Z`. With no zone it is UTC. None if it can't be read, or can be read in two ways."""
    text = _FILLER.sub(" ", _WEEKDAY.sub("", _EASTERN.sub(r"\1-\2-\3 ", written.strip()[:200])))
    try:
        moment = as_moment(read_date(_MONTH.sub(lambda found: found.lastgroup or "", text), UTC), UTC).astimezone(UTC)
    except (InvalidInput, ValueError, OverflowError):
        return None
    return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"
