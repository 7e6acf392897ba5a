"""Publishing: stage the files, store the intent, rename once, record it. The caller holds the store's lock."""

import os
from pathlib import Path
from typing import Any

from engine.home.skills import scan_skills
from engine.layers import folders
from engine.layers.errors import LayerError
from engine.layers.live import Live
from engine.layers.model import Candidate, Export, Intent, Layer, Receipt
from engine.layers.store import Store

# Hermes gives its terminal no mark of its own, but each of its front ends sets one of these, and commands inherit it.
_AGENT_MARKS = (
    "HERMES_SESSION_ID",
    "HERMES_SESSION_KEY",
    "HERMES_SESSION_PLATFORM",
    "HERMES_INTERACTIVE",
    "HERMES_GATEWAY_SESSION",
    "HERMES_CRON_SESSION",
)


def refuse_agents() -> None:
    if mark := next((name for name in _AGENT_MARKS if os.environ.get(name)), None):
        raise LayerError(
            "PERMISSION_REQUIRED",
            f"This command was started by Hermes ({mark} is set), and agents can't do this. "
            "Ask the user to do it on Clew's Layers page, or in a terminal of their own.",
        )


def names_in_use(store: Store) -> set[str]:
    """Every name that Hermes could confuse with a new skill's, in lower case."""
    names = scan_skills(store.home, remember=False).taken_names()
    return {name.lower().removesuffix(".md") for name in names | {path.name for path in store.skills.glob("*")}}


def check_revision(candidate: Candidate, revision: int) -> None:
    if revision != candidate.revision:
        raise LayerError(
            "STALE_INPUT", f"The candidate is at revision {candidate.revision}, not {revision}. Review it again."
        )


def publish(store: Store, layer: Layer, candidate: Candidate, request_id: str, asked: str) -> dict[str, Any]:
    if candidate.conflicts:
        paths = ", ".join(candidate.conflicts)
        raise LayerError("CONFLICTS_UNRESOLVED", f"Resolve the conflicts first, in: {paths}.")
    if candidate.problem:
        raise LayerError("INVALID_STATE", candidate.problem)

    def check_inputs() -> None:
        if reason := Live(store, layer).why_stale(candidate):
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
    return answer(store, layer, candidate.name)


def answer(store: Store, layer: Layer, name: str) -> dict[str, Any]:
    return {"layer_id": layer.id, "name": name, "path": str(store.skills / name)}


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
        layer.receipts[intent.request_id] = Receipt(intent.asked, answer(store, layer, candidate.name))
