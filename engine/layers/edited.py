"""Moving an edit out of a bundled skill and into a layer, so that Hermes updates the skill again."""

import shutil
from pathlib import Path

from engine.home.profiles import Home
from engine.home.skills import Skill, scan_skills
from engine.home.skills.frontmatter import split
from engine.home.skills.model import SKILL_FILE
from engine.layers import folders
from engine.layers.bundled import bundled_folder, edited_skills, hermes_hash, installed_hashes, record_installed
from engine.layers.errors import LayerError
from engine.layers.model import Layer
from engine.layers.on_disk import LayerOnDisk
from engine.layers.skill_changes import SkillChanges
from engine.layers.store import Store
from engine.layers.trees import CACHE_FOLDERS, Tree, capture


def originals(home: Home, skill: Skill) -> tuple[Tree, Tree]:
    """The version that the user edited, and the newest. If the first is lost it is empty, and every difference
    becomes a conflict: nobody can tell any more which side made it."""
    if skill not in edited_skills(home, scan_skills(home, remember=False)):
        raise LayerError("UNSUPPORTED_SOURCE", f"{skill.name} is no edited bundled skill. Derive from it instead.")
    root = bundled_folder(home)
    shipped_folder = shipped_folder_of(root, skill) if root else None
    shipped = capture(shipped_folder) if shipped_folder else {}
    tracker, installed = SkillChanges(home), installed_hashes(home).get(skill.name)
    tracked = tracker.known().get(skill.id)
    remembered = tracker.snapshots.get(tracked.shipped) if tracked else {}
    # Once Hermes has dropped its record, only Clew's memory of the installed version is left.
    base = remembered
    if installed:
        base = next((tree for tree in (shipped, remembered) if tree and hermes_hash(tree) == installed), {})
    if not base and not shipped:
        why_not = "This Hermes does not ship it." if root else "No Hermes with bundled skills was found."
        message = f"The edit can't be told from the rest of {skill.name} without the shipped version. {why_not}"
        raise LayerError("UNSUPPORTED_SOURCE", message)
    return base, shipped or base


def restore_source(home: Home, wanted: str) -> str:
    """Once the edit is published in a layer, put the shipped version back. Gives the skill's name."""
    store, tracker = Store(home), SkillChanges(home)
    layer = store.find(wanted)
    # Before the store's lock: the two are always taken in this order.
    tracker.keep_current(_holding_moved_edit(store, layer).source_id)
    with store.lock():
        layer = store.find(wanted)
        on_disk = _holding_moved_edit(store, layer)
        shipped = store.snapshots.get(layer.exports[0].base)
        folders.rewrite(on_disk.source.folder, on_disk.source.tree, shipped)
        # Hermes may count what tools leave behind as an edit.
        for name in CACHE_FOLDERS:
            for cache in list(on_disk.source.folder.rglob(name)):
                shutil.rmtree(cache, ignore_errors=True)
        for litter in on_disk.source.folder.rglob(".DS_Store"):
            litter.unlink()
        record_installed(home, layer.source_name, shipped)
    if tracked := tracker.look().get(on_disk.source_id):
        tracker.mark_seen(tracked.id, tracked.latest)
    return layer.source_name


def _holding_moved_edit(store: Store, layer: Layer) -> LayerOnDisk:
    on_disk = LayerOnDisk(store, layer)
    if not layer.exports or not on_disk.holds_moved_edit:
        message = f"{layer.source_name} is restored only while it is exactly what a published layer took its edit from."
        raise LayerError("INVALID_STATE", message)
    if checkout := next(on_disk.source.folder.rglob(".git"), None):
        message = f"Hermes counts {checkout} as an edit, and would still not update the skill. Move it away first."
        raise LayerError("INVALID_STATE", message)
    return on_disk


def shipped_folder_of(root: Path, skill: Skill) -> Path | None:
    if (root / skill.relative / SKILL_FILE).is_file():
        return root / skill.relative
    named = (
        path
        for path in root.rglob(SKILL_FILE)
        if split(path.read_text("utf-8", "replace"))[0].get("name") == skill.name
    )
    return next((path.parent for path in named), None)
