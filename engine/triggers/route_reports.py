"""Reports on webhook routes, adding the problems that only Clew knows of a route that runs a flow."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.home.crons.delivery import Channels, Target, read_channels
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.home.webhooks import RouteSet
from engine.home.webhooks.checkup import RouteReport, check_routes
from engine.triggers.scripts import Link, link_of, linked_flow

if TYPE_CHECKING:
    from engine.workspace import Workspace


def route_reports(
    home: Home, routes: RouteSet, workspace: Callable[[], "Workspace"], remember: bool = True
) -> list[RouteReport]:
    """A report for each route. `workspace` is loaded only for one that runs a flow of this profile's."""

    @cache
    def channels() -> Channels:
        with suppress(ClewError, OSError):
            return read_channels(home)
        return Channels()

    def completed(report: RouteReport) -> RouteReport:
        link = link_of(home, report.route.script) if report.route.profile == home.profile else None
        return _with_flow(workspace(), report, link, channels()) if link and link.route else report

    return [completed(report) for report in check_routes(home, routes, remember)]


def _with_flow(workspace: "Workspace", report: RouteReport, link: Link, channels: Channels) -> RouteReport:
    from engine.triggers.routes import NOT_ALLOWED, missing_consent

    targets = channels.judge(link.deliver) if link.deliver else (Target("local", "Kept in the flow's runs only"),)
    problems = [Problem("unreachable_target", each.warning, "warn", each.text) for each in targets if each.warning]
    name = link.flow
    try:
        flow = linked_flow(workspace.library, link)
        name = flow.name
        if missing_consent(workspace, flow, link):
            problems.append(Problem("blocked_flow", NOT_ALLOWED.format(link.route)))
    except (ClewError, OSError) as error:
        problems.append(Problem("broken_flow", explain(error)))
    return replace(report, problems=(*report.problems, *problems), targets=targets, flow_id=link.flow, flow_name=name)
