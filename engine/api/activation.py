"""Activating a flow, so that Hermes fires its triggers, and seeing how they are doing."""

from collections.abc import Iterator

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.masking import masked
from engine.api.core.use_case import command, query
from engine.api.cron_health import SharedCheckup
from engine.api.flows.sources import FlowSource, flow_from, keep_copy
from engine.api.schedules import script_reference
from engine.bridge.cancellation import Cancellation
from engine.errors import NotFound
from engine.flow.listing import SAFE_ID
from engine.home.crons.delivery import read_channels
from engine.nodes.readiness import obstacles
from engine.nodes.triggers.store import TRIGGERS_FILE
from engine.storage.watching import Watched, changes
from engine.triggers import activation
from engine.triggers.activation import JobsAndRoutes
from engine.triggers.active_flows import active_folder, read_active
from engine.triggers.routes import NewRoute
from engine.triggers.trigger_consent import ActivationConsent, ActivationNeedsConsent, as_one_consent, missing_claims
from engine.triggers.trigger_status import FlowTriggers, TriggerStatus, triggers_of

__all__ = ["ActivationConsent", "ActivationNeedsConsent", "FlowTriggers", "TriggerStatus"]


class Activation(Struct, frozen=True):
    """The cron jobs and webhook routes that fire a flow's triggers, or that did."""

    jobs: list[str]
    routes: list[str]
    new_routes: list[NewRoute] = []
    """Those made just now, with their secrets. An agent is given none."""
    warnings: list[str] = []


class ActivationForm(Struct, frozen=True):
    """What a form for activating a flow offers."""

    obstacles: list[str]
    platforms: tuple[str, ...]
    consent: ActivationConsent | None
    deliver: str
    """The targets that it has, if it is active."""


class TriggersChanged(Event, frozen=True):
    """A flow was activated or deactivated, or a trigger was polled."""


@query()
def status(context: Context, source: FlowSource) -> FlowTriggers:
    """Whether a flow is active, and each trigger's state, last poll and trouble. Hermes is not started."""
    flow = flow_from(context, source)
    return triggers_of(
        context.workspace, flow, script_reference(context, flow, source), SharedCheckup.of(context).current
    )


@query()
def form(context: Context, source: FlowSource) -> ActivationForm:
    """What is needed to ask for a flow's activation. Hermes is not started."""
    workspace, flow = context.workspace, flow_from(context, source)
    claims = missing_claims(workspace, flow)
    consent = as_one_consent(claims) if claims else None
    active = read_active(workspace.data_dir, flow.id)
    platforms = read_channels(context.home).configured
    return ActivationForm(obstacles(workspace, flow), platforms, consent, active.deliver if active else "local")


@command(masks_itself=True)
def activate(context: Context, source: FlowSource, deliver: str | None = None, agreed: str = "") -> Activation:
    """Have Hermes fire a flow's triggers. For an active flow it makes only what is missing, and keeps the targets.

    Raises ActivationNeedsConsent until `agreed` is the key of the consent that it needs, which only a person can give.
    """

    def ask(consent: ActivationConsent) -> None:
        if consent.key != agreed or not context.actor.is_person:
            raise ActivationNeedsConsent(consent)

    flow = flow_from(context, source)
    reference = script_reference(context, flow, source)
    copied = keep_copy(context, source)
    new_routes = activation.activate(context.workspace, flow, reference, deliver, ask)
    now = status.within(context, source)
    warnings = [*(f"{each.title}: {each.trouble}" for each in now.triggers if each.trouble), *now.warnings]
    made = _names_of(activation.jobs_and_routes_of(context.home, reference))
    shown = [] if context.actor.is_agent else new_routes
    return Activation(made.jobs, made.routes, shown, masked(copied + warnings, context.actor))


@command(masks_itself=True)
def deactivate(context: Context, source: FlowSource) -> Activation:
    """Remove the jobs and routes that activating a flow made, and give them. The flow and its runs stay."""
    try:
        flow = flow_from(context, source)
    except NotFound:
        # Its file may have been deleted by hand.
        known = (
            isinstance(source, str)
            and SAFE_ID.fullmatch(source)
            and activation.jobs_and_routes_of(context.home, source)
        )
        if not isinstance(source, str) or not known or not (known.jobs or known.routes):
            raise
        return _names_of(activation.deactivate(context.workspace, source, source))
    return _names_of(activation.deactivate(context.workspace, flow.id, script_reference(context, flow, source)))


@command(by="no_agent", masks_itself=True)
def renew_secrets(context: Context, source: FlowSource, node_id: str = "") -> list[NewRoute]:
    """Give the routes of an active flow, or one trigger's, new secrets. They are given unmasked, this once."""
    flow = flow_from(context, source)
    return activation.renew_secrets(context.workspace, flow, script_reference(context, flow, source), node_id)


@watches(TriggersChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[TriggersChanged]:
    data_dir = profile.home.data_dir
    files = Watched([active_folder(data_dir), data_dir / TRIGGERS_FILE, profile.home.path / "cron" / "jobs.json"])
    for _ in changes(lambda: files, stop.wait):
        yield TriggersChanged()


def _names_of(existing: JobsAndRoutes) -> Activation:
    return Activation([job.id for job, _ in existing.jobs], [route.name for route, _ in existing.routes])
