"""Preparing a candidate, and resolving its conflicts."""

import copy
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from engine.errors import InvalidInput, NotFound
from engine.home.skills.frontmatter import split
from engine.home.skills.header import LISTED_CHARACTERS
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.walk import SUPPORT_FOLDERS
from engine.layers.errors import LayerError
from engine.layers.model import Candidate, ConflictChoice
from engine.layers.naming import with_name
from engine.layers.snapshots import Snapshots
from engine.layers.text_merge import clashes_in
from engine.layers.tree_merge import ConflictKind, Merged, Sides, merge_file, merge_trees
from engine.layers.trees import File, Tree, check_tree, collisions

Take = Literal["local", "source", "both", "delete", "replacement", "undo"]


def named(sides: Sides, name: str) -> Sides:
    """The three sides under the new name, which they get before they are merged so that it can't conflict."""
    return Sides(with_name(sides.base, name), with_name(sides.yours, name), with_name(sides.theirs, name))


def stored_sides(snapshots: Snapshots, candidate: Candidate, paths: Collection[str] | None = None) -> Sides:
    """Load a candidate's base, yours and theirs. With `paths`, only those files and SKILL.md."""
    only = None if paths is None else {*paths, SKILL_FILE}
    trees = {digest: snapshots.get(digest, only) for digest in {candidate.base, candidate.yours, candidate.theirs}}
    return Sides(trees[candidate.base], trees[candidate.yours], trees[candidate.theirs])


def merged_at(candidate: Candidate, sides: Sides, path: str) -> Merged:
    return merge_file(*sides.at(path), {n: choice.text for n, choice in candidate.choices.get(path, {}).items()})


def fill(snapshots: Snapshots, candidate: Candidate, sides: Sides) -> None:
    """Merge the sides into a new candidate, and store yours and theirs."""
    # Hashing and writing release the GIL, so they cost nothing beside the merge.
    with ThreadPoolExecutor(1) as pool:
        stored = pool.map(snapshots.put, (sides.yours, sides.theirs))
        tree, candidate.conflicts, candidate.clashes = merge_trees(named(sides, candidate.name))
        candidate.yours, candidate.theirs = stored
    _settle(snapshots, candidate, tree, sides)


def resolve(
    snapshots: Snapshots, candidate: Candidate, path: str, take: Take, content: bytes = b"", number: int | None = None
) -> None:
    """Resolve a whole file, or with `number` one of its conflicts, counted from 1."""
    sides, tree = named(stored_sides(snapshots, candidate, [path]), candidate.name), snapshots.get(candidate.result)
    if path not in sides.paths:
        raise NotFound(f"The candidate has no file {path!r}.")
    if path == SKILL_FILE and take == "delete":
        raise LayerError("INVALID_STATE", f"A skill can't do without {SKILL_FILE}. Take a side, or a replacement.")
    if number is not None:
        _choose(candidate, sides, path, take, content, number)
    elif take == "both":
        raise InvalidInput("Both sides can be taken for one conflict, not for a whole file. Name the conflict.")
    elif take == "undo":
        candidate.choices.pop(path, None)
    merged = merged_at(candidate, sides, path)
    file = merged.file
    candidate.conflicts.pop(path, None)
    candidate.decided.pop(path, None)
    if number is None and take != "undo":
        file = _whole_file(merged, sides, path, take, content)
        candidate.decided[path] = take
    elif merged.conflict:
        candidate.conflicts[path] = merged.conflict
    _place(tree, path, file)
    candidate.revision += 1
    _settle(snapshots, candidate, with_name(tree, candidate.name), sides)


