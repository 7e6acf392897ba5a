"""A job's schedule: in words, as the text that Hermes is given, and as its next times."""

import os
import re
import time
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.source import HermesFeature
from engine.errors import ClewError, InvalidInput
from engine.home.config import config_in_effect
from engine.home.crons.cron_expression import EQUAL_ENDS, fault_of, fields_of, in_words, next_time, with_numbers
from engine.home.crons.schedule_text import expression_of_words, expressions_of_words, in_english
from engine.home.crons.schedule_warnings import warnings_of
from engine.home.env_file import read_env
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import moment_of, text_of
from engine.home.profiles import Home

EXAMPLES = "`every 30m`, `weekdays at 9am`, a cron expression such as `0 9 * * 1-5`, `in 2h`, or `2030-01-31 09:00`"
_UNITS = {"week": 10080, "day": 1440, "hour": 60, "minute": 1}
_SPAN = re.compile(r"(every |in |)(\d{0,12}) ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)")
_LONGEST_MINUTES = 500 * 366 * 1440
_LONGEST_TEXT = 1000
_SHORTHANDS = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_PLAIN_WORDS = HermesFeature("cron/jobs.py", "_natural_every_to_cron")
_WALL_CLOCK = HermesFeature("cron/jobs.py", "fold=fold")


class ScheduleRules(Struct, frozen=True):
    """Where Hermes releases differ on schedules. The defaults are those of 0.22."""

    bare_span_repeats: bool = True
    """`30m` is every 30 minutes, and not once in 30 minutes."""
    takes_letters: bool = True
    """A cron expression may have L for the last day."""
    by_wall_clock: bool = True
    """Across a clock change, cron times follow the clock and intervals follow real time."""


_NEWEST_RULES = ScheduleRules()
_names_own_zone = False


class Schedule(Struct, frozen=True):
    kind: str
    """cron, interval, once, or unknown."""
    text: str
    minutes: float = 0
    run_at: float = 0
    zone: tzinfo | None = None
    """Hermes' time zone. None is this machine's."""
    rules: ScheduleRules = _NEWEST_RULES
    assumed: str = ""
    """How a typed text was taken, where it could be taken in two ways."""

    @property
    def words(self) -> str:
        if self.kind == "interval":
            unit, size = next((pair for pair in _UNITS.items() if self.minutes % pair[1] == 0), ("minute", 1))
            return f"Every {unit}" if self.minutes == size else f"Every {self.minutes / size:g} {unit}s"
        if self.kind == "once":
            return f"Once, {date_in_words(self.run_at, self.zone)}"
        return in_words(self.text) if self.kind == "cron" else self.text or "No schedule"

    @property
    def warnings(self) -> list[str]:
        """Where it probably does not mean what was meant."""
        of_expression = warnings_of(self.text) if self.kind == "cron" else ()
        return [warning for warning in (self.assumed, *of_expression) if warning]

    @property
    def fault(self) -> str:
        """Why Hermes can't read a cron expression, or that it never comes. Empty for any other schedule."""
        return fault_of(self.text) if self.kind == "cron" else ""

    def upcoming(self, count: int, after: float | None = None) -> list[float]:
        """The times at which Hermes will run it. Raises InvalidInput for an expression that Hermes can't read."""
        times: list[float] = []
        moment: float | None = time.time() if after is None else after
        while moment is not None and len(times) < count:
            if (moment := self._after(moment)) is not None:
                times.append(moment)
        return times

    def _after(self, moment: float) -> float | None:
        if self.kind == "cron":
            return next_time(self.text, moment, self.zone, self.rules.by_wall_clock)
        if self.kind != "interval":
            return self.run_at if self.run_at > moment else None
        if self.rules.by_wall_clock or self.zone is None:
            return moment + 60 * self.minutes
        return (datetime.fromtimestamp(moment, self.zone) + timedelta(minutes=self.minutes)).timestamp()


def name_own_zone() -> None:
    """From now on, dates name this machine's time zone too. For an engine whose user is at another machine."""
    global _names_own_zone
    _names_own_zone = True


def date_in_words(moment: float, zone: tzinfo | None = None) -> str:
    date = datetime.fromtimestamp(moment, zone)
    if zone is None and _names_own_zone:
        date = date.astimezone()
    return f"{date:%a} {date.day} {date:%b %Y, %H:%M} {date.tzname() or ''}".rstrip()


def schedule_rules(home: Home) -> ScheduleRules:
    hermes = installed_hermes(home)
    takes_words = hermes.has(_PLAIN_WORDS)
    return ScheduleRules(takes_words, takes_words, hermes.has(_WALL_CLOCK))


def zone_of(home: Home, config: dict[str, Any] | None = None) -> tzinfo | None:
    """The time zone of Hermes' gateway: config.yaml's, else HERMES_TIMEZONE. For an unknown one, this machine's."""
    name = (config or config_in_effect(home.config_file)).get("timezone")
    with suppress(ClewError, OSError, ValueError, KeyError):
        if not (isinstance(name, str) and name.strip()):
            name = read_env(home.path).get("HERMES_TIMEZONE", os.environ.get("HERMES_TIMEZONE", ""))
        return ZoneInfo(name.strip()) if name.strip() else None
    return None


def schedule_for(home: Home, typed: str, may_have_passed: bool = False) -> Schedule:
    """What was typed, in this home's time zone and by the rules of its Hermes."""
    if may_have_passed and (schedule := _parse(typed, zone_of(home), schedule_rules(home))).kind == "once":
        return schedule
    return parse_schedule(typed, zone_of(home), schedule_rules(home))


