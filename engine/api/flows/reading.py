"""Reading one flow: its document, its ports, its faults, and what starts it."""

from contextlib import suppress

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.flows.sources import FlowSource, checked_graph, flow_from, for_caller
from engine.errors import ClewError, InvalidInput
from engine.flow.describe import NodeOutline, outline_of
from engine.flow.graph import Graph, Issue
from engine.flow.model import Flow


class FlowFaults(Struct, frozen=True):
    """What keeps a flow from running, or may."""

    issues: list[Issue]
    descriptions: list[str]
    """For each issue, its message after the title of its node."""
    needs_grant: list[str]
    """The ids of the nodes that are blocked until the user allows them."""


class FlowDetails(Struct, frozen=True):
    flow: Flow
    outlines: dict[str, NodeOutline]
    """By node id."""
    faults: FlowFaults | None
    """None for an earlier version."""


class ScheduleSummary(Struct, frozen=True):
    job: str
    when: str
    health: str


class FlowOutlook(Struct):
    """What starts a flow by itself, and what its next run would do again."""

    webhooks: list[str] = []
    schedules: list[ScheduleSummary] = []
    stale: list[str] = []
    """The ids of the nodes that have changed since the last run."""
    will_call: list[str] = []
    """The ids of the nodes that would call a tool or a model."""
    calls: str = ""
    """How many calls that makes, in words."""


@query()
def get(context: Context, source: FlowSource) -> Flow:
    """A flow's document."""
    return for_caller(context, flow_from(context, source))


@query()
def stored(context: Context, flow_id: str) -> Flow | None:
    """The flow that is stored under this id now. None if it was deleted."""
    flow = context.workspace.library.stored(flow_id)
    return for_caller(context, flow) if flow else None


@query()
def describe(context: Context, source: FlowSource, revision: int | None = None, run_id: str = "") -> FlowDetails:
    """A flow with each node's title and ports: as it is now, at an earlier revision, or as a run had it."""
    workspace = context.workspace
    current = wanted = flow_from(context, source)
    if run_id:
        wanted = workspace.runs.setup(run_id).flow
        if wanted.id != current.id:
            raise InvalidInput(f"Run {run_id} is of another flow, {wanted.name}.")
    elif revision is not None and revision != current.revision:
        wanted = workspace.library.versions.get(current.id, revision)
    graph = workspace.catalog.graph(wanted)
    outlines = {key: outline_of(vertex) for key, vertex in graph.vertices.items()}
    return FlowDetails(for_caller(context, wanted), outlines, faults_of(context, graph) if wanted is current else None)


@query()
def validate(context: Context, source: FlowSource) -> FlowFaults:
    """Check a flow without running it. Hermes is started if the flow has tools."""
    return faults_of(context, checked_graph(context, flow_from(context, source)))


@query()
def outlook(context: Context, source: FlowSource) -> FlowOutlook:
    """A flow's schedules and routes, and the forecast of its next run. What can't be read is left empty."""
    from engine.home.crons.jobs import read_jobs
    from engine.triggers.routes import flow_routes
    from engine.triggers.schedules import scheduled

    flow, found = flow_from(context, source), FlowOutlook()
    with suppress(ClewError, OSError):
        found.webhooks = [route.name for route, link in flow_routes(context.home) if link.flow == flow.id]
        jobs = [job for job, link in scheduled(context.home) if link.flow == flow.id]
        jobs += [job for job in read_jobs(context.home).jobs if job.conversion and job.conversion.flow == flow.id]
        found.schedules = [ScheduleSummary(job.id, job.schedule.words, job.health) for job in jobs]
    with suppress(ClewError, OSError):
        forecast = context.workspace.forecast(context.workspace.catalog.graph(flow))
        found.stale, found.will_call = list(forecast.stale), list(forecast.calls_by_node)
        found.calls = forecast.in_words if forecast.calls_by_node else ""
    return found


def faults_of(context: Context, graph: Graph) -> FlowFaults:
    from engine.nodes.readiness import ungranted_nodes

    blocked = [vertex.node.id for vertex in ungranted_nodes(context.workspace, graph)]
    return FlowFaults(graph.issues, [graph.describe(issue) for issue in graph.issues], blocked)
