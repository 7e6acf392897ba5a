"""Past chats and cron runs, and the tool calls that they made: what routines are made from."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.bridge.cancellation import Cancellation
from engine.learning.chats import PAGE, ChatKind, ChatPage, PastChat, list_chats
from engine.learning.transcript import CallOutcome, ChatVersion, read_transcript
from engine.nodes.steps.checkpoints import Checkpoint, default_checkpoint
from engine.nodes.steps.routine import uses_model
from engine.nodes.steps.store import RoutineStore
from engine.routines.words import gist, holds_secret, name_for, short_folder
from engine.storage.redact import redact
from engine.storage.watching import Watched, changes

__all__ = [
    "PAGE",
    "ChatCalls",
    "ChatKind",
    "ChatPage",
    "PastCall",
    "PastChat",
    "PastChatsChanged",
    "calls",
    "search",
]

_REQUEST_SHOWN = 300


class PastCall(Struct, frozen=True):
    """One tool call of a past chat."""

    tool: str
    args: dict[str, Any]
    gist: str
    """The arguments in a line. Always masked."""
    asked: str
    """The start of what the user said, if this is the first call since. Always masked."""
    outcome: CallOutcome
    result: str
    """The start of it."""
    suggested: bool
    """A routine keeps it, unless the user chooses otherwise."""
    inexact: str
    """Why `args` is not what ran."""
    obstacle: str
    """Why it can't be a step at all."""
    holds_secret: bool
    uses_model: bool
    default_checkpoint: Checkpoint


class ChatCalls(Struct, frozen=True):
    """A past chat with its tool calls."""

    chat: PastChat
    version: ChatVersion
    folder: str
    short_folder: str
    """With `~` for the user's home. Always masked."""
    free_name: str
    """A name for a routine that is made from it."""
    calls: list[PastCall]


class PastChatsChanged(Event, frozen=True):
    """Hermes has written to its history."""


@query(masks_itself=True)
def search(context: Context, words: str = "", kind: ChatKind = "all", limit: int = PAGE) -> ChatPage:
    """The chats that hold each of these words, newest first. Their titles are always masked."""
    return list_chats(context.home, words, kind, limit)


@query()
def calls(context: Context, reference: str) -> ChatCalls:
    """The tool calls of one chat: by its id, by the start of its id, or `last`."""
    transcript = read_transcript(context.home, reference)
    taken = {routine.name for routine in context.profile.part(routine_store).listing().routines}
    listed = [
        PastCall(
            tool=call.tool,
            args=call.args,
            gist=gist(call.args),
            asked=redact(call.asked)[:_REQUEST_SHOWN].strip(),
            outcome=call.outcome,
            result=call.result,
            suggested=call.suggested,
            inexact=call.inexact,
            obstacle=call.obstacle,
            holds_secret=holds_secret(call.args),
            uses_model=uses_model(call.tool),
            default_checkpoint=default_checkpoint(call.tool),
        )
        for call in transcript.calls
    ]
    return ChatCalls(
        chat=transcript.chat,
        version=transcript.version_at(len(listed)),
        folder=transcript.folder,
        short_folder=redact(short_folder(transcript.folder)),
        free_name=name_for(transcript.chat.title, taken),
        calls=listed,
    )


@watches(PastChatsChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[PastChatsChanged]:
    files = [profile.home.path / "state.db", profile.home.path / "state.db-wal"]
    for _ in changes(lambda: Watched(files), stop.wait):
        yield PastChatsChanged()


def routine_store(profile: OpenProfile) -> RoutineStore:
    """The profile's one store, which remembers the files that it has read."""
    return RoutineStore(profile.home.data_dir)
