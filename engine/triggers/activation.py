"""Activating a flow: making the cron jobs and webhook routes that fire its triggers, and keeping them in step."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import chain, count

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, InvalidInput, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job, split_targets
from engine.home.crons.schedule import repeating_schedules
from engine.home.profiles import Home
from engine.home.webhooks import Route
from engine.home.webhooks.editing import refuse_taken_name
from engine.nodes.readiness import obstacles
from engine.nodes.triggers.flow_runs import follower_name
from engine.nodes.triggers.kinds import POLLED, SCHEDULE, WEBHOOK, polled_trigger, source_of
from engine.nodes.triggers.source import POLL_SCRIPT
from engine.nodes.triggers.store import TriggerStore
from engine.records.followers import stop_following
from engine.run.delivery import defused
from engine.storage.files import digest
from engine.triggers.active_flows import (
    ActiveFlow,
    changing_activation,
    read_active,
    trigger_nodes,
    triggers_mark,
    write_active,
)
from engine.triggers.linked_jobs import create_job
from engine.triggers.looking import first_look
from engine.triggers.readiness import NotReady
from engine.triggers.routes import (
    NewRoute,
    create_route,
    flow_routes,
    remove_flow_route,
    renew_route_secret,
    route_name_for,
    route_targets,
)
from engine.triggers.schedules import scheduled, unschedule
from engine.triggers.scripts import TRIGGER_LINK, Link, write_script
from engine.triggers.trigger_consent import ActivationConsent, as_one_consent, missing_claims
from engine.workspace import Workspace


class JobsAndRoutes(Struct, frozen=True):
    """The jobs and routes of a flow's triggers."""

    jobs: list[tuple[Job, Link]]
    routes: list[tuple[Route, Link]]


class _WantedJob(Struct, frozen=True):
    link: Link
    schedule: str
    name: str


def jobs_and_routes_of(home: Home, reference: str) -> JobsAndRoutes:
    return JobsAndRoutes(
        [(job, link) for job, link in scheduled(home) if link.trigger and link.flow == reference],
        [(route, link) for route, link in flow_routes(home) if link.trigger and link.flow == reference],
    )


def activate(
    workspace: Workspace, flow: Flow, reference: str, deliver: str | None, ask: Callable[[ActivationConsent], None]
) -> list[NewRoute]:
    """All or nothing. With no `deliver`, an active flow keeps its targets. `ask` raises unless a person agrees."""
    if not trigger_nodes(flow):
        raise InvalidInput(f"{flow.name} has no trigger. Add one from the palette, or use `clew flow schedule`.")
    graph = workspace.checked_graph(flow)
    if found := obstacles(workspace, flow):
        raise NotReady(flow, found)
    with changing_activation(workspace.data_dir), ExitStack() as undo:
        before = read_active(workspace.data_dir, flow.id)
        active = before or ActiveFlow(reference)
        active = active if deliver is None else replace(active, deliver=deliver)
        if claims := missing_claims(workspace, flow):
            ask(as_one_consent(claims))
            workspace.grants.give_all(flow.id, [(node_id, one.kind, one.scope) for node_id, one in claims])
            for node_id, consent in claims:
                undo.callback(workspace.grants.revoke, flow.id, node_id, consent.kind)
        if faults := _faults_of_sources(workspace, graph):
            raise NotReady(flow, faults)
        # First, so that what a kill leaves half made is on record, and the next poll or activation finishes it.
        if before is None:
            write_active(workspace.data_dir, flow.id, active)
            undo.callback(write_active, workspace.data_dir, flow.id, None)
        new_routes = _follow_triggers(workspace, graph, active, undo, by_hand=True, retarget=deliver is not None)
        undo.pop_all()
    return new_routes


def renew_secrets(workspace: Workspace, flow: Flow, reference: str, node_id: str) -> list[NewRoute]:
    """Of all of the flow's routes, or of one trigger's. Their addresses stay."""
    renewed = []
    with changing_activation(workspace.data_dir):
        for route, link in jobs_and_routes_of(workspace.home, reference).routes:
            if node_id in ("", link.node):
                renewed.append(renew_route_secret(workspace.home, route))
    return renewed


