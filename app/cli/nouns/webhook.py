"""See the webhook routes, and change their prompts and scripts."""

import argparse

from app.cli.commands import Console, Options, verbs_of
from app.cli.text_verbs import add_text_verbs
from app.text.route_words import destination_of, events_of, kind_of, route_facts
from engine.errors import InvalidInput
from engine.home.webhooks import RouteSet, move_route, read_routes
from engine.home.webhooks.checkup import RouteReport
from engine.triggers.route_reports import route_reports


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(list_)
    add(show, "route")
    add(move, "route", "name?")
    add_text_verbs(add, "route", ("prompt", "script"))


def list_(options: Options, console: Console) -> int:
    """List the dynamic and the static routes."""
    routes = _routes(console)
    reports = route_reports(console.workspace, routes, remember=False)

    def row(report: RouteReport) -> tuple[str, ...]:
        route, trouble = report.route, report.trouble.message if report.trouble else ""
        kind = kind_of(route, console.home).lower()
        return route.id, kind, report.status_words, events_of(route), destination_of(report), trouble

    headings = ("Route", "Kind", "Status", "Events", "Delivery", "Trouble")
    console.result(
        [report.to_json() for report in reports],
        lambda: console.table(headings, map(row, reports), "No webhook routes."),
    )
    for cause in routes.offline:
        console.note(cause, "warn")
    return InvalidInput.exit_status if routes.unreadable else 0


def show(options: Options, console: Console) -> None:
    """Show one route: its problems, its settings and its thread."""
    route = _routes(console).find(options.route)
    (report,) = route_reports(console.workspace, RouteSet((route,)), remember=False)

    def for_people() -> None:
        console.say(f"{route.name} ({report.status_words.lower()})", "bold")
        for problem in report.problems:
            console.say(f"! {problem.message}", problem.tone)
        if route.offline:
            console.say(f"! {route.offline}", "warn")
        delivery = "; ".join(target.words for target in report.targets)
        thread = {"Script": route.script, "Skills": ", ".join(report.skills), "Delivery": delivery}
        for name, value in (*route_facts(report), *thread.items()):
            if value:
                console.say(f"{name:<11}{value}")
        console.say(f"\n{route.prompt}".rstrip())

    console.result(report.to_json(), for_people)


def move(options: Options, console: Console) -> None:
    """Move a named profile's route to the file that the shared gateway reads, under NAME if its own is taken."""
    route = move_route(console.home, options.route, options.name or "")
    console.result({"name": route.name, "url": route.url}, f"Moved. Its address is {route.url}, with the same secret.")
    if route.offline:
        console.note(route.offline, "warn")


def _routes(console: Console) -> RouteSet:
    routes = read_routes(console.home)
    for problem in routes.problems:
        console.note(problem, "bad")
    return routes
