"""Cron expressions that are valid, but rarely mean what was meant."""

import re
from collections.abc import Iterator
from functools import lru_cache

from engine.errors import InvalidInput
from engine.home.crons.cron_expression import (
    DAYS,
    EQUAL_ENDS,
    FIELD_NAMES,
    MONTHS,
    PLAIN,
    CronFields,
    fields_of,
    with_numbers,
)

_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


@lru_cache(maxsize=8192)
def warnings_of(expression: str) -> tuple[str, ...]:
    """Each says what Hermes will do, and how to write the other thing."""
    numeric = with_numbers(expression)
    if PLAIN.fullmatch(numeric):
        return ()
    try:
        fields = fields_of(numeric)
    except InvalidInput:
        return ()
    written = dict(zip(FIELD_NAMES, numeric.split(), strict=False))
    checks = (_two_kinds_of_day, _equal_ends, _open_field, _uneven_steps, _missing_days, _unusual_fields)
    return tuple(warning for check in checks for warning in check(written, fields))


def _two_kinds_of_day(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    if fields.days and fields.weekdays:
        weekdays = ", ".join(DAYS[number].title() for number in fields.weekdays) if len(fields.weekdays) < 7 else "day"
        yield (
            f"It runs on each day of the month that matches {written['day'].upper()} and also on every {weekdays}, "
            "not only when both hold. Put * in one of the two fields."
        )


def _equal_ends(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    for name, field in written.items():
        if ends := EQUAL_ENDS.search(field):
            yield f"Hermes reads the {name} {ends[0]} as every {name}. For that one {name}, write {ends[1]}."


def _open_field(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    # With a range of hours, such as 9-17, every minute is probably meant.
    if written["minute"] == "*" and fields.hours and "-" not in written["hour"]:
        yield "It runs every minute of those hours, 60 times in each. For once, put a number in the first field."
    elif written["hour"] == "*" and written["day"].isdigit():
        yield "It runs in every hour of that day. For once, put a number in the second field."


def _uneven_steps(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    for name, period, length in (("minute", "hour", 60), ("hour", "day", 24), ("day", "month", 30)):
        if not (stepped := re.fullmatch(r"(?:\*|[01])/(\d+)", written[name])):
            continue
        step = int(stepped[1])
        # The last step of each period is shorter. That matters once it is half a step or less.
        uneven = step >= 7 if name == "day" else step > length or 0 < length % step <= step / 2
        if uneven:
            yield (
                f"{written[name]} starts again each {period}, so its runs are not always {step} {name}s apart. "
                f"For that, write `every {step}{name[0]}`."
            )


def _missing_days(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    if not fields.days or fields.weekdays or "l" in fields.days:
        return
    first = min(map(int, fields.days))
    skipped = [
        MONTHS[month - 1].title() for month in fields.months or range(1, 13) if _MONTH_LENGTHS[month - 1] < first
    ]
    if skipped:
        leap = ", except in a leap year" if first == 29 else ""
        yield f"It does not run in {', '.join(skipped)}{leap}, for lack of a day {first}."


def _unusual_fields(written: dict[str, str], fields: CronFields) -> Iterator[str]:
    if "second" in written:
        yield "Hermes reads the first of its fields as the minute, and the sixth as the second. Five fields are enough."
    if any(field.startswith("r") for field in written.values()):
        yield "R is drawn anew after each run, so the times are only examples, and it may run more often than meant."
