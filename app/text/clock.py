"""A time as a clock shows it."""

import time

from app.text.words import engine_time


def clock_time(at: float) -> str:
    """Such as "14:05", with the day if that is not today."""
    local = time.localtime(at)
    return time.strftime("%H:%M" if local[:3] == time.localtime(engine_time())[:3] else "%a %d %b, %H:%M", local)


def time_of_day(at: float) -> str:
    """Such as "14:05"."""
    return time.strftime("%H:%M", time.localtime(at))
