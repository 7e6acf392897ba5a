"""All that the page shows, read in one go off the GUI thread."""

from contextlib import suppress

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.layers.bundled import edited_skills
from engine.layers.changes import FileChange, compare
from engine.layers.live import Live
from engine.layers.model import Layer
from engine.layers.naming import with_name
from engine.layers.repointing import RepointPlan, plan_for
from engine.layers.reports import Report, Reports, summary
from engine.layers.review import CandidateReview
from engine.layers.skill_changes import SkillChanges
from engine.layers.trees import Tree, capture


class Detail(Struct):
    layer: Layer
    status: Report
    edits: list[FileChange]
    update: list[FileChange]
    plan: RepointPlan
    review: CandidateReview | None


class Survey(Struct):
    skills: SkillSet
    layers: list[Report]
    edited: list[Skill]
    """Bundled skills that Hermes no longer updates, and whose edit is in no layer."""
    problems: list[str]
    chosen: str = ""
    detail: Detail | None = None
    edit: list[FileChange] = []
    """For a chosen edited skill, if Clew saw it before the edit."""


def survey(home: Home, chosen: str, candidate_id: str, remember: bool) -> Survey:
    """`chosen` is a layer or an edited skill. If it is neither, the first row is."""
    skills = scan_skills(home, remember)
    reports = Reports(home, skills)
    layers, problems = reports.store.read_all()
    edited = edited_skills(home, skills)
    found = Survey(skills, [], edited, problems)
    matches = [each for each in layers if each.id == chosen] or [each for each in layers if each.label == chosen]
    wanted = next(iter(matches), None)
    if not wanted and all(skill.id != chosen for skill in edited):
        wanted = next(iter(layers), None)
    for layer in layers:
        live = Live(reports.store, layer, skills)
        found.layers.append(summary(layer, live))
        if live.holds_moved_edit:
            found.edited = [skill for skill in found.edited if skill.id != live.source_id]
        if layer is wanted or (not wanted and live.holds_moved_edit and live.source_id == chosen):
            found.chosen, found.detail = layer.id, _detail(reports, layer, live, candidate_id, problems)
    if not found.detail and found.edited:
        skill = next((skill for skill in found.edited if skill.id == chosen), found.edited[0])
        found.chosen = skill.id
        with suppress(ClewError, OSError):
            sightings = SkillChanges(home)
            if (sighting := sightings.known().get(skill.id)) and sighting.shipped:
                found.edit = _differences(sightings.snapshots.get(sighting.shipped), capture(skill.path.parent))
    return found


def _detail(reports: Reports, layer: Layer, live: Live, candidate_id: str, problems: list[str]) -> Detail:
    store = reports.store
    plan = plan_for(store, layer, reports.skills)
    detail = Detail(layer, reports.status_of(layer, live), [], [], plan, None)
    current = [each for each in layer.candidates if each.inputs.layer_revision == layer.revision]
    try:
        if layer.preferred:
            base = store.snapshots.get(layer.export(layer.preferred).base)
            if live.copy.tree:
                detail.edits = _differences(
                    with_name(base, layer.preferred), with_name(live.copy.tree, layer.preferred)
                )
            if live.has_update:
                detail.update = _differences(base, live.source.tree)
        if shown := [each for each in layer.candidates if each.id == candidate_id] or current:
            detail.review = CandidateReview(store, layer, shown[-1], live)
    except (ClewError, OSError) as error:
        problems.append(explain(error))
    return detail


def _differences(old: Tree, new: Tree) -> list[FileChange]:
    return [change for change in compare(old, new) if change.old != change.new]
