"""The panel of the week ahead."""

import math
from collections import Counter
from datetime import date, datetime, timedelta
from functools import partial

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined, Found
from app.pages.overview.panel import Panel
from app.text.words import count
from engine.api.overview import PlannedRuns
from widgets.dashboard.week_calendar import CalendarDay, CalendarEntry, WeekCalendar
from widgets.item_list import ListItem

_DAYS = 7
# No calendar is high enough for more, and a day can have thousands.
_MOST_DRAWN = 30


class WeekPanel(Panel):
    def __init__(self, acts: OverviewActs) -> None:
        self.calendar = WeekCalendar("The week ahead")
        super().__init__("The week ahead", "calendar-blank", self.calendar)
        self._acts, self._homes = acts, Combined(())
        self._days: list[list[Found[PlannedRuns]]] = []
        self.calendar.entry_chosen.connect(lambda day, place: self._open(self._days[day][place]))
        self.calendar.day_chosen.connect(self._pick)

    def show_homes(self, homes: Combined) -> None:
        today = date.fromtimestamp(homes.now)
        dates = [today + timedelta(days) for days in range(_DAYS)]
        self._homes, self._days = homes, [[] for _ in dates]
        for found in homes.each(lambda report: report.week):
            # Runs of one day in another zone may reach into two of ours.
            if (day := (date.fromtimestamp((found.item.at + found.item.until) / 2) - today).days) < _DAYS:
                self._days[max(0, day)].append(found)
        days, runs, with_agent = [], 0, 0
        often = Counter((found.home, found.item.subject) for planned in self._days for found in planned)
        for when, planned in zip(dates, self._days, strict=True):
            # Where not all have room, what sets a day apart comes before what happens every day.
            planned.sort(
                key=lambda found: (found.item.count > 1, often[found.home, found.item.subject] > 2, found.item.at)
            )
            total = sum(found.item.count for found in planned)
            runs += total
            with_agent += sum(found.item.count for found in planned if found.item.has_agent)
            name, entries = "Today" if when == today else f"{when:%a} {when.day}", planned[:_MOST_DRAWN]
            days.append(
                CalendarDay(name, count(total, "run") if total else "", [*map(self._entry, entries)], len(planned))
            )
        self.calendar.show_days(days)
        nothing = "Nothing is scheduled. Cron jobs and scheduled flows appear here."
        self.summary.setText(f"{count(runs, 'run')}, {with_agent:,} of them by the agent" if runs else nothing)

    def _entry(self, found: Found[PlannedRuns]) -> CalendarEntry:
        home, planned = found
        time = f"{planned.count}×" if planned.count > 1 else f"{datetime.fromtimestamp(planned.at):%H:%M}"
        notes = (planned.schedule_words, "By the agent" if planned.has_agent else "With no agent turn")
        detail = "\n".join((*notes, "It needs attention") if planned.in_trouble else notes)
        name, tone = self._homes.name_of(home, planned.subject), "accent" if planned.has_agent else "teal"
        return CalendarEntry(
            time, name, detail, tone, math.inf if planned.count > 1 else planned.at, planned.in_trouble
        )

    def _open(self, found: Found[PlannedRuns]) -> None:
        self._acts.open(found.home, found.item.subject)

    def _pick(self, day: int) -> None:
        choices = {}
        for place, found in enumerate(sorted(self._days[day], key=lambda found: found.item.at)):
            entry = self._entry(found)
            item = ListItem(str(place), entry.title, found.item.schedule_words, "clock", entry.tone, badge=entry.time)
            choices[item] = partial(self._open, found)
        self._acts.pick("runs of this day", choices)
