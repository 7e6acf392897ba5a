"""Layers in two actions: Customise, and Update. Each ends with the agent being offered only the current copy."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.layers.permission import refuse_agents
from engine.errors import ClewError, explain
from engine.home.skills import scan_skills
from engine.layers.bundled import edited_skills
from engine.layers.errors import LayerError
from engine.layers.layers import Layers
from engine.layers.on_disk import LayerOnDisk
from engine.layers.reports import Reports
from engine.layers.switching import CopyInUse, Switcher

__all__ = ["CopyInUse"]


class Customised(Struct, frozen=True):
    layer_id: str
    candidate_id: str = ""
    """What the user has to review first, if there is no copy yet."""
    copy: CopyInUse | None = None
    warnings: list[str] = []


@command()
def customise(context: Context, skill: str, label: str | None = None) -> Customised:
    """Give Hermes an editable copy of a skill in its place. Of a skill that has one, or is one, that copy."""
    refuse_agents(context)
    home, layers = context.home, Layers(context.home)
    skills = scan_skills(home, remember=False)
    source = skills.find(skill)
    for layer in layers.store.layers():
        is_copy = any(export.name == source.name for export in layer.exports)
        if is_copy or LayerOnDisk(layers.store, layer, skills).source_id == source.id:
            if not layer.preferred:
                return Customised(layer.id, layer.candidates[-1].id)
            return Customised(layer.id, copy=_switcher(context).switch(layer.id))
    if source in edited_skills(home, skills):
        from engine.api.layers.changes import move_edit

        prepared = move_edit.within(context, source.id, label)
        return Customised(prepared.layer_id, prepared.candidate_id)
    prepared = layers.derive(source.id, label)
    if prepared.state != "ready":
        return Customised(prepared.layer_id, prepared.candidate_id)
    review = Reports(home, skills).review(prepared.candidate_id).overview()
    copy = confirm.within(context, review.id, review.revision, review.review_hash)
    return Customised(prepared.layer_id, copy=copy, warnings=list(review.warnings))


@command()
def confirm(context: Context, candidate_id: str, revision: int, review_hash: str) -> CopyInUse:
    """Publish the reviewed candidate, point jobs and routes at it, and disable the other versions."""
    refuse_agents(context)
    layers = Layers(context.home)
    before, _ = layers.store.find_candidate(candidate_id)
    published = layers.publish(candidate_id, revision, review_hash)
    try:
        return _switcher(context).switch(published.layer_id, before.preferred)
    except (ClewError, OSError) as error:
        message = f"{published.name} was made, but is not yet used in place of the others. {explain(error)}"
        raise LayerError("INVALID_STATE", message) from error


@command()
def use(context: Context, layer: str, copy: str = "") -> CopyInUse:
    """Have Hermes use only the preferred copy, or this earlier one."""
    refuse_agents(context)
    layers = Layers(context.home)
    found = layers.store.find(layer)
    if not copy or copy == found.preferred:
        return _switcher(context).switch(found.id)
    layers.prefer(found.id, copy)
    try:
        LayerOnDisk(layers.store, layers.store.find(found.id)).copy.require()
    except (ClewError, OSError):
        layers.prefer(found.id, found.preferred)
        raise
    return _switcher(context).switch(found.id, found.preferred)


@command()
def undo(context: Context, layer: str) -> str:
    """Take back the last Customise or Update. Gives the name of the skill that Hermes uses again."""
    refuse_agents(context)
    return _switcher(context).undo(layer)


def _switcher(context: Context) -> Switcher:
    return Switcher(context.home, context.workspace.bridge, context.workspace.library)
