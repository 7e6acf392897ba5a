"""Deletes a skill, or one of its files, by moving it whole into a trash where it stays for 30 days."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.home.config import section
from engine.home.guarded import GuardedWriter, exact_text
from engine.home.json_edit import with_member
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.counts import change_counts, counts_file
from engine.home.skills.document import SkillDocument
from engine.home.skills.locking import skill_locked
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.settings import SkillSettings
from engine.layers.bundled import bundled_folder, installed_hashes, record_installed
from engine.layers.edited import shipped_folder_of
from engine.layers.skill_changes import Restored, SkillChanges
from engine.layers.store import is_past_keeping, read_record
from engine.layers.trees import capture
from engine.storage.files import new_id, private_dir, read_json, utc_stamp, write_json


class DeletedSkill(Struct, kw_only=True):
    """The record beside a deleted skill or file."""

    version: int = 1
    id: str = field(default_factory=lambda: new_id("del", 10))
    skill_id: str
    name: str
    file: str = ""
    """Its path in the skill, if only one file was deleted."""
    counts: dict[str, Any] = {}
    """The skill's entry in Hermes' `.usage.json`, under its name."""
    installed: dict[str, Any] = {}
    """Its entry in the record of skills that Hermes installed from a hub, under its name there."""
    deleted_at: str = field(default_factory=utc_stamp)

    @property
    def title(self) -> str:
        return f"{self.name}/{self.file}" if self.file else self.name


def why_kept(home: Home, skill: Skill, skills: SkillSet, pinned: bool) -> str:
    """Why a skill can't be deleted. Hermes has the same reasons, but for the last."""
    inner = next((other.id for other in skills.skills if other.id.startswith(f"{skill.id}/")), "")
    reasons = (
        locked_for := SkillDocument(home, skill).why_locked(),
        not skill.relative and "It has no folder of its own.",
        SkillSettings(home).is_essential(skill.name) and "Hermes needs it.",
        pinned and f"It is pinned. To unpin it: hermes curator unpin {skill.name}",
        inner and f"Its folder holds the skill {inner} too. Delete that first.",
    )
    reason = next((reason for reason in reasons if reason), "")
    return reason and f"{skill.name} can't be deleted. {reason}{' You can disable it.' if locked_for else ''}"


class SkillTrash:
    def __init__(self, home: Home) -> None:
        self._home, self._skills = home, home.path / "skills"
        self._folder = home.data_dir / "deleted-skills"
        self._hub_file = self._skills / ".hub" / "lock.json"

    def entries(self) -> list[DeletedSkill]:
        return [each for each in self._records() if self.holds(each.id) and not is_past_keeping(each.deleted_at)]

    def holds(self, entry_id: str) -> bool:
        return os.path.lexists(self._folder / entry_id / "content")

    def delete(self, skill: Skill) -> str:
        """Gives its id in the trash. Hermes' records of the skill go with it."""
        with skill_locked(self._home, skill.name, skill.folder_name):
            self._keep_from_reseeding(skill)
            hub = section(self._stored(self._hub_file), "installed")
            entry = DeletedSkill(skill_id=skill.id, name=skill.name)
            entry.installed = {key: each for key, each in hub.items() if section(each).get("install_path") == skill.id}
            entry.counts = {
                key: each for key, each in self._stored(counts_file(self._home)).items() if key == skill.name
            }
            self._put(entry, skill.path.parent, self._skills)
            self._change_records(entry, present=False)
        with suppress(ClewError, OSError):
            SkillChanges(self._home).note_own_deletion(skill.id)
        return entry.id

    def delete_file(self, skill: Skill, path: str) -> str:
        entry = DeletedSkill(skill_id=skill.id, name=skill.name, file=path)
        with skill_locked(self._home, skill.name, skill.folder_name):
            self._put(entry, skill.path.parent / path, skill.path.parent)
        return entry.id

    def bring_back(self, entry_id: str) -> Restored:
        """Put it back in its old place. Nothing is ever replaced."""
        entry = next((each for each in self.entries() if each.id == entry_id), None)
        if entry is None:
            raise NotFound(f"There is no {entry_id!r} in the trash.")
        folder = self._skills / entry.skill_id
        with skill_locked(self._home, entry.name, folder.name):
            if entry.file and not (folder / SKILL_FILE).exists():
                raise Refused(f"{entry.name} is no longer there. Restore the skill first.")
            if os.path.lexists(place := folder / entry.file):
                # By its name, the one that was deleted last would come back.
                remedy = f"Delete that first, and then restore this one by its id, {entry.id}."
                raise Conflict(f"Something else is now at skills/{place.relative_to(self._skills)}. {remedy}")
            if not entry.file and (rival := self._newer_namesake(entry)):
                raise Conflict(f"{rival} has since taken the name {entry.name}. Delete or rename it first.")
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self._folder / entry.id / "content", place)
            self._change_records(entry, present=True)
        shutil.rmtree(self._folder / entry.id)
        return Restored(entry.skill_id, entry.title)

    def _newer_namesake(self, entry: DeletedSkill) -> str:
        """Two skills of one name would keep either from loading."""
        local = (skill for skill in scan_skills(self._home, remember=False).skills if not skill.external)
        named = (skill for skill in local if skill.name == entry.name)
        return next((skill.id for skill in named if utc_stamp(skill.written_at) >= entry.deleted_at), "")

    def _put(self, entry: DeletedSkill, path: Path, root: Path) -> None:
        for old in self._records():
            if is_past_keeping(old.deleted_at):
                shutil.rmtree(self._folder / old.id, ignore_errors=True)
        write_json(private_dir(self._folder / entry.id) / "record.json", entry)
        shutil.move(path, self._folder / entry.id / "content")
        if path.parent != root:
            with suppress(OSError):
                path.parent.rmdir()

    def _records(self) -> list[DeletedSkill]:
        records = []
        for path in sorted(self._folder.glob("*/record.json"), key=lambda path: path.stat().st_mtime_ns):
            with suppress(ClewError, OSError):
                records.append(read_record(path, DeletedSkill))
        return records

    def _keep_from_reseeding(self, skill: Skill) -> None:
        """Hermes takes a bundled skill that is in its manifest and not on disk for deleted. Any other it installs."""
        if skill.name in installed_hashes(self._home) or not (root := bundled_folder(self._home)):
            return
        if shipped := shipped_folder_of(root, skill):
            record_installed(self._home, skill.name, capture(shipped))

    def _change_records(self, entry: DeletedSkill, present: bool) -> None:
        """Hermes would install a hub's skill again at its next update, and give a later namesake the counts."""
        if entry.installed and (before := exact_text(self._hub_file)) and (hub := self._stored(self._hub_file)):
            others = {key: each for key, each in section(hub, "installed").items() if key not in entry.installed}
            text = with_member(before, ["installed"], others | (entry.installed if present else {}))
            GuardedWriter(self._home.data_dir).write_file("skill-hub", "lock.json", self._hub_file, before, text)
        if entry.counts:
            change_counts(self._home, entry.name, lambda _: entry.counts[entry.name] if present else None)

    def _stored(self, path: Path) -> dict[str, Any]:
        """Hermes takes one of its records that it can't read for empty."""
        try:
            return section(read_json(path))
        except (ClewError, OSError):
            return {}
