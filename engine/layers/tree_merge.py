"""The three-way merge of a whole skill, path by path."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from engine.layers.text_merge import MergePiece, changed_side, join, merge_text, merge_without_base
from engine.layers.trees import File, Tree

ConflictKind = Literal["text", "add_add", "delete_modify", "binary", "mode", "collision"]


class Sides(Struct, frozen=True):
    base: Tree
    yours: Tree
    theirs: Tree

    @property
    def paths(self) -> list[str]:
        return sorted(self.base.keys() | self.yours.keys() | self.theirs.keys())

    def at(self, path: str) -> tuple[File | None, File | None, File | None]:
        return self.base.get(path), self.yours.get(path), self.theirs.get(path)


class Merged(Struct, frozen=True):
    file: File | None
    """While there is a conflict, yours stands in."""
    conflict: ConflictKind | None = None
    pieces: list[MergePiece] = []
    """Only for a file that can be resolved conflict by conflict."""


def merge_file(
    base: File | None, yours: File | None, theirs: File | None, chosen: Mapping[int, bytes] | None = None
) -> Merged:
    if yours == theirs or base in (yours, theirs):
        return Merged(changed_side(base, yours, theirs))
    if yours is None or theirs is None:
        return Merged(yours, "delete_modify")
    execute = changed_side(base.execute, yours.execute, theirs.execute) if base else yours.execute
    mode: ConflictKind | None = None
    if yours.execute != theirs.execute and (not base or base.execute not in (yours.execute, theirs.execute)):
        mode = "mode"
    if yours.data == theirs.data or (base and base.data in (yours.data, theirs.data)):
        return Merged(File(changed_side(base.data, yours.data, theirs.data) if base else yours.data, execute), mode)
    texts = (base.data if base else b"", yours.data, theirs.data)
    if any(b"\0" in text for text in texts):
        return Merged(File(yours.data, execute), "binary")
    pieces = merge_text(*texts) if base else merge_without_base(yours.data, theirs.data)
    file = File(join(pieces, chosen or {}), execute)
    if len(pieces) == 1:
        return Merged(file, mode)
    if any(File(text).text is None for text in texts):
        return Merged(File(yours.data, execute), "binary")
    if len(chosen or {}) == len(pieces) // 2:
        return Merged(file, mode, pieces)
    return Merged(file, "text" if base else "add_add", pieces)


def merge_trees(sides: Sides) -> tuple[Tree, dict[str, ConflictKind], dict[str, int]]:
    """The result, its conflicts, and the number of clashes in each file that has some."""
    tree, conflicts, clashes = {}, {}, {}
    for path in sides.paths:
        merged = merge_file(*sides.at(path))
        if merged.file:
            tree[path] = merged.file
        if merged.conflict:
            conflicts[path] = merged.conflict
        if merged.pieces:
            clashes[path] = len(merged.pieces) // 2
    return tree, conflicts, clashes
