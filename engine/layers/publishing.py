"""Publishing: stage the files, store the intent, rename once, record it. The caller holds the store's lock."""

from pathlib import Path

import msgspec

from engine.home.skills import scan_skills
from engine.layers import folders
from engine.layers.answers import PublishedCopy
from engine.layers.errors import LayerError
from engine.layers.model import Candidate, Export, Intent, Layer, Receipt
from engine.layers.on_disk import LayerOnDisk
from engine.layers.store import Store


def names_in_use(store: Store) -> set[str]:
    """Every name that Hermes could confuse with a new skill's, in lower case."""
    names = scan_skills(store.home, remember=False).taken_names()
    return {name.lower().removesuffix(".md") for name in names | {path.name for path in store.skills.glob("*")}}


def check_revision(candidate: Candidate, revision: int) -> None:
    if revision != candidate.revision:
        raise LayerError(
            "STALE_INPUT", f"The candidate is at revision {candidate.revision}, not {revision}. Review it again."
        )


def publish(store: Store, layer: Layer, candidate: Candidate, request_id: str, asked: str) -> PublishedCopy:
    if candidate.conflicts:
        paths = ", ".join(candidate.conflicts)
        raise LayerError("CONFLICTS_UNRESOLVED", f"Resolve the conflicts first, in: {paths}.")
    if candidate.problem:
        raise LayerError("INVALID_STATE", candidate.problem)

    def check_inputs() -> None:
        if reason := LayerOnDisk(store, layer).why_stale(candidate):
            raise LayerError("STALE_INPUT", f"{reason} Prepare it again.")

    def staged(stage: Path) -> None:
        check_inputs()
        layer.intent = Intent(candidate.id, str(stage), request_id, asked)
        store.save(layer)

    check_inputs()
    if candidate.name in names_in_use(store):
        taken = f"The name {candidate.name} has been taken since. Nothing was replaced. Prepare it again."
        raise LayerError("DESTINATION_EXISTS", taken)
    try:
        folders.create(store.home, store.skills / candidate.name, store.snapshots.get(candidate.result), staged)
    finally:
        recover(store)
    return _answer(store, layer, candidate.name)


def _answer(store: Store, layer: Layer, name: str) -> PublishedCopy:
    return PublishedCopy(layer.id, name, str(store.skills / name))


def needs_recovery(store: Store) -> bool:
    return any(area.exists() for area in folders.staging_areas(store.home)) or any(
        layer.intent for layer in store.layers()
    )


def recover(store: Store) -> list[str]:
    """Settle each intent by what is on disk. A publishing that was never interrupted ends here too."""
    done = []
    for layer in store.layers():
        if intent := layer.intent:
            candidate = next(each for each in layer.candidates if each.id == intent.candidate_id)
            layer.intent = None
            # Looked for by name, since the home may have moved.
            waiting = any((area / Path(intent.stage).name).exists() for area in folders.staging_areas(store.home))
            if not waiting and (store.skills / candidate.name).is_dir():
                _record(store, layer, candidate, intent)
                done.append(f"Finished publishing {candidate.name}.")
            else:
                done.append(f"Publishing {candidate.name} was interrupted before it began. It can be published again.")
            store.save(layer)
    # Only now: until the intent is gone, a missing stage means that it was renamed.
    folders.clear_staging(store.home)
    return done


def _record(store: Store, layer: Layer, candidate: Candidate, intent: Intent) -> None:
    layer.exports.append(Export(candidate.name, candidate.result, candidate.next_base, candidate.id))
    layer.preferred = candidate.name
    layer.revision += 1
    layer.candidates.remove(candidate)
    if intent.request_id:
        layer.receipts[intent.request_id] = Receipt(
            intent.asked, msgspec.to_builtins(_answer(store, layer, candidate.name))
        )
