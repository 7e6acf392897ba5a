"""Tracks changes to skills: a bounded snapshot of every skill, as the user last saw it and as it is now."""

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
from engine.layers.changes import FileChange, compare, differences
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


class TrackedSkill(Struct):
    """One skill's snapshots, by their digests."""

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
    in_trash: bool = False
    """The user deleted it in Clew, so that is no news."""

    @property
    def state(self) -> str:
        if self.in_trash:
            return ""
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
    skills: dict[str, TrackedSkill] = {}
    put_aside: list[SkillVersion] = []

    def keep(self, tracked: TrackedSkill, snapshot: str) -> None:
        """Put one of a skill's snapshots aside. An external skill is not Clew's to write, so none of it is kept."""
        if snapshot and not tracked.external:
            was_deleted = tracked.gone and snapshot == tracked.latest
            facts = (tracked.id, tracked.name, snapshot, tracked.left_out, was_deleted)
            others = [each for each in self.put_aside if (each.skill_id, each.snapshot) != (tracked.id, snapshot)]
            self.put_aside = [*others, SkillVersion(new_id("del", 10), *facts, utc_stamp())]

    def drop(self, tracked: TrackedSkill) -> None:
        for snapshot in () if tracked.in_trash else (tracked.seen, tracked.latest):
            self.keep(tracked, snapshot)
        del self.skills[tracked.id]


