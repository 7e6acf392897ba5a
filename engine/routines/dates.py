"""Finds the dates in a chat that came from its clock, and not from the user."""

import re
from datetime import date, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from engine.flow.expressions.scope import RunClock
from engine.flow.step_dates import dates_among
from engine.home.profiles import Home

if TYPE_CHECKING:
    from engine.learning.clock_findings import DaySpelling

_MAY_HOLD_A_DATE = re.compile(r"\d{4}|\d[./]\d|\d(?:st|nd|rd|th)|day\b|\b[JFMASOND][a-z]{2}")
_WORDS_READ = 20_000


class ChatCalendar:
    """The days that a model may have meant, by the time and by all that the user has said so far."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._said = ""
        self._known: tuple[date, str, dict[str, DaySpelling]] | None = None

    @cached_property
    def zone(self) -> tzinfo | None:
        from engine.home.crons.schedule import zone_of

        return zone_of(self._home)

    def hear(self, typed: str) -> None:
        if typed:
            self._said = f"{self._said}\n{typed}"[-_WORDS_READ:]

    def days_in(self, text: str, at: float) -> "dict[str, DaySpelling]":
        """By how this text, written at that time, spells them."""
        if not _MAY_HOLD_A_DATE.search(text):
            return {}
        from engine.learning.clock_findings import day_spellings
        from engine.learning.prompt_cues import PromptCues

        now = RunClock(at, lambda: self.zone).now()
        if self._known is None or self._known[:2] != (now.date(), self._said):
            self._known = now.date(), self._said, self._unnamed(day_spellings(now, PromptCues(self._said)))
        spellings = self._known[2]
        return {written: spellings[written] for written in dates_among(spellings, text)}

    def _unnamed(self, spellings: "list[DaySpelling]") -> "dict[str, DaySpelling]":
        """A day, a month or a year that the user named stays, however it is spelled later."""
        said = re.sub(r"\b[a-z]{3,9}\b", lambda word: word[0] if word[0] == "may" else word[0].title(), self._said)
        named = set(dates_among({each.text for each in spellings}, said))
        days = {each.day for each in spellings if each.text in named and each.unit == "day"}
        periods = {(each.unit, each.day.month, each.day.year) for each in spellings if each.text in named}
        weekdays = {each.day for each in spellings if each.text in named and each.unit == "weekday"}
        kept: dict[str, DaySpelling] = {}
        for each in spellings:
            is_named = each.text in named or each.day in days
            if each.unit in ("month", "year"):
                is_named |= (each.unit, each.day.month, each.day.year) in periods
            if not each.is_hinted:
                # "On Friday" and "from January" name a day too, if only by chance the one before.
                is_named |= each.day in weekdays and "weekday" not in each.expression
                is_named |= (
                    each.day.day == 1 and ("month", each.day.month, each.day.year) in periods and each.is_shifted
                )
            if not is_named:
                kept.setdefault(each.text, each)
        return kept
