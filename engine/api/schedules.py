"""Having Hermes run a flow by itself: from a cron job, or from a webhook route."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.masking import masked
from engine.api.core.use_case import command, query
from engine.api.cron_health import SharedCheckup
from engine.api.flows.sources import FlowSource, flow_from, keep_copy, path_or_name
from engine.bridge.cancellation import Cancellation
from engine.errors import Conflict, NotFound, Refused
from engine.flow.model import Flow
from engine.home.crons.delivery import read_channels
from engine.home.webhooks import route_files
from engine.nodes.definition import Consent
from engine.nodes.readiness import obstacles
from engine.nodes.steps.store import RoutineStore
from engine.storage.watching import Watched, changes
from engine.triggers import routes, schedules
from engine.triggers.automations import Automations, FlowRoute, RouteConsent, as_route_consent, automations_of
from engine.triggers.flow_jobs import FlowJob
from engine.triggers.routes import NewRoute
from engine.triggers.scripts import Link, link_of, linked_flow

__all__ = ["Automations", "FlowJob", "FlowRoute", "NewRoute", "RouteConsent"]


class FlowTrigger(Struct, frozen=True):
    """A job or a route that runs some flow."""

    kind: Literal["cron", "webhook"]
    id: str
    flow: str
    """Its id, or the path of its file."""
    flow_name: str
    when: str
    """A job's schedule in words, or a route's address."""
    status: str
    deliver: list[str]
    inputs: dict[str, str] = {}


class PayloadInput(Struct, frozen=True):
    """An input node that can take a route's payload."""

    node_id: str
    title: str


class TriggerForm(Struct, frozen=True):
    """What a form for a flow's new job or route offers."""

    obstacles: list[str]
    """What would keep the flow from running unattended."""
    platforms: tuple[str, ...]
    route_name: str
    payload_inputs: list[PayloadInput]
    """The likeliest first."""


class NewJob(Struct, frozen=True):
    id: str
    name: str
    schedule_words: str
    warnings: list[str]


class RemovedJob(Struct, frozen=True):
    id: str
    name: str


class RouteNeedsConsent(Refused):
    consent: RouteConsent

    def __init__(self, consent: RouteConsent) -> None:
        super().__init__("The payload would reach a granted node, so the route needs your grant.")
        self.consent = consent


class AutomationsChanged(Event, frozen=True):
    """The jobs, the routes or the grants have changed."""


@query()
def of_flow(context: Context, source: FlowSource) -> Automations:
    """The jobs and routes that run a flow, and what stands in their way."""
    return automations_of(context.workspace, flow_from(context, source), SharedCheckup.of(context).current)


@query()
def listing(context: Context, source: FlowSource | None = None) -> list[FlowTrigger]:
    """The jobs and routes that run this flow, or any flow."""
    wanted = None if source is None else script_reference(context, flow_from(context, source), source)
    names = {entry.id: entry.name for entry in context.workspace.library.entries()}
    names |= {routine.id: routine.name for routine in RoutineStore(context.home.data_dir).listing().routines}

    def name_of(link: Link) -> str:
        return names.get(link.flow, link.flow)

    found = [
        FlowTrigger(
            "cron", job.id, link.flow, name_of(link), job.schedule.words, job.health, list(job.deliver), link.inputs
        )
        for job, link in schedules.scheduled(context.home)
    ]
    found += (
        FlowTrigger("webhook", route.id, link.flow, name_of(link), route.url, route.status, link.deliver)
        for route, link in routes.flow_routes(context.home)
    )
    return [trigger for trigger in found if wanted in (None, trigger.flow)]


@query()
def form(context: Context, source: FlowSource) -> TriggerForm:
    """What is needed to ask for a flow's new job or route. Hermes is not started."""
    workspace, flow = context.workspace, flow_from(context, source)
    takers = routes.payload_takers(workspace.catalog.graph(flow))
    return TriggerForm(
        obstacles(workspace, flow),
        read_channels(context.home).configured,
        routes.route_name_for(flow),
        [PayloadInput(vertex.node.id, vertex.title) for vertex in takers],
    )


@command()
def add_job(
    context: Context,
    source: FlowSource,
    when: str,
    deliver: str = "local",
    name: str = "",
    inputs: dict[str, str] | None = None,
) -> NewJob:
    """Make a cron job that runs a flow, as it is saved at each run. `inputs` are for its input nodes."""
    reference = script_reference(context, flow_from(context, source), source)
    copied = keep_copy(context, source)
    job_id = schedules.schedule_flow(context.workspace, reference, when, deliver, name, inputs, context.actor.is_agent)
    return new_job(context, job_id, copied)


