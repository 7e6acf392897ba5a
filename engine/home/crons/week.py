"""When a job will run in the days ahead, without going through each run of one that runs every minute."""

import bisect
import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from msgspec import Struct

from engine.home.crons.cron_expression import PLAIN, fields_of, gives
from engine.home.crons.jobs import Job
from engine.home.crons.schedule import Schedule
from engine.home.crons.timing import runs_left

MOST_LISTED_A_DAY = 4


class RunSpan(Struct, frozen=True, gc=False):
    """One run, or all of a day's."""

    first: float
    last: float
    count: int


def runs_ahead(job: Job, now: float, until: date) -> list[RunSpan]:
    """From now to the end of that day on Hermes' clock. A run that is overdue is taken to be now."""
    schedule = job.schedule
    if not job.active or job.next_run_at is None or schedule.kind == "unknown" or schedule.fault:
        return []
    first, left = max(job.next_run_at, now), runs_left(job)
    if first >= _start_of(until + timedelta(days=1), schedule):
        return []
    spans = []
    day = first_day = datetime.fromtimestamp(first, schedule.zone).date()
    while day <= until and left > 0:
        origin, offsets = _times_on(day, schedule, first)
        # Hermes runs it at its stored time, and plans the next from there.
        later = offsets[bisect.bisect_right(offsets, first - origin) :]
        stored = [first] if day == first_day else []
        later = later[: int(min(left - len(stored), len(later)))]
        count = len(stored) + len(later)
        left -= count
        if count > MOST_LISTED_A_DAY:
            spans.append(RunSpan(first if stored else origin + later[0], origin + later[-1], count))
        else:
            spans += [RunSpan(at, at, 1) for at in (*stored, *(origin + offset for offset in later))]
        day += timedelta(days=1)
    return spans


def _times_on(day: date, schedule: Schedule, first: float) -> tuple[float, Sequence[float]]:
    """A moment, and the seconds from it to each run of the day."""
    start, end = _start_of(day, schedule), _start_of(day + timedelta(days=1), schedule)
    if schedule.kind == "interval":
        step = max(60, round(60 * schedule.minutes))
        return first, range(math.ceil((start - first) / step) * step, math.ceil(end - first), step)
    if schedule.kind != "cron":
        return start, ()
    seconds = _seconds_of_day(schedule.text)
    if not _comes_on(schedule.text, day, seconds[0]):
        return start, ()
    if end - start == 86400:
        return start, seconds
    midnight = datetime.combine(day, time(), schedule.zone)
    return start, sorted({(midnight + timedelta(seconds=each)).timestamp() - start for each in seconds})


def _start_of(day: date, schedule: Schedule) -> float:
    return datetime.combine(day, time(), schedule.zone).timestamp()


def _comes_on(expression: str, day: date, first_second: int) -> bool:
    fields = expression.split()
    if fields[2:] == ["*", "*", "*"]:
        return True
    if len(fields) > 5:
        expression = " ".join(fields[:5])
    return gives(expression, datetime.combine(day, time()) + timedelta(seconds=first_second))


@lru_cache(maxsize=1024)
def _seconds_of_day(expression: str) -> tuple[int, ...]:
    minutes: Sequence[int]
    hours: Sequence[int]
    if PLAIN.fullmatch(expression):
        minute, hour = expression.split()[:2]
        minutes, hours = _plain_values(minute, 60), _plain_values(hour, 24)
    else:
        fields = fields_of(expression)
        minutes, hours = fields.minutes or range(60), fields.hours or range(24)
    return tuple(sorted(3600 * hour + 60 * minute for hour in hours for minute in minutes))


def _plain_values(field: str, end: int) -> Sequence[int]:
    return range(0, end, int(field[2:] or 1)) if field[0] == "*" else [int(field)]
