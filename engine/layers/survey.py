"""Reads all that the Layers page shows in one go: the list, and the chosen layer or edited skill."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct, field

from engine.errors import ClewError, explain
from engine.home.profiles import Home
from engine.home.skills import SkillSet
from engine.home.skills.usage import Use, find_usage
from engine.layers.bundled import edited_skills
from engine.layers.changes import ChangedFile, FileChange, differences
from engine.layers.model import Layer
from engine.layers.naming import with_name
from engine.layers.on_disk import LayerOnDisk
from engine.layers.repointing import RepointPlan, plan_for
from engine.layers.reports import LayerStatus, LayerSummary, Reports, summary_of
from engine.layers.review import CandidateFiles, CandidateOverview, CandidateReview
from engine.layers.skill_changes import SkillChanges
from engine.layers.store import Store
from engine.layers.switching import other_versions
from engine.layers.trees import Tree, capture

LayerComparison = Literal["edits", "update", "edit_in_place"]
"""A layer's copy against its base; its source against its base; or an edited bundled skill against what was shipped."""


class EditedSkill(Struct, frozen=True):
    """A bundled skill that Hermes no longer updates, and whose edit is in no layer."""

    id: str
    name: str


class LayerDetail(Struct):
    status: LayerStatus
    plan: RepointPlan
    repointed: int
    """How many crons and webhooks the last repointing moved."""
    users: list[Use]
    """The crons and webhooks that name the source or any copy."""
    is_disabled: bool
    """The preferred copy is."""
    also_offered: list[str]
    """The names of the source and the earlier copies that the agent is offered too."""
    undo_leads_to: str
    """The skill that Hermes used before the last switch."""
    review: CandidateOverview | None = None


class ChosenFiles(Struct):
    """The files that differ in what is chosen, for each LayerComparison, and those of its candidate."""

    edits: list[ChangedFile] = []
    update: list[ChangedFile] = []
    edit_in_place: list[ChangedFile] = []
    candidate: CandidateFiles | None = None


class LayersSurvey(Struct):
    layers: list[LayerSummary] = []
    edited: list[EditedSkill] = []
    problems: list[str] = []
    chosen: str = ""
    """The id of a layer, which `detail` describes, or of an edited skill."""
    detail: LayerDetail | None = None
    files: ChosenFiles = field(default_factory=ChosenFiles)


def survey_layers(home: Home, skills: SkillSet, chosen: str, candidate_id: str, open_path: str) -> LayersSurvey:
    """Read all that the Layers page shows.

    `chosen` is a layer's id or label, or an edited skill's id. If it is neither, the first row is chosen.
    """
    reports = Reports(home, skills)
    layers, problems = reports.store.read_all()
    edited = [EditedSkill(skill.id, skill.name) for skill in edited_skills(home, skills)]
    found = LayersSurvey([], edited, problems)
    matches = [each for each in layers if each.id == chosen] or [each for each in layers if each.label == chosen]
    wanted = next(iter(matches), None)
    if not wanted and all(skill.id != chosen for skill in edited):
        wanted = next(iter(layers), None)
    for layer in layers:
        on_disk = reports.on_disk(layer)
        found.layers.append(summary_of(layer, on_disk))
        if on_disk.holds_moved_edit:
            found.edited = [skill for skill in found.edited if skill.id != on_disk.source_id]
        if layer is wanted or (not wanted and on_disk.holds_moved_edit and on_disk.source_id == chosen):
            _describe(found, reports, layer, on_disk, candidate_id, open_path)
    if not found.detail and found.edited:
        found.chosen = next((skill for skill in found.edited if skill.id == chosen), found.edited[0]).id
        with suppress(ClewError, OSError):
            found.files.edit_in_place = _rows(_edit_in_place(reports.store, found.chosen))
    return found


def compared_files(home: Home, comparison: LayerComparison, chosen: str) -> list[FileChange]:
    """The files that differ. `chosen` is as a survey gave it."""
    store = Store(home)
    if comparison == "edit_in_place":
        return _edit_in_place(store, chosen)
    layer = store.find(chosen)
    base, on_disk = _base(store, layer), LayerOnDisk(store, layer)
    return _edits(base, layer, on_disk) if comparison == "edits" else _update(base, on_disk)


def _describe(
    found: LayersSurvey, reports: Reports, layer: Layer, on_disk: LayerOnDisk, candidate_id: str, open_path: str
) -> None:
    store, plan = reports.store, plan_for(reports.store, layer, reports.skills)
    found.chosen, found.files = layer.id, ChosenFiles()
    skills, copies = reports.skills, {export.name for export in layer.exports}
    versions = [skill for skill in skills.skills if skill.id == on_disk.source_id or skill.name in copies]
    usage, switch = find_usage(store.home, skills), layer.switch
    found.detail = LayerDetail(
        reports.status_of(layer, on_disk),
        plan,
        len(layer.repointed),
        users=list({(use.kind, use.id): use for skill in versions for use in usage.of(skill.id)}.values()),
        is_disabled=any(skill.disabled for skill in versions if skill.name == layer.preferred),
        also_offered=[skill.name for skill in other_versions(store, layer, skills)],
        undo_leads_to=(switch.previous or layer.source_name) if switch and switch.copy == layer.preferred else "",
    )
    try:
        base = _base(store, layer)
        found.files.edits, found.files.update = _rows(_edits(base, layer, on_disk)), _rows(_update(base, on_disk))
        if shown := [each for each in layer.candidates if each.id == candidate_id] or layer.current_candidates:
            review = CandidateReview(store, layer, shown[-1], on_disk)
            found.detail.review, found.files.candidate = review.overview(), review.files(open_path)
    except (ClewError, OSError) as error:
        found.problems.append(explain(error))


def _base(store: Store, layer: Layer) -> Tree:
    """The version of the source that the preferred copy has taken in."""
    return store.snapshots.get(layer.export(layer.preferred).base) if layer.preferred else {}


def _edits(base: Tree, layer: Layer, on_disk: LayerOnDisk) -> list[FileChange]:
    copy = on_disk.copy.tree
    return differences(with_name(base, layer.preferred), with_name(copy, layer.preferred)) if copy else []


def _update(base: Tree, on_disk: LayerOnDisk) -> list[FileChange]:
    return differences(base, on_disk.source.tree) if on_disk.has_update else []


def _edit_in_place(store: Store, skill_id: str) -> list[FileChange]:
    """Empty unless Clew saw the skill before it was edited."""
    tracker = SkillChanges(store.home)
    tracked = tracker.known().get(skill_id)
    if not tracked or not tracked.shipped:
        return []
    return differences(tracker.snapshots.get(tracked.shipped), capture(store.skills / skill_id))


def _rows(changes: list[FileChange]) -> list[ChangedFile]:
    return [change.as_row() for change in changes]
