"""Flows that a Hermes webhook route runs, with the payload as an input."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, NotFound, Refused, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.operations import find_node
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import split_targets
from engine.home.profiles import Home
from engine.home.webhooks import Route, add_route, read_routes, remove_route
from engine.home.webhooks.editing import check_route_name, new_secret, put_back_route, refuse_taken_name
from engine.home.webhooks.stored import read_whole
from engine.nodes.definition import Consent
from engine.nodes.triggers.kinds import WEBHOOK
from engine.nodes.triggers.store import TriggerStore
from engine.records.options import RunOptions
from engine.records.store import RunSetup, new_header
from engine.run.delivery import defused, message_of
from engine.run.limits import payload_consent, refuse_ungranted
from engine.run.outbox import deliver
from engine.run.runner import Run
from engine.storage.files import new_id, utc_stamp
from engine.triggers.event_queue import WebhookEvent, enqueue, work_off
from engine.triggers.readiness import inputs_of_unfired_triggers, require_ready
from engine.triggers.scripts import Link, link_of, linked_flow, remove_script, write_script
from engine.triggers.trigger_consent import missing_trigger_consent
from engine.triggers.wakeups import after_attempt, execute_unattended
from engine.workspace import Workspace

MAX_PAYLOAD_CHARACTERS = 4 * 1024 * 1024
NOT_ALLOWED = "The payload of {} would reach a granted node. Allow the route in the flow's schedules."
_TAKERS = (WEBHOOK, "input.json", "input.text")


class NewRoute(Struct, frozen=True):
    name: str
    url: str
    secret: str
    """Senders sign with it."""
    listening: bool
    warnings: list[str]
    """What keeps Hermes from serving it just now."""


def payload_takers(graph: Graph) -> list[Vertex]:
    """The input nodes that can take a payload, the likeliest first."""
    return [vertex for kind in _TAKERS for vertex in graph.vertices.values() if vertex.node.type == kind]


def route_name_for(flow: Flow) -> str:
    return re.sub(r"[^a-z0-9]+", "-", flow.name.lower())[:64].strip("-") or "flow"


def link_for(workspace: Workspace, flow: Flow, reference: str, name: str, node: str, recipients: str) -> Link:
    """The checked link for a new route. With no `node`, the flow must have just one that fits best."""
    check_route_name(name)
    takers = payload_takers(workspace.catalog.graph(flow))
    if not takers:
        raise InvalidInput(f"{flow.name} needs a JSON or Text input node to take the payload.")
    titled = {vertex.node.id: replace(vertex.node, title=vertex.title) for vertex in takers}
    if not node and len(takers) > 1 and takers[0].node.type == takers[1].node.type:
        raise InvalidInput(f"Say which input takes the payload: {', '.join(vertex.title for vertex in takers)}.")
    targets = route_targets(workspace.home, recipients)
    return Link(reference, name, find_node(titled, node).id if node else takers[0].node.id, targets)


def route_targets(home: Home, recipients: str) -> list[str]:
    """The checked targets to which Clew sends the results of a route."""
    targets = [target for target in split_targets(recipients) if target != "local"]
    judged = read_channels(home).judge(targets) if targets else ()
    for target in judged:
        if target.text.lower().partition(":")[0] in ("origin", "all", "bot-chat") or target.warning:
            raise InvalidInput(target.warning or f"A route has no {target.text}. Name a platform, or platform:chat.")
    return targets


def missing_consent(workspace: Workspace, flow: Flow, link: Link) -> Consent | None:
    """What a person has yet to grant before this route may run the flow."""
    graph = workspace.catalog.graph(flow)
    if link.node not in graph.vertices:
        raise NotFound("The input node that took the payload is gone. Remove the route, and add it again.")
    if link.trigger:
        return missing_trigger_consent(workspace, graph, link.node)
    consent = payload_consent(workspace, graph, link.node, link.route)
    return consent if consent and not workspace.grants.holds(flow.id, link.node, consent.kind, consent.scope) else None


def add_flow_route(workspace: Workspace, link: Link, agrees: Callable[[Consent], bool]) -> NewRoute:
    """Add the route and its script. `agrees` must give a person's own answer."""
    home, flow = workspace.home, linked_flow(workspace.library, link)
    refuse_taken_name(home, link.route)
    require_ready(workspace, flow)
    if consent := missing_consent(workspace, flow, link):
        if not agrees(consent):
            raise Refused("The payload would reach a granted node, so the route needs your grant.")
        workspace.grants.give(flow.id, link.node, consent.kind, consent.scope)
    return create_route(workspace, flow, link)


def create_route(workspace: Workspace, flow: Flow, link: Link) -> NewRoute:
    """Add a route and its script, both or neither."""
    home, script = workspace.home, write_script(workspace.home, f"route-{link.route}", link)
    secret = new_secret()
    fields = {
        "description": f"Runs the flow {flow.name} with Clew",
        "events": [],
        "secret": secret,
        "script": script,
        "deliver": "log",
        "created_at": utc_stamp(),
    }
    try:
        add_route(home, link.route, fields)
    except (ClewError, OSError):
        remove_script(home, script)
        raise
    return _with_secret(read_routes(home).find(link.route), secret)


