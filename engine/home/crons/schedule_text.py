"""Days and times in plain words, such as `every weekday at 9am` or `mon,fri 07:30, 18:30`, as a cron expression."""

import re

from engine.errors import InvalidInput
from engine.home.crons.cron_expression import DAYS, number_of

_DAY_GROUPS = {
    **dict.fromkeys(("day", "daily", "everyday"), "*"),
    **dict.fromkeys(("weekday", "weekdays"), "1-5"),
    **dict.fromkeys(("weekend", "weekends"), "0,6"),
}
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_DAYS_THEN_TIMES = re.compile(r"(?:every )?([a-z ,-]+?)(?:[ ,]+at)?(?:[ ,]+((?:\d|noon|mid).*))?")


def expression_of_words(text: str) -> str | None:
    """The cron expression for days and times in words.

    `text` is in lower case, with single spaces. None if it does not start with days.
    """
    parts = _DAYS_THEN_TIMES.fullmatch(text)
    if not parts or not (weekdays := _weekdays(parts[1])):
        return None
    if not parts[2]:
        raise InvalidInput(f"{text} names no time of day. Write it as `{parts[1]} at 09:00`.")
    times = {_time_of_day(word) for word in re.split(r",| and ", parts[2]) if word.strip()}
    hours, minutes = sorted({hour for hour, _ in times}), sorted({minute for _, minute in times})
    if len(hours) * len(minutes) != len(times):
        raise InvalidInput(
            f"One job can't run at just {parts[2]}: Hermes would run it at each of those minutes in each of those "
            "hours. Give the times the same minutes, or make a job for each."
        )
    return f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * {weekdays}"


def _weekdays(text: str) -> str | None:
    words = [word for word in re.split("[ ,]+", text) if word not in ("", "and")]
    if len(words) == 1 and words[0] in _DAY_GROUPS:
        return _DAY_GROUPS[words[0]]
    parts = []
    for word in words:
        ends = [number_of(name.removesuffix("s"), DAYS) for name in word.split("-", 1)]
        if None in ends:
            return None
        parts.append("-".join(map(str, dict.fromkeys(ends))))
    return ",".join(dict.fromkeys(parts))


def _time_of_day(word: str) -> tuple[int, int]:
    """The hour and the minute."""
    joined = word.replace(" ", "")
    if clock := re.fullmatch(r"(\d{1,2})(?::(\d\d))?(am|pm)?", _NAMED_TIMES.get(joined, joined)):
        hour, minute, half = int(clock[1]), int(clock[2] or 0), clock[3]
        if minute < 60 and (1 <= hour <= 12 if half else hour < 24):
            return (hour % 12 + (12 if half == "pm" else 0) if half else hour), minute
    raise InvalidInput(f"{word.strip()} is no time of day. Write it as 09:00 or 9am.")
