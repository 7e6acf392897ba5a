"""The flow behind a job's or a route's script, as a card of its thread."""

from msgspec import Struct

from app.pipeline.cards import card
from app.text.words import count
from engine.errors import ClewError, explain
from engine.home.problems import Problem
from engine.triggers.readiness import obstacles
from engine.triggers.scripts import link_of
from engine.workspace import Workspace
from widgets.canvas import Card

FLOW_CARD = "flow"


class LinkedFlow(Struct, frozen=True):
    reference: str
    name: str
    subtitle: str = "Flow"
    description: str = ""
    problems: list[str] = []
    deliver: list[str] = []


def linked_flow(workspace: Workspace, script: str) -> LinkedFlow | None:
    """Off the GUI thread. None for a script that runs no flow."""
    link = link_of(workspace.home, script)
    if link is None:
        return None
    try:
        flow = workspace.library.open(link.flow)
    except (ClewError, OSError) as error:
        return LinkedFlow(link.flow, "Missing flow", problems=[explain(error)])
    subtitle = f"Flow · {count(len(flow.nodes), 'node')}"
    return LinkedFlow(link.flow, flow.name, subtitle, flow.description, obstacles(workspace, flow), link.deliver)


def flow_stage(found: LinkedFlow | None) -> list[Card]:
    if found is None:
        return []
    problems = (Problem("flow", problem) for problem in found.problems[:1])
    look = (found.name, found.subtitle, "flow-arrow", "purple", found.description)
    return [card(FLOW_CARD, *look, *problems, buttons=(("open", "Open flow"),))]
