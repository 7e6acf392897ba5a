"""What changed: a bounded snapshot of every skill, as the user last saw it and as it is now."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.model import SKILL_FILE
from engine.layers import folders, publishing
from engine.layers.bundled import hermes_hash, installed_hashes
from engine.layers.changes import FileChange, compare
from engine.layers.snapshots import Snapshots
from engine.layers.store import Store, is_past_keeping, read_record
from engine.layers.trees import MAX_FILE_BYTES, File, Tree, TreeFile, printable, read_file, walk
from engine.storage.files import MIB, digest, new_id, utc_stamp, write_json
from engine.storage.locks import locked

BUDGET_BYTES = 128 * MIB
"""Once the newest snapshots add up to this, only each further skill's SKILL.md is kept."""
MAX_TRACKED_FILES = 5000
MAX_TRACKED_BYTES = 32 * MIB
_INSTALLED_PACKAGES = frozenset(("node_modules", ".venv", "venv"))
_DELETED_KEPT = 100
"""So many deleted skills stay even when they are past keeping."""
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


class SkillVersion(Struct, frozen=True):
    """A snapshot that is no longer followed, and can be brought back for 30 days."""

    id: str
    skill_id: str
    name: str
    snapshot: str
    left_out: list[str]
    was_deleted: bool
    put_aside_at: str


class Restored(Struct, frozen=True):
    """What was put back."""

    id: str
    name: str
    missing: tuple[str, ...] = ()
    """The paths that Clew had no copy of. `*` stands for all but SKILL.md."""

    @property
    def message(self) -> str:
        if not self.missing:
            return f"Restored {self.name}."
        return f"Restored only part of {self.name}. Clew had no copy of {left_out_in_words(self.missing)}."


def left_out_in_words(paths: Collection[str]) -> str:
    if _SUPPORT_FILES in paths:
        return f"its files other than {SKILL_FILE}, which were too many or too large"
    named = sorted(paths)[:10]
    return ", ".join(named) + (f" and {len(paths) - len(named):,} more" if len(paths) > len(named) else "")


class _Index(Struct):
    version: int = 1
    skills: dict[str, Sighting] = {}
    put_aside: list[SkillVersion] = []

    def keep(self, sighting: Sighting, snapshot: str) -> None:
        """Put one of a skill's snapshots aside. An external skill is not Clew's to write, so none of it is kept."""
        if snapshot and not sighting.external:
            was_deleted = sighting.gone and snapshot == sighting.latest
            facts = (sighting.id, sighting.name, snapshot, sighting.left_out, was_deleted)
            others = [each for each in self.put_aside if (each.skill_id, each.snapshot) != (sighting.id, snapshot)]
            self.put_aside = [*others, SkillVersion(new_id("del", 10), *facts, utc_stamp())]

    def drop(self, sighting: Sighting) -> None:
        for snapshot in (sighting.seen, sighting.latest):
            self.keep(sighting, snapshot)
        del self.skills[sighting.id]


