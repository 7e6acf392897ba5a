"""The files of a skill other than its SKILL.md: listing, reading, changing and adding them."""

import os
from itertools import islice
from pathlib import Path

from msgspec import Struct

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.guarded import GuardedWriter, TextVersion, versions
from engine.home.profiles import Home
from engine.home.skills import Skill
from engine.home.skills.document import SkillDocument
from engine.home.skills.frontmatter import MAX_CHARACTERS
from engine.home.skills.locking import skill_locked
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.walk import SUPPORT_FOLDERS
from engine.layers.trees import MAX_FILE_BYTES, File, check_paths, walk
from engine.storage.files import MIB, read_bytes, size_in_words, write_atomic

MOST_LISTED = 2000
LARGEST_WRITTEN = MIB
_PACKAGES = ("node_modules", ".venv", "venv")


class SupportingFile(Struct, frozen=True):
    path: str
    """In the skill's folder, with forward slashes."""
    size: int
    version: int
    """Differs once it is written."""


class SupportingFiles:
    def __init__(self, home: Home, skill: Skill) -> None:
        self._home, self.skill, self._folder = home, skill, skill.path.parent

    def listed(self) -> list[SupportingFile]:
        """The first MOST_LISTED, without links, installed packages and the skills inside this one."""

        def is_foreign(path: str) -> bool:
            is_skill = path.partition("/")[0] not in SUPPORT_FOLDERS and (self._folder / path / SKILL_FILE).exists()
            is_in_root = not self.skill.relative and not self.skill.external
            return is_skill or is_in_root or path.rpartition("/")[2] in _PACKAGES

        entries = walk(self._folder, 100 * MOST_LISTED, is_foreign)
        files = (each for each in entries if each.is_file and each.path != SKILL_FILE and each.path.isprintable())
        found = [
            SupportingFile(each.path, each.status.st_size, version_of(each.status))
            for each in islice(files, MOST_LISTED)
        ]
        return sorted(found, key=lambda file: file.path.rpartition("/"))

    def read(self, path: str) -> str:
        text = File(read_bytes(self.existing(path), MAX_FILE_BYTES)).text
        if text is None:
            raise InvalidInput(f"{path} is not UTF-8 text, so it can't be shown or edited here.")
        return text

    def write(self, path: str, expected: str, text: str) -> None:
        self.require_unlocked()
        _check_size(path, text.encode())
        with skill_locked(self._home, self.skill.name, self.skill.folder_name):
            writer = GuardedWriter(self._home.data_dir)
            writer.write_file("skill-file", f"{self.skill.id}/{path}", self.existing(path), expected, text)

    def history(self, path: str) -> list[TextVersion]:
        return versions(self._home, "skill-file", f"{self.skill.id}/{path}")

    def add(self, path: str, content: bytes) -> None:
        self.require_unlocked()
        folder, _, name = path.partition("/")
        if folder not in SUPPORT_FOLDERS or not name:
            places = ", ".join(f"{each}/" for each in sorted(SUPPORT_FOLDERS))
            raise InvalidInput(f"Hermes wants a skill's files under one of {places}. Try references/{Path(path).name}.")
        check_paths([path])
        _check_size(path, content)
        with skill_locked(self._home, self.skill.name, self.skill.folder_name):
            if os.path.lexists(place := self._place_of(path)):
                raise Conflict(f"{self.skill.name} has {path} already.")
            place.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(place, content, 0o644)

    def existing(self, path: str) -> Path:
        if not (place := self._place_of(path)).is_file():
            raise NotFound(f"{self.skill.name} has no file {path}.")
        return place

    def require_unlocked(self) -> None:
        if reason := SkillDocument(self._home, self.skill).why_locked():
            raise Refused(reason)

    def _place_of(self, path: str) -> Path:
        place = self._folder.resolve() / path
        if "\0" in path or place.resolve() != place or not place.is_relative_to(self._folder.resolve()):
            raise Refused(f"{path!r} is a link, or is outside the skill's folder.")
        if place.parent == self._folder.resolve() and place.name.casefold() == SKILL_FILE.casefold():
            raise InvalidInput(f"{SKILL_FILE} is the skill itself, and no supporting file.")
        return place


def version_of(status: os.stat_result) -> int:
    return hash((status.st_size, status.st_mtime_ns))


def _check_size(path: str, content: bytes) -> None:
    if len(content) > LARGEST_WRITTEN:
        raise InvalidInput(f"{path} is larger than Hermes' limit of {size_in_words(LARGEST_WRITTEN)}.")
    if len(File(content).text or "") > MAX_CHARACTERS:
        raise InvalidInput(f"{path} is longer than Hermes' limit of {MAX_CHARACTERS:,} characters.")
