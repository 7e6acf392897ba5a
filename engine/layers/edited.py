"""Moving an edit out of a bundled skill and into a layer, so that Hermes updates the skill again."""

import shutil
from pathlib import Path

from engine.bridge.client import Bridge
from engine.errors import ClewError
from engine.home.profiles import Home
from engine.home.skills import Skill, scan_skills
from engine.home.skills.frontmatter import split
from engine.home.skills.model import SKILL_FILE
from engine.layers import folders
from engine.layers.bundled import edited_skills, hermes_hash, installed_hashes, record_installed
from engine.layers.errors import LayerError
from engine.layers.live import Live
from engine.layers.sightings import Sightings
from engine.layers.store import Store
from engine.layers.trees import Tree, capture


def originals(home: Home, bridge: Bridge, skill: Skill) -> tuple[Tree, Tree]:
    """The version that the user edited, and the newest. If the first is lost it is empty, and every difference
    becomes a conflict: nobody can tell any more which side made it."""
    if skill not in edited_skills(home, scan_skills(home, remember=False)):
        raise LayerError("UNSUPPORTED_SOURCE", f"{skill.name} is no edited bundled skill. Derive from it instead.")
    try:
        shipped_folder = _shipped_folder(Path(bridge.call("bundled_skills.folder")), skill)
        why_not = "This Hermes does not ship it."
    except ClewError as error:
        shipped_folder, why_not = None, str(error)
    shipped = capture(shipped_folder) if shipped_folder else {}
    sightings, installed = Sightings(home), installed_hashes(home)[skill.name]
    sighting = sightings.known().get(skill.id)
    remembered = sightings.snapshots.get(sighting.shipped) if sighting else {}
    base = next((tree for tree in (shipped, remembered) if tree and hermes_hash(tree) == installed), {})
    if not base and not shipped:
        message = f"The edit can't be told from the rest of {skill.name} without the shipped version. {why_not}"
        raise LayerError("UNSUPPORTED_SOURCE", message)
    return base, shipped or base


def restore_source(home: Home, wanted: str) -> str:
    """Once the edit is published in a layer, put the shipped version back. Gives the skill's name."""
    store, sightings = Store(home), Sightings(home)
    with store.lock():
        layer = store.find(wanted)
        live = Live(store, layer)
        if not layer.exports or not live.holds_moved_edit:
            raise LayerError(
                "INVALID_STATE",
                f"{layer.source_name} is restored only while it is exactly what a published layer took its edit from.",
            )
        shipped = store.snapshots.get(layer.exports[0].base)
        folders.rewrite(live.source.folder, live.source.tree, shipped)
        # Hermes counts Python's caches as edits.
        for cache in list(live.source.folder.rglob("__pycache__")):
            shutil.rmtree(cache, ignore_errors=True)
        record_installed(home, layer.source_name, shipped)
    if sighting := sightings.look().get(live.source_id):
        sightings.mark_seen(sighting.id, sighting.latest)
    return layer.source_name


def _shipped_folder(root: Path, skill: Skill) -> Path | None:
    if (root / skill.relative / SKILL_FILE).is_file():
        return root / skill.relative
    named = (
        path
        for path in root.rglob(SKILL_FILE)
        if split(path.read_text("utf-8", "replace"))[0].get("name") == skill.name
    )
    return next((path.parent for path in named), None)
