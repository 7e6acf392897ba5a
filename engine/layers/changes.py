"""How two trees differ, file by file."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from engine.home.skills.model import SKILL_FILE
from engine.layers.line_diff import DiffLines, Hunk, hunks_between
from engine.layers.trees import File, Tree
from engine.storage.files import size_in_words

_CONTEXT = 3


class FileChange(Struct, frozen=True):
    path: str
    old: File | None
    new: File | None

    @property
    def change(self) -> str:
        if self.old == self.new:
            return "unchanged" if self.new else "absent"
        if not self.old or not self.new:
            return "added" if self.new else "deleted"
        return "mode" if self.old.data == self.new.data else "modified"

    @property
    def texts(self) -> tuple[str, str] | None:
        """None if either side is binary."""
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

    def to_json(self) -> dict[str, Any]:
        diff = ""
        if self.old != self.new and self.texts:
            old, new = (DiffLines(file.data if file else b"") for file in (self.old, self.new))
            diff = b"".join(_unified(old, new)).decode()
        return {"path": self.path, "change": self.change, "note": self.note, "diff": diff}


def who_may_run(execute: int) -> str:
    names = [name for bit, name in ((0o100, "its owner"), (0o010, "its group"), (0o001, "others")) if execute & bit]
    return "everyone" if execute == 0o111 else " and ".join(names) or "nobody"


def compare(old: Tree, new: Tree, also: Iterable[str] = ()) -> list[FileChange]:
    """Every path, changed or not, with SKILL.md first."""
    paths = sorted({*old, *new, *also}, key=lambda path: (path != SKILL_FILE, path))
    return [FileChange(path, old.get(path), new.get(path)) for path in paths]


def _unified(old: DiffLines, new: DiffLines) -> Iterator[bytes]:
    groups: list[list[Hunk]] = []
    for hunk in hunks_between(old, new):
        if groups and hunk[0] - groups[-1][-1][1] <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    for group in groups:
        before, after = min(_CONTEXT, group[0][0]), min(_CONTEXT, len(old.all) - group[-1][1])
        done, end = group[0][0] - before, group[-1][1] + after
        yield b"@@ -%s +%s @@\n" % (_span(done, end), _span(group[0][2] - before, group[-1][3] + after))
        for old_start, old_end, new_start, new_end in group:
            yield from _marked(b" ", old.all[done:old_start])
            yield from _marked(b"-", old.all[old_start:old_end])
            yield from _marked(b"+", new.all[new_start:new_end])
            done = old_end
        yield from _marked(b" ", old.all[done:end])


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    if lines:
        yield mark + mark.join(lines) + (b"" if lines[-1].endswith(b"\n") else b"\n\\ No newline at end of file\n")
