"""The node types of a profile, and whether a flow made of them can run."""

from collections.abc import Iterator

from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.flows.sources import FlowSource, flow_from
from engine.bridge.cancellation import Cancellation
from engine.flow.catalog import NodeCatalog
from engine.flow.targets import RunTarget, RunTargets
from engine.nodes.readiness import Readiness, readiness_of
from engine.nodes.requirements import Requirement
from engine.storage.redact import redact
from engine.storage.watching import Watched, changes

__all__ = ["CatalogChanged", "Readiness", "Requirement", "catalog", "readiness"]

# What a node shows of a flow or a routine follows these folders of Clew's data.
_TARGET_FOLDERS = ("flows", "routines", "grants")


class CatalogChanged(Event, frozen=True):
    """`catalog` would now give something else: the settings, the tools, or a flow's or routine's ports have changed."""


@query(masks_itself=True)
def catalog(context: Context) -> NodeCatalog:
    """Every node type's description, with all that a graph needs from outside. Hermes is not started."""
    found = context.workspace.catalog.as_data()
    if context.actor.is_agent:
        return masked(found, context.actor)
    if context.actor.masking_in_force == "none":
        return found
    # Ports and settings are left whole: edits are made of them, and would save the mask.
    return replace(
        found,
        flows=_masked_targets(found.flows),
        routines=_masked_targets(found.routines),
        broken=masked(found.broken, context.actor),
    )


@query()
def readiness(context: Context, flow: FlowSource) -> Readiness:
    """Whether a flow can run, also with nobody there, and if not, why. Hermes is not started."""
    return readiness_of(context.workspace, flow_from(context, flow))


@watches(CatalogChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[CatalogChanged]:
    workspace = profile.workspace
    watched = Watched([profile.home.config_file], [workspace.data_dir / name for name in _TARGET_FOLDERS])
    last = None

    def announce() -> None:
        profile.events.publish(CatalogChanged())

    workspace.catalog_listeners.append(announce)
    try:
        for _ in changes(lambda: watched, stop.wait):
            workspace.reload_settings()
            now = workspace.catalog.flows.all(), workspace.catalog.routines.all()
            if now != last:
                last = now
                yield CatalogChanged()
    finally:
        workspace.catalog_listeners.remove(announce)


def _masked_targets(targets: RunTargets) -> RunTargets:
    def each_masked(by_key: dict[str, RunTarget]) -> dict[str, RunTarget]:
        return {key: replace(one, name=redact(one.name), problem=redact(one.problem)) for key, one in by_key.items()}

    by_id, by_name = each_masked(targets.by_id), each_masked(targets.by_name)
    return RunTargets(targets.kind, by_id, by_name, redact(targets.unreadable))