def repeating_schedules(home: Home, typed: str) -> list[Schedule]:
    """What was typed for a trigger, as one schedule for each job that it takes."""
    return parse_repeating(typed, zone_of(home), schedule_rules(home))


def parse_repeating(typed: str, zone: tzinfo | None, rules: ScheduleRules) -> list[Schedule]:
    rules = replace(rules, bare_span_repeats=True)
    english = in_english(typed.lower()) if len(typed) <= _LONGEST_TEXT else ""
    texts = [] if english in _SHORTHANDS else expressions_of_words(english)
    schedules = [replace(parse_schedule(text, zone, rules), assumed="") for text in texts or [typed]]
    if schedules[0].kind == "once":
        raise InvalidInput(f"A trigger repeats, and {typed.strip()} comes once. For that, schedule the flow instead.")
    return schedules


def parse_schedule(typed: str, zone: tzinfo | None = None, rules: ScheduleRules = _NEWEST_RULES) -> Schedule:
    """Parse a typed schedule that is to be saved. Raises unless it has a next time."""
    schedule = _parse(typed, zone, rules)
    if schedule.kind == "cron" and (ends := EQUAL_ENDS.search(schedule.text)):
        assumed = f"Hermes would read {ends[0]} as any value, so it is saved as {ends[1]}."
        schedule = replace(schedule, text=EQUAL_ENDS.sub(r"\1", schedule.text), assumed=assumed)
    if not schedule.upcoming(1):
        raise InvalidInput(f"{typed.strip()} {'is in the past' if schedule.kind == 'once' else 'never comes'}.")
    return schedule


def stored_schedule(stored: Any, zone: tzinfo | None = None, rules: ScheduleRules = _NEWEST_RULES) -> Schedule:
    """Read the schedule that a job holds, whatever it is. What makes no sense is of the kind `unknown`."""
    if not isinstance(stored, dict):
        with suppress(InvalidInput):
            return replace(_parse(text_of(stored), zone, rules), assumed="")
        return Schedule("unknown", text_of(stored)[:200])
    kind, minutes = stored.get("kind"), stored.get("minutes")
    if kind == "cron" and stored.get("expr"):
        return Schedule("cron", text_of(stored["expr"])[:_LONGEST_TEXT], zone=zone, rules=rules)
    if kind == "interval" and isinstance(minutes, int | float) and 0 < minutes <= _LONGEST_MINUTES:
        return Schedule("interval", f"every {minutes:.0f}m", minutes, zone=zone, rules=rules)
    if kind == "once" and (run_at := moment_of(stored.get("run_at"))):
        return _once(run_at, zone, rules)
    return Schedule("unknown", text_of(stored.get("display"))[:200])


def _parse(typed: str, zone: tzinfo | None, rules: ScheduleRules) -> Schedule:
    if len(typed) > _LONGEST_TEXT:
        raise InvalidInput(f"A schedule has at most {_LONGEST_TEXT:,} characters.")
    text = " ".join(typed.lower().split())
    english = in_english(text)
    if span := _SPAN.fullmatch(english):
        return _of_span(span, zone, rules)
    if re.match(r"\d{4}(?:-\d\d-\d\d|[\dw-]{4,6}t)", text):
        try:
            date = datetime.fromisoformat(text.upper())
            return _once((date if date.tzinfo else date.replace(tzinfo=zone)).timestamp(), zone, rules)
        except (ValueError, OverflowError, OSError):
            raise InvalidInput(f"{text} is no date and time. Write it as 2030-01-31 09:00.") from None
    expression = (
        _SHORTHANDS.get(english.lstrip("@"))
        or expression_of_words(english)
        or with_numbers(re.sub("^cron:? ", "", text))
    )
    if len(expression.split()) < 5 or not re.match(r"[\d*]|r\b", expression):
        raise InvalidInput(f"{typed.strip()[:80]!r} is no schedule. Write {EXAMPLES}.")
    fields_of(expression)
    first_five = "".join(expression.split()[:5])
    if sign := re.search(r"[^a-z0-9*,/-]" if rules.takes_letters else r"[^0-9*,/-]", first_five):
        raise InvalidInput(f"This Hermes takes no {sign[0].upper()} in a cron expression.")
    return Schedule("cron", expression.upper(), zone=zone, rules=rules)


def _of_span(span: re.Match[str], zone: tzinfo | None, rules: ScheduleRules) -> Schedule:
    text, (lead, count, unit) = span[0], span.groups()
    minutes = int(count or 1) * next(size for name, size in _UNITS.items() if name[0] == unit[0])
    if not 0 < minutes <= _LONGEST_MINUTES:
        raise InvalidInput(f"{text} is not between one minute and 500 years.")
    if lead == "every " or (not lead and rules.bare_span_repeats):
        assumed = "" if lead else f"{text} repeats. For just once, write `in {text}`."
        return Schedule("interval", f"every {minutes}m", minutes, zone=zone, rules=rules, assumed=assumed)
    assumed = "" if lead else f"{text} runs just once on this Hermes. To repeat it, write `every {text}`."
    return replace(_once(int(time.time()) + 60 * minutes, zone, rules), assumed=assumed)


def _once(run_at: float, zone: tzinfo | None, rules: ScheduleRules) -> Schedule:
    text = datetime.fromtimestamp(run_at).astimezone(zone).isoformat(timespec="seconds")
    return Schedule("once", text, run_at=run_at, zone=zone, rules=rules)
