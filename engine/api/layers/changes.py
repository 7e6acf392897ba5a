"""Preparing, resolving and publishing candidates, and the other changes to a layer.

With a `request_id`, a change that is asked for twice is made once and answered alike.
"""

from functools import partial

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.layers.permission import refuse_agents
from engine.errors import Refused
from engine.layers.answers import (
    DiscardedCandidate,
    ForgottenLayer,
    MadeCheckpoint,
    PreferredCopy,
    PreparedCandidate,
    PublishedCopy,
)
from engine.layers.candidates import Take
from engine.layers.layers import Layers
from engine.layers.reports import Reports
from engine.layers.trees import MAX_FILE_BYTES
from engine.storage.redact import MASK

__all__ = ["MAX_FILE_BYTES", "DiscardedCandidate", "ForgottenLayer", "PreparedCandidate", "PublishedCopy", "Take"]


@command()
def derive(context: Context, source: str, label: str | None = None, request_id: str = "") -> PreparedCandidate:
    """Prepare a writable copy of a skill, as a new layer."""
    return Layers(context.home, request_id).derive(source, label)


@command()
def move_edit(context: Context, source: str, label: str | None = None, request_id: str = "") -> PreparedCandidate:
    """Prepare a new layer that holds the user's edit to a bundled skill."""
    from engine.layers.edited import originals

    return Layers(context.home, request_id).move_edit(source, label, partial(originals, context.home))


@command()
def restore_source(context: Context, layer: str) -> str:
    """Once a moved edit is published, put the shipped skill back. Gives its name."""
    from engine.layers import edited

    refuse_agents(context)
    return edited.restore_source(context.home, layer)


@command()
def checkpoint(context: Context, layer: str, note: str = "", request_id: str = "") -> MadeCheckpoint:
    """Keep the preferred copy as it is now, to roll back to."""
    return Layers(context.home, request_id).checkpoint(layer, note)


@command()
def refresh(context: Context, layer: str, request_id: str = "", carry_on: bool = False) -> PreparedCandidate:
    """Prepare a merge of the copy and its source. `carry_on` takes over the resolutions of one that is under way."""
    layers = Layers(context.home, request_id)
    if carry_on and (begun := [each for each in layers.store.find(layer).current_candidates if each.kind == "refresh"]):
        return layers.prepare_again(begun[-1].id)
    return layers.refresh(layer)


@command()
def roll_back(context: Context, layer: str, point: str, request_id: str = "") -> PreparedCandidate:
    """Prepare a copy as it was at a checkpoint, or as an export was published."""
    return Layers(context.home, request_id).rollback(layer, point)


@command()
def prepare_again(context: Context, candidate_id: str, request_id: str = "") -> PreparedCandidate:
    """Replace a stale candidate, keeping the resolutions that still apply."""
    return Layers(context.home, request_id).prepare_again(candidate_id)


@command()
def resolve(
    context: Context,
    candidate_id: str,
    revision: int,
    path: str,
    take: Take,
    content: bytes = b"",
    conflict: int | None = None,
    request_id: str = "",
) -> PreparedCandidate:
    """Decide a whole file, or one of its conflicts, counted from 1. `content` is a replacement."""
    may_be_masked = context.actor.masking_in_force != "none" and MASK.encode() in content
    if may_be_masked and Reports(context.home).review(candidate_id).holds_secret(path):
        raise Refused(f"The replacement has {MASK} where {path} has a secret, which would be lost. Put its value back.")
    return Layers(context.home, request_id).resolve(candidate_id, revision, path, take, content, conflict)


@command()
def publish(
    context: Context, candidate_id: str, revision: int, review_hash: str, request_id: str = ""
) -> PublishedCopy:
    """Make exactly the reviewed revision of a candidate a new skill."""
    refuse_agents(context)
    return Layers(context.home, request_id).publish(candidate_id, revision, review_hash)


@command()
def prefer(context: Context, layer: str, export: str, request_id: str = "") -> PreferredCopy:
    """Make another export the copy that is checkpointed and refreshed."""
    return Layers(context.home, request_id).prefer(layer, export)


@command()
def discard(context: Context, candidate_id: str, request_id: str = "") -> DiscardedCandidate:
    """Move a candidate and its resolutions to the trash."""
    return Layers(context.home, request_id).discard(candidate_id)


@command()
def forget(context: Context, layer: str, request_id: str = "") -> ForgottenLayer:
    """Move a layer and its checkpoints to the trash. Its exports stay, as ordinary skills."""
    refuse_agents(context)
    return Layers(context.home, request_id).forget(layer)


@command()
def recover(context: Context) -> list[str]:
    """Settle an interrupted publishing, and say what was done."""
    return Layers(context.home).recover()


@query()
def recover_if_allowed(context: Context) -> list[str]:
    """Recover before a look. It does nothing for a read-only actor, or in a home that can only be read."""
    try:
        return [] if context.actor.read_only else recover.within(context)
    except PermissionError:
        return []
