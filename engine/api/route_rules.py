"""Which changes to a route are refused: what Hermes can't serve, denies an agent, or what a flow decides."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from engine.api.core.context import Context
from engine.errors import ClewError, InvalidInput, Refused
from engine.home.crons.jobs import read_jobs
from engine.home.gateway_state import running_gateway
from engine.home.problems import Problem
from engine.home.scripts import script_problems
from engine.home.webhooks import Route
from engine.home.webhooks.entries import field_problems, secret_of, why_listener_stops, why_not_loaded
from engine.home.webhooks.fields import ROUTE_FIELDS
from engine.home.webhooks.filters import filter_problems
from engine.home.webhooks.listener import WebhookListener, read_listener
from engine.home.webhooks.reading import script_of
from engine.home.webhooks.rules import RouteRules, route_rules
from engine.home.webhooks.serving import serving_home
from engine.home.webhooks.stored import WholeRoute
from engine.triggers.scripts import Link, link_of, linked_flow

_OF_A_FLOWS_ROUTE = ("description", "enabled", "secret", "events", "filters")
_ASK_THE_USER = "Ask the user to do this, in Clew or at a terminal."


def require_dynamic(route: Route) -> None:
    if route.static:
        raise Refused(f"{route.name} is a static route. Change it in {route.file}, and restart the gateway.")


def settable_fields(context: Context, whole: WholeRoute) -> Collection[str]:
    if whole.route.profile != context.home.profile:
        return ("enabled",)
    return _OF_A_FLOWS_ROUTE if link_of(context.home, whole.route.script) else ROUTE_FIELDS


def check_entry(context: Context, name: str, old: WholeRoute | None, entry: dict[str, Any]) -> dict[str, Any]:
    """The entry to store. A fault that the route had before does not keep it from being edited."""
    home, before = context.home, old.entry if old else {}
    changed = [key for key in before | entry if repr(before.get(key)) != repr(entry.get(key))]
    if old and (fixed := [key for key in changed if key not in settable_fields(context, old)]):
        if old.route.profile != home.profile:
            raise Refused(f"{name} belongs to the profile {old.route.profile}. Edit it there.")
        raise Refused(f"{name} runs a flow, so its {fixed[0]} can't be changed. Edit the flow, or its routes.")
    if context.actor.is_agent:
        _check_agents(old, entry, changed)
    if "script" in changed and link_of(home, script_of(entry, home.path)):
        raise Refused("That script belongs to one job or route of a flow. Add a route to the flow instead.")
    if "cron_job" in changed and entry.get("cron_job"):
        entry = entry | {"cron_job": read_jobs(home).find(entry["cron_job"]).id}
    rules = route_rules(home)
    listener = old.listener if old else read_listener(serving_home(home, rules), rules)
    known = set(_faults(context, before, listener, rules)) if old else set()
    if fault := next((each for each in _faults(context, entry, listener, rules) if each not in known), ""):
        raise InvalidInput(f"{name} was not saved. {fault}")
    return entry


def check_deletion(context: Context, whole: WholeRoute) -> Link | None:
    """Gives the link of a route that runs a flow."""
    from engine.triggers.active_flows import is_active

    home, route = context.home, whole.route
    if route.profile != home.profile:
        if route.profile in home.profiles():
            raise Refused(f"{route.name} belongs to the profile {route.profile}. Delete it there.")
        return None
    link, flow = link_of(home, route.script), None
    if link and link.trigger:
        with suppress(ClewError, OSError):
            flow = linked_flow(context.workspace.library, link)
    if flow and is_active(home.data_dir, flow.id):
        raise Refused(f"{route.name} is a trigger of the flow {flow.name}. Deactivate the flow, or disable the route.")
    return link if link and link.route else None


def refuse_unseen(whole: WholeRoute, entry: dict[str, Any] | None) -> None:
    """A gateway that can't read the file keeps the routes that it had, so a route would only seem to be shut."""
    shuts = entry is None or entry.get("enabled") is False or entry.get("secret") != whole.entry.get("secret")
    unread = next((problem for problem in whole.route.refusals if problem.kind == "unread_file"), None)
    if shuts and unread and running_gateway(whole.holder):
        raise Refused(f"The running gateway would go on serving {whole.route.name} as it was. {unread.message}")


def _check_agents(old: WholeRoute | None, entry: dict[str, Any], changed: list[str]) -> None:
    if "toolsets" in changed:
        raise Refused(f"Hermes leaves a route's toolsets to the user. {_ASK_THE_USER}")
    if old is None:
        return
    if "secret" in changed or (not old.route.enabled and entry.get("enabled") is not False):
        raise Refused(f"An agent can neither enable a route nor change its secret. {_ASK_THE_USER}")
    if set(changed) - {"enabled"}:
        old.refuse_agents_edit()


def _faults(context: Context, entry: dict[str, Any], listener: WebhookListener, rules: RouteRules) -> Iterator[str]:
    home = context.home
    refusal = why_not_loaded(entry, listener, rules)
    if clause := why_listener_stops(entry, rules) or (refusal and refusal.message):
        yield f"It {clause}."
    problems: list[Problem] = [
        *field_problems(entry, secret_of(entry, listener), rules),
        *filter_problems(entry.get("filters"), home.path),
        *script_problems(home, script_of(entry, home.path)),
    ]
    yield from (problem.message for problem in problems if problem.tone == "bad")
