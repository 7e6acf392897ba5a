"""The Structs that each change to a layer answers with. `clew layers` prints them, and receipts store them."""

from msgspec import Struct

from engine.layers.model import CandidateKind, CandidateState


class PreparedCandidate(Struct, frozen=True):
    """A candidate that was just prepared or resolved."""

    layer_id: str
    candidate_id: str
    kind: CandidateKind
    name: str
    revision: int
    state: CandidateState
    unresolved: list[str]
    """The paths that still have conflicts."""
    problem: str


class CheckpointFacts(Struct, frozen=True):
    id: str
    export: str
    created_at: str


class MadeCheckpoint(Struct, frozen=True):
    layer_id: str
    checkpoint_id: str
    checkpoint: CheckpointFacts


class PublishedCopy(Struct, frozen=True):
    layer_id: str
    name: str
    path: str


class PreferredCopy(Struct, frozen=True):
    layer_id: str
    preferred: str


class DiscardedCandidate(Struct, frozen=True):
    layer_id: str
    candidate_id: str
    trash_id: str = ""
    """Empty in a receipt from before there was a trash."""


class ForgottenLayer(Struct, frozen=True):
    layer_id: str
    kept: list[str]
    """Its exports, which stay as ordinary skills."""
    trash_id: str = ""
