"""Grants: what the user has allowed the nodes of a flow to do."""

from collections.abc import Iterable

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, checked_graph, flow_from
from engine.errors import Conflict
from engine.flow.graph import Vertex
from engine.flow.operations import find_node
from engine.flow.values import to_text
from engine.nodes.definition import Consent
from engine.storage.files import digest


class NeededGrant(Struct, frozen=True):
    """One thing that a node may do only once a person has allowed it."""

    node_id: str
    title: str
    params: str
    """The node's params as text, to be read before the answer."""
    kind: str
    question: str
    held: bool
    key: str
    """What `give` takes. It stands for exactly what was asked, and only a person is given it."""


@query()
def needed(context: Context, source: FlowSource, node: str = "", ask_hermes: bool = False) -> list[NeededGrant]:
    """The grants that a flow or one of its nodes needs, held or not. `ask_hermes` first gets the tools that it has."""
    workspace, flow = context.workspace, flow_from(context, source)
    graph = checked_graph(context, flow) if ask_hermes else workspace.catalog.graph(flow)
    vertices: Iterable[Vertex] = [graph.vertices[find_node(flow.nodes, node).id]] if node else graph.vertices.values()
    return [
        NeededGrant(
            vertex.node.id,
            vertex.title,
            to_text(vertex.node.params),
            consent.kind,
            consent.question,
            held,
            _key_of(vertex, consent) if context.actor.is_person else "",
        )
        for vertex in vertices
        for consent, held in workspace.consents(flow.id, vertex)
    ]


@command(by="person")
def give(context: Context, source: FlowSource, keys: list[str]) -> None:
    """Give the grants that the person has agreed to, all or none. Raises Conflict if one now covers something else."""
    workspace, flow = context.workspace, flow_from(context, source)
    claims = {
        _key_of(vertex, consent): (vertex.node.id, consent.kind, consent.scope)
        for vertex in workspace.catalog.graph(flow).vertices.values()
        for consent, _ in workspace.consents(flow.id, vertex)
    }
    if not claims.keys() >= set(keys):
        raise Conflict(f"{flow.name} has changed since you were asked, so nothing was allowed. Try again.")
    workspace.grants.give_all(flow.id, [claims[key] for key in keys])


@command()
def revoke(context: Context, source: FlowSource, node: str = "") -> str:
    """Take back a node's grants, or all of a flow's. Gives the flow's id."""
    flow = flow_from(context, source)
    context.workspace.grants.revoke(flow.id, find_node(flow.nodes, node).id if node else None)
    return flow.id


def _key_of(vertex: Vertex, consent: Consent) -> str:
    # Short enough not to be taken for a secret, and masked.
    return digest([vertex.node.id, consent.kind, consent.scope])[:20]
