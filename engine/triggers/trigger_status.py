"""How a flow's triggers are doing, from what Hermes and the polls have written down."""

from collections.abc import Callable
from contextlib import closing

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.home.crons.checkup import Checkup
from engine.home.crons.jobs import Job
from engine.home.webhooks import Route
from engine.nodes.readiness import obstacles
from engine.nodes.triggers.kinds import POLLED
from engine.nodes.triggers.store import PollState, TriggerStore
from engine.records.header import RunHeader
from engine.triggers.activation import JobsAndRoutes, jobs_and_routes_of
from engine.triggers.active_flows import read_active, trigger_nodes
from engine.triggers.automations import job_warnings
from engine.triggers.trigger_consent import NEEDS_ACTIVATING, missing_trigger_consent
from engine.workspace import Workspace


class TriggerStatus(Struct, frozen=True):
    node_id: str
    title: str
    type: str
    state: str
    """off, ok, paused, offline, blocked or error."""
    when: str = ""
    """Its schedule in words, or its route's address."""
    trouble: str = ""
    last_at: float | None = None
    """When it was last polled, or last started a run."""
    next_at: float | None = None
    is_polled: bool = False
    waiting: int = 0
    """Events that have yet to get their run."""
    failed_runs: list[str] = []
    """The ids of its runs that failed and can be resumed, newest first."""
    jobs: list[str] = []
    route: str = ""


class FlowTriggers(Struct, frozen=True):
    flow_id: str
    active: bool
    deliver: str
    triggers: list[TriggerStatus]
    problems: list[str] = []
    """What would fail the next run of an active flow."""
    warnings: list[str] = []
    """What keeps Hermes from starting a job, or its result from arriving."""


def triggers_of(workspace: Workspace, flow: Flow, reference: str, check_jobs: Callable[[], Checkup]) -> FlowTriggers:
    """`check_jobs` is called only if the flow has a trigger's job."""
    nodes, existing = trigger_nodes(flow), JobsAndRoutes([], [])
    try:
        active = read_active(workspace.data_dir, flow.id)
        existing = jobs_and_routes_of(workspace.home, reference) if active else existing
    except (ClewError, OSError) as error:
        return FlowTriggers(flow.id, True, "local", [], [explain(error)])
    if not nodes and not active:
        return FlowTriggers(flow.id, False, "local", [])
    graph = workspace.catalog.graph(flow)
    runs = workspace.runs.listed(flow.id) if active else []
    statuses = [
        _status(workspace, graph, graph.vertices[node.id], existing if active else None, runs) for node in nodes
    ]
    if active is None:
        return FlowTriggers(flow.id, False, "local", statuses)
    problems = [*filter(None, [active.problem]), *obstacles(workspace, flow)]
    warnings = job_warnings([job for job, _ in existing.jobs], check_jobs)
    return FlowTriggers(flow.id, True, active.deliver, statuses, problems, warnings)


def _status(
    workspace: Workspace, graph: Graph, vertex: Vertex, existing: JobsAndRoutes | None, runs: list[RunHeader]
) -> TriggerStatus:
    node, is_polled = vertex.node, vertex.spec.id in POLLED
    with closing(TriggerStore(workspace.data_dir, graph.flow.id, node.id)) as store:
        polled = store.state()
    if existing is None:
        return TriggerStatus(node.id, vertex.title, node.type, "off", is_polled=is_polled, waiting=polled.waiting)
    jobs = [job for job, link in existing.jobs if link.node == node.id]
    route = next((route for route, link in existing.routes if link.node == node.id), None)
    starters = {job.id for job in jobs} | ({route.name} if route else set())
    own_runs = [header for header in runs if header.job in starters]
    state, trouble = _state(jobs, route, polled)
    if missing_trigger_consent(workspace, graph, node.id):
        state, trouble = "blocked", NEEDS_ACTIVATING
    return TriggerStatus(
        node.id,
        vertex.title,
        node.type,
        state,
        when=route.url if route else "; ".join(job.schedule.words for job in jobs),
        trouble=trouble,
        last_at=polled.polled_at if is_polled else max((header.started for header in own_runs), default=None),
        next_at=min((job.next_run_at for job in jobs if job.active and job.next_run_at), default=None),
        is_polled=is_polled,
        waiting=polled.waiting,
        failed_runs=[header.id for header in own_runs if header.status in ("error", "interrupted")],
        jobs=[job.id for job in jobs],
        route=route.name if route else "",
    )


def _state(jobs: list[Job], route: Route | None, polled: PollState) -> tuple[str, str]:
    if route:
        if route.refusals:
            return "error", route.refusals[0].message
        return route.status, route.offline
    if not jobs:
        return "error", "Its job or route is gone. Activate the flow again to make a new one."
    if not any(job.active for job in jobs):
        return "paused", "Its job is paused. Resume it, or activate the flow again."
    failed = next((job for job in jobs if job.health == "error"), None)
    if polled.trouble or failed:
        return "error", polled.trouble or (failed and failed.last_error) or "Its job's last run failed."
    return "ok", ""
