"""The verbs of `clew webhook` that make, edit, test, delete and restore routes."""

import json
import sys
from pathlib import Path
from typing import Any

from app.cli.commands import AddVerb, Console, Options, assignment
from app.text.route_words import result_in_words, unmatched_in_words, verdict_in_words, what_sending_does
from app.text.words import relative
from engine.api import route_changes, route_tests, webhooks
from engine.api.own_files import MIB, read_text
from engine.api.route_changes import ROUTE_FIELDS, SavedRoute
from engine.api.route_tests import LONGEST_PAYLOAD, RouteEvent, RouteTest
from engine.errors import InvalidInput, Refused

_FIELDS_HELP = f"as Hermes stores them: {', '.join(ROUTE_FIELDS)}. FIELD= clears one, and events+=A changes a list"


def add_route_verbs(add: AddVerb) -> None:
    making = add(create, "route")
    prompt = making.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", metavar="TEXT", help="{field.path} stands for a part of the payload")
    prompt.add_argument("--prompt-file", metavar="FILE")
    making.add_argument("--description")
    making.add_argument("--events", "--event", action="append", default=[], help="else it takes every event")
    making.add_argument("--skill", "--skills", action="append", default=[])
    making.add_argument("--script")
    making.add_argument("--deliver", metavar="PLATFORM[:CHAT]", help="else the answer is only logged")
    making.add_argument("--disabled", action="store_true", help="do not serve it until it is enabled")
    # With "*", argparse would take none straight after ROUTE, and refuse those that follow an option.
    more = making.add_argument("fields", metavar="FIELD=VALUE", nargs="+", type=assignment, help=_FIELDS_HELP)
    more.required, more.default = False, []
    setting = add(set_, "route")
    setting.add_argument("fields", metavar="FIELD=VALUE", nargs="+", type=assignment, help=_FIELDS_HELP)
    for verb in (setting, add(delete, "route")):
        verb.add_argument("--revision", default="", help="refuse if the route has changed since `show` gave this")
    for handler in (fields_, disable, enable, restore, secret):
        add(handler, "route")
    add(deleted)
    add(renew_secret, "route").add_argument("--yes", action="store_true", help="do not ask first")
    testing = add(test, "route")
    testing.add_argument("--payload", metavar="FILE", help="JSON or a form; - is standard input; else a sample")
    testing.add_argument("--event", default="", help="else the payload's event_type or type")
    testing.add_argument("--header", action="append", default=[], metavar="NAME=VALUE", type=assignment)
    effect = testing.add_mutually_exclusive_group()
    effect.add_argument("--run-script", action="store_true", help="really run the route's script")
    effect.add_argument("--send", action="store_true", help="sign it and send it to your gateway, which runs it")
    testing.add_argument("--yes", action="store_true", help="do not ask before sending")


def create(options: Options, console: Console) -> None:
    """Make a route, with a new secret. With --reveal, that is printed."""
    prompt = read_text(Path(options.prompt_file), MIB) if options.prompt_file else options.prompt
    named = {
        "description": options.description,
        "prompt": prompt and prompt.encode(errors="replace").decode(),
        "events": ",".join(options.events) or None,
        "skills": ",".join(options.skill) or None,
        "script": options.script,
        "deliver": options.deliver,
        "enabled": False if options.disabled else None,
    }
    fields = _once([*((name, value) for name, value in named.items() if value is not None), *options.fields])
    route = route_changes.create(console.api, options.route, fields, gives_secret="reveal" in options)
    signing = f"Secret: {route.secret}" if route.secret else f"`clew webhook secret {route.name}` prints its secret."
    _tell(console, route, f"Created {route.name} at {route.url}. {signing}")


def fields_(options: Options, console: Console) -> None:
    """List the fields that `set` takes for a route, with their values."""
    form = route_changes.form(console.api, options.route)
    values = {field.name: form.values[field.name] for field in form.fields if field.name in form.values}
    rows = (
        (name, "" if value in (None, "", []) else json.dumps(value, ensure_ascii=False))
        for name, value in values.items()
    )
    console.result(values, lambda: console.table(("Field", "Value"), rows, ""))


def set_(options: Options, console: Console) -> None:
    """Set fields of a route."""
    route = route_changes.edit(console.api, options.route, _once(options.fields), options.revision)
    _tell(console, route, f"Saved {route.name}.")


def disable(options: Options, console: Console) -> None:
    """Have the gateway refuse a route's events."""
    route = route_changes.edit(console.api, options.route, {"enabled": False})
    _tell(console, route, f"Disabled {route.name}.")


def enable(options: Options, console: Console) -> None:
    """Have the gateway serve a disabled route again."""
    route = route_changes.edit(console.api, options.route, {"enabled": True})
    _tell(console, route, f"Enabled {route.name}.")