class SkillChanges:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._index = home.data_dir / "seen" / "index.json"
        self.snapshots = Snapshots(self._index.parent / "snapshots")

    def known(self) -> dict[str, Sighting]:
        return self._read().skills

    def put_aside(self) -> list[SkillVersion]:
        return self._read().put_aside

    def look(self, skills: SkillSet | None = None) -> dict[str, Sighting]:
        """Bring the snapshots up to date. Only skills whose files were touched are read."""
        with self._editing() as index:
            self._look(index, skills or scan_skills(self._home, remember=False))
            return index.skills

    def changes(self, sighting: Sighting, since: str = "") -> list[FileChange]:
        """Since the user last looked, or since another snapshot. A deleted skill shows all that it last had."""
        if sighting.gone:
            return compare(self.snapshots.get(sighting.latest), {})
        trees = (self._comparable(sighting, tree) for tree in (since or sighting.seen, sighting.latest))
        return [change for change in compare(*trees) if change.old != change.new]

    def mark_seen(self, skill_id: str, shown: str) -> None:
        """`shown` is the latest snapshot that the user saw. Anything newer stays news."""
        with self._editing() as index:
            sighting = _unchanged_since(index.skills, skill_id, shown)
            if sighting.gone:
                index.drop(sighting)
            elif sighting.state:
                index.keep(sighting, sighting.seen)
                sighting.seen, sighting.earlier = sighting.latest, sighting.seen

    def note_own_edit(self, skill_id: str, before: str, after: str) -> None:
        """What the user saves in Clew is no news to them. If they edited unseen text, all of it stays news."""
        with self._editing() as index:
            sighting = index.skills.get(skill_id)
            seen = self.snapshots.get(sighting.seen) if sighting else {}
            if sighting and (file := seen.get(SKILL_FILE)) and file.text == before:
                sighting.seen = self.snapshots.put(seen | {SKILL_FILE: File(after.encode(), file.execute)})
                sighting.stamp = ""

    def keep_current(self, skill_id: str) -> None:
        """Put a copy of a skill aside, before Clew overwrites it."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            if sighting := index.skills.get(skill_id):
                index.keep(sighting, sighting.latest)

    def restore(self, skill_id: str, shown: str, snapshot: str = "") -> Restored:
        """Put back what the user last saw, or another snapshot. What it replaces becomes `earlier`."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            sighting = _unchanged_since(index.skills, skill_id, shown)
            return self._restore(index, sighting, snapshot or (sighting.latest if sighting.gone else sighting.seen))

    def bring_back(self, version_id: str) -> Restored:
        """Restore a version that was put aside. Whatever is in its place is put aside in turn."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            version = next((each for each in index.put_aside if each.id == version_id), None)
            if version is None:
                raise NotFound(f"There is no {version_id!r} in the trash.")
            sighting = index.skills.get(version.skill_id)
            if sighting and not sighting.gone:
                sighting.left_out = sorted({*sighting.left_out, *version.left_out})
            else:
                if sighting:
                    index.drop(sighting)
                sighting = Sighting(version.skill_id, version.name, left_out=version.left_out, gone=True)
                sighting.seen = sighting.latest = version.snapshot
            restored = self._restore(index, sighting, version.snapshot)
            index.skills[sighting.id] = sighting
            index.put_aside = [each for each in index.put_aside if each.id != version_id]
            return restored

    def _restore(self, index: _Index, sighting: Sighting, snapshot: str) -> Restored:
        if sighting.external:
            raise Refused(f"{sighting.name} is an external skill, and Clew only reads those.")
        folder = self._home.path / "skills" / sighting.id
        if not sighting.gone:
            wanted = self._comparable(sighting, snapshot)
            # Stored first, so that what is replaced outlives a write that fails halfway.
            index.keep(sighting, sighting.latest)
            write_json(self._index, index)
            folders.rewrite(folder, self._comparable(sighting, sighting.latest), wanted)
            restored = self.snapshots.put(wanted)
            sighting.earlier, sighting.seen, sighting.latest = sighting.latest, restored, restored
        elif folder.is_dir():
            # Only SKILL.md may have gone, and what is still there may be newer than the snapshot.
            wanted = self.snapshots.get(snapshot)
            folders.rewrite(folder, {}, {path: file for path, file in wanted.items() if not (folder / path).exists()})
        else:
            wanted, store = self.snapshots.get(snapshot), Store(self._home)
            with store.lock():
                try:
                    folders.create(self._home, folder, wanted)
                finally:
                    publishing.recover(store)
        sighting.gone, sighting.stamp = False, ""
        return Restored(sighting.id, sighting.name, _not_restored(sighting.left_out, wanted, folder))

    def _read(self) -> _Index:
        return read_record(self._index, _Index) if self._index.exists() else _Index()

    @contextmanager
    def _editing(self) -> Iterator[_Index]:
        with locked(self._home.data_dir / "locks" / "seen.lock", timeout_s=120):
            index = self._read()
            before = msgspec.json.encode(index)
            index.put_aside = [each for each in index.put_aside if not is_past_keeping(each.put_aside_at)]
            yield index
            if msgspec.json.encode(index) != before:
                write_json(self._index, index)
                followed = ((each.seen, each.latest, each.earlier, each.shipped) for each in index.skills.values())
                kept = {tree for trees in followed for tree in trees} | {each.snapshot for each in index.put_aside}
                self.snapshots.keep_only(kept)

    def _look(self, index: _Index, skills: SkillSet) -> None:
        known = index.skills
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
        skill_folders = {str(skill.path.parent) for skill in skills.skills}
        for skill in skills.skills:
            sighting = known.get(skill.id) or Sighting(skill.id, skill.name, external=skill.external)
            was_deleted = replace(sighting) if sighting.gone else None
            room += sighting.size
            # A skill that can't be read now keeps its snapshot, and hides no other.
            with suppress(ClewError, OSError):
                self._update(sighting, skill, *_entries_of(skill, room, skill_folders), hashes.get(skill.name, ""))
                known[skill.id] = sighting
            if was_deleted and was_deleted.latest != sighting.latest:
                index.keep(was_deleted, was_deleted.latest)
            room -= sighting.size
        present = {each.latest for each in known.values() if not each.gone}
        deleted = sorted((each for each in known.values() if each.gone), key=lambda each: each.changed_at, reverse=True)
        for age, sighting in enumerate(deleted):
            if sighting.latest in present:
                index.drop(sighting)
            elif age >= _DELETED_KEPT and is_past_keeping(sighting.changed_at):
                del known[sighting.id]

    def _update(
        self, sighting: Sighting, skill: Skill, entries: list[TreeFile], left_out: list[str], installed: str
    ) -> None:
        states = [
            (each.path, each.status.st_size, each.status.st_mtime_ns, each.status.st_ctime_ns) for each in entries
        ]
        stamp = digest([states, left_out, installed])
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


def _not_restored(left_out: list[str], written: Tree, folder: Path) -> tuple[str, ...]:
    """A checkout or installed packages that are still in place were never part of the skill."""
    if _SUPPORT_FILES in left_out and len(written) == 1:
        return (_SUPPORT_FILES,)
    named = (path for path in left_out if path != _SUPPORT_FILES and path not in written)
    return tuple(path for path in named if not (path.endswith("/") and (folder / path).exists()))


def _entries_of(skill: Skill, room: int, skill_folders: Collection[str]) -> tuple[list[TreeFile], list[str]]:
    """The files to keep, and the paths left out. Unlike a layer, this takes what it can of any skill."""
    folder = skill.path.parent

    def is_own_skill(path: str) -> bool:
        return str(folder / path) in skill_folders

    def is_packages(path: str) -> bool:
        return path.rpartition("/")[2] in _INSTALLED_PACKAGES

    try:
        found = list(walk(folder, 2 * MAX_TRACKED_FILES, lambda path: is_packages(path) or is_own_skill(path)))
    except ClewError:
        return [_main_entry(skill.path)], [_SUPPORT_FILES]
    entries, left_out = [], [".git/"] if (folder / ".git").exists() else []
    for entry in sorted(found, key=lambda entry: entry.path):
        if entry.path == SKILL_FILE:
            entries.append(entry if entry.is_file else _main_entry(skill.path))
        elif entry.is_file and entry.status.st_size <= MAX_FILE_BYTES and entry.path.isprintable():
            entries.append(entry)
        elif not is_own_skill(entry.path):
            left_out.append(printable(f"{entry.path}/" if is_packages(entry.path) else entry.path))
    size = sum(entry.status.st_size for entry in entries)
    if len(entries) > 1 and (len(entries) > MAX_TRACKED_FILES or size > min(room, MAX_TRACKED_BYTES)):
        return [_main_entry(skill.path)], [_SUPPORT_FILES]
    return entries, left_out


def _main_entry(path: Path) -> TreeFile:
    return TreeFile(SKILL_FILE, str(path.resolve()), path.stat())