def renew_route_secret(home: Home, route: Route) -> NewRoute:
    """The rest of it stays, such as its filters, and whether it is disabled."""
    entry, secret = read_whole(home, route.id).entry, new_secret()
    put_back_route(home, Path(route.file), route.name, entry, entry | {"secret": secret})
    return _with_secret(read_routes(home).find(route.id), secret)


def _with_secret(route: Route, secret: str) -> NewRoute:
    warnings = [problem.message for problem in route.refusals] or ([route.offline] if route.offline else [])
    return NewRoute(route.name, route.url, secret, route.status == "ok", warnings)


def remove_flow_route(workspace: Workspace, route_id: str) -> None:
    found = next(((route, link) for route, link in flow_routes(workspace.home) if route.id == route_id), None)
    if found is None:
        raise NotFound(f"No webhook route named {route_id!r} runs a flow.")
    route, link = found
    remove_route(workspace.home, route)
    forget_flow_route(workspace, route, link)


def forget_flow_route(workspace: Workspace, route: Route, link: Link) -> None:
    """Remove the script and the consent of a route that is gone."""
    if all(other.script != route.script for other, _ in flow_routes(workspace.home)):
        remove_script(workspace.home, route.script)
        with suppress(ClewError):
            workspace.grants.revoke(linked_flow(workspace.library, link).id, link.node, f"route {link.route}")


def flow_routes(home: Home) -> list[tuple[Route, Link]]:
    return [(route, link) for route in read_routes(home).routes if (link := link_of(home, route.script))]


def run_route(workspace: Workspace, link: Link, payload: str) -> None:
    """Queue an event, and work off the queue. Nobody sees this process, so a fault is delivered as a failed run."""
    event = WebhookEvent(link, payload)
    try:
        if len(payload) > MAX_PAYLOAD_CHARACTERS:
            raise InvalidInput(f"The payload has more than {MAX_PAYLOAD_CHARACTERS:,} characters.")
        enqueue(workspace, event)
    except (ClewError, OSError) as error:
        _report_failure(workspace, event, explain(error))
    work_off(workspace, partial(_run_event, workspace))


def _run_event(workspace: Workspace, event: WebhookEvent, is_on_record: Callable[[], None]) -> None:
    try:
        run = _prepare(workspace, event)
        run.begin()
        is_on_record()
        header = execute_unattended(workspace, run)
    except Exception as error:
        _report_failure(workspace, event, explain(error))
        is_on_record()
        return
    message = message_of(workspace.runs.view(header.id), workspace.runs)
    try:
        after_attempt(workspace, header)
    except ClewError as error:
        message = defused(str(error))
    deliver(workspace, workspace.runs, header.id, message)


def _options_of(event: WebhookEvent) -> RunOptions:
    link = event.link
    return RunOptions(
        # A blank would stand for the last payload.
        inputs={link.node: event.payload if event.payload.strip() else "{}"},
        unattended=True,
        origin="webhook",
        deliver=link.deliver,
        job=link.route,
        trigger=link.node if link.trigger else "",
    )


def _prepare(workspace: Workspace, event: WebhookEvent) -> Run:
    flow = linked_flow(workspace.library, event.link)
    graph, link, options = workspace.checked_graph(flow), event.link, _options_of(event)
    if missing_consent(workspace, flow, link):
        raise Refused(NOT_ALLOWED.format(link.route))
    if not link.trigger:
        options = replace(options, inputs=inputs_of_unfired_triggers(flow) | options.inputs)
    if (vertex := graph.vertices[link.node]).spec.id == WEBHOOK:
        if link.trigger and vertex.node.bypassed:
            raise Refused(f"{vertex.title} is bypassed.")
        options = replace(options, fresh=vertex.params["fresh"])
        with closing(TriggerStore(workspace.data_dir, flow.id, link.node)) as store:
            store.keep_payload(event.payload)
    refuse_ungranted(workspace, run := workspace.prepare_run(flow, options))
    return run


def _report_failure(workspace: Workspace, event: WebhookEvent, cause: str) -> None:
    """Record and deliver the failure of a run that never began. Its record keeps the payload."""
    try:
        flow = linked_flow(workspace.library, event.link)
    except (ClewError, OSError):
        flow = Flow(event.link.flow, f"The flow of the route {event.link.route}")
    run_id = record_unstarted(workspace, flow, _options_of(event), cause)
    deliver(workspace, workspace.runs, run_id, defused(f"{flow.name} did not run. {cause}"))


def record_unstarted(workspace: Workspace, flow: Flow, options: RunOptions, cause: str) -> str:
    """Put a run that could not begin on record as failed, with its inputs. Gives its id."""
    header = new_header(new_id("r", 10), flow, options.origin)
    # Its data was never let in, and Resume must not carry it to a granted node.
    workspace.runs.begin(header, RunSetup(flow, replace(options, use_grants=False), {}))
    workspace.runs.finish(replace(header, status="error", error=cause))
    workspace.runs.prune(flow.id)
    return header.id
