"""Grants: what the user has allowed the nodes of a flow to do."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, checked_graph, flow_from
from engine.errors import Conflict
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.operations import find_node
from engine.flow.values import to_text
from engine.nodes.definition import Consent
from engine.storage.files import digest


class NeededGrant(Struct, frozen=True):
    """One thing that a node may do only once a person has allowed it."""

    node_id: str
    title: str
    params: str
    """For a tool, the node's settings as lines of plain text, to be read before the answer."""
    kind: str
    question: str
    held: bool
    key: str
    """What `give` takes. It stands for exactly what was asked, and only a person is given it."""
    inner_flow: str = ""
    """The name of the sub-flow that has the node. Empty for a node of the flow itself."""


@query()
def needed(context: Context, source: FlowSource, node: str = "", ask_hermes: bool = False) -> list[NeededGrant]:
    """The grants that one node needs, or a flow and those that it runs, held or not.

    `ask_hermes` first gets the tools that it has.
    """
    workspace, flow = context.workspace, flow_from(context, source)
    graph = checked_graph(context, flow) if ask_hermes else workspace.catalog.graph(flow)
    asking = [(flow, graph.vertices[find_node(flow.nodes, node).id])] if node else _nodes_within(context, graph)
    return [
        NeededGrant(
            vertex.node.id,
            vertex.title,
            "\n".join(_lines_of(_settings_of(vertex))) if consent.kind == "tool" else "",
            consent.kind,
            consent.question,
            held,
            _key_of(owner, vertex, consent) if context.actor.is_person else "",
            "" if owner is flow else owner.name,
        )
        for owner, vertex in asking
        for consent, held in workspace.consents(owner.id, vertex)
    ]


@command(by="person")
def give(context: Context, source: FlowSource, keys: list[str]) -> None:
    """Give the grants that the person has agreed to, all or none. Raises Conflict if one now covers something else."""
    workspace, flow = context.workspace, flow_from(context, source)
    claims = {
        _key_of(owner, vertex, consent): (owner.id, (vertex.node.id, consent.kind, consent.scope))
        for owner, vertex in _nodes_within(context, workspace.catalog.graph(flow))
        for consent, _ in workspace.consents(owner.id, vertex)
    }
    if not claims.keys() >= set(keys):
        raise Conflict(f"{flow.name} has changed since you were asked, so nothing was allowed. Try again.")
    agreed = [claims[key] for key in keys]
    for flow_id in dict.fromkeys(flow_id for flow_id, _ in agreed):
        workspace.grants.give_all(flow_id, [claim for owner_id, claim in agreed if owner_id == flow_id])


@command()
def revoke(context: Context, source: FlowSource, node: str = "") -> str:
    """Take back a node's grants, or all of a flow's. Gives the flow's id."""
    flow = flow_from(context, source)
    context.workspace.grants.revoke(flow.id, find_node(flow.nodes, node).id if node else None)
    return flow.id


def _nodes_within(context: Context, graph: Graph) -> list[tuple[Flow, Vertex]]:
    """A flow's nodes and those of the flows that it runs, each with its flow."""
    workspace = context.workspace
    inner = [workspace.catalog.graph(flow) for flow in workspace.flows_within(graph.flow) if flow.id != graph.flow.id]
    return [(part.flow, vertex) for part in (graph, *inner) for vertex in part.vertices.values()]


def _settings_of(vertex: Vertex) -> dict[str, Any]:
    """As they are stored, but for JSON that is stored as text."""
    settings = dict(vertex.node.params)
    for setting in vertex.spec.settings:
        if setting.kind == "json" and isinstance(settings.get(setting.name), str):
            with suppress(ValueError, RecursionError):
                settings[setting.name] = json.loads(settings[setting.name])
    return settings


def _lines_of(settings: dict[str, Any]) -> Iterator[str]:
    """Text is shown as it is, with no quotes or escapes. What belongs to a name is indented under it."""
    for name, value in settings.items():
        lines = list(_lines_of(value)) if isinstance(value, dict) else to_text(value).splitlines()
        if isinstance(value, dict) or len(lines) > 1:
            yield f"{name}:"
            yield from (f"    {line}" for line in lines)
        else:
            yield f"{name}: {to_text(value)}"


def _key_of(flow: Flow, vertex: Vertex, consent: Consent) -> str:
    # Short enough not to be taken for a secret, and masked.
    return digest([flow.id, vertex.node.id, consent.kind, consent.scope])[:20]
