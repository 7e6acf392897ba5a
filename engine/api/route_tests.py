"""Testing a webhook route with an event: on paper, with its script, or for real."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import command, query
from engine.errors import InvalidInput, Refused
from engine.home.webhooks.events import LONGEST_PAYLOAD, RouteEvent, sample_event
from engine.home.webhooks.matching import OPERATOR_WORDS, FilterVerdict
from engine.home.webhooks.rendering import Unmatched
from engine.home.webhooks.sending import GatewayAnswer, send_event
from engine.home.webhooks.stored import WholeRoute, read_whole
from engine.home.webhooks.testing import RouteScriptRun, RouteTest, try_event
from engine.storage.redact import without_secrets
from engine.triggers.scripts import link_of

__all__ = [
    "LONGEST_PAYLOAD",
    "OPERATOR_WORDS",
    "FilterVerdict",
    "GatewayAnswer",
    "RouteEvent",
    "RouteTest",
    "Unmatched",
]


@query()
def sample(context: Context, route: str) -> tuple[RouteEvent, RouteTest]:
    """A made-up event with the fields that the route names, and what comes of it."""
    whole = read_whole(context.home, route)
    event = sample_event(whole.entry)
    return event, _tested(context, whole, event)


@query(masks_itself=True)
def test(context: Context, route: str, event: RouteEvent) -> RouteTest:
    """What Hermes would make of this event. Nothing runs, and nothing is sent or stored."""
    return _masked(context, _tested(context, read_whole(context.home, route), event))


@command(by="no_agent", masks_itself=True)
def test_with_script(context: Context, route: str, event: RouteEvent) -> RouteTest:
    """The same, but an event that gets as far is given to the route's script, which really runs."""
    whole = read_whole(context.home, route)
    found = whole.route
    if not found.script:
        raise InvalidInput(f"{found.name} has no script.")
    if found.profile != context.home.profile:
        raise Refused(f"{found.name} belongs to the profile {found.profile}. Run its script there.")
    if _runs_flow(context, whole):
        raise Refused(f"The script of {found.name} runs its flow for real. Send the event to do that.")

    def run(payload: Any) -> RouteScriptRun:
        limit = whole.listener.script_timeout_s
        asked = {"script": whole.entry["script"], "payload_json": json.dumps(payload), "timeout_s": limit}
        bridge = context.workspace.bridge
        ran = bridge.call("routes.run_script", asked, cancellation=context.cancellation, timeout_s=limit + 60)
        return RouteScriptRun(json.loads(ran["payload_json"]), ran["why"], ran["errors"])

    result = try_event(whole, event, run)
    result.notes += _notes(context, whole, skips_script=False)
    return _masked(context, result)


@command(by="no_agent")
def send(context: Context, route: str, event: RouteEvent, revision: str = "") -> GatewayAnswer:
    """Sign the event and send it to the home's own gateway, which runs it for real."""
    whole = read_whole(context.home, route, revision)
    return send_event(whole, event, _runs_flow(context, whole))


def _tested(context: Context, whole: WholeRoute, event: RouteEvent) -> RouteTest:
    result = try_event(whole, event, None)
    if _runs_flow(context, whole):
        result.prompt, result.unmatched, result.notes = "", [], []
    result.notes += _notes(context, whole, skips_script=True)
    return result


def _masked(context: Context, result: RouteTest) -> RouteTest:
    """For a program that reads the prompt, no guess is made at what in it may be a secret."""
    shown = masked(result, context.actor)
    return (
        replace(shown, prompt=without_secrets(result.prompt)) if context.actor.masking_in_force == "result" else shown
    )


def _runs_flow(context: Context, whole: WholeRoute) -> bool:
    route = whole.route
    return route.profile == context.home.profile and link_of(context.home, route.script) is not None


def _notes(context: Context, whole: WholeRoute, skips_script: bool) -> Iterator[str]:
    route = whole.route
    if not route.enabled:
        yield "The route is disabled, so for now Hermes refuses every event."
    yield from (problem.message for problem in route.refusals)
    if _runs_flow(context, whole):
        yield "The flow gets the payload as it is, so there is no prompt."
        return
    if route.script and skips_script:
        yield f"The script {route.script} was not run. It may change or drop the payload."
    if route.cron_job:
        yield "The job gets this as context, beside its own prompt."
    elif route.skills:
        yield "Hermes puts the text of the route's skill before this prompt."
