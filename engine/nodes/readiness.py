"""Whether a flow can run. It is judged by the tools that Hermes was last seen to have, so nothing is started."""

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.model import Flow
from engine.nodes.definition import Call
from engine.nodes.requirements import Requirement, needs_of
from engine.nodes.services import Services


class Readiness(Struct, frozen=True):
    issues: list[Issue]
    """What is wrong with the flow itself, errors first."""
    needs_grant: list[str]
    """The ids of its nodes that are blocked until a person allows them."""
    obstacles: list[str]
    """All that would stop it with nobody there, also in the flows that it runs. Empty if it is ready."""
    requirements: list[Requirement]


def readiness_of(services: Services, flow: Flow) -> Readiness:
    graph = services.catalog.graph(flow)
    return Readiness(
        sorted(graph.issues, key=lambda issue: issue.level),
        [vertex.node.id for vertex in ungranted_nodes(services, graph)],
        obstacles(services, flow),
        needs_of(graph, services),
    )


def ungranted_nodes(services: Services, graph: Graph) -> list[Vertex]:
    """Those that need a grant which nobody has given."""
    return [
        vertex
        for vertex in graph.vertices.values()
        if vertex.spec.may_need_grant and not all(held for _, held in services.consents(graph.flow.id, vertex))
    ]


def obstacles(services: Services, flow: Flow) -> list[str]:
    """All that would stop it with nobody there, in words."""
    found = [] if any(node.type != "note" for node in flow.nodes.values()) else ["It has no nodes."]
    for part in services.flows_within(flow):
        graph = services.catalog.graph(part)
        where = "" if part.id == flow.id else f"In {part.name}, "
        found += (where + graph.describe(issue) for issue in graph.errors)
        ungranted = set(ungranted_nodes(services, graph))
        for vertex in graph.vertices.values():
            if not vertex.node.bypassed and (cause := _obstacle(services, graph, vertex, vertex in ungranted)):
                found.append(f"{where}{vertex.title}: {cause}")
    return list(dict.fromkeys(found))


def _obstacle(services: Services, graph: Graph, vertex: Vertex, is_ungranted: bool) -> str:
    if vertex.spec.unavailable:
        return vertex.spec.unavailable
    if cause := vertex.code_warning() or vertex.broken_need(services.catalog.broken):
        return cause
    if is_ungranted:
        return "It needs your grant. Allow it on its card, or with `clew flow grant`."
    kind = services.catalog.code_of(vertex)
    if kind.unattended_fault and (cause := kind.unattended_fault(vertex.params)):
        return cause
    try:
        if kind.permit:
            kind.permit(trial_call(services, graph.flow.id, vertex))
    except ClewError as error:
        return str(error)
    return ""


def trial_call(services: Services, flow_id: str, vertex: Vertex) -> Call:
    """A call that belongs to no run, and is never made: it serves to ask what would be done, or permitted."""
    return Call(
        services=services,
        flow_id=flow_id,
        run_id="",
        vertex=vertex,
        inputs={},
        folder=services.data_dir,
        timeout_s=0,
        use_grants=True,
        cancellation=Cancellation(),
        approve=lambda question: False,
        progress=lambda facts: None,
    )
