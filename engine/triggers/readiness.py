"""What would keep a flow from running unattended, found while somebody can still fix it."""

from collections.abc import Iterator

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, Refused
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.nodes.definition import Call, NodeType
from engine.nodes.hermes_needs import broken_need
from engine.nodes.tools.code_arguments import wired_code_warning
from engine.workspace import Workspace


class NotReady(Refused):
    def __init__(self, flow: Flow, issues: list[str]) -> None:
        super().__init__("\n".join([f"{flow.name} could not run unattended:", *issues[:10]]))
        self.issues = issues


def require_ready(workspace: Workspace, flow: Flow) -> None:
    """Asks Hermes which tools it has now."""
    workspace.checked_graph(flow)
    if found := obstacles(workspace, flow):
        raise NotReady(flow, found)


def obstacles(workspace: Workspace, flow: Flow) -> list[str]:
    """Judged by the tools that Hermes was last seen to have, so it starts nothing."""
    found = [] if any(node.type != "note" for node in flow.nodes.values()) else ["It has no nodes."]
    for part in workspace.flows_within(flow):
        graph, where = workspace.catalog.graph(part), "" if part.id == flow.id else f"In {part.name}, "
        found += (where + graph.describe(issue) for issue in graph.errors)
        for vertex in graph.vertices.values():
            if not vertex.node.extra.get("bypass"):
                found += (f"{where}{vertex.title}: {cause}" for cause in _blocks(workspace, graph, vertex))
    return list(dict.fromkeys(found))


def _blocks(workspace: Workspace, graph: Graph, vertex: Vertex) -> Iterator[str]:
    kind = vertex.spec
    # An Arachne trigger is unavailable only in that it does not fire by itself.
    if kind.unavailable and not kind.id.startswith("trigger."):
        yield kind.unavailable
    elif cause := wired_code_warning(vertex) or broken_need(vertex, workspace.toolbox.broken):
        yield cause
    elif not all(held for _, held in workspace.consents(graph.flow.id, vertex)):
        yield "It needs your grant. Allow it on its card, or with `clew flow grant`."
    elif isinstance(kind, NodeType) and kind.permit:
        try:
            kind.permit(_trial(workspace, graph, vertex))
        except ClewError as error:
            yield str(error)


def _trial(workspace: Workspace, graph: Graph, vertex: Vertex) -> Call:
    return Call(
        services=workspace,
        flow_id=graph.flow.id,
        run_id="",
        vertex=vertex,
        inputs={},
        folder=workspace.data_dir,
        timeout_s=0,
        use_grants=True,
        cancellation=Cancellation(),
        approve=lambda question: False,
        progress=lambda facts: None,
    )
