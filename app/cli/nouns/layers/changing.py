"""The verbs that prepare, resolve and publish."""

import argparse
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import answer
from engine.layers.layers import LayerReport, Layers
from engine.layers.publishing import refuse_agents
from engine.layers.trees import MAX_FILE_BYTES
from engine.storage.files import read_bytes

_SIDES = {"yours": "local", "theirs": "source"}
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
    _prepared(console, _layers(console).derive(options.source, options.label))


def move_edit(options: Options, console: Console) -> None:
    """Prepare a layer that holds your edit to a bundled skill."""
    from engine.layers.edited import originals

    find = partial(originals, console.home)
    _prepared(console, _layers(console).move_edit(options.source, options.label, find))


def checkpoint(options: Options, console: Console) -> None:
    """Keep the copy as it is now, to roll back to."""
    made = _layers(console).checkpoint(options.layer, options.note)
    answer(console, made, f"Kept as {made['checkpoint_id']}.")


def refresh(options: Options, console: Console) -> None:
    """Prepare a merge of your copy and the source as it is now."""
    _prepared(console, _layers(console).refresh(options.layer))


def rollback(options: Options, console: Console) -> None:
    """Prepare a copy as it was at a checkpoint."""
    _prepared(console, _layers(console).rollback(options.layer, options.checkpoint))


def prepare_again(options: Options, console: Console) -> None:
    """Replace a stale candidate, keeping the resolutions that still apply."""
    _prepared(console, _layers(console).prepare_again(options.candidate))


def resolve(options: Options, console: Console) -> None:
    """Decide one conflict, or a whole file."""
    take: Any = "replacement" if options.file else _SIDES.get(options.take, options.take)
    content = read_bytes(options.file, MAX_FILE_BYTES) if options.file else b""
    path = PurePath(options.path).as_posix()
    done = _layers(console).resolve(options.candidate, options.revision, path, take, content, options.conflict)
    _prepared(console, done)


def publish(options: Options, console: Console) -> None:
    """Make the reviewed candidate a new skill."""
    refuse_agents()
    done = _layers(console).publish(options.candidate, options.revision, options.review_hash.strip().lower())
    next_step = f"To point crons and webhooks at it: clew layers repoint {done['layer_id']}"
    answer(console, done, f"Published {done['name']} in {done['path']}.\n{next_step}")


def prefer(options: Options, console: Console) -> None:
    """Make another export the copy that is checkpointed and refreshed."""
    answer(console, _layers(console).prefer(options.layer, options.export), f"{options.export} is now preferred.")


def discard(options: Options, console: Console) -> None:
    """Move a candidate and its resolutions to the trash."""
    answer(console, _layers(console).discard(options.candidate), f"Discarded. {_WAY_BACK}")


def forget(options: Options, console: Console) -> None:
    """Move a layer and its checkpoints to the trash. Its exports stay, as ordinary skills."""
    refuse_agents()
    answer(console, _layers(console).forget(options.layer), f"Forgotten. Its exports are still in skills/. {_WAY_BACK}")


def recover(options: Options, console: Console) -> None:
    """Settle an interrupted publishing. Every other verb does this by itself."""
    done = Layers(console.home).recover()
    answer(console, {"recovered": done}, "\n".join(done) or "There was nothing to recover.")


def _layers(console: Console) -> Layers:
    return Layers(console.home, console.options.request_id)


def _prepared(console: Console, candidate: LayerReport) -> None:
    lines = [f"Candidate {candidate['candidate_id']} for {candidate['name']}, revision {candidate['revision']}."]
    lines += [
        f"Conflicts in: {', '.join(candidate['unresolved'])}." if candidate["unresolved"] else candidate["problem"]
    ]
    lines += [f"To review it: clew layers diff {candidate['candidate_id']}"]
    answer(console, candidate, "\n".join(filter(None, lines)))