def delete(options: Options, console: Console) -> None:
    """Delete a route. It can be restored for 30 days."""
    name = route_changes.delete(console.api, options.route, options.revision).name
    console.result(
        {"id": name, "name": name}, f"Deleted {name}. For 30 days, `clew webhook restore {name}` brings it back."
    )


def restore(options: Options, console: Console) -> None:
    """Bring back a deleted route, with its address and its secret."""
    route = route_changes.restore(console.api, options.route)
    _tell(console, route, f"Restored {route.name}.")


def deleted(options: Options, console: Console) -> None:
    """List the routes that can be restored."""
    found = route_changes.deleted(console.api)
    rows = ((route.name, route.description, relative(route.deleted_at), route.id) for route in found.routes)
    headings = ("Route", "Description", "Deleted", "Id")
    console.result(found.routes, lambda: console.table(headings, rows, "No deleted routes."))
    for note in found.notes:
        console.note(note, "warn")


def secret(options: Options, console: Console) -> None:
    """Print the secret that a route's senders sign with. Only for a person at a terminal."""
    _print_secret(console, route_changes.secret(console.api, options.route))


def renew_secret(options: Options, console: Console) -> None:
    """Give a route a new secret, and print it. Only for a person at a terminal."""
    question = f"Senders are refused until they have the new secret. Renew that of {options.route}?"
    if not options.yes and not console.confirm(question):
        raise Refused("Nothing was changed.")
    _print_secret(console, route_changes.renew_secret(console.api, options.route))


def test(options: Options, console: Console) -> int:
    """Show whether an event gets through, and the prompt that it gives. Nothing runs unless you ask."""
    event = _event(options, console)
    judge = route_tests.test_with_script if options.run_script else route_tests.test
    result = judge(console.api, options.route, event)
    document = {
        "prompt": result.prompt,
        "missing": [each.path for each in result.unmatched],
        "near": {each.path: each.near for each in result.unmatched},
        "passes": not result.stopped_by,
        "event": result.event,
        "stopped_by": result.stopped_by or None,
        "reason": result.reason or None,
        "filters": result.filters,
        "script_errors": result.script_errors or None,
        "notes": result.notes,
    }
    if not options.send:
        console.result(document, lambda: _show_test(console, result))
        return 0
    (view,) = webhooks.show(console.api, options.route).routes
    if options.yes:
        console.note(what_sending_does(view), "warn")
    elif not console.actor.is_person:
        raise Refused(f"{what_sending_does(view)} Add --yes to send it unasked.")
    elif not console.confirm(f"{what_sending_does(view)}\n\nSend it?"):
        raise Refused("Nothing was sent.")
    answer = route_tests.send(console.api, view.route.id, event, view.route.revision)
    console.result(document | {"sent": answer}, answer.words)
    return 0 if answer.is_taken else 1


def _event(options: Options, console: Console) -> RouteEvent:
    headers = dict(options.header)
    if options.payload == "-":
        payload = sys.stdin.buffer.read(4 * LONGEST_PAYLOAD).decode(errors="replace")
    elif options.payload:
        payload = read_text(Path(options.payload), LONGEST_PAYLOAD)
    else:
        sample, _ = route_tests.sample(console.api, options.route)
        console.note(f"With this sample payload:\n{sample.payload}", "dim")
        return RouteEvent(sample.payload, options.event or sample.name, sample.headers | headers)
    return RouteEvent(payload, options.event, headers)


def _show_test(console: Console, result: RouteTest) -> None:
    console.say(result_in_words(result), "bad" if result.stopped_by else "bold")
    for verdict in result.filters:
        console.say(f"{'  ' * (verdict.depth + 1)}{'✓' if verdict.is_met else '✗'} {verdict_in_words(verdict)}")
    for unmatched in result.unmatched:
        console.say(f"! {unmatched_in_words(unmatched)}", "warn")
    for note in filter(None, (result.script_errors, *result.notes)):
        console.say(note, "dim")
    if result.prompt:
        console.say(f"\n{result.prompt}")


def _print_secret(console: Console, text: str) -> None:
    # `say` would mask it.
    console.result({"secret": text}, lambda: print(text))


def _once(assignments: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in assignments:
        if name in fields and not name.endswith(("+", "-")):
            raise InvalidInput(f"{name} is given twice.")
        fields[name] = f"{fields[name]},{value}" if name in fields else value
    return fields


def _tell(console: Console, route: SavedRoute, words: str) -> None:
    document = {
        "id": route.id,
        "name": route.name,
        "url": route.url,
        "enabled": route.enabled,
        "problems": [{"kind": problem.kind, "message": problem.message} for problem in route.problems],
        "notes": route.notes,
    }
    console.result(document | ({"secret": route.secret} if route.secret else {}), words)
    for warning in filter(
        None, (*route.notes, *(problem.message for problem in route.problems), route.offline if route.enabled else "")
    ):
        console.note(warning, "warn")
