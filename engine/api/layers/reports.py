"""Reading layers and their candidates. A layer is named by its id, its label or one of its exports."""

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.layers.changes import FilePatch
from engine.layers.reports import LayerListing, LayerSource, LayerStatus, LayerStoreCheck, LayerSummary, Reports
from engine.layers.review import CandidateDiff

__all__ = ["FilePatch", "LayerStatus", "LayerSummary", "check", "diff", "listing", "sources", "status"]


@query()
def sources(context: Context) -> list[LayerSource]:
    """The skills that a layer can be derived from."""
    return Reports(context.home).sources()


@query()
def listing(context: Context) -> LayerListing:
    """Every layer, with whether an update or a review waits."""
    return Reports(context.home).listing()


@query()
def status(context: Context, layer: str) -> LayerStatus:
    """One layer, with its exports, checkpoints and candidates."""
    return Reports(context.home).status(layer)


@query()
def diff(context: Context, candidate_id: str) -> CandidateDiff:
    """All that a candidate would change. An agent is not given its hash, which stands for a person having read it."""
    review = Reports(context.home).diff(candidate_id)
    return replace(review, review_hash="", publish_command=None) if context.actor.is_agent else review


@query()
def check(context: Context) -> LayerStoreCheck:
    """Check every layer and snapshot."""
    return Reports(context.home).check()
