"""The stored record of a layer: its exports, checkpoints and candidates.

A field that stands for a tree of files, such as `base` or `result`, holds the digest of its snapshot.
"""

from typing import Any, Literal

from msgspec import Struct, field

from engine.errors import NotFound
from engine.layers.tree_merge import ConflictKind
from engine.storage.files import digest, utc_stamp

CandidateKind = Literal["derive", "refresh", "rollback", "move"]
CandidateState = Literal["ready", "needs_resolution", "stale"]


class Export(Struct):
    """A published copy, in `skills/<name>`."""

    name: str
    tree: str
    """As it was published."""
    base: str
    """The version of the source that it has taken in."""
    candidate_id: str = ""
    created_at: str = field(default_factory=utc_stamp)


class LayerCheckpoint(Struct):
    """The preferred copy as it once was, to roll back to."""

    id: str
    export: str
    tree: str
    base: str
    note: str = ""
    created_at: str = field(default_factory=utc_stamp)


class ConflictChoice(Struct):
    """How one conflict of a text was resolved."""

    take: str
    text: bytes


class Inputs(Struct, frozen=True):
    """What a candidate was prepared from. It is stale once any of these differs."""

    layer_revision: int
    source: str
    copy: str


class Candidate(Struct, kw_only=True):
    """A merge that waits for review. Publishing makes it a skill."""

    id: str
    kind: CandidateKind
    name: str
    """The skill that publishing makes."""
    inputs: Inputs = Inputs(0, "", "")
    base: str
    yours: str = ""
    theirs: str = ""
    next_base: str = ""
    """The base of the export that publishing makes."""
    result: str = ""
    conflicts: dict[str, ConflictKind] = {}
    clashes: dict[str, int] = {}
    """How many conflicts each text had at first."""
    decided: dict[str, str] = {}
    """How each path that was resolved as a whole was resolved."""
    choices: dict[str, dict[int, ConflictChoice]] = {}
    problem: str = ""
    """Why the result is no skill that Hermes could load."""
    revision: int = 1
    created_at: str = field(default_factory=utc_stamp)

    @property
    def state(self) -> CandidateState:
        return "needs_resolution" if self.conflicts or self.problem else "ready"

    @property
    def is_worked_on(self) -> bool:
        """Whether it holds decisions of the user's. One that does not can be prepared again at no loss."""
        return bool(self.decided or self.choices)

    def open_conflicts(self, path: str) -> int:
        left = self.clashes.get(path, 0) - len(self.choices.get(path, ()))
        return max(left, 1) if path in self.conflicts else 0

    @property
    def review_hash(self) -> str:
        return digest([self.id, self.revision, self.name, self.inputs, self.result, self.conflicts])


class Receipt(Struct):
    """The answer to a request, given again if the request is repeated."""

    asked: str
    answer: dict[str, Any]
    """One of the Structs of `answers`. Which one follows from what was asked."""


class Intent(Struct):
    """The record that publishing has begun. It is stored just before the rename, so that a crash can be recovered."""

    candidate_id: str
    stage: str
    request_id: str = ""
    asked: str = ""


class Move(Struct, frozen=True):
    """A change to the skills that one cron or webhook loads."""

    kind: Literal["cron", "webhook"]
    id: str
    name: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    blocked: str = ""
    """Why Clew can't make it."""


class Switch(Struct):
    """What was changed so that Hermes uses only one copy."""

    copy: str
    previous: str
    """The copy that was preferred before. Empty if Hermes used the source."""
    moves: list[Move] = []
    disabled: list[str] = []


class Layer(Struct, kw_only=True):
    """The user's own line of copies of one skill."""

    version: int = 1
    id: str
    label: str
    source: str
    """A skill's id: a folder under `skills/`, or an absolute one."""
    source_name: str
    namesakes: list[str] = []
    """Other skills that had the source's name. None of them is ever taken for it."""
    revision: int = 1
    preferred: str = ""
    moved_edit: str = ""
    """For a layer made from an edited bundled skill: the source with the edit, until it is restored."""
    exports: list[Export] = []
    checkpoints: list[LayerCheckpoint] = []
    candidates: list[Candidate] = []
    repointed: list[Move] = []
    """The last repointing, to undo."""
    switch: Switch | None = None
    """The last one, to undo."""
    pinned_source: bool = False
    """Clew has pinned the source, so that Hermes' curator does not archive it while it is disabled."""
    receipts: dict[str, Receipt] = {}
    intent: Intent | None = None
    created_at: str = field(default_factory=utc_stamp)

    @property
    def is_gone(self) -> bool:
        return not self.exports and not self.candidates

    @property
    def current_candidates(self) -> list[Candidate]:
        """Those that were prepared since the preferred copy became so."""
        return [each for each in self.candidates if each.inputs.layer_revision == self.revision]

    def export(self, name: str) -> Export:
        for export in self.exports:
            if export.name == name:
                return export
        raise NotFound(f"The layer {self.label} has no export {name!r}.")

    def snapshots(self) -> set[str]:
        kept: list[Export | LayerCheckpoint] = [*self.exports, *self.checkpoints]
        digests = {self.moved_edit, *(tree for item in kept for tree in (item.tree, item.base))}
        for candidate in self.candidates:
            digests |= {candidate.base, candidate.yours, candidate.theirs, candidate.next_base, candidate.result}
        return digests


class TrashedLayer(Struct, kw_only=True):
    """A layer as it was when it was forgotten, or with only the candidate that was dropped from it."""

    version: int = 1
    id: str
    kind: Literal["layer", "candidate"]
    layer: Layer
    deleted_at: str = field(default_factory=utc_stamp)
