"""Notices a cron job whose agent makes the same tool calls run after run."""

from itertools import takewhile
from typing import Any

from msgspec import Struct

from engine.errors import NotFound
from engine.home.profiles import Home
from engine.home.state_db import reading
from engine.learning.chats import starting_with
from engine.learning.transcript import ChatTranscript, transcript_of

LOOKED_AT = 10
AT_LEAST = 2


class Repeats(Struct, frozen=True):
    """Runs of one job that made the same calls."""

    runs: list[str]
    """The ids of the latest runs, newest first, that all made these calls."""
    calls: list[tuple[str, dict[str, Any]]]


def find_repeats(home: Home, job_id: str) -> Repeats | None:
    try:
        with reading(home) as db:
            chats = [chat for chat in starting_with(db, f"cron_{job_id}_", LOOKED_AT) if chat.job_id == job_id]
            transcripts = (transcript_of(db, home, chat) for chat in chats)
            # A run that is going on now has not made all of its calls.
            ended = (
                transcript
                for transcript in transcripts
                if all(call.outcome != "unfinished" for call in transcript.calls)
            )
            latest = next(ended, None)
            if latest is None or not (calls := _calls(latest)):
                return None
            alike = [latest, *takewhile(lambda transcript: _calls(transcript) == calls, ended)]
    except NotFound:
        return None
    return Repeats([transcript.chat.id for transcript in alike], calls) if len(alike) >= AT_LEAST else None


def _calls(transcript: ChatTranscript) -> list[tuple[str, dict[str, Any]]]:
    kept = [transcript.calls[number] for number in transcript.suggested]
    return [] if any(call.inexact for call in kept) else [(call.tool, call.args) for call in kept]
