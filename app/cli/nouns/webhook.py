"""See the webhook routes, and change their prompts and scripts."""

import argparse

from app.cli.commands import Console, Options, verbs_of
from app.cli.text_verbs import Text, add_text_verbs
from app.route_words import events_of, route_facts
from engine.errors import InvalidInput, NotFound
from engine.home.scripts import Script
from engine.home.webhooks import RoutePrompt, RouteSet, read_routes
from engine.home.webhooks.checkup import NOT_LISTENING, RouteReport, check_routes


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(list_)
    add(show, "route")
    add_text_verbs(add, "route", ("prompt", "script"), _text)


def list_(options: Options, console: Console) -> int:
    """List the dynamic and the static routes."""
    routes = _routes(console)
    reports = check_routes(console.home, routes, remember=False)

    def row(report: RouteReport) -> tuple[str, ...]:
        route, trouble = report.route, report.trouble.message if report.trouble else ""
        kind = "static" if route.static else "dynamic"
        return route.id, kind, report.status_words, events_of(route), route.deliver, trouble

    headings = ("Route", "Kind", "Status", "Events", "Delivery", "Trouble")
    console.result(
        [report.to_json() for report in reports],
        lambda: console.table(headings, map(row, reports), "No webhook routes."),
    )
    if reports and not routes.listening:
        console.note(NOT_LISTENING, "warn")
    return InvalidInput.exit_status if routes.unreadable else 0


def show(options: Options, console: Console) -> None:
    """Show one route: its problems, its settings and its thread."""
    route = _routes(console).find(options.route)
    (report,) = check_routes(console.home, RouteSet((route,)), remember=False)

    def for_people() -> None:
        console.say(f"{route.name} ({report.status_words.lower()})", "bold")
        for problem in report.problems:
            console.say(f"! {problem.message}", problem.tone)
        thread = {"Script": route.script, "Skills": ", ".join(route.skills), "Delivery": report.target.words}
        for name, value in (*route_facts(route), *thread.items()):
            if value:
                console.say(f"{name:<11}{value}")
        console.say(f"\n{route.prompt}".rstrip())

    console.result(report.to_json(), for_people)


def _routes(console: Console) -> RouteSet:
    routes = read_routes(console.home)
    for problem in routes.problems:
        console.note(problem, "bad")
    return routes


def _text(options: Options, console: Console) -> Text:
    route = _routes(console).find(options.route)
    if options.part == "prompt":
        return RoutePrompt(console.home, route.id)
    if not route.script:
        raise NotFound(f"{route.name} has no script.")
    return Script(console.home, route.script)
