"""Days and times in plain words, such as `every weekday at 9am` or `mon,fri 07:30, 18:30`, as a cron expression."""

import re
from itertools import groupby

from engine.errors import InvalidInput
from engine.home.crons.cron_expression import DAYS, number_of

_DAY_GROUPS = {
    **dict.fromkeys(("day", "daily", "everyday"), "*"),
    **dict.fromkeys(("weekday", "weekdays"), "1-5"),
    **dict.fromkeys(("weekend", "weekends"), "0,6"),
}
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_OTHER_DAY_NAMES = (
    *("su so sonntag", "mo montag", "tu di dienstag", "we mi mittwoch", "th do donnerstag", "fr freitag"),
    "sa samstag sonnabend",
)
_GERMAN = {
    word: english
    for english, words in {
        "every": "alle jede jeden jedes jeder",
        "every minute": "minuetlich",
        "minutes": "minuten",
        "hours": "stunde stunden std",
        "day": "tag",
        "days": "tage tagen",
        "weeks": "woche wochen",
        "hourly": "stuendlich stundlich",
        "daily": "taeglich taglich",
        "weekly": "woechentlich",
        "monthly": "monatlich",
        "yearly": "jaehrlich",
        "weekdays": "werktag werktags werktage werktagen wochentag wochentags wochentage wochentagen workdays",
        "weekends": "wochenende wochenenden wochenends",
        "noon": "mittag mittags",
        "midnight": "mitternacht",
        "at": "um",
        "and": "und",
        "": "uhr",
    }.items()
    for word in words.split()
}
_DAYS_THEN_TIMES = re.compile(r"(?:every )?([a-z ,-]+?)(?:[ ,]+at)?(?:[ ,]+((?:\d|noon|mid).*))?")


def in_english(text: str) -> str:
    """A schedule in lower case, with its German words and two-letter days as the English ones."""
    text = re.sub(r"\b(mo|di|mi|do|fr|sa|so)\.", r"\1", text.translate(_UMLAUTS))
    text = re.sub(r"(?<![\d.:])(\d{1,2})\.(\d\d)(?![\d.])", r"\1:\2", text)
    text = " ".join(re.sub(r"[a-z]+", _english_word, text).split())
    return re.sub(r"(?<=[a-z]) (?:bis|to|-) (?=[a-z])", "-", text)


def _english_word(found: re.Match[str]) -> str:
    word = found[0]
    if word in ("am", "an") and not re.search(r"\d ?$", found.string[: found.start()]):
        return ""
    days = (day for day, names in zip(DAYS, _OTHER_DAY_NAMES, strict=True) if word.removesuffix("s") in names.split())
    return _GERMAN.get(word, next(days, word))


def expressions_of_words(text: str) -> list[str]:
    """The cron expressions for days and times in words: one, unless the times differ in both hour and minute.

    `text` is in lower case, with single spaces. Empty if it does not start with days.
    """
    parts = _DAYS_THEN_TIMES.fullmatch(text)
    if not parts or not (weekdays := _weekdays(parts[1])):
        return []
    if not parts[2]:
        raise InvalidInput(f"{text} names no time of day. Write it as `{parts[1]} at 09:00`.")
    words = re.split(r",| and |(?<=:\d\d) (?=\d)", parts[2])
    times = sorted({_time_of_day(word) for word in words if word.strip()})
    hours_by_minutes: dict[str, list[str]] = {}
    for hour, of_hour in groupby(times, key=lambda time: time[0]):
        hours_by_minutes.setdefault(",".join(str(minute) for _, minute in of_hour), []).append(str(hour))
    return [f"{minutes} {','.join(hours)} * * {weekdays}" for minutes, hours in hours_by_minutes.items()]


def expression_of_words(text: str) -> str | None:
    """As `expressions_of_words`, for one job."""
    expressions = expressions_of_words(text)
    if len(expressions) > 1:
        raise InvalidInput(
            "One job can't run at just those times: Hermes would run it at each of those minutes in each of those "
            "hours. Give the times the same minutes, or make a job for each."
        )
    return expressions[0] if expressions else None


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
