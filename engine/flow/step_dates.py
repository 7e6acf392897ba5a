"""The dates in a Tool step's arguments that follow the clock.

The arguments keep the text that a chat wrote. Beside them stands, for each such text, the expression that gives it now.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.expressions.bound import BoundExpression
from engine.flow.expressions.parsing import parse_expression
from engine.flow.expressions.scope import RunClock

StepDates = dict[str, str]
"""By a date as the arguments spell it, the expression for it."""

SHORT_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
SHORT_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
MONTH, WEEKDAY = SHORT_MONTH + "[a-z]{0,6}", SHORT_WEEKDAY + "[a-z]{0,6}"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_IN_WORDS = (
    rf"\b(?:{WEEKDAY},? )?"
    rf"(?:(?:{MONTH} {_DAY}|{_DAY}(?: of|\.)? {MONTH})\b(?:,? 20\d\d\b)?|{MONTH} 20\d\d\b)"
)
_WHOLE_DAY_DIGITS = 8
_HARMLESS = re.compile(r"\w[\w ,./-]*")


def dates_in(stored: Any) -> StepDates:
    """Read the dates from the setting of a Tool step node."""
    try:
        listed = msgspec.json.decode(stored) if isinstance(stored, str) and stored.strip() else stored
        return msgspec.convert(listed, StepDates) if listed else {}
    except msgspec.DecodeError as error:
        raise InvalidInput(f"Dates: {error}. Empty it to send the arguments as they are.") from None


def dates_now(dates: Mapping[str, str], clock: RunClock) -> dict[str, str]:
    """By each date, what takes its place. That is not quoted, so it may hold nothing that code would mind."""
    now = {old: str(BoundExpression("Dates", parse_expression(way), {}, clock)()) for old, way in dates.items()}
    for old, new in now.items():
        if not old or not _HARMLESS.fullmatch(new):
            raise InvalidInput(f"Dates: the expression for {old!r} gives no date.")
    return now


def with_dates(text: str, now: Mapping[str, str]) -> str:
    return _pattern_of(now).sub(lambda found: now.get(found[0], found[0]), text) if now else text


def dates_among(spellings: Collection[str], text: str) -> list[str]:
    """Those that stand whole in the text, and not as a part of a longer date."""
    present = [spelling for spelling in spellings if spelling in text]
    found = _pattern_of(present).findall(text) if present else []
    return [spelling for spelling in dict.fromkeys(found) if spelling in present]


def _pattern_of(spellings: Collection[str]) -> re.Pattern[str]:
    """A day in words is always taken whole, so that no piece of another day is found."""
    return re.compile("|".join([_DAY_IN_WORDS, *map(_standing_whole, sorted(spellings, key=len, reverse=True))]))


def _standing_whole(spelling: str) -> str:
    is_whole_day = sum(map(str.isdigit, spelling)) >= _WHOLE_DAY_DIGITS
    before = r"(?<![^\W_])" if spelling[0].isalpha() else r"(?<!\d)"
    after = r"(?![A-Za-z])" if spelling[-1].isalpha() else r"(?!\d)"
    if not is_whole_day:
        before += r"(?<![A-Za-z])(?<!\d[-_./:])"
        after += r"(?![A-Za-z])(?![-_./]\d\d?(?!\d))"
    return f"{before}{re.escape(spelling)}{after}"
