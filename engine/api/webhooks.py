"""Hermes' webhook routes. No use case here gives a route's secret.

A `route` argument is a route's id or its name. Its prompt and script are edited through `engine.api.texts`.
"""

from collections.abc import Iterator

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.api.pipelines import AttachedSkill, Problem, Target, attached_skills
from engine.bridge.cancellation import Cancellation
from engine.home.rechecking import changes_and_minutes
from engine.home.webhooks import Route, RouteSet, move_route, read_routes, route_files
from engine.storage.watching import Watched
from engine.triggers.route_reports import route_reports

__all__ = ["Route", "RouteListing", "RouteView", "RoutesChanged", "listing", "move", "show"]


class RouteView(Struct, frozen=True):
    """A route with what is wrong with it, and what it leads to."""

    route: Route
    status_words: str
    problems: tuple[Problem, ...]
    trouble: Problem | None
    """The worst problem."""
    of_other_profile: bool
    targets: tuple[Target, ...]
    """Where its result goes. Empty if it fires a job, which has its own."""
    skills: list[AttachedSkill]
    job_id: str
    job_name: str
    """Of the job that it fires, if that was found."""
    flow_id: str
    flow_name: str
    """Of the flow that its script runs, for which no agent turn follows."""


class RouteListing(Struct, frozen=True):
    routes: list[RouteView]
    problems: tuple[str, ...]
    """Faults of files, not of one route."""
    offline: tuple[str, ...]
    """Why routes get no events, each cause once."""
    unreadable: bool
    """Whether a whole file's routes are missing."""


class RoutesChanged(Event, frozen=True):
    """The routes have changed, or something that they use. It also comes once a minute."""


@query()
def listing(context: Context, cache_skills: bool = False) -> RouteListing:
    """The dynamic and the static routes. `cache_skills` makes the next listing faster. Hermes is not started."""
    routes = read_routes(context.home)
    return RouteListing(_views(context, routes, cache_skills), routes.problems, routes.offline, routes.unreadable)


@query()
def show(context: Context, route: str) -> RouteListing:
    """The listing of one route."""
    routes = read_routes(context.home)
    one = RouteSet((routes.find(route),))
    return RouteListing(_views(context, one, cache_skills=False), routes.problems, one.offline, routes.unreadable)


@command()
def move(context: Context, route: str, new_name: str = "") -> Route:
    """Take a named profile's route to the file that the shared gateway reads. Its secret stays."""
    return move_route(context.home, route, new_name)


@watches(RoutesChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[RoutesChanged]:
    home = profile.home
    files = Watched(
        [*route_files(home), home.path / "cron" / "jobs.json"], [home.path / "scripts", home.path / "skills"]
    )
    for _ in changes_and_minutes(lambda: files, stop):
        yield RoutesChanged()


def _views(context: Context, routes: RouteSet, cache_skills: bool) -> list[RouteView]:
    remember = cache_skills and not context.actor.read_only
    return [
        RouteView(
            route=report.route,
            status_words=report.status_words,
            problems=report.problems,
            trouble=report.trouble,
            of_other_profile=report.route.profile != context.home.profile,
            targets=report.targets,
            skills=attached_skills(report.skills),
            job_id=report.job.id if report.job else "",
            job_name=report.job.name if report.job else "",
            flow_id=report.flow_id,
            flow_name=report.flow_name,
        )
        for report in route_reports(context.home, routes, lambda: context.workspace, remember)
    ]
