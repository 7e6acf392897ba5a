"""Reads a typed schedule on this machine, by the terms of a home, so that typing one makes no call."""

from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from engine.api.crons.timing import SchedulePreview, ScheduleTerms, preview_by, schedule_terms

__all__ = ["ScheduleTerms", "schedule_terms"]


def preview(terms: ScheduleTerms, when: str, for_trigger: bool = False) -> SchedulePreview:
    """As `crons.preview_schedule`. Raises InvalidInput, with the cause, for a bad one."""
    return preview_by(when, _zone(terms), terms.rules, for_trigger)


def _zone(terms: ScheduleTerms) -> tzinfo | None:
    # This machine may not know a zone that the other does.
    with suppress(ValueError, KeyError, OSError):
        return ZoneInfo(terms.zone)
    return timezone(timedelta(seconds=terms.utc_offset_s))
