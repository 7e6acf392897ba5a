"""Everything in a Hermes home that runs one flow by itself, and whether it could."""

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.flow.model import Flow
from engine.home.crons.checkup import check_jobs
from engine.home.crons.jobs import Job
from engine.home.webhooks import Route
from engine.nodes.definition import Consent
from engine.triggers.readiness import obstacles
from engine.triggers.routes import flow_routes, missing_consent
from engine.triggers.schedules import scheduled
from engine.triggers.scripts import Link
from engine.workspace import Workspace


class FlowRoute(Struct, frozen=True):
    route: Route
    link: Link
    ungranted: Consent | None


class Automations(Struct, frozen=True):
    flow_id: str = ""
    jobs: list[Job] = []
    routes: list[FlowRoute] = []
    problems: list[str] = []
    """What would fail the next run, and files that could not be read."""
    warnings: list[str] = []
    """What keeps Hermes from starting a job, or its result from arriving."""


def automations_of(workspace: Workspace, flow: Flow) -> Automations:
    found = Automations(flow.id)
    try:
        found.jobs.extend(job for job, link in scheduled(workspace.home) if link.flow == flow.id)
        if active := {job.id for job in found.jobs if job.active}:
            reports = [
                report for report in check_jobs(workspace.home, remember=False).reports if report.job.id in active
            ]
            warned = (problem.message for report in reports for problem in report.problems if problem.tone == "warn")
            found.warnings.extend(dict.fromkeys(warned))
    except (ClewError, OSError) as error:
        found.problems.append(explain(error))
    for route, link in flow_routes(workspace.home):
        if link.flow == flow.id:
            consent = None
            try:
                consent = missing_consent(workspace, flow, link)
            except ClewError as error:
                found.problems.append(f"{route.name}: {error}")
            found.routes.append(FlowRoute(route, link, consent))
    for route in (entry.route for entry in found.routes if entry.route.enabled):
        found.problems.extend(f"{route.name}: {problem.message}" for problem in route.refusals)
        if route.offline and route.offline not in found.warnings:
            found.warnings.append(route.offline)
    if found.routes or any(job.active for job in found.jobs):
        found.problems.extend(obstacles(workspace, flow))
    return found
