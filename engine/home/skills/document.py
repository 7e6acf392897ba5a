"""Reads a SKILL.md, and changes all of it or one step through the guarded write."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.guarded import ChangedOnDisk, GuardedWriter, TextVersion, exact_text, versions
from engine.home.profiles import Home
from engine.home.skills.frontmatter import faults_of, with_line_feeds
from engine.home.skills.header import MAX_SKILL_BYTES
from engine.home.skills.model import Skill
from engine.home.skills.rules import UNIQUE_KEYS, SkillRules
from engine.home.skills.steps import SkillStep, parse_workflow
from engine.storage.files import size_in_words

_ATTEMPTS = 3


def read_skill(path: Path) -> str:
    """With its BOM and line ends."""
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
        GuardedWriter(self._home.data_dir).write_file("skill", self.skill.id, self.skill.path, expected, text)
        for listener in self._listeners:
            listener(expected, text)

    def history(self) -> list[TextVersion]:
        return versions(self._home, "skill", self.skill.id, "" if self.skill.external else self.skill.folder_name)


class StepDocument:
    """One step or section. It is found again each time, so that a change elsewhere in the file is no conflict."""

    def __init__(self, whole: SkillDocument, text: str, parts: tuple[SkillStep, ...], index: int) -> None:
        self._whole = whole
        self._follow(text, parts, index)

    def read(self) -> str:
        self._find_in(self._whole.read())
        return self._text

    def index_in(self, text: str) -> int | None:
        try:
            self._find_in(text)
        except Conflict:
            return None
        return self.index

    def write(self, expected: str, text: str) -> None:
        for _ in range(_ATTEMPTS):
            before = self._whole.read()
            start, end = self._find_in(before)
            if self._text != expected:
                raise ChangedOnDisk(self.step.label, self._text)
            # A text of one line does not show the editor which line end the file has.
            if "\n" not in expected and "\r\n" in before:
                text = text.replace("\r\n", "\n").replace("\n", "\r\n")
            after = before[:start] + text + before[end:]
            try:
                self._whole.write(before, after)
            except ChangedOnDisk:
                continue
            parts = parse_workflow(after).parts
            if (index := next((n for n, part in enumerate(parts) if part.line == self.step.line), None)) is not None:
                self._follow(after, parts, index)
            return
        raise Conflict("Not saved. Another program keeps changing this file.")

    def _follow(self, text: str, parts: tuple[SkillStep, ...], index: int) -> None:
        self._file, self._parts, self.index, self.step = text, parts, index, parts[index]
        self._span = spans_of(text, (self.step,))[0]
        self._text = text[slice(*self._span)]

    def _find_in(self, text: str) -> tuple[int, int]:
        if text != self._file:
            parts = parse_workflow(text).parts
            texts = [text[start:end] for start, end in spans_of(text, parts)]
            known = {part.label for part in self._parts}
            nearest = sorted(range(len(parts)), key=lambda n: abs(n - self.index))
            likely = (
                *(n for n in nearest if texts[n] == self._text),
                *(n for n in nearest if parts[n].label == self.step.label),
                *(n for n in nearest[:1] if len(parts) == len(self._parts) and parts[n].label not in known),
            )
            if not likely:
                raise Conflict(f'"{self.step.label}" is no longer in the file. Use the SKILL.md view to put it back.')
            self._follow(text, parts, likely[0])
        return self._span