def carry_over(snapshots: Snapshots, earlier: Candidate, candidate: Candidate) -> None:
    """Keep what was decided in a candidate that went stale, wherever it would be the same decision."""
    worked_on = {*earlier.choices, *earlier.decided}
    if not worked_on:
        return
    old, new = (named(stored_sides(snapshots, each, worked_on), candidate.name) for each in (earlier, candidate))
    tree, old_tree = snapshots.get(candidate.result), with_name(snapshots.get(earlier.result), candidate.name)
    for path, choices in earlier.choices.items():
        old_clashes = clashes_in(merge_file(*old.at(path)).pieces)
        # A conflict that occurs twice may have been decided in two ways.
        known = {
            old_clashes[n - 1]: choice for n, choice in choices.items() if old_clashes.count(old_clashes[n - 1]) == 1
        }
        clashes = enumerate(clashes_in(merge_file(*new.at(path)).pieces), 1)
        if kept := {number: copy.copy(known[clash]) for number, clash in clashes if clash in known}:
            candidate.choices[path] = kept
            merged = merged_at(candidate, new, path)
            _place(tree, path, merged.file)
            del candidate.conflicts[path]
            candidate.conflicts |= {path: merged.conflict} if merged.conflict else {}
    for path, take in earlier.decided.items():
        if old.at(path) == new.at(path):
            _place(tree, path, old_tree.get(path))
            candidate.conflicts.pop(path, None)
            candidate.decided[path] = take
    _settle(snapshots, candidate, with_name(tree, candidate.name), new)


def _choose(candidate: Candidate, sides: Sides, path: str, take: Take, content: bytes, number: int) -> None:
    clashes = clashes_in(merge_file(*sides.at(path)).pieces)
    if not 1 <= number <= len(clashes):
        raise NotFound(f"{path} has no conflict {number}; it has {len(clashes)}.")
    if File(content).text is None:
        raise InvalidInput("The replacement for a conflict must be UTF-8 text.")
    clash, choices = clashes[number - 1], candidate.choices.setdefault(path, {})
    texts = {"local": clash.yours, "source": clash.theirs, "both": clash.both, "delete": b"", "replacement": content}
    if take == "undo":
        choices.pop(number, None)
    else:
        choices[number] = ConflictChoice(take, texts[take])


def _whole_file(merged: Merged, sides: Sides, path: str, take: Take, content: bytes) -> File | None:
    _, yours, theirs = sides.at(path)
    if take == "replacement":
        like = merged.file or theirs or yours
        return File(content, like.execute if like else 0)
    side = {"local": yours, "source": theirs}.get(take)
    # Only the mode is in question there: both sides' lines stay.
    return File(merged.file.data, side.execute) if merged.conflict == "mode" and merged.file and side else side


def _place(tree: Tree, path: str, file: File | None) -> None:
    if file:
        tree[path] = file
    else:
        tree.pop(path, None)


def _settle(snapshots: Snapshots, candidate: Candidate, tree: Tree, sides: Sides) -> None:
    conflicts: dict[str, ConflictKind] = {
        path: kind for path, kind in candidate.conflicts.items() if kind != "collision"
    }
    for pair in collisions(tree):
        for path in pair:
            conflicts.setdefault(path, "collision")
    candidate.conflicts = dict(sorted(conflicts.items()))
    candidate.problem = "" if conflicts else _why_no_skill(tree, candidate.name, sides)
    candidate.result = snapshots.put(tree)


def _why_no_skill(tree: Tree, name: str, sides: Sides) -> str:
    try:
        check_tree(tree)
    except LayerError as error:
        return str(error)
    for path in tree:
        if path.endswith(f"/{SKILL_FILE}") and path.partition("/")[0] not in SUPPORT_FOLDERS:
            return f"{path} is a skill of its own, and a second copy would make its name ambiguous. Leave it out."
    text = tree[SKILL_FILE].text if SKILL_FILE in tree else None
    if text is None:
        return f"{SKILL_FILE} must be UTF-8 text."
    fields, offset, problem = split(text, unique_keys=True)
    # Hermes reads bad YAML leniently, so a fault that came with the skill is let through.
    texts = (side[SKILL_FILE].text or "" for side in (sides.yours, sides.theirs) if SKILL_FILE in side)
    inherited = any(split(each, unique_keys=True)[2] for each in texts)
    if problem and not (inherited and fields):
        return f"{SKILL_FILE}: {problem}"
    if fields.get("name") != name and offset <= LISTED_CHARACTERS:
        return f"{SKILL_FILE} needs its name on a line of its own, as `name: {name}`."
    return ""
