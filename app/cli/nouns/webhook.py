"""See, make, test, change and delete webhook routes."""

import argparse
from typing import Any

import msgspec

from app.cli.commands import Console, Options, verbs_of
from app.cli.journal_verbs import add_journal_verbs
from app.cli.route_verbs import add_route_verbs
from app.cli.text_verbs import add_text_verbs
from app.text.route_words import destination_of, events_of, kind_of, route_facts
from engine.api import webhooks
from engine.api.webhooks import RouteView
from engine.errors import InvalidInput


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(list_)
    add(show, "route")
    add_route_verbs(add)
    add(move, "route", "name?")
    add_journal_verbs(add, "route")
    add_text_verbs(add, "route", ("prompt", "script"))


def list_(options: Options, console: Console) -> int:
    """List the dynamic and the static routes."""
    listing = webhooks.listing(console.api)
    for problem in listing.problems:
        console.note(problem, "bad")

    def row(view: RouteView) -> tuple[str, ...]:
        route, trouble = view.route, view.trouble.message if view.trouble else ""
        return route.id, kind_of(view).lower(), view.status_words, events_of(route), destination_of(view), trouble

    headings = ("Route", "Kind", "Status", "Events", "Delivery", "Trouble")
    console.result(
        [_route_json(view) for view in listing.routes],
        lambda: console.table(headings, map(row, listing.routes), "No webhook routes."),
    )
    for cause in listing.offline:
        console.note(cause, "warn")
    return InvalidInput.exit_status if listing.unreadable else 0


def show(options: Options, console: Console) -> None:
    """Show one route: its problems, its settings, and what it runs."""
    listing = webhooks.show(console.api, options.route)
    for problem in listing.problems:
        console.note(problem, "bad")
    (view,) = listing.routes
    route = view.route

    def for_people() -> None:
        console.say(f"{route.name} ({view.status_words.lower()})", "bold")
        for problem in view.problems:
            console.say(f"! {problem.message}", problem.tone)
        if route.offline:
            console.say(f"! {route.offline}", "warn")
        facts = [
            *route_facts(view),
            ("Script", route.script),
            ("Skills", ", ".join(skill.name for skill in view.skills)),
            ("Delivery", "; ".join(target.words for target in view.targets)),
        ]
        for name, value in facts:
            if value:
                console.say(f"{name:<14}{value}")
        console.say(f"\n{route.prompt}".rstrip())

    console.result(_route_json(view), for_people)


def move(options: Options, console: Console) -> None:
    """Move a named profile's route to the file that the shared gateway reads, under NAME if its own is taken."""
    route = webhooks.move(console.api, options.route, options.name or "")
    console.result({"name": route.name, "url": route.url}, f"Moved. Its address is {route.url}, with the same secret.")
    if route.offline:
        console.note(route.offline, "warn")


def _route_json(view: RouteView) -> dict[str, Any]:
    fields = msgspec.to_builtins(view.route)
    del fields["refusals"], fields["faults"]
    return fields | {
        "status": view.route.status,
        "problems": [{"kind": each.kind, "message": each.message, "tone": each.tone} for each in view.problems],
        "job": {"id": view.job_id, "name": view.job_name} if view.job_id else None,
        "flow": {"id": view.flow_id, "name": view.flow_name} if view.flow_name else None,
    }
