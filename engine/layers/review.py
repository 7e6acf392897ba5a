"""The review of one revision of a candidate: all of it for printing, or file by file for the window."""

import os
import shlex
import subprocess
from functools import cached_property

from msgspec import Struct

from engine.home.skills.model import SKILL_FILE
from engine.layers.candidates import merged_at, named, stored_sides
from engine.layers.changes import ChangedFile, FileChange, FilePatch, FileTexts, compare, who_may_run
from engine.layers.model import Candidate, CandidateKind, CandidateState, Layer
from engine.layers.on_disk import LayerOnDisk
from engine.layers.source_paths import source_path_warnings
from engine.layers.store import Store
from engine.layers.text_merge import MergePiece, TextConflict, clashes_in
from engine.layers.tree_merge import ConflictKind
from engine.layers.trees import Tree, collisions
from engine.storage.redact import secret_spans

_CONFLICT_WORDS = {
    "text": "Both sides changed the same lines.",
    "add_add": "Both sides added this file, with different text.",
    "binary": "Both sides changed this file, and it is not UTF-8 text.",
}
_RESOLVED_LINE_BY_LINE = ("text", "add_add")


class ConflictLines(Struct, frozen=True):
    """One open conflict of a text, counted from 1."""

    number: int
    base: str
    local: str
    source: str


class ConflictReport(Struct, frozen=True):
    """A file that has conflicts."""

    path: str
    kind: ConflictKind
    message: str
    local_available: bool
    source_available: bool
    hunks: list[ConflictLines]


class CandidateDiff(Struct, frozen=True):
    """All of a candidate, as `clew layers diff` prints it."""

    layer_id: str
    candidate_id: str
    kind: CandidateKind
    name: str
    state: CandidateState
    problem: str
    warnings: list[str]
    revision: int
    review_hash: str
    conflicts: list[ConflictReport]
    files: list[FilePatch]
    publish_command: str | None


class CandidateOverview(Struct, frozen=True):
    """A candidate without its files."""

    id: str
    kind: CandidateKind
    name: str
    revision: int
    review_hash: str
    stale: str
    """Why it must be prepared again."""
    problem: str
    """Why the result is no skill that Hermes could load."""
    warnings: list[str]
    files_in_conflict: int
    has_base: bool
    """False for a moved edit whose original is lost."""
    yours_title: str
    """What to call the side that is the user's."""

    @property
    def can_publish(self) -> bool:
        return not (self.stale or self.problem or self.files_in_conflict)


class FileProgress(Struct, frozen=True):
    """How far the resolving of one file has got."""

    path: str
    open_conflicts: int
    decided: str
    """What was taken, if it was resolved as a whole."""


class ReviewedConflict(Struct, frozen=True):
    """One conflict of a text, open or resolved."""

    base: str
    yours: str
    theirs: str
    take: str
    """Empty while it is open."""
    result: str
    """What stands in its place, or both sides while it is open."""


class RivalFiles(Struct, frozen=True):
    """The two versions to choose between, in a conflict over a whole file."""

    texts: FileTexts
    old_title: str
    new_title: str
    explanation: str


class CandidateFile(Struct, frozen=True):
    """All that the review shows of one file."""

    path: str
    text: str | None
    """As it would be published. None if it is binary."""
    against_yours: FileTexts
    against_theirs: FileTexts
    in_yours: bool
    in_theirs: bool
    has_decisions: bool
    conflict: ConflictKind | None
    pieces: list[str | ReviewedConflict]
    """Settled text and conflicts by turns. Empty unless its conflicts are resolved one by one."""
    rivals: RivalFiles | None


class CandidateFiles(Struct, frozen=True):
    """A candidate's files as rows."""

    against_yours: list[ChangedFile]
    against_theirs: list[ChangedFile]
    progress: list[FileProgress]
    """Of the files that have or had conflicts, or were decided. Those with open conflicts come first."""
    opened: list[CandidateFile]
    """The file to begin with, and the one that was asked for."""


