"""What the Layers page shows: one survey of the list and what is chosen, and the texts of one file at a time."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.layers.updates import announce
from engine.bridge.cancellation import Cancellation
from engine.home.skills import scan_skills
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.usage import files_naming_skills, skill_folders
from engine.layers.changes import FileTexts
from engine.layers.publishing import check_revision
from engine.layers.reports import Reports
from engine.layers.review import CandidateFile, CandidateFiles, CandidateOverview, ReviewedConflict
from engine.layers.store import Store
from engine.layers.survey import (
    ChosenFiles,
    EditedSkill,
    LayerComparison,
    LayerDetail,
    LayersSurvey,
    compared_files,
    survey_layers,
)
from engine.storage.watching import Watched, changes

__all__ = [
    "SKILL_FILE",
    "CandidateFile",
    "CandidateFiles",
    "CandidateOverview",
    "ChosenFiles",
    "EditedSkill",
    "LayerComparison",
    "LayerDetail",
    "LayersSurvey",
    "ReviewedConflict",
]


class LayersChanged(Event, frozen=True):
    """A layer, a skill, or a cron or webhook that may use one has changed."""


class DerivableSkill(Struct, frozen=True):
    """One row of the choice of a source."""

    id: str
    name: str
    description: str
    external: bool


@query(masks_itself=True)
def read(context: Context, chosen: str = "", candidate_id: str = "", open_path: str = "") -> LayersSurvey:
    """The list, and all of a layer or an edited skill. One who reveals is shown the secrets of its `files` alone."""
    skills = scan_skills(context.home, remember=not context.actor.read_only)
    found = survey_layers(context.home, skills, chosen, candidate_id, open_path)
    announce(context, found.layers)
    if found.detail and found.detail.review and context.actor.is_agent:
        found.detail.review = replace(found.detail.review, review_hash="")
    rest = masked(replace(found, files=ChosenFiles()), replace(context.actor, masking="screen"))
    return replace(rest, files=masked(found.files, context.actor))


@query()
def compared_file(context: Context, comparison: LayerComparison, chosen: str, path: str) -> FileTexts:
    """The two texts of one of a survey's changed files."""
    for change in compared_files(context.home, comparison, chosen):
        if change.path == path:
            return change.as_texts()
    return FileTexts(path, "unchanged", "", "", "")


@query()
def candidate_file(context: Context, candidate_id: str, revision: int, path: str) -> CandidateFile:
    """One file of the revision that is under review."""
    review = Reports(context.home).review(candidate_id)
    check_revision(review.candidate, revision)
    return review.file(path)


@query()
def derivable_skills(context: Context, only: str = "") -> list[DerivableSkill]:
    """Every skill, or the one with this id, to choose a new layer's source from."""
    found = scan_skills(context.home, remember=not context.actor.read_only)
    skills = [found.find(only)] if only else found.skills
    return [DerivableSkill(skill.id, skill.name, skill.description, skill.external) for skill in skills]


@watches(LayersChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[LayersChanged]:
    home = profile.home
    for _ in changes(lambda: Watched([Store(home).folder, *files_naming_skills(home)], skill_folders(home)), stop.wait):
        yield LayersChanged()
