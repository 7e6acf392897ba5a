"""Refuses to schedule or route a flow that could not run unattended, while somebody can still fix it."""

from engine.errors import Refused
from engine.flow.model import Flow
from engine.flow.values import to_text
from engine.nodes.readiness import obstacles
from engine.nodes.triggers.kinds import POLLED, WEBHOOK
from engine.triggers.active_flows import trigger_nodes
from engine.workspace import Workspace


class NotReady(Refused):
    issues: list[str]

    def __init__(self, flow: Flow, issues: list[str]) -> None:
        super().__init__("\n".join([f"{flow.name} could not run unattended:", *issues[:10]]))
        self.issues = issues


def require_ready(workspace: Workspace, flow: Flow) -> None:
    """Raise unless the flow could run unattended. It asks Hermes which tools it has now."""
    workspace.checked_graph(flow)
    inputs_of_unfired_triggers(flow)
    if found := obstacles(workspace, flow):
        raise NotReady(flow, found)


def inputs_of_unfired_triggers(flow: Flow) -> dict[str, str]:
    """For a schedule or a route that is no trigger's. Each run would else take the same newest data again."""
    unfed = [node for node in trigger_nodes(flow) if not to_text(node.params.get("value")).strip()]
    if polled := [node.title or node.id for node in unfed if node.type in POLLED]:
        raise NotReady(flow, [f"{title}: this trigger fires only when the flow is activated." for title in polled])
    return {node.id: "{}" for node in unfed if node.type == WEBHOOK}