def new_job(context: Context, job_id: str, copied: Sequence[str] = ()) -> NewJob:
    report = SharedCheckup.of(context).current().find(job_id)
    warnings = [*copied, *report.job.schedule.warnings, *(problem.message for problem in report.problems)]
    return NewJob(job_id, report.job.name, report.job.schedule.words, list(dict.fromkeys(warnings)))


@query()
def flow_of_job(context: Context, job: str) -> str:
    """The id of the flow that a schedule runs, or the path of its file."""
    from engine.api.crons.finding import stored_job

    return schedules.link_of_schedule(context.home, stored_job(context, job)).flow


@command(by="no_agent")
def set_inputs(context: Context, job: str, inputs: dict[str, str]) -> None:
    """Replace all that a schedule gives to its flow's input nodes."""
    from engine.api.crons.finding import stored_job

    schedules.change_inputs(context.workspace, stored_job(context, job), inputs)


@command()
def remove_job(context: Context, job: str) -> RemovedJob:
    """Remove a job that runs a flow. It goes to Clew's trash with its saved outputs."""
    from engine.api.crons.finding import stored_job
    from engine.api.crons.writing import JobWriter

    found = stored_job(context, job)
    link = link_of(context.home, found.script)
    if link is None or link.trigger or link.run:
        schedules.unschedule(context.workspace, found.id)
    # A plain schedule is a job like any other, and so can be restored.
    elif error := JobWriter(context).delete([(found.id, "")])[0].error:
        raise error
    return RemovedJob(found.id, found.name)


@query()
def route_consent(context: Context, source: FlowSource, name: str, node_id: str) -> RouteConsent | None:
    """What a person would have to agree to for a route of this name whose payload goes to this node."""
    flow = flow_from(context, source)
    consent = routes.missing_consent(context.workspace, flow, Link(flow.id, name, node_id))
    return as_route_consent(consent) if consent else None


@command(masks_itself=True)
def add_route(
    context: Context, source: FlowSource, name: str = "", node: str = "", deliver: str = "local", agreed: str = ""
) -> NewRoute:
    """Add a route that runs a flow with the payload as an input. Its new secret is given unmasked, this once.

    Raises RouteNeedsConsent until `agreed` is the key of the consent that it needs, which only a person can give.
    """

    def agrees(consent: Consent) -> bool:
        context.require_person()
        if (asked := as_route_consent(consent)).key != agreed:
            raise RouteNeedsConsent(asked)
        return True

    workspace, flow = context.workspace, flow_from(context, source)
    name = name or routes.route_name_for(flow)
    copied = keep_copy(context, source)
    link = routes.link_for(workspace, flow, script_reference(context, flow, source), name, node, deliver)
    made = routes.add_flow_route(workspace, link, agrees)
    return replace(made, warnings=masked([*copied, *made.warnings], context.actor))


@command(by="person")
def allow_route(context: Context, route_id: str, agreed: str) -> None:
    """Give the consent that a route has come to need. `agreed` is its key."""
    workspace = context.workspace
    link = next((link for route, link in routes.flow_routes(context.home) if route.id == route_id), None)
    if link is None:
        raise NotFound(f"No webhook route named {route_id!r} runs a flow.")
    flow = linked_flow(workspace.library, link)
    if consent := routes.missing_consent(workspace, flow, link):
        if as_route_consent(consent).key != agreed:
            raise Conflict(f"{flow.name} has changed since you were asked, so nothing was allowed. Try again.")
        workspace.grants.give(flow.id, link.node, consent.kind, consent.scope)


@command()
def remove_route(context: Context, route_id: str) -> None:
    """Remove a route that runs a flow, with its script and its consent."""
    routes.remove_flow_route(context.workspace, route_id)


@watches(AutomationsChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[AutomationsChanged]:
    home, cron = profile.home, profile.home.path / "cron"
    files = Watched([cron / "jobs.json", cron / "ticker_heartbeat", *route_files(home), home.data_dir / "grants"])
    for _ in changes(lambda: files, stop.wait):
        yield AutomationsChanged()


def script_reference(context: Context, flow: Flow, source: FlowSource) -> str:
    """How a script finds the flow again, whatever it is called by then."""
    return schedules.reference_to(flow, path_or_name(context, source))
