"""A cron job's schedule: previewing one, changing it, and those that it had before."""

import os
from datetime import datetime, timedelta, tzinfo

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.crons.finding import editor_of, listed_job, stored_job
from engine.api.crons.moments import Moment, moment
from engine.errors import Conflict
from engine.home.crons.jobs import Job
from engine.home.crons.schedule import (
    ScheduleRules,
    parse_repeating,
    parse_schedule,
    schedule_rules,
    stored_schedule,
    zone_of,
)

_PREVIEWED = 5


class SchedulePreview(Struct, frozen=True):
    text: str
    """As Hermes is given it."""
    words: str
    warnings: list[str]
    """Where it probably does not mean what was meant."""
    upcoming: list[Moment]
    """The next five times, or as many as there are."""


class ScheduleTerms(Struct, frozen=True):
    """How a home's Hermes reads schedules."""

    zone: str
    """The name of its time zone. Where that is empty or unknown, the offset counts."""
    utc_offset_s: float
    rules: ScheduleRules


class Rescheduled(Struct, frozen=True):
    id: str
    schedule: SchedulePreview


class PastSchedule(Struct, frozen=True):
    text: str
    words: str
    replaced_at: str


class ScheduleChanged(Conflict):
    """The job's schedule is no longer the one that the change started from. It is now this one."""

    text: str
    words: str

    def __init__(self, job: Job) -> None:
        super().__init__(f"The schedule of {job.name} has changed since. Nothing was written.")
        self.text, self.words = job.schedule.text, job.schedule.words


@query()
def preview_schedule(context: Context, when: str, for_trigger: bool = False) -> SchedulePreview:
    """What this home's Hermes would make of a typed schedule. Raises InvalidInput, with the cause, for a bad one.

    A trigger's must repeat, and may take several jobs.
    """
    return preview_by(when, zone_of(context.home), schedule_rules(context.home), for_trigger)


@query()
def schedule_terms(context: Context) -> ScheduleTerms:
    """What `typed_schedules.preview` needs to read schedules as this home's Hermes does."""
    zone = zone_of(context.home)
    offset = datetime.now().astimezone(zone).utcoffset() or timedelta()
    own = os.environ.get("TZ", os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2]).removeprefix(":")
    return ScheduleTerms(str(zone) if zone else own, offset.total_seconds(), schedule_rules(context.home))


def preview_by(when: str, zone: tzinfo | None, rules: ScheduleRules, for_trigger: bool) -> SchedulePreview:
    schedules = parse_repeating(when, zone, rules) if for_trigger else [parse_schedule(when, zone, rules)]
    times = sorted(at for schedule in schedules for at in schedule.upcoming(_PREVIEWED))
    return SchedulePreview(
        "; ".join(schedule.text for schedule in schedules),
        "; ".join(schedule.words for schedule in schedules),
        [warning for schedule in schedules for warning in schedule.warnings],
        [moment(at, schedules[0].zone) for at in times[:_PREVIEWED]],
    )


@query()
def preview_reschedule(context: Context, job: str, when: str) -> Rescheduled:
    """What `reschedule` would give. Nothing is saved."""
    return Rescheduled(listed_job(context, job).id, preview_schedule.within(context, when))


@command()
def reschedule(context: Context, job: str, when: str, expected: str | None = None) -> Rescheduled:
    """Give a job another schedule. Raises ScheduleChanged if its present one is not the `expected` text."""
    found, preview = stored_job(context, job), preview_schedule.within(context, when)
    if expected not in (None, found.schedule.text):
        raise ScheduleChanged(found)
    try:
        editor_of(context).reschedule(found, preview.text)
    except Conflict:
        raise ScheduleChanged(stored_job(context, found.id)) from None
    return Rescheduled(found.id, preview)


@query()
def past_schedules(context: Context, job: str) -> list[PastSchedule]:
    """The schedules that a job had before, newest first."""
    from engine.home.crons.editing import JobText

    zone = zone_of(context.home)
    return [
        PastSchedule(version.content, stored_schedule(version.content, zone).words, version.saved_at)
        for version in JobText(editor_of(context), listed_job(context, job).id, "schedule").history()
        if version.content
    ]
