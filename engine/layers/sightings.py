"""What changed: a bounded snapshot of every skill, as the user last saw it and as it is now."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.model import SKILL_FILE
from engine.layers import folders, publishing
from engine.layers.bundled import hermes_hash, installed_hashes
from engine.layers.changes import FileChange, compare
from engine.layers.snapshots import Snapshots
from engine.layers.store import Store, read_record
from engine.layers.trees import MAX_FILE_BYTES, MAX_FILES, MAX_TREE_BYTES, Entry, File, Tree, printable, read_file, walk
from engine.storage.files import MIB, digest, utc_stamp, write_json
from engine.storage.locks import locked

BUDGET_BYTES = 128 * MIB
"""Once the newest snapshots add up to this, only each further skill's SKILL.md is kept."""
_DELETED_KEPT = 100
_SUPPORT_FILES = "*"
_SETTLED_NS = 2_000_000_000


class Sighting(Struct):
    id: str
    name: str
    seen: str = ""
    """The snapshot that the user last looked at."""
    latest: str = ""
    earlier: str = ""
    """What the last restore, or the last marking as seen, put aside."""
    shipped: str = ""
    """A bundled skill as Hermes installed it."""
    left_out: list[str] = []
    gone: bool = False
    external: bool = False
    changed_at: str = ""
    size: int = 0
    stamp: str = ""

    @property
    def state(self) -> str:
        return "deleted" if self.gone else "changed" if self.seen != self.latest else ""


class _Index(Struct):
    version: int = 1
    skills: dict[str, Sighting] = {}


class Sightings:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._index = home.data_dir / "seen" / "index.json"
        self.snapshots = Snapshots(self._index.parent / "snapshots")

    def known(self) -> dict[str, Sighting]:
        return read_record(self._index, _Index).skills if self._index.exists() else {}

    def look(self, skills: SkillSet | None = None) -> dict[str, Sighting]:
        """Bring the snapshots up to date. Only skills whose files were touched are read."""
        with self._editing() as known:
            self._look(known, skills or scan_skills(self._home, remember=False))
            return known

    def changes(self, sighting: Sighting, since: str = "") -> list[FileChange]:
        """Since the user last looked, or since another snapshot. A deleted skill shows all that it last had."""
        if sighting.gone:
            return compare(self.snapshots.get(sighting.latest), {})
        trees = (self._comparable(sighting, tree) for tree in (since or sighting.seen, sighting.latest))
        return [change for change in compare(*trees) if change.old != change.new]

    def mark_seen(self, skill_id: str, shown: str) -> None:
        """`shown` is the latest snapshot that the user saw. Anything newer stays news."""
        with self._editing() as known:
            sighting = _unchanged_since(known, skill_id, shown)
            if sighting.gone:
                del known[skill_id]
            elif sighting.state:
                sighting.seen, sighting.earlier = sighting.latest, sighting.seen

    def note_own_edit(self, skill_id: str, before: str, after: str) -> None:
        """What the user saves in Clew is no news to them. If they edited unseen text, all of it stays news."""
        with self._editing() as known:
            sighting = known.get(skill_id)
            seen = self.snapshots.get(sighting.seen) if sighting else {}
            if sighting and (file := seen.get(SKILL_FILE)) and file.text == before:
                sighting.seen = self.snapshots.put(seen | {SKILL_FILE: File(after.encode(), file.execute)})
                sighting.stamp = ""

    def restore(self, skill_id: str, shown: str, snapshot: str = "") -> None:
        """Put back what the user last saw, or another snapshot. What it replaces becomes `earlier`."""
        with self._editing() as known:
            self._look(known, scan_skills(self._home, remember=False))
            sighting, folder = _unchanged_since(known, skill_id, shown), self._home.path / "skills" / skill_id
            if sighting.external:
                raise Refused(f"{sighting.name} is an external skill, and Clew only reads those.")
            if not sighting.gone:
                wanted = self._comparable(sighting, snapshot or sighting.seen)
                folders.rewrite(folder, self._comparable(sighting, sighting.latest), wanted)
                restored = self.snapshots.put(wanted)
                sighting.earlier, sighting.seen, sighting.latest = sighting.latest, restored, restored
            elif folder.is_dir():
                # Only SKILL.md may have gone, and what is still there may be newer than the snapshot.
                tree = self.snapshots.get(sighting.latest)
                folders.rewrite(folder, {}, {path: file for path, file in tree.items() if not (folder / path).exists()})
            else:
                store = Store(self._home)
                with store.lock():
                    try:
                        folders.create(self._home, folder, self.snapshots.get(sighting.latest))
                    finally:
                        publishing.recover(store)
            sighting.gone, sighting.stamp = False, ""

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Sighting]]:
        with locked(self._home.data_dir / "locks" / "seen.lock", timeout_s=120):
            known = self.known()
            before = msgspec.json.encode(known)
            yield known
            if msgspec.json.encode(known) != before:
                write_json(self._index, _Index(skills=known))
                kept = ((each.seen, each.latest, each.earlier, each.shipped) for each in known.values())
                self.snapshots.keep_only({tree for trees in kept for tree in trees})

    def _look(self, known: dict[str, Sighting], skills: SkillSet) -> None:
        missing = [each for each in known.values() if not skills.get(each.id)]
        newcomers = {skill.name: skill for skill in skills.skills if skill.id not in known}
        for sighting in missing:
            folder = self._home.path / "skills" / sighting.id
            if (moved := newcomers.pop(sighting.name, None)) and not (sighting.gone or moved.external):
                known[moved.id] = known.pop(sighting.id)
                sighting.id, sighting.external = moved.id, False
            elif sighting.external and not any(folder.is_relative_to(root) for root in skills.roots):
                # Its folder is unmounted or no longer in the settings: that says nothing about the skill.
                continue
            elif not sighting.gone and not (folder / SKILL_FILE).exists():
                sighting.gone, sighting.changed_at = True, utc_stamp()
        hashes, room = installed_hashes(self._home), BUDGET_BYTES - sum(each.size for each in known.values())
        for skill in skills.skills:
            sighting = known.get(skill.id) or Sighting(skill.id, skill.name, external=skill.external)
            room += sighting.size
            # A skill that can't be read now keeps its snapshot, and hides no other.
            with suppress(ClewError, OSError):
                self._update(sighting, skill, room, hashes.get(skill.name, ""))
                known[skill.id] = sighting
            room -= sighting.size
        present = {each.latest for each in known.values() if not each.gone}
        deleted = sorted((each for each in known.values() if each.gone), key=lambda each: each.changed_at, reverse=True)
        for age, sighting in enumerate(deleted):
            if age >= _DELETED_KEPT or sighting.latest in present:
                del known[sighting.id]

    def _update(self, sighting: Sighting, skill: Skill, room: int, installed: str) -> None:
        entries, left_out = _entries_of(skill, room)
        states = [
            (each.path, each.status.st_size, each.status.st_mtime_ns, each.status.st_ctime_ns) for each in entries
        ]
        stamp = digest([states, installed])
        sighting.gone, sighting.name = False, skill.name
        if stamp == sighting.stamp:
            return
        tree = {entry.path: read_file(entry, allow_hard_link=True) for entry in entries}
        latest = self.snapshots.put(tree)
        if latest != sighting.latest:
            sighting.latest, sighting.changed_at = latest, utc_stamp()
        sighting.size = sum(entry.status.st_size for entry in entries)
        sighting.left_out = sorted({*sighting.left_out, *left_out})
        if not sighting.seen or sighting.seen == latest or not self.changes(sighting):
            sighting.seen, sighting.left_out = latest, left_out
        if installed and hermes_hash(tree) == installed:
            sighting.shipped = latest
        # A file's times are too coarse to show a second write that closely follows the first.
        sighting.stamp = stamp if all(abs(time.time_ns() - state[2]) > _SETTLED_NS for state in states) else ""

    def _comparable(self, sighting: Sighting, snapshot: str) -> Tree:
        """Without the files that one of the snapshots had to leave out: they were neither added nor deleted."""
        tree, left_out = self.snapshots.get(snapshot), set(sighting.left_out)
        only_main = _SUPPORT_FILES in left_out
        return {path: file for path, file in tree.items() if path == SKILL_FILE or not (only_main or path in left_out)}


