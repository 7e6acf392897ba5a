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
from engine.layers.repointing import Plan, plan_for
from engine.layers.reports import Report, Reports
from engine.layers.review import Review
from engine.layers.sightings import Sightings
from engine.layers.trees import Tree, capture


class Detail(Struct):
    layer: Layer
    status: Report
    edits: list[FileChange]
    update: list[FileChange]
    plan: Plan
    review: Review | None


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
    layers = reports.layers()
    moved = {layer["source"] for layer in layers if layer["source_holds_edit"]}
    edited = [skill for skill in edited_skills(home, skills) if skill.id not in moved]
    found = Survey(skills, layers, edited, reports.store.read_all()[1])
    ids = {layer["label"]: layer["id"] for layer in layers}
    rows = [layer["id"] for layer in layers] + [skill.id for skill in edited]
    found.chosen = chosen if chosen in rows else ids.get(chosen) or next(iter(rows), "")
    if skill := next((skill for skill in edited if skill.id == found.chosen), None):
        with suppress(ClewError, OSError):
            sightings = Sightings(home)
            if (sighting := sightings.known().get(skill.id)) and sighting.shipped:
                found.edit = _differences(sightings.snapshots.get(sighting.shipped), capture(skill.path.parent))
    elif found.chosen:
        found.detail = _detail(reports, found.chosen, candidate_id, found.problems)
    return found


def _detail(reports: Reports, layer_id: str, candidate_id: str, problems: list[str]) -> Detail:
    store = reports.store
    layer = store.find(layer_id)
    live = Live(store, layer, reports.skills)
    detail = Detail(layer, reports.status(layer_id), [], [], plan_for(store, layer, reports.skills), None)
    current = [each.id for each in layer.candidates if each.inputs.layer_revision == layer.revision]
    try:
        if any(each.id == candidate_id for each in layer.candidates):
            detail.review = Review(store, candidate_id)
        elif current:
            detail.review = Review(store, current[-1])
        if layer.preferred:
            base = store.snapshots.get(layer.export(layer.preferred).base)
            if live.copy.tree:
                detail.edits = _differences(
                    with_name(base, layer.preferred), with_name(live.copy.tree, layer.preferred)
                )
            if live.has_update:
                detail.update = _differences(base, live.source.tree)
    except (ClewError, OSError) as error:
        problems.append(explain(error))
    return detail


def _differences(old: Tree, new: Tree) -> list[FileChange]:
    return [change for change in compare(old, new) if change.old != change.new]
