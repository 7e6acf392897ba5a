"""Reads a SKILL.md, and changes all of it or one step through the guarded write."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.guarded import ChangedOnDisk, GuardedWriter, TextVersion, exact_text, versions
from engine.home.profiles import Home
from engine.home.skills.frontmatter import faults_of, with_line_feeds
from engine.home.skills.header import MAX_SKILL_BYTES
from engine.home.skills.locking import skill_locked
from engine.home.skills.model import Skill
from engine.home.skills.rules import UNIQUE_KEYS, SkillRules
from engine.home.skills.steps import SkillStep, parse_workflow
from engine.storage.files import digest, size_in_words

_ATTEMPTS = 3
_FINGERPRINT_DIGITS = 12


def read_skill(path: Path) -> str:
    """A SKILL.md's text, with its BOM and line ends."""
    if not path.is_file():
        raise NotFound(f"There is no file {path}.")
    if (size := path.stat().st_size) > MAX_SKILL_BYTES:
        raise InvalidInput(f"{path} is {size_in_words(size)}; the limit is {size_in_words(MAX_SKILL_BYTES)}.")
    return exact_text(path)


def spans_of(text: str, steps: tuple[SkillStep, ...]) -> list[tuple[int, int]]:
    """Where each step's text is, without its last line end."""
    lines = with_line_feeds(text).split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    ends = (starts[step.last_line] - 1 - lines[step.last_line - 1].endswith("\r") for step in steps)
    bom = text.startswith("\ufeff")
    return [(max(bom, starts[step.line - 1]), end) for step, end in zip(steps, ends, strict=True)]


class SkillDocument:
    """A whole SKILL.md."""

    def __init__(self, home: Home, skill: Skill, listeners: Sequence[Callable[[str, str], object]] = ()) -> None:
        """After each write, `listeners` get the old text and the new."""
        self._home, self.skill, self._listeners = home, skill, listeners

    def read(self) -> str:
        return read_skill(self.skill.path)

    def why_locked(self) -> str:
        if self.skill.external:
            return "Skills outside skills/ are read-only."
        real = self.skill.path.resolve()
        if not real.is_relative_to((self._home.path / "skills").resolve()):
            return f"It links to {real}, outside skills/, so it is read-only."
        return ""

    def write(self, expected: str, text: str) -> None:
        """A fault that the file already had does not stand in the way of another change."""
        if reason := self.why_locked():
            raise Refused(reason)
        unique_keys = SkillRules(self._home).has(UNIQUE_KEYS)
        known = faults_of(expected, unique_keys)
        if new := [fault for fault in faults_of(text, unique_keys) if fault not in known]:
            raise InvalidInput(f"Not saved. {new[0]}")
        if len(text.encode()) > MAX_SKILL_BYTES:
            raise InvalidInput(f"Not saved. The limit for a SKILL.md is {size_in_words(MAX_SKILL_BYTES)}.")
        if not self.skill.path.is_file():
            raise NotFound(f"Not saved. {self.skill.path} was removed.")
        with skill_locked(self._home, self.skill.name, self.skill.folder_name):
            GuardedWriter(self._home.data_dir).write_file("skill", self.skill.id, self.skill.path, expected, text)
        for listener in self._listeners:
            listener(expected, text)

    def history(self) -> list[TextVersion]:
        return versions(self._home, "skill", self.skill.id, "" if self.skill.external else self.skill.folder_name)


class StepFingerprint(Struct, frozen=True):
    """Digests by which a step or section is known again after its file has changed."""

    text: str
    label: str


class StepBookmark(Struct, frozen=True):
    """One step of a file as it was, among all of the file's parts."""

    index: int
    label: str
    parts: list[StepFingerprint]

    def index_among(self, parts: list[StepFingerprint]) -> int | None:
        """The nearest part with its text, or else its label, or else a new one in its very place."""
        if not 0 <= self.index < len(self.parts):
            return None
        own, known = self.parts[self.index], {part.label for part in self.parts}
        nearest = sorted(range(len(parts)), key=lambda n: abs(n - self.index))
        likely = (
            *(n for n in nearest if parts[n].text == own.text),
            *(n for n in nearest if parts[n].label == own.label),
            *(n for n in nearest[:1] if len(parts) == len(self.parts) and parts[n].label not in known),
        )
        return likely[0] if likely else None


def fingerprints_of(text: str, parts: tuple[SkillStep, ...]) -> list[StepFingerprint]:
    return [
        StepFingerprint(digest(text[start:end])[:_FINGERPRINT_DIGITS], digest(part.label)[:_FINGERPRINT_DIGITS])
        for part, (start, end) in zip(parts, spans_of(text, parts), strict=True)
    ]


def bookmark_of(text: str, parts: tuple[SkillStep, ...], index: int) -> StepBookmark:
    return StepBookmark(index, parts[index].label, fingerprints_of(text, parts))


class StepDocument:
    """One step or section. It is found again each time, so that a change elsewhere in the file is no conflict."""

    def __init__(self, whole: SkillDocument, bookmark: StepBookmark) -> None:
        self._whole, self.bookmark = whole, bookmark

    def read(self) -> str:
        text = self._whole.read()
        [(start, end)] = spans_of(text, (self._find_in(text),))
        return text[start:end]

    def write(self, expected: str, text: str) -> None:
        for _ in range(_ATTEMPTS):
            before = self._whole.read()
            step = self._find_in(before)
            [(start, end)] = spans_of(before, (step,))
            if before[start:end] != expected:
                raise ChangedOnDisk(step.label, before[start:end])
            # A text of one line does not show the editor which line end the file has.
            if "\n" not in expected and "\r\n" in before:
                text = text.replace("\r\n", "\n").replace("\n", "\r\n")
            after = before[:start] + text + before[end:]
            try:
                self._whole.write(before, after)
            except ChangedOnDisk:
                continue
            parts = parse_workflow(after).parts
            if (index := next((n for n, part in enumerate(parts) if part.line == step.line), None)) is not None:
                self.bookmark = bookmark_of(after, parts, index)
            return
        raise Conflict("Not saved. Another program keeps changing this file.")

    def _find_in(self, text: str) -> SkillStep:
        parts = parse_workflow(text).parts
        fingerprints = fingerprints_of(text, parts)
        index = self.bookmark.index_among(fingerprints)
        if index is None:
            raise Conflict(f'"{self.bookmark.label}" is no longer in the file. Use the SKILL.md view to put it back.')
        self.bookmark = StepBookmark(index, parts[index].label, fingerprints)
        return parts[index]
