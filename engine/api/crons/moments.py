"""`Moment`: a timestamp with its date in words. Only the engine knows the zone of Hermes' clock."""

from datetime import tzinfo

from msgspec import Struct

from engine.home.crons.schedule import date_in_words


class Moment(Struct, frozen=True):
    at: float
    """In epoch seconds."""
    words: str
    """The date and time on Hermes' clock."""


def moment(at: float, zone: tzinfo | None) -> Moment:
    return Moment(at, date_in_words(at, zone))
