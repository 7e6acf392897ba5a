"""Compares two versions of a skill's files, file by file."""

from collections.abc import Iterable
from io import StringIO
from typing import Literal

from msgspec import Struct

from engine.home.skills.model import SKILL_FILE
from engine.layers.trees import File, Tree
from engine.line_diff import unified_diff
from engine.storage.files import size_in_words

_NO_LAST_LINE_END = "\n\\ No newline at end of file\n"


FileChangeKind = Literal["unchanged", "absent", "added", "deleted", "mode", "modified"]


class ChangedFile(Struct, frozen=True):
    """One row of a list of files."""

    path: str
    change: FileChangeKind


class FileTexts(ChangedFile, frozen=True):
    """A file before and after, for a diff pane. Both texts are empty if either side is binary."""

    note: str
    old: str
    new: str


class FilePatch(ChangedFile, frozen=True):
    """A file's change as a unified diff, for printing."""

    note: str
    diff: str


class FileChange(Struct, frozen=True):
    """One path in two trees."""

    path: str
    old: File | None
    new: File | None

    @property
    def change(self) -> FileChangeKind:
        if self.old == self.new:
            return "unchanged" if self.new else "absent"
        if not self.old or not self.new:
            return "added" if self.new else "deleted"
        return "mode" if self.old.data == self.new.data else "modified"

    @property
    def texts(self) -> tuple[str, str] | None:
        """The old text and the new. None if either side is binary."""
        old, new = (file.text if file else "" for file in (self.old, self.new))
        return None if old is None or new is None else (old, new)

    @property
    def note(self) -> str:
        """What a diff of the lines would not show."""
        old_bits, new_bits = (file.execute if file else 0 for file in (self.old, self.new))
        notes = []
        if self.texts is None:
            sizes = (size_in_words(len(file.data)) for file in dict.fromkeys((self.old, self.new)) if file)
            notes.append(f"Binary, {' → '.join(sizes)}.")
        if self.new and old_bits != new_bits:
            bits = f"Executable by {who_may_run(new_bits)}; before, by {who_may_run(old_bits)}."
            notes.append(bits if old_bits and new_bits else "Now executable." if new_bits else "No longer executable.")
        return " ".join(notes)

    def as_row(self) -> ChangedFile:
        return ChangedFile(self.path, self.change)

    def as_texts(self) -> FileTexts:
        old, new = self.texts or ("", "")
        return FileTexts(self.path, self.change, self.note, old, new)

    def as_patch(self) -> FilePatch:
        diff = _diff_text(*self.texts) if self.old != self.new and self.texts else ""
        return FilePatch(self.path, self.change, self.note, diff)


def who_may_run(execute: int) -> str:
    names = [name for bit, name in ((0o100, "its owner"), (0o010, "its group"), (0o001, "others")) if execute & bit]
    return "everyone" if execute == 0o111 else " and ".join(names) or "nobody"


def compare(old: Tree, new: Tree, also: Iterable[str] = ()) -> list[FileChange]:
    """Every path, changed or not, with SKILL.md first."""
    paths = sorted({*old, *new, *also}, key=lambda path: (path != SKILL_FILE, path))
    return [FileChange(path, old.get(path), new.get(path)) for path in paths]


def differences(old: Tree, new: Tree) -> list[FileChange]:
    """Only the paths that changed."""
    return [change for change in compare(old, new) if change.old != change.new]


def _diff_text(old: str, new: str) -> str:
    old_lines, new_lines = (StringIO(text, newline="\n").readlines() for text in (old, new))
    return "".join(
        line if line.endswith("\n") else f"{line}\n" if line.startswith("@") else line + _NO_LAST_LINE_END
        for line in unified_diff(old_lines, new_lines, short_ranges=False)
    )
