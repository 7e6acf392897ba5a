"""Finds the dates and times in a text that came from the clock."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from engine.flow.expressions.dates import format_date
from engine.learning.examples import Example, literal
from engine.learning.findings import BY_NAME, COMPUTED, ValueFinding
from engine.learning.prompt_cues import PromptCues
from engine.learning.terms import stands_in

# Where two give the same text, as on 3 March, the first wins. %-d is the day with no zero before it, and %-o is 3rd.
_DAY_FORMATS = (
    *(
        "%Y-%m-%d",
        "%Y%m%d",
        "%Y/%m/%d",
        "%Y_%m_%d",
        "%Y.%m.%d",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d/%m/%Y",
        "%d-%m-%Y",
        "%m-%d-%Y",
    ),
    *("%-d.%-m.%Y", "%-m/%-d/%Y", "%-d/%-m/%Y", "%y%m%d", "%d.%m.%y", "%m/%d/%y", "%Y年%-m月%-d日", "%G-W%V"),
    *("%B %-o", "%b %-o", "%-o %B", "%-o of %B"),
    *("%B %-d", "%B %d", "%b %-d", "%b %d", "%-d %B", "%d %B", "%-d %b", "%d %b", "%-d. %B", "%d-%b-%Y", "%A", "%a"),
)
_MONTH_FORMATS = ("%Y-%m", "%Y/%m", "%Y_%m", "%Y%m", "%B %Y", "%B", "%Y")
_TIME_FORMATS = (
    *("%H:%M", "%H:%M:%S", "%I:%M %p", "%-I:%M %p", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M"),
    *(f"{day}{mark}{time}" for day in ("%Y-%m-%d", "%Y%m%d") for mark in "_-" for time in ("%H%M", "%H%M%S", "%H-%M")),
)
_ORDINALS = {"01": "st", "21": "st", "31": "st", "02": "nd", "22": "nd", "03": "rd", "23": "rd"}
DateUnit = Literal["day", "weekday", "month", "year"]
_UNITS: dict[str, DateUnit] = {**dict.fromkeys(_MONTH_FORMATS, "month"), "%Y": "year", "%A": "weekday"}
_END_OF_LAST_MONTH = "now() | shift(days=-(now() | date('%d') | int))"
_COUNT_OF_DAYS = re.compile(r"(?i)(\d{1,3})[ -](day|week)")
_DAY_IN_PROMPT = re.compile(r"\d{4}-\d\d-\d\d|[A-Z][a-z]+ \d\d?,? \d{4}|\d\d? [A-Z][a-z]+ \d{4}")


class DaySpelling(Struct, frozen=True):
    """One way to write a day near the present one, or its month or year."""

    text: str
    expression: str
    day: date
    unit: DateUnit
    is_hinted: bool
    """The prompt speaks of that day."""
    is_shifted: bool
    """It is not today."""


def day_spellings(now: datetime, cues: PromptCues) -> list[DaySpelling]:
    """All that a single chat may have taken from the clock, the likeliest first. A day in words comes whole."""
    found = []
    moments = list(_moments(now, cues))
    if cues.says("year|ytd"):
        moments.append((now.replace(month=1, day=1), "now()", ("%Y-01-01",), True))
    if cues.says("month"):
        moments.append((now.replace(day=1) - timedelta(days=1), _END_OF_LAST_MONTH, _DAY_FORMATS[:-2], True))
    for moment, expression, formats, is_hinted in sorted(moments, key=lambda entry: not entry[3]):
        short = [pattern for pattern in formats if pattern not in (*_TIME_FORMATS, "%a")]
        in_words = [pattern for pattern in short if re.fullmatch(r"%[Bb] %-?[do]|%-?[do](?: of|\.)? %[Bb]", pattern)]
        whole = [
            f"{a}{b}{c}" for b in in_words for a in ("", "%A, ", "%A ", "%a, ", "%a ") for c in ("", ", %Y", " %Y")
        ]
        for pattern in dict.fromkeys([*short, *whole, *(["%A"] if in_words else [])]):
            unit = _UNITS.get(pattern, "day")
            way, is_shifted = _spelled(expression, pattern), moment.date() != now.date()
            found.append(DaySpelling(_written(moment, pattern), way, moment.date(), unit, is_hinted, is_shifted))
    return found


def clock_findings(example: Example, text: str, cues: PromptCues) -> Iterator[ValueFinding]:
    now = example.clock.now()
    for order, (moment, expression, formats, is_hinted) in enumerate(_moments(now, cues)):
        label = "clock" if is_hinted else ""
        for pattern in formats:
            if stands_in(written := _written(moment, pattern), text):
                rank = BY_NAME + 5 if not order or is_hinted else COMPUTED + 5
                yield ValueFinding(written, _spelled(expression, pattern), label, "clock", rank, is_clock=True)
    if re.search(r"(?i)\bweek \d|\bW\d", text):
        yield ValueFinding(
            str(now.isocalendar().week), "now() | date('%V') | int", "week", "clock", COMPUTED, is_clock=True
        )
    for day in _days_in(cues.text):
        ends = ("today()", literal(day.isoformat()))[:: 1 if day >= now.date() else -1]
        count = str(abs((day - now.date()).days))
        needs = (f"{ends[0]} | days_between({ends[1]}) > 0",)
        yield ValueFinding(
            count, f"{ends[0]} | days_between({ends[1]})", "days", "clock", COMPUTED, needs, is_clock=True
        )


def _moments(now: datetime, cues: PromptCues) -> Iterator[tuple[datetime, str, tuple[str, ...], bool]]:
    """Each with its expression, its formats, and whether the prompt speaks of it."""
    yield now, "now()", (*_DAY_FORMATS, *_MONTH_FORMATS, *_TIME_FORMATS), cues.says("today|date|dated|YYYY|current")
    shifts = {-1: cues.says("yesterday|previous day|last 24"), 1: cues.says("tomorrow|next day")}
    shifts |= {-7: cues.says("(?:last|past) week|week ago"), 7: cues.says("next week")}
    for count, unit in _COUNT_OF_DAYS.findall(cues.text):
        days = int(count) * (7 if unit.lower() == "week" else 1)
        shifts |= {-days: True, days: True}
    for days, is_hinted in shifts.items():
        formats = (*_DAY_FORMATS, *_MONTH_FORMATS) if is_hinted else _DAY_FORMATS[:-2]
        yield now + timedelta(days=days), f"now() | shift(days={days})", formats, is_hinted
    if cues.says("month"):
        yield now.replace(day=1), "now()", ("%Y-%m-01",), True
        yield now.replace(day=1) - timedelta(days=1), "now() | shift(months=-1)", (*_MONTH_FORMATS, "%Y-%m-01"), True
    if cues.says("week|monday"):
        yield now - timedelta(days=now.weekday()), "now() | shift(days=-(now() | weekday))", _DAY_FORMATS[:-2], False


def _written(moment: datetime, pattern: str) -> str:
    return format_date(moment, pattern.replace("%-o", "%-d" + _ORDINALS.get(f"{moment:%d}", "th")))


def _spelled(moment: str, pattern: str) -> str:
    before, ordinal, after = pattern.partition("%-o")
    if not ordinal:
        return f"{moment} | date({literal(pattern)})"
    ending = f"{_ORDINALS} | get({_spelled(moment, '%d')}, 'th')"
    return " ~ ".join([_spelled(moment, f"{before}%-d"), ending, *([_spelled(moment, after)] if after else [])])


def _days_in(prompt: str) -> Iterator[date]:
    for written in _DAY_IN_PROMPT.findall(prompt):
        for pattern in ("%Y-%m-%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"):
            with suppress(ValueError):
                yield datetime.strptime(written.replace(",", ""), pattern).date()
                break
