"""The limits on runs of agents and payloads. A grant covers only what the user wired, and only the user answers."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from engine.errors import Refused
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import ASK_ME
from engine.flow.model import Flow
from engine.nodes.definition import Consent
from engine.nodes.readiness import ungranted_nodes
from engine.nodes.services import Services
from engine.records.header import RunSetup
from engine.run.dry_runs import is_withheld
from engine.run.runner import Run
from engine.run.selection import is_pinned
from engine.run.spending import limits_in_force


def guarded_after(services: Services, graph: Graph, sources: Iterable[str]) -> list[Vertex]:
    """The nodes that need a grant, among these and all that they feed."""
    reached = graph.downstream(sources)
    return [v for key, v in graph.vertices.items() if key in reached and services.catalog.consents(v)]


def refuse_steering(services: Services, flow: Flow, run: Run) -> None:
    """Raises if an agent's inputs, which make the difference between `flow` and the run's, reach a granted node."""
    graph = services.catalog.graph(run.setup.flow)
    changed = [key for key, node in run.setup.flow.nodes.items() if node != flow.nodes.get(key)]
    guarded = [vertex for vertex in guarded_after(services, graph, changed) if vertex.node.id in run.setup.loops]
    if run.setup.options.dry_run:
        guarded = [one for one in guarded if not is_withheld(services.catalog.code_of(one))]
    if files := [vertex.title for vertex in guarded if vertex.node.id in changed]:
        raise Refused(f"{files[0]}: an agent may name only a file under {services.data_dir / 'uploads'}.")
    if guarded:
        raise Refused(
            f"These inputs would reach {_titles(guarded)}, which the user's grant covers only with the flow's own "
            "values. Run it with no inputs, or ask the user to run it."
        )


def refuse_ungranted(services: Services, run: Run) -> None:
    """Else the run could wait on its way to such a node, and use a grant that was given for a later, harmless graph."""
    # A dry run never waits, and refuses each read that lacks its grant when it gets there.
    if not run.setup.options.dry_run and (waiting := list(_ungranted(services, run.setup))):
        raise Refused(
            f"{_titles(waiting)}: blocked until the user allows it, on its card or with `clew flow grant`. "
            "Nothing was run."
        )


def refuse_higher_limits(setup: RunSetup) -> None:
    """Raises if an agent starts a run that may spend more than its flow allows."""
    own = replace(setup, options=replace(setup.options, max_calls=None, max_cost_usd=None))
    if limits_in_force(setup).allows_more_than(allowed := limits_in_force(own)):
        raise Refused(
            f"One run of this flow may make {allowed.max_calls:,} model calls and spend ${allowed.max_cost_usd:,g}. "
            "Only the user can allow more."
        )


def refuse_going_round(setup: RunSetup, flow: Flow) -> None:
    """Raises if resuming with an edited flow could deliver what the user was to be asked about first."""
    if setup.options.deliver and _asks(setup) and flow.revision != setup.flow.revision:
        raise Refused("That run asks the user before it delivers, and its flow has changed. Only they can resume it.")


def payload_consent(services: Services, graph: Graph, node_id: str, route: str) -> Consent | None:
    """What a person must grant before a route's payload may go to this node, if anything."""
    guarded = guarded_after(services, graph, [node_id])
    question = f"Let whoever can call the route {route} decide what reaches {_titles(guarded)}?"
    return Consent(f"route {route}", sorted(vertex.node.id for vertex in guarded), question) if guarded else None


def _asks(setup: RunSetup) -> bool:
    return any(node.type == ASK_ME for flow in setup.flows() for node in flow.nodes.values())


def _ungranted(services: Services, setup: RunSetup) -> Iterator[Vertex]:
    """Among the nodes that this run will reach, also in the flows that it runs."""
    graph = services.catalog.graph(setup.flow)
    ungranted = set(ungranted_nodes(services, graph))
    for key, vertex in graph.vertices.items():
        stood_in_for = vertex.node.bypassed or is_pinned(vertex, setup.options)
        # An input's grant is for one file, which no other node can change.
        if key not in setup.loops or stood_in_for or vertex.spec.role == "input":
            continue
        if vertex in ungranted:
            yield vertex
        elif key in setup.inner:
            yield from _ungranted(services, setup.inner[key])


def _titles(vertices: list[Vertex]) -> str:
    return ", ".join(vertex.title for vertex in vertices[:10])