def deactivate(workspace: Workspace, flow_id: str, reference: str) -> JobsAndRoutes:
    """Gives what was removed. Events that wait for their runs stay, for when the flow is active again."""
    with changing_activation(workspace.data_dir):
        existing = jobs_and_routes_of(workspace.home, reference)
        nodes = {link.node for _, link in (*existing.jobs, *existing.routes)}
        with suppress(InvalidInput):
            nodes.update((read_active(workspace.data_dir, flow_id) or ActiveFlow(reference)).kinds)
        _remove(workspace, existing)
        for node_id in nodes:
            _forget(workspace, flow_id, node_id, TriggerStore.forget_source)
            workspace.grants.revoke(flow_id, node_id, "trigger")
        write_active(workspace.data_dir, flow_id, None)
    return existing


def follow_edit(workspace: Workspace, flow: Flow) -> ActiveFlow | None:
    """Bring an active flow's jobs and routes in step with it. If that fails they stay, and the record says why."""
    with changing_activation(workspace.data_dir):
        # Another save may have overtaken this one.
        flow = workspace.library.stored(flow.id) or flow
        active = read_active(workspace.data_dir, flow.id)
        if active is None or (active.mark == triggers_mark(flow) and not active.problem):
            return active
        try:
            with ExitStack() as undo:
                _follow_triggers(workspace, workspace.catalog.graph(flow), active, undo)
                undo.pop_all()
        except (ClewError, OSError) as error:
            problem = f"Its jobs and routes could not follow the last edit. {explain(error)}"
            write_active(workspace.data_dir, flow.id, replace(active, problem=problem))
        return read_active(workspace.data_dir, flow.id)


def _faults_of_sources(workspace: Workspace, graph: Graph) -> list[str]:
    faults = []
    for vertex in _triggers(graph, POLLED):
        try:
            source_of(vertex).check(polled_trigger(workspace, graph.flow.id, vertex))
        except (ClewError, OSError) as error:
            faults.append(f"{vertex.title}: {explain(error)}")
    return faults


def _follow_triggers(
    workspace: Workspace,
    graph: Graph,
    active: ActiveFlow,
    undo: ExitStack,
    by_hand: bool = False,
    retarget: bool = False,
) -> list[NewRoute]:
    """What can't be taken back comes last."""
    flow, existing = graph.flow, jobs_and_routes_of(workspace.home, active.reference)
    jobs, routes = _wanted_jobs(workspace.home, graph, active), _wanted_routes(workspace.home, graph, active, existing)
    kinds = {node.id: node.type for node in trigger_nodes(flow)}
    for node_id, kind in active.kinds.items():
        if node_id in flow.nodes and flow.nodes[node_id].type != kind:
            _forget(workspace, flow.id, node_id, TriggerStore.forget_all)
    # Before the jobs, so that all that arrives from here on is new.
    for vertex in _triggers(graph, POLLED):
        if vertex.node.id not in active.kinds:
            _forget(workspace, flow.id, vertex.node.id, TriggerStore.forget_source)
            undo.callback(_forget, workspace, flow.id, vertex.node.id, TriggerStore.forget_source)
        first_look(workspace, flow.id, vertex)
    for wanted in jobs:
        copies = [job for job, link in existing.jobs if link == wanted.link]
        if copies:
            _update_job(workspace, copies[0], wanted, active.deliver if retarget else None, by_hand, undo)
        else:
            job_id = create_job(
                workspace, _script_stem(flow, wanted.link), wanted.link, wanted.schedule, wanted.name, active.deliver
            )
            undo.callback(unschedule, workspace, job_id)
    new_routes = []
    for link in routes:
        old = next((old for route, old in existing.routes if route.name == link.route), None)
        if old is None:
            new_routes.append(create_route(workspace, flow, link))
            undo.callback(remove_flow_route, workspace, link.route)
        elif old != link:
            write_script(workspace.home, f"route-{link.route}", link)
            undo.callback(write_script, workspace.home, f"route-{link.route}", old)
    surplus = JobsAndRoutes(
        [(job, link) for job, link in existing.jobs if all(link != wanted.link for wanted in jobs)],
        [(route, link) for route, link in existing.routes if all(route.name != wanted.route for wanted in routes)],
    )
    _remove(workspace, surplus)
    for node_id in active.kinds.keys() - kinds.keys():
        _forget(workspace, flow.id, node_id, TriggerStore.forget_source)
    write_active(workspace.data_dir, flow.id, replace(active, mark=triggers_mark(flow), kinds=kinds, problem=""))
    return new_routes


