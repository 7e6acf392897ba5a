"""One revision of a candidate, with all that is needed to look at it."""

import os
import shlex
import subprocess
from functools import cached_property
from typing import Any

from engine.layers.candidates import merged_at, named, stored_sides
from engine.layers.changes import FileChange, compare, who_may_run
from engine.layers.live import Live
from engine.layers.model import Candidate, Layer
from engine.layers.source_paths import source_path_warnings
from engine.layers.store import Store
from engine.layers.text_merge import MergePiece, clashes_in
from engine.layers.trees import Tree, collisions

_CONFLICT_WORDS = {
    "text": "Both sides changed the same lines.",
    "add_add": "Both sides added this file, with different text.",
    "binary": "Both sides changed this file, and it is not UTF-8 text.",
}


class CandidateReview:
    def __init__(self, store: Store, layer: Layer, candidate: Candidate, live: Live) -> None:
        self._home, self.layer, self.candidate = store.home, layer, candidate
        self.sides = stored_sides(store.snapshots, candidate)
        self.result = store.snapshots.get(candidate.result)
        self.stale = live.why_stale(candidate)
        originals = dict.fromkeys((live.source_id, layer.source, *(export.name for export in layer.exports)))
        self.warnings = source_path_warnings(self.result, list(originals))

    def files(self, against: Tree | None = None) -> list[FileChange]:
        """The whole tree, against your copy unless another side is given."""
        touched = [*self.candidate.conflicts, *self.candidate.decided]
        return compare(self.sides.yours if against is None else against, self.result, touched)

    def at_odds(self, path: str) -> tuple[FileChange, str, str]:
        """For a conflict over a whole file: what there is to choose between, and the names of the two versions."""
        base, yours, theirs = self.sides.at(path)
        kind = self.candidate.conflicts[path]
        if kind == "collision":
            rival = self._rivals[path]
            return FileChange(path, self.result[rival], self.result[path]), self._owned(rival), self._owned(path)
        if kind == "mode":
            return FileChange(path, yours, self.result[path]), "Yours", "With the lines of both"
        if yours and theirs:
            return FileChange(path, yours, theirs), "Yours", "Theirs"
        return FileChange(path, base, yours or theirs), "Base", "Yours" if yours else "Theirs"

    def explain(self, path: str) -> str:
        kind = self.candidate.conflicts[path]
        _, yours, theirs = self.sides.at(path)
        if kind == "collision":
            return f"Its path collides with {self._rivals[path]}. Delete one, or rename yours in your copy."
        if kind == "delete_modify":
            mine, other = ("changed", "deleted") if yours else ("deleted", "changed")
            return f"You {mine} this file; the source {other} it."
        if kind == "mode" and yours and theirs:
            modes = f"Yours can be run by {who_may_run(yours.execute)}, theirs by {who_may_run(theirs.execute)}."
            return f"{modes} Either choice keeps the lines of both."
        return _CONFLICT_WORDS[kind]

    @cached_property
    def _rivals(self) -> dict[str, str]:
        return {path: rival for pair in collisions(self.result) for path, rival in (pair, pair[::-1])}

    def _owned(self, path: str) -> str:
        return f"{'Yours' if path in self.sides.yours else 'Theirs'}: {path}"

    def pieces(self, path: str) -> list[MergePiece]:
        """Empty unless the file's conflicts can be resolved one by one."""
        if path in self.candidate.decided or not (path in self.candidate.conflicts or path in self.candidate.choices):
            return []
        return merged_at(self.candidate, named(self.sides, self.candidate.name), path).pieces

    def to_json(self) -> dict[str, Any]:
        candidate = self.candidate
        return {
            "layer_id": self.layer.id,
            "candidate_id": candidate.id,
            "kind": candidate.kind,
            "name": candidate.name,
            "state": "stale" if self.stale else candidate.state,
            "problem": self.stale or candidate.problem,
            "warnings": self.warnings,
            "revision": candidate.revision,
            "review_hash": candidate.review_hash,
            "conflicts": [self._conflict(path) for path in candidate.conflicts],
            "files": [change.to_json() for change in self.files()],
            "publish_command": self._publish_command() if candidate.state == "ready" and not self.stale else None,
        }

    def _conflict(self, path: str) -> dict[str, Any]:
        kind, chosen = self.candidate.conflicts[path], self.candidate.choices.get(path, {})
        hunks = [
            {"number": n, "base": clash.base.decode(), "local": clash.yours.decode(), "source": clash.theirs.decode()}
            for n, clash in enumerate(clashes_in(self.pieces(path)), 1)
            if n not in chosen
        ]
        available = {"local_available": path in self.sides.yours, "source_available": path in self.sides.theirs}
        return {"path": path, "kind": kind, "message": self.explain(path), **available, "hunks": hunks}

    def _publish_command(self) -> str:
        candidate = self.candidate
        words = ["clew", "layers", "publish", candidate.id, "--revision", str(candidate.revision)]
        words += ["--review-hash", candidate.review_hash, "--home", str(self._home.path)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
