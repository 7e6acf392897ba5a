"""Refuses to schedule or route a flow that could not run unattended, while somebody can still fix it."""

from engine.errors import Refused
from engine.flow.model import Flow
from engine.nodes.readiness import obstacles
from engine.workspace import Workspace


class NotReady(Refused):
    issues: list[str]

    def __init__(self, flow: Flow, issues: list[str]) -> None:
        super().__init__("\n".join([f"{flow.name} could not run unattended:", *issues[:10]]))
        self.issues = issues


def require_ready(workspace: Workspace, flow: Flow) -> None:
    """Raise unless the flow could run unattended. It asks Hermes which tools it has now."""
    workspace.checked_graph(flow)
    if found := obstacles(workspace, flow):
        raise NotReady(flow, found)