def _triggers(graph: Graph, kinds: tuple[str, ...]) -> list[Vertex]:
    return [graph.vertices[node.id] for node in trigger_nodes(graph.flow) if node.type in kinds]


def _wanted_jobs(home: Home, graph: Graph, active: ActiveFlow) -> list[_WantedJob]:
    wanted, vertices = [], _triggers(graph, (SCHEDULE, *POLLED))
    for vertex in vertices:
        if faults := vertex.spec.read_params(vertex.node.params)[1]:
            raise InvalidInput(f"{vertex.title}: {faults[0]}")
        is_schedule = vertex.spec.id == SCHEDULE
        typed = vertex.params["schedule"] if is_schedule else f"every {vertex.params['every_minutes']}m"
        try:
            schedules = repeating_schedules(home, typed)
        except InvalidInput as error:
            raise InvalidInput(f"{vertex.title}: {error}") from None
        for number, schedule in enumerate(schedules, 1):
            link = Link(active.reference, node=vertex.node.id, key=str(number), trigger=vertex.spec.id)
            # Hermes puts the name at the head of each delivery, and finds a job by it.
            details = [vertex.title] if len(vertices) > 1 else []
            details += [schedule.words] if len(schedules) > 1 else []
            name = defused(" ".join(" · ".join([graph.flow.name, *details]).split()))
            wanted.append(_WantedJob(replace(link, version=TRIGGER_LINK), schedule.text, name))
    return wanted


def _wanted_routes(home: Home, graph: Graph, active: ActiveFlow, existing: JobsAndRoutes) -> list[Link]:
    """A route keeps its name, and so its address and secret, unless its trigger names another."""
    links: list[Link] = []
    own = {link.node: route.name for route, link in existing.routes}
    for vertex in _triggers(graph, (WEBHOOK,)):
        name = vertex.params["hook_id"].strip().lower() or own.get(vertex.node.id)
        taken = [link.route for link in links]
        if name in taken:
            raise Conflict(f"{vertex.title}: another trigger of this flow has the route name {name}.")
        if name and name not in own.values():
            refuse_taken_name(home, name)
        name = name or _free_name(home, route_name_for(graph.flow), taken)
        targets = route_targets(home, active.deliver)
        links.append(Link(active.reference, name, vertex.node.id, targets, trigger=WEBHOOK, version=TRIGGER_LINK))
    return links


def _free_name(home: Home, stem: str, taken: list[str]) -> str:
    def is_free(name: str) -> bool:
        with suppress(Conflict):
            refuse_taken_name(home, name)
            return name not in taken
        return False

    return next(filter(is_free, chain([stem], (f"{stem[:58]}-{number}" for number in count(2)))))


def _script_stem(flow: Flow, link: Link) -> str:
    start = POLL_SCRIPT if link.trigger in POLLED else "schedule-"
    return f"{start}{flow.id}-{digest([link.node, link.trigger])[:6]}-{link.key}"


def _update_job(
    workspace: Workspace, job: Job, wanted: _WantedJob, deliver: str | None, resume: bool, undo: ExitStack
) -> None:
    """Its targets, and a pause, may have been set on the job itself. Only activating the flow overrules those."""
    editor = CronEditor(workspace.home, workspace.bridge)
    before = {"schedule": job.schedule.text, "name": job.name, "deliver": ",".join(job.deliver)}
    after = {"schedule": wanted.schedule, "name": wanted.name, "deliver": before["deliver"]}
    if deliver is not None:
        after["deliver"] = ",".join(split_targets(deliver))

    def restore() -> None:
        now = next(other for other, _ in scheduled(workspace.home) if other.id == job.id)
        editor.update(now, {key: before[key] for key in changes}, job.deliver)

    if changes := {key: value for key, value in after.items() if value != before[key]}:
        editor.update(job, changes)
        undo.callback(restore)
    if resume and not job.active:
        editor.resume(job.id)
        undo.callback(editor.pause, job.id)


def _remove(workspace: Workspace, existing: JobsAndRoutes) -> None:
    for job, _ in existing.jobs:
        unschedule(workspace, job.id)
    for route, _ in existing.routes:
        remove_flow_route(workspace, route.id)


def _forget(workspace: Workspace, flow_id: str, node_id: str, forget: Callable[[TriggerStore], None]) -> None:
    with closing(TriggerStore(workspace.data_dir, flow_id, node_id)) as store:
        forget(store)
    stop_following(workspace.data_dir, follower_name(flow_id, node_id))