def _unchanged_since(known: dict[str, Sighting], skill_id: str, shown: str) -> Sighting:
    if skill_id not in known:
        raise NotFound(f"Clew has no snapshot of {skill_id}.")
    if known[skill_id].latest != shown:
        raise Conflict(f"{known[skill_id].name} has changed again. Nothing was done: look at the new change first.")
    return known[skill_id]


def _entries_of(skill: Skill, room: int) -> tuple[list[Entry], list[str]]:
    """The files to keep, and the paths left out. Unlike a layer, this takes what it can of any skill."""
    try:
        found = list(walk(skill.path.parent))
    except ClewError:
        return [_main_entry(skill.path)], [_SUPPORT_FILES]
    nested = tuple(entry.path.removesuffix(SKILL_FILE) for entry in found if entry.path.endswith(f"/{SKILL_FILE}"))
    entries, left_out = [], []
    for entry in sorted(found, key=lambda entry: entry.path):
        if entry.path == SKILL_FILE:
            entries.append(entry if entry.is_file else _main_entry(skill.path))
        elif not entry.is_file or entry.status.st_size > MAX_FILE_BYTES or not entry.path.isprintable():
            left_out.append(printable(entry.path))
        elif not entry.path.startswith(nested):
            entries.append(entry)
    if len(entries) > MAX_FILES or sum(entry.status.st_size for entry in entries) > min(room, MAX_TREE_BYTES):
        return [_main_entry(skill.path)], [_SUPPORT_FILES]
    return entries, left_out


def _main_entry(path: Path) -> Entry:
    return Entry(SKILL_FILE, str(path.resolve()), path.stat())
