"""The verbs of `clew layers` that prepare, resolve and publish."""

import argparse
from pathlib import Path, PurePath
from typing import Any

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import answer
from engine.api.layers import changes
from engine.api.layers.changes import MAX_FILE_BYTES, PreparedCandidate, Take
from engine.api.own_files import read_bytes

_SIDES: dict[str, Take] = {"yours": "local", "theirs": "source"}
_WAY_BACK = "It stays in `clew layers trash` for 30 days."


def add_verbs(add: AddVerb) -> None:
    def change(*declaration: Any) -> argparse.ArgumentParser:
        verb = add(*declaration)
        verb.add_argument("--request-id", default="", metavar="ID", help="asked again with this id, it is done once")
        return verb

    for starting in (derive, move_edit):
        change(starting, "source").add_argument("--label", help="the layer's title; else the skill's name")
    change(checkpoint, "layer").add_argument("--note", default="", help="a few words to know it by")
    change(refresh, "layer")
    change(rollback, "layer").add_argument("--checkpoint", required=True, help="a checkpoint's id or an export's name")
    change(prepare_again, "candidate")
    verb = change(resolve, "candidate")
    verb.add_argument("--revision", type=int, required=True, help="the revision that you reviewed")
    verb.add_argument("--path", required=True, help="a file of the candidate")
    verb.add_argument("--conflict", type=int, metavar="N", help="only this conflict of the file, counted from 1")
    how = verb.add_mutually_exclusive_group(required=True)
    how.add_argument("--take", choices=("local", "source", *_SIDES, "both", "delete", "undo"), help="what to keep")
    how.add_argument("--file", type=Path, help="a replacement")
    verb = change(publish, "candidate")
    verb.add_argument("--revision", type=int, required=True, help="the revision that you reviewed")
    verb.add_argument("--review-hash", required=True, metavar="HASH", help="from `clew layers diff`")
    change(prefer, "layer", "export")
    change(discard, "candidate")
    change(forget, "layer")
    change(recover, "operation?")


def derive(options: Options, console: Console) -> None:
    """Prepare a writable copy of a skill."""
    _prepared(console, changes.derive(console.api, options.source, options.label, options.request_id))


def move_edit(options: Options, console: Console) -> None:
    """Prepare a layer that holds your edit to a bundled skill."""
    _prepared(console, changes.move_edit(console.api, options.source, options.label, options.request_id))


def checkpoint(options: Options, console: Console) -> None:
    """Keep the copy as it is now, to roll back to."""
    made = changes.checkpoint(console.api, options.layer, options.note, options.request_id)
    answer(console, made, f"Kept as {made.checkpoint_id}.")


def refresh(options: Options, console: Console) -> None:
    """Prepare a merge of your copy and the source as it is now."""
    _prepared(console, changes.refresh(console.api, options.layer, options.request_id))


def rollback(options: Options, console: Console) -> None:
    """Prepare a copy as it was at a checkpoint."""
    _prepared(console, changes.roll_back(console.api, options.layer, options.checkpoint, options.request_id))


def prepare_again(options: Options, console: Console) -> None:
    """Replace a stale candidate, keeping the resolutions that still apply."""
    _prepared(console, changes.prepare_again(console.api, options.candidate, options.request_id))


def resolve(options: Options, console: Console) -> None:
    """Decide one conflict, or a whole file."""
    take: Take = "replacement" if options.file else _SIDES.get(options.take, options.take)
    content = read_bytes(options.file, MAX_FILE_BYTES) if options.file else b""
    path = PurePath(options.path).as_posix()
    done = changes.resolve(
        console.api, options.candidate, options.revision, path, take, content, options.conflict, options.request_id
    )
    _prepared(console, done)


def publish(options: Options, console: Console) -> None:
    """Make the reviewed candidate a new skill."""
    review_hash = options.review_hash.strip().lower()
    done = changes.publish(console.api, options.candidate, options.revision, review_hash, options.request_id)
    next_step = f"To point crons and webhooks at it: clew layers repoint {done.layer_id}"
    answer(console, done, f"Published {done.name} in {done.path}.\n{next_step}")


def prefer(options: Options, console: Console) -> None:
    """Make another export the copy that is checkpointed and refreshed."""
    answer(
        console,
        changes.prefer(console.api, options.layer, options.export, options.request_id),
        f"{options.export} is now preferred.",
    )


def discard(options: Options, console: Console) -> None:
    """Move a candidate and its resolutions to the trash."""
    answer(console, changes.discard(console.api, options.candidate, options.request_id), f"Discarded. {_WAY_BACK}")


def forget(options: Options, console: Console) -> None:
    """Move a layer and its checkpoints to the trash. Its exports stay, as ordinary skills."""
    answer(
        console,
        changes.forget(console.api, options.layer, options.request_id),
        f"Forgotten. Its exports are still in skills/. {_WAY_BACK}",
    )


def recover(options: Options, console: Console) -> None:
    """Settle an interrupted publishing. Every other verb does this by itself."""
    done = changes.recover(console.api)
    answer(console, {"recovered": done}, "\n".join(done) or "There was nothing to recover.")


def _prepared(console: Console, candidate: PreparedCandidate) -> None:
    lines = [
        f"Candidate {candidate.candidate_id} for {candidate.name}, revision {candidate.revision}.",
        f"Conflicts in: {', '.join(candidate.unresolved)}." if candidate.unresolved else candidate.problem,
        f"To review it: clew layers diff {candidate.candidate_id}",
    ]
    answer(console, candidate, "\n".join(filter(None, lines)))
