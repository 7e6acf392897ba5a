"""Flows that a Hermes webhook route runs, with the payload as an input."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from engine.agent.detached import slot
from engine.agent.reach import payload_consent, refuse_ungranted
from engine.agent.readiness import require_ready
from engine.agent.scripts import Link, link_of, remove_script, write_script
from engine.errors import ClewError, Conflict, InvalidInput, NotFound, Refused, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.operations import find_node
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import split_targets
from engine.home.profiles import Home
from engine.home.webhooks import Route, add_route, read_routes, remove_route
from engine.nodes.definition import Consent
from engine.run.delivery import defused, message_of, send
from engine.run.options import RunOptions
from engine.run.runner import Run
from engine.run.store import RunHeader, RunSetup, new_header
from engine.run.view import RunView
from engine.storage.files import new_id, utc_stamp
from engine.workspace import Workspace

MAX_PAYLOAD_CHARACTERS = 4 * 1024 * 1024
_TAKERS = ("trigger.webhook", "input.json", "input.text")
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class NewRoute(Struct, frozen=True):
    name: str
    url: str
    secret: str
    """Senders sign with it. Clew shows it this once."""
    listening: bool


def payload_takers(graph: Graph) -> list[Vertex]:
    """The input nodes that can take a payload, the likeliest first."""
    return [vertex for kind in _TAKERS for vertex in graph.vertices.values() if vertex.node.type == kind]


def route_name_for(flow: Flow) -> str:
    return re.sub(r"[^a-z0-9]+", "-", flow.name.lower())[:64].strip("-") or "flow"


def link_for(workspace: Workspace, flow: Flow, reference: str, name: str, node: str, deliver: str) -> Link:
    """Checks what was asked for. With no `node`, the flow must have just one that fits best."""
    if not _NAME.fullmatch(name):
        raise InvalidInput("A route's name has up to 64 of a-z, 0-9, _ and -, and starts with a letter or a digit.")
    takers = payload_takers(workspace.catalog.graph(flow))
    if not takers:
        raise InvalidInput(f"{flow.name} needs a JSON or Text input node to take the payload.")
    titled = {vertex.node.id: replace(vertex.node, title=vertex.title) for vertex in takers}
    if not node and len(takers) > 1 and takers[0].node.type == takers[1].node.type:
        raise InvalidInput(f"Say which input takes the payload: {', '.join(vertex.title for vertex in takers)}.")
    targets = [target for target in split_targets(deliver) if target != "local"]
    for target in read_channels(workspace.home).judge(targets) if targets else ():
        if target.text.lower() in ("origin", "all") or target.warning:
            raise InvalidInput(target.warning or f"A route has no {target.text}. Name a platform, or platform:chat.")
    return Link(reference, name, find_node(titled, node).id if node else takers[0].node.id, targets)


def missing_consent(workspace: Workspace, flow: Flow, link: Link) -> Consent | None:
    """What a person has yet to grant before this route may run the flow."""
    graph = workspace.catalog.graph(flow)
    if link.node not in graph.vertices:
        raise NotFound("The input node that took the payload is gone. Remove the route, and add it again.")
    consent = payload_consent(graph, link.node, link.route)
    return consent if consent and not workspace.grants.holds(flow.id, link.node, consent.kind, consent.scope) else None


def add_flow_route(workspace: Workspace, link: Link, agrees: Callable[[Consent], bool]) -> NewRoute:
    """`agrees` must give a person's own answer."""
    home, flow = workspace.home, workspace.library.open(link.flow)
    if any(route.name == link.route for route in read_routes(home).routes):
        raise Conflict(f"There is a webhook route named {link.route} already.")
    require_ready(workspace, flow)
    if consent := missing_consent(workspace, flow, link):
        if not agrees(consent):
            raise Refused("The payload would reach a granted node, so the route needs your consent.")
        workspace.grants.give(flow.id, link.node, consent.kind, consent.scope)
    secret = secrets.token_urlsafe(32)
    fields = {
        "description": f"Runs the flow {flow.name} with Clew",
        "events": [],
        "secret": secret,
        "script": write_script(home, f"route-{link.route}", link),
        "deliver": "log",
        "created_at": utc_stamp(),
    }
    add_route(home, link.route, fields)
    routes = read_routes(home)
    return NewRoute(link.route, routes.find(link.route).url, secret, routes.listening)


def remove_flow_route(workspace: Workspace, name: str) -> None:
    found = next(((route, link) for route, link in flow_routes(workspace.home) if route.name == name), None)
    if found is None:
        raise NotFound(f"No webhook route named {name!r} runs a flow.")
    route, link = found
    if route.static:
        raise Refused(f"{name} is a static route. Remove it from {workspace.home.config_file}.")
    remove_route(workspace.home, name)
    if all(other.script != route.script for other, _ in flow_routes(workspace.home)):
        remove_script(workspace.home, route.script)
        with suppress(ClewError):
            workspace.grants.revoke(workspace.library.open(link.flow).id, link.node, f"route {link.route}")


def flow_routes(home: Home) -> list[tuple[Route, Link]]:
    return [(route, link) for route in read_routes(home).routes if (link := link_of(home, route.script))]


def run_route(workspace: Workspace, link: Link, payload: str) -> None:
    """Nobody sees this process, so whatever goes wrong is put on record as a failed run, and delivered."""
    flow = Flow(link.flow, f"The flow of the route {link.route}")
    options = RunOptions(inputs={link.node: payload}, unattended=True, origin="webhook", deliver=link.deliver)
    try:
        flow = workspace.library.open(link.flow)
        with slot(workspace):
            run = _prepare(workspace, flow, link, options)
            header = run.execute()
        message = message_of(RunView.load(workspace.runs, header.id), workspace.runs)
    except (ClewError, OSError) as error:
        header = _record_failure(workspace, flow, options, explain(error))
        message = defused(f"{flow.name} did not run. {header.error}")
    if failure := send(workspace, link.deliver, message):
        workspace.runs.finish(replace(header, error=f"{header.error} {failure}".strip()))


def _prepare(workspace: Workspace, flow: Flow, link: Link, options: RunOptions) -> Run:
    if len(options.inputs[link.node]) > MAX_PAYLOAD_CHARACTERS:
        raise InvalidInput(f"The payload has more than {MAX_PAYLOAD_CHARACTERS:,} characters.")
    workspace.checked_graph(flow)
    if missing_consent(workspace, flow, link):
        raise Refused(
            f"The payload of {link.route} would reach a granted node. Allow the route in the flow's schedules."
        )
    refuse_ungranted(workspace, run := workspace.prepare_run(flow, options))
    return run


def _record_failure(workspace: Workspace, flow: Flow, options: RunOptions, cause: str) -> RunHeader:
    header = new_header(new_id("r", 10), flow, options.origin)
    # Its payload was never let in, and Resume must not carry it to a granted node.
    workspace.runs.begin(header, RunSetup(flow, replace(options, use_grants=False), {}))
    workspace.runs.finish(header := replace(header, status="error", error=cause))
    workspace.runs.prune(flow.id)
    return header