class SkillChanges:
    """Takes the snapshots, compares them, and puts one back."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._index = home.data_dir / "seen" / "index.json"
        self.snapshots = Snapshots(self._index.parent / "snapshots")

    def known(self) -> dict[str, TrackedSkill]:
        return self._read().skills

    def put_aside(self) -> list[SkillVersion]:
        return self._read().put_aside

    def look(self, skills: SkillSet | None = None) -> dict[str, TrackedSkill]:
        """Bring the snapshots up to date. Only skills whose files were touched are read."""
        with self._editing() as index:
            self._look(index, skills or scan_skills(self._home, remember=False))
            return index.skills

    def changes(self, tracked: TrackedSkill, since: str = "") -> list[FileChange]:
        """Since the user last looked, or since another snapshot. A deleted skill shows all that it last had."""
        if tracked.gone:
            return compare(self.snapshots.get(tracked.latest), {})
        trees = (self._comparable(tracked, tree) for tree in (since or tracked.seen, tracked.latest))
        return differences(*trees)

    def mark_seen(self, skill_id: str, shown: str) -> None:
        """`shown` is the latest snapshot that the user saw. Anything newer stays news."""
        with self._editing() as index:
            tracked = _unchanged_since(index.skills, skill_id, shown)
            if tracked.gone:
                index.drop(tracked)
            elif tracked.state:
                index.keep(tracked, tracked.seen)
                tracked.seen, tracked.earlier = tracked.latest, tracked.seen

    def note_own_edit(self, skill_id: str, before: bytes | None, after: bytes | None, path: str = SKILL_FILE) -> None:
        """What the user saves in Clew is no news to them. If they edited unseen text, all of it stays news.

        None stands for no file.
        """
        with self._editing() as index:
            tracked = index.skills.get(skill_id)
            seen = self.snapshots.get(tracked.seen) if tracked else {}
            file = seen.pop(path, None)
            if tracked and (file.data if file else None) == before:
                written = {} if after is None else {path: File(after, file.execute if file else 0)}
                tracked.seen, tracked.stamp = self.snapshots.put(seen | written), ""

    def note_own_deletion(self, skill_id: str) -> None:
        with self._editing() as index:
            if tracked := index.skills.get(skill_id):
                tracked.gone, tracked.in_trash, tracked.changed_at = True, True, utc_stamp()

    def note_own_creation(self, skill_id: str) -> None:
        """A new skill is no change to a deleted one that was in its place."""
        with self._editing() as index:
            if (tracked := index.skills.get(skill_id)) and tracked.gone:
                index.drop(tracked)

    def keep_current(self, skill_id: str) -> None:
        """Put a copy of a skill aside, before Clew overwrites it."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            if tracked := index.skills.get(skill_id):
                index.keep(tracked, tracked.latest)

    def restore(self, skill_id: str, shown: str, snapshot: str = "") -> Restored:
        """Put back what the user last saw, or another snapshot. What it replaces becomes `earlier`."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            tracked = _unchanged_since(index.skills, skill_id, shown)
            return self._restore(index, tracked, snapshot or (tracked.latest if tracked.gone else tracked.seen))

    def bring_back(self, version_id: str) -> Restored:
        """Restore a version that was put aside. Whatever is in its place is put aside in turn."""
        with self._editing() as index:
            self._look(index, scan_skills(self._home, remember=False))
            version = next((each for each in index.put_aside if each.id == version_id), None)
            if version is None:
                raise NotFound(f"There is no {version_id!r} in the trash.")
            tracked = index.skills.get(version.skill_id)
            if tracked and not tracked.gone:
                tracked.left_out = sorted({*tracked.left_out, *version.left_out})
            else:
                if tracked:
                    index.drop(tracked)
                tracked = TrackedSkill(version.skill_id, version.name, left_out=version.left_out, gone=True)
                tracked.seen = tracked.latest = version.snapshot
            restored = self._restore(index, tracked, version.snapshot)
            index.skills[tracked.id] = tracked
            index.put_aside = [each for each in index.put_aside if each.id != version_id]
            return restored

    def _restore(self, index: _Index, tracked: TrackedSkill, snapshot: str) -> Restored:
        if tracked.external:
            raise Refused(f"{tracked.name} is an external skill, and Clew only reads those.")
        folder = self._home.path / "skills" / tracked.id
        if not tracked.gone:
            wanted = self._comparable(tracked, snapshot)
            # Stored first, so that what is replaced outlives a write that fails halfway.
            index.keep(tracked, tracked.latest)
            write_json(self._index, index)
            folders.rewrite(folder, self._comparable(tracked, tracked.latest), wanted)
            restored = self.snapshots.put(wanted)
            tracked.earlier, tracked.seen, tracked.latest = tracked.latest, restored, restored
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
        tracked.gone, tracked.in_trash, tracked.stamp = False, False, ""
        return Restored(tracked.id, tracked.name, _not_restored(tracked.left_out, wanted, folder))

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
        for tracked in missing:
            folder = self._home.path / "skills" / tracked.id
            if (moved := newcomers.pop(tracked.name, None)) and not (tracked.gone or moved.external):
                known[moved.id] = known.pop(tracked.id)
                tracked.id, tracked.external = moved.id, False
            elif tracked.external and not any(folder.is_relative_to(root) for root in skills.roots):
                # Its folder is unmounted or no longer in the settings: that says nothing about the skill.
                continue
            elif not tracked.gone and not (folder / SKILL_FILE).exists():
                tracked.gone, tracked.changed_at = True, utc_stamp()
        hashes, room = installed_hashes(self._home), BUDGET_BYTES - sum(each.size for each in known.values())
        skill_folders = {str(skill.path.parent) for skill in skills.skills}
        for skill in skills.skills:
            tracked = known.get(skill.id) or TrackedSkill(skill.id, skill.name, external=skill.external)
            was_deleted = replace(tracked) if tracked.gone and not tracked.in_trash else None
            room += tracked.size
            # A skill that can't be read now keeps its snapshot, and hides no other.
            with suppress(ClewError, OSError):
                self._update(tracked, skill, *_entries_of(skill, room, skill_folders), hashes.get(skill.name, ""))
                known[skill.id] = tracked
            if was_deleted and was_deleted.latest != tracked.latest:
                index.keep(was_deleted, was_deleted.latest)
            room -= tracked.size
        present = {each.latest for each in known.values() if not each.gone}
        deleted = sorted((each for each in known.values() if each.gone), key=lambda each: each.changed_at, reverse=True)
        for age, tracked in enumerate(deleted):
            if tracked.latest in present:
                index.drop(tracked)
            elif age >= _DELETED_KEPT and is_past_keeping(tracked.changed_at):
                del known[tracked.id]

    def _update(
        self, tracked: TrackedSkill, skill: Skill, entries: list[TreeFile], left_out: list[str], installed: str
    ) -> None:
        states = [
            (each.path, each.status.st_size, each.status.st_mtime_ns, each.status.st_ctime_ns) for each in entries
        ]
        stamp = digest([states, left_out, installed])
        tracked.gone, tracked.in_trash, tracked.name = False, False, skill.name
        if stamp == tracked.stamp:
            return
        tree = {entry.path: read_file(entry, allow_hard_link=True) for entry in entries}
        latest = self.snapshots.put(tree)
        if latest != tracked.latest:
            tracked.latest, tracked.changed_at = latest, utc_stamp()
        tracked.size = sum(entry.status.st_size for entry in entries)
        tracked.left_out = sorted({*tracked.left_out, *left_out})
        if not tracked.seen or tracked.seen == latest or not self.changes(tracked):
            tracked.seen, tracked.left_out = latest, left_out
        if installed and hermes_hash(tree) == installed:
            tracked.shipped = latest
        # A file's times are too coarse to show a second write that closely follows the first.
        is_settled = all(abs(time.time_ns() - entry.status.st_mtime_ns) > _SETTLED_NS for entry in entries)
        tracked.stamp = stamp if is_settled else ""

    def _comparable(self, tracked: TrackedSkill, snapshot: str) -> Tree:
        """Without the files that one of the snapshots had to leave out: they were neither added nor deleted."""
        tree, left_out = self.snapshots.get(snapshot), set(tracked.left_out)
        only_main = _SUPPORT_FILES in left_out
        return {path: file for path, file in tree.items() if path == SKILL_FILE or not (only_main or path in left_out)}


def _unchanged_since(known: dict[str, TrackedSkill], skill_id: str, shown: str) -> TrackedSkill:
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
