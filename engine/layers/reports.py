"""Reports on a profile's layers, as `clew layers`, the agent's tools and the pages show them. Nothing here writes."""

import os
from functools import cached_property

from msgspec import Struct
from msgspec.structs import asdict

from engine.errors import ClewError, explain
from engine.home.profiles import Home
from engine.home.skills import SkillSet, scan_skills
from engine.layers import trees
from engine.layers.bundled import edited_skills
from engine.layers.model import CandidateKind, CandidateState, Layer
from engine.layers.on_disk import LayerOnDisk
from engine.layers.review import CandidateDiff, CandidateReview
from engine.layers.store import Store


class LayerSource(Struct, frozen=True):
    """A skill that a layer can be derived from."""

    id: str
    name: str
    path: str
    external: bool
    edited: bool
    """It came with Hermes, which no longer updates it."""


class LayerSummary(Struct, frozen=True):
    """One row of the list of layers."""

    id: str
    label: str
    source: str
    source_name: str
    preferred: str
    copies: list[str]
    update_available: bool
    unsaved_edits: bool
    """The preferred copy is like none of the checkpoints and exports."""
    source_holds_edit: bool
    waiting: str | None
    """The id of the newest candidate that is not stale."""
    problem: str

    @property
    def state_in_words(self) -> str:
        """What most needs the user's eye."""
        if self.waiting:
            return "Waiting for review"
        if self.problem:
            return self.problem
        if not self.preferred:
            return "Not published"
        if self.update_available:
            return "Update available"
        return "The source still has your edit" if self.source_holds_edit else "Up to date"


class LayerListing(Struct, frozen=True):
    layers: list[LayerSummary]
    problems: list[str]
    """What is wrong with each layer's file that could not be read."""


class ExportReport(Struct, frozen=True):
    name: str
    path: str
    preferred: bool
    exists: bool
    created_at: str


class CheckpointReport(Struct, frozen=True):
    id: str
    export: str
    note: str
    created_at: str


class CandidateReport(Struct, frozen=True):
    id: str
    kind: CandidateKind
    name: str
    state: CandidateState
    revision: int
    unresolved: list[str]
    created_at: str


class LayerStatus(LayerSummary, frozen=True):
    """A layer with its history, the oldest first."""

    exports: list[ExportReport]
    checkpoints: list[CheckpointReport]
    candidates: list[CandidateReport]


class SkillSizeLimits(Struct, frozen=True):
    files: int = trees.MAX_FILES
    file_bytes: int = trees.MAX_FILE_BYTES
    tree_bytes: int = trees.MAX_TREE_BYTES


class LayerStoreCheck(Struct, frozen=True):
    """What a check of every layer and snapshot found."""

    store: str
    layers: int
    limits: SkillSizeLimits
    problems: list[str]


class Reports:
    """Makes the reports. The skills are scanned once, so make a new one for each look."""

    def __init__(self, home: Home, skills: SkillSet | None = None) -> None:
        self.store = Store(home)
        self._skills = skills

    @cached_property
    def skills(self) -> SkillSet:
        return self._skills or scan_skills(self.store.home, remember=False)

    def sources(self) -> list[LayerSource]:
        edited = {skill.id for skill in edited_skills(self.store.home, self.skills)}
        return [
            LayerSource(skill.id, skill.name, str(skill.path.parent), skill.external, skill.id in edited)
            for skill in self.skills.skills
        ]

    def listing(self) -> LayerListing:
        layers, problems = self.store.read_all()
        return LayerListing([summary_of(layer, self.on_disk(layer)) for layer in layers], problems)

    def layers(self) -> list[LayerSummary]:
        return self.listing().layers

    def status(self, wanted: str) -> LayerStatus:
        layer = self.store.find(wanted)
        return self.status_of(layer, self.on_disk(layer))

    def status_of(self, layer: Layer, on_disk: LayerOnDisk) -> LayerStatus:
        exports = []
        for export in layer.exports:
            folder, preferred = self.store.skills / export.name, export.name == layer.preferred
            exports.append(ExportReport(export.name, str(folder), preferred, folder.is_dir(), export.created_at))
        checkpoints = [CheckpointReport(each.id, each.export, each.note, each.created_at) for each in layer.checkpoints]
        candidates = []
        for each in layer.candidates:
            state: CandidateState = "stale" if on_disk.why_stale(each) else each.state
            candidates.append(
                CandidateReport(each.id, each.kind, each.name, state, each.revision, [*each.conflicts], each.created_at)
            )
        summary = asdict(summary_of(layer, on_disk))
        return LayerStatus(**summary, exports=exports, checkpoints=checkpoints, candidates=candidates)

    def review(self, candidate_id: str) -> CandidateReview:
        layer, candidate = self.store.find_candidate(candidate_id)
        return CandidateReview(self.store, layer, candidate, self.on_disk(layer))

    def diff(self, candidate_id: str) -> CandidateDiff:
        return self.review(candidate_id).diff()

    def check(self) -> LayerStoreCheck:
        store = self.store
        layers, problems = store.read_all()
        for layer in layers:
            for snapshot in sorted(layer.snapshots()):
                try:
                    store.snapshots.get(snapshot)
                except (ClewError, OSError) as error:
                    problems.append(f"{layer.label}: {explain(error)}")
        for folder in (store.folder, store.skills):
            if folder.exists() and not os.access(folder, os.W_OK):
                problems.append(f"{folder} can't be written to, so nothing can be published.")
        return LayerStoreCheck(str(store.folder), len(layers), SkillSizeLimits(), problems)

    def on_disk(self, layer: Layer) -> LayerOnDisk:
        return LayerOnDisk(self.store, layer, self._skills)


def summary_of(layer: Layer, on_disk: LayerOnDisk) -> LayerSummary:
    kept = {point.tree for point in layer.checkpoints} | {export.tree for export in layer.exports}
    fresh = [candidate for candidate in layer.candidates if not on_disk.why_stale(candidate)]
    return LayerSummary(
        id=layer.id,
        label=layer.label,
        source=on_disk.source_id,
        source_name=layer.source_name,
        preferred=layer.preferred,
        copies=[export.name for export in layer.exports],
        update_available=on_disk.has_update,
        unsaved_edits=bool(on_disk.copy.digest) and on_disk.copy.digest not in kept,
        source_holds_edit=on_disk.holds_moved_edit,
        waiting=fresh[-1].id if fresh else None,
        problem=(on_disk.copy.problem if layer.preferred else "") or on_disk.source.problem,
    )
