"""Makes routines from a chat or from Taskreel's, deletes them, and restores them."""

from pathlib import Path

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.routines.service import find_routine, service_of
from engine.errors import Conflict, InvalidInput, Refused
from engine.importers.taskreel import ImportedRoutine, import_routines
from engine.learning.transcript import ChatTranscript, ChatVersion, chat_waiting_for, read_transcript
from engine.nodes.steps.checkpoints import Checkpoint
from engine.routines.details import RoutineDetails, details_of
from engine.storage.files import utc_stamp

_TOOLS_NAMED = 100

CheckpointChoice = dict[int, Checkpoint] | list[Checkpoint | None] | None
"""By the number of the call, or one for each call that is kept. The rest get their tool's default."""


class LeftOutCall(Struct, frozen=True):
    """A call of the chat that did not become a step."""

    number: int
    tool: str
    cause: str


class SavedRoutine(Struct, frozen=True):
    """A new routine, and what there is to say about its chat."""

    details: RoutineDetails
    left_out: list[LeftOutCall]
    """Empty if the calls to keep were given."""
    chat_note: str


class DeletedRoutine(Struct, frozen=True):
    """A routine in the trash."""

    id: str
    """In the trash."""
    name: str
    steps: int
    deleted_at: str


@command()
def save(
    context: Context,
    name: str,
    chat: str = "",
    calls: list[int] | None = None,
    checkpoints: CheckpointChoice = None,
    overwrite: bool = False,
    seen: ChatVersion | None = None,
) -> SavedRoutine:
    """Keep a chat's tool calls as a routine: these `calls`, or else those that succeeded.

    An agent can save only its own chat, and need not name it. `seen` is the chat as it was when the calls were picked.
    """
    transcript = _own_chat(context, chat, name) if context.actor.is_agent else read_transcript(context.home, chat)
    if seen and transcript.version_at(seen.calls) != seen:
        raise Conflict("The chat has changed since you opened it. Open it again, and tick the calls to keep.")
    kept = transcript.suggested if calls is None else calls
    routine = service_of(context).save(name, transcript, kept, _by_call(checkpoints, transcript, kept), overwrite)
    left_out = [
        LeftOutCall(number, call.tool, call.obstacle or call.outcome)
        for number, call in enumerate(transcript.calls)
        if calls is None and not call.suggested
    ]
    return SavedRoutine(details_of(context.workspace, routine), left_out, transcript.note)


@command()
def import_taskreel(
    context: Context, database: str | None = None, content: bytes | None = None
) -> list[ImportedRoutine]:
    """Copy Taskreel's routines: this home's, or another data.db's. One of another machine comes as `content`."""
    if content is not None:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="clew-") as folder:
            (copy := Path(folder) / "data.db").write_bytes(content)
            return import_routines(context.home, service_of(context).store, copy, database or "")
    return import_routines(context.home, service_of(context).store, Path(database) if database else None)


@command()
def delete(context: Context, reference: str) -> str:
    """Move a routine to the trash, and give its name."""
    routine = find_routine(context, reference)
    service_of(context).delete(routine)
    return routine.name


@query()
def trash(context: Context) -> list[DeletedRoutine]:
    """The routines that were deleted or replaced, the last one first."""
    return [
        DeletedRoutine(entry.id, entry.routine.name, len(entry.routine.steps), utc_stamp(entry.deleted_at))
        for entry in service_of(context).store.trashed()
    ]


@command()
def restore(context: Context, reference: str) -> RoutineDetails:
    """Bring one back, by its name or its id in the trash. Its blocked tools wait for a review."""
    return details_of(context.workspace, service_of(context).restore(reference))


def _own_chat(context: Context, reference: str, name: str) -> ChatTranscript:
    """The chat in which the agent works. Hermes tells which that is, and never the model."""
    own = context.actor.chat or chat_waiting_for(context.home, "save_routine", name)
    if reference.lower() != "last" and not own.startswith(reference):
        raise Refused("An agent can save only its own chat. Ask the user to save that one, on Clew's Routines page.")
    return read_transcript(context.home, own)


def _by_call(checkpoints: CheckpointChoice, transcript: ChatTranscript, kept: list[int]) -> dict[int, Checkpoint]:
    if not checkpoints:
        return {}
    if isinstance(checkpoints, dict):
        if stray := checkpoints.keys() - kept:
            raise InvalidInput(f"--checkpoint names call {min(stray)}, which is not among those kept.")
        return checkpoints
    if len(checkpoints) != len(kept):
        tools = ", ".join(transcript.calls[number].tool for number in transcript.suggested[:_TOOLS_NAMED])
        raise InvalidInput(f"Give one checkpoint for each of the {len(kept)} calls that succeeded ({tools}), or none.")
    return {number: given for number, given in zip(kept, checkpoints, strict=True) if given}