class CandidateReview:
    """Reads a candidate's snapshots, and gives the views of it above."""

    def __init__(self, store: Store, layer: Layer, candidate: Candidate, on_disk: LayerOnDisk) -> None:
        self._home, self._layer, self._on_disk, self.candidate = store.home, layer, on_disk, candidate
        self._sides = stored_sides(store.snapshots, candidate)
        self._result = store.snapshots.get(candidate.result)

    def overview(self) -> CandidateOverview:
        layer, candidate = self._layer, self.candidate
        originals = dict.fromkeys((self._on_disk.source_id, layer.source, *(export.name for export in layer.exports)))
        titles = {"derive": layer.source_name, "move": f"{layer.source_name}, edited"}
        return CandidateOverview(
            id=candidate.id,
            kind=candidate.kind,
            name=candidate.name,
            revision=candidate.revision,
            review_hash=candidate.review_hash,
            stale=self._on_disk.why_stale(candidate),
            problem=candidate.problem,
            warnings=source_path_warnings(self._result, list(originals)),
            files_in_conflict=len(candidate.conflicts),
            has_base=bool(candidate.base),
            yours_title=titles.get(candidate.kind, layer.preferred),
        )

    def diff(self) -> CandidateDiff:
        candidate, overview = self.candidate, self.overview()
        return CandidateDiff(
            layer_id=self._layer.id,
            candidate_id=candidate.id,
            kind=candidate.kind,
            name=candidate.name,
            state="stale" if overview.stale else candidate.state,
            problem=overview.stale or candidate.problem,
            warnings=overview.warnings,
            revision=candidate.revision,
            review_hash=candidate.review_hash,
            conflicts=[self._conflict(path) for path in candidate.conflicts],
            files=[change.as_patch() for change in self._against(self._sides.yours)],
            publish_command=self._publish_command() if overview.can_publish else None,
        )

    def files(self, open_path: str = "") -> CandidateFiles:
        candidate, sides = self.candidate, self._sides
        yours, theirs = ([each.as_row() for each in self._against(side)] for side in (sides.yours, sides.theirs))
        chosen = [path for path, choices in candidate.choices.items() if choices]
        marked = dict.fromkeys([*candidate.conflicts, *candidate.decided, *chosen])
        progress = [
            FileProgress(path, candidate.open_conflicts(path), candidate.decided.get(path, "")) for path in marked
        ]
        by_interest = sorted(yours, key=lambda row: (row.path not in marked, row.change == "unchanged"))
        first = by_interest[0].path if by_interest else SKILL_FILE
        paths = [next(iter(candidate.conflicts), first), *({open_path} & {row.path for row in yours + theirs})]
        return CandidateFiles(yours, theirs, progress, [self.file(path) for path in dict.fromkeys(paths)])

    def file(self, path: str) -> CandidateFile:
        candidate, result = self.candidate, self._result.get(path)
        _, yours, theirs = self._sides.at(path)
        kind = candidate.conflicts.get(path)
        by_line = kind is None or kind in _RESOLVED_LINE_BY_LINE
        return CandidateFile(
            path=path,
            text=result.text if result else "",
            against_yours=FileChange(path, yours, result).as_texts(),
            against_theirs=FileChange(path, theirs, result).as_texts(),
            in_yours=yours is not None,
            in_theirs=theirs is not None,
            has_decisions=path in candidate.decided or bool(candidate.choices.get(path)),
            conflict=kind,
            pieces=self._reviewed_pieces(path) if by_line else [],
            rivals=None if by_line else self._rival_files(path),
        )

    def holds_secret(self, path: str) -> bool:
        """Whether any version of a file has something that is masked when it is shown."""
        versions = (*self._sides.at(path), self._result.get(path))
        return any(secret_spans(file.text or "") for file in versions if file)

    def _against(self, side: Tree) -> list[FileChange]:
        return compare(side, self._result, [*self.candidate.conflicts, *self.candidate.decided])

    def _rival_files(self, path: str) -> RivalFiles:
        base, yours, theirs = self._sides.at(path)
        kind = self.candidate.conflicts[path]
        if kind == "collision":
            rival = self._collisions[path]
            change = FileChange(path, self._result[rival], self._result[path])
            titles = self._with_owner(rival), self._with_owner(path)
        elif kind == "mode":
            change, titles = FileChange(path, yours, self._result[path]), ("Yours", "With the lines of both")
        elif yours and theirs:
            change, titles = FileChange(path, yours, theirs), ("Yours", "Theirs")
        else:
            change, titles = FileChange(path, base, yours or theirs), ("Base", "Yours" if yours else "Theirs")
        return RivalFiles(change.as_texts(), *titles, self._explain(path))

    def _explain(self, path: str) -> str:
        kind = self.candidate.conflicts[path]
        _, yours, theirs = self._sides.at(path)
        if kind == "collision":
            return f"Its path collides with {self._collisions[path]}. Delete one, or rename yours in your copy."
        if kind == "delete_modify":
            mine, other = ("changed", "deleted") if yours else ("deleted", "changed")
            return f"You {mine} this file; the original {other} it."
        if kind == "mode" and yours and theirs:
            modes = f"Yours can be run by {who_may_run(yours.execute)}, theirs by {who_may_run(theirs.execute)}."
            return f"{modes} Either choice keeps the lines of both."
        return _CONFLICT_WORDS[kind]

    @cached_property
    def _collisions(self) -> dict[str, str]:
        return {path: rival for pair in collisions(self._result) for path, rival in (pair, pair[::-1])}

    def _with_owner(self, path: str) -> str:
        return f"{'Yours' if path in self._sides.yours else 'Theirs'}: {path}"

    def _pieces(self, path: str) -> list[MergePiece]:
        """Empty unless the file's conflicts can be resolved one by one."""
        if path in self.candidate.decided or not (path in self.candidate.conflicts or path in self.candidate.choices):
            return []
        return merged_at(self.candidate, named(self._sides, self.candidate.name), path).pieces

    def _reviewed_pieces(self, path: str) -> list[str | ReviewedConflict]:
        chosen = self.candidate.choices.get(path, {})

        def reviewed(number: int, clash: TextConflict) -> ReviewedConflict:
            choice = chosen.get(number)
            take, result = (choice.take, choice.text) if choice else ("", clash.both)
            return ReviewedConflict(
                clash.base.decode(), clash.yours.decode(), clash.theirs.decode(), take, result.decode()
            )

        return [
            reviewed(index // 2 + 1, piece) if isinstance(piece, TextConflict) else piece.decode()
            for index, piece in enumerate(self._pieces(path))
        ]

    def _conflict(self, path: str) -> ConflictReport:
        kind, chosen = self.candidate.conflicts[path], self.candidate.choices.get(path, {})
        hunks = [
            ConflictLines(number, clash.base.decode(), clash.yours.decode(), clash.theirs.decode())
            for number, clash in enumerate(clashes_in(self._pieces(path)), 1)
            if number not in chosen
        ]
        sides = self._sides
        return ConflictReport(path, kind, self._explain(path), path in sides.yours, path in sides.theirs, hunks)

    def _publish_command(self) -> str:
        candidate = self.candidate
        words = ["clew", "layers", "publish", candidate.id, "--revision", str(candidate.revision)]
        words += ["--review-hash", candidate.review_hash, "--home", str(self._home.path)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
