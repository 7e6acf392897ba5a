"""Everything in a Hermes home that runs one flow by itself, and whether it could."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.flow.model import Flow
from engine.home.crons.checkup import Checkup
from engine.home.crons.jobs import Job
from engine.home.webhooks import Route
from engine.nodes.definition import Consent
from engine.nodes.readiness import obstacles
from engine.storage.files import digest
from engine.triggers.flow_jobs import FlowJob, flow_job
from engine.triggers.job_inputs import job_obstacles
from engine.triggers.routes import flow_routes, missing_consent
from engine.triggers.schedules import scheduled
from engine.workspace import Workspace


class RouteConsent(Struct, frozen=True):
    """What a person must agree to before a route's payload may reach a granted node."""

    question: str
    key: str
    """It stands for exactly what was asked."""


class FlowRoute(Struct, frozen=True):
    """A webhook route that runs a flow."""

    route: Route
    deliver: list[str]
    ungranted: RouteConsent | None


class Automations(Struct, frozen=True):
    flow_id: str = ""
    jobs: list[FlowJob] = []
    routes: list[FlowRoute] = []
    problems: list[str] = []
    """What would fail the next run, and files that could not be read."""
    warnings: list[str] = []
    """What keeps Hermes from starting a job, or its result from arriving."""


def as_route_consent(consent: Consent) -> RouteConsent:
    # The key is short enough not to be taken for a secret, and masked.
    return RouteConsent(consent.question, digest([consent.kind, consent.scope])[:20])


def job_warnings(jobs: list[Job], check_jobs: Callable[[], Checkup]) -> list[str]:
    """`check_jobs` is called only if one of the jobs is active."""
    active = {job.id for job in jobs if job.active}
    reports = [report for report in check_jobs().reports if report.job.id in active] if active else []
    warned = (problem.message for report in reports for problem in report.problems if problem.tone == "warn")
    return list(dict.fromkeys(warned))


def automations_of(workspace: Workspace, flow: Flow, check_jobs: Callable[[], Checkup]) -> Automations:
    """The jobs and routes that run a flow, apart from those of its triggers."""
    found = Automations(flow.id)
    try:
        links = [(job, link) for job, link in scheduled(workspace.home) if link.flow == flow.id and not link.trigger]
        jobs = [job for job, _ in links]
        found.jobs.extend(flow_job(job, link) for job, link in links)
        # Jobs with the same inputs have the same obstacles.
        for link in {str(link.inputs) + link.seal: link for job, link in links if job.active}.values():
            found.problems.extend(job_obstacles(workspace, flow, link))
        found.warnings.extend(job_warnings(jobs, check_jobs))
    except (ClewError, OSError) as error:
        found.problems.append(explain(error))
    for route, link in flow_routes(workspace.home):
        if link.flow == flow.id and not link.trigger:
            consent = None
            try:
                consent = missing_consent(workspace, flow, link)
            except ClewError as error:
                found.problems.append(f"{route.name}: {error}")
            found.routes.append(FlowRoute(route, link.deliver, as_route_consent(consent) if consent else None))
    for route in (entry.route for entry in found.routes if entry.route.enabled):
        found.problems.extend(f"{route.name}: {problem.message}" for problem in route.refusals)
        if route.offline and route.offline not in found.warnings:
            found.warnings.append(route.offline)
    if found.routes:
        found.problems.extend(obstacles(workspace, flow))
    return replace(found, problems=list(dict.fromkeys(found.problems)))
