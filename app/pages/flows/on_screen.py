"""What the chat is told of a flow, its node and its run."""

from msgspec.structs import replace

from app.pages.flows.host import FlowsHost
from app.pages.flows.session import Session
from app.text.on_screen import OnScreen
from engine.records.view import RunView

_MOST_ISSUES = 10


def describe(session: Session, node_id: str | None) -> OnScreen:
    """The flow, or one node of it, with what is wrong."""
    flow, graph = session.flow, session.graph
    vertex = graph.vertices.get(node_id or "")
    view = session.run.view_of(vertex.node.id) if vertex else session.run.view
    issues = [issue for issue in graph.errors if vertex is None or issue.node == node_id][:_MOST_ISSUES]
    failure = "" if view is None else _error_of(view, vertex.node.id) if vertex else view.header.error
    return OnScreen(
        "flow",
        flow.name,
        flow.id,
        part=vertex.title if vertex else "",
        part_id=vertex.node.id if vertex else "",
        run=view.header.id if view else "",
        error="\n".join(filter(None, [failure, *map(graph.describe, issues)])),
    )


def ask_to_fix(page: FlowsHost, session: Session, failure: OnScreen) -> None:
    # The agent reads the stored flow.
    session.save()
    page.fix_with_hermes(failure)


def ask_to_fix_run(page: FlowsHost, session: Session, view: RunView, node_id: str | None) -> None:
    """Whatever is selected, the chat is told of this run and of the node at which it failed."""
    error = (_error_of(view, node_id) if node_id else "") or view.header.error
    ask_to_fix(page, session, replace(describe(session, node_id), run=view.header.id, error=error))


def _error_of(view: RunView, node_id: str) -> str:
    return str(view.facts(node_id).get("error") or "") if node_id in view.nodes else ""
