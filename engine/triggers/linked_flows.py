"""Describes the flow that a job's script runs, and what would keep it from running."""

from typing import TYPE_CHECKING

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.triggers.scripts import Link, linked_flow

if TYPE_CHECKING:
    from engine.workspace import Workspace


class LinkedFlow(Struct, frozen=True):
    reference: str
    """Its id, or the path of its file."""
    name: str = ""
    """Empty if the flow is missing."""
    description: str = ""
    nodes: int = 0
    problems: tuple[str, ...] = ()
    inputs: dict[str, str] = {}
    """What the job gives to its input nodes."""


def describe_linked_flow(workspace: "Workspace", link: Link) -> LinkedFlow:
    from engine.triggers.job_inputs import job_obstacles

    try:
        if link.run:
            flow = workspace.runs.setup(link.run).flow
            return LinkedFlow(link.flow, flow.name, f"Its run {link.run} goes on after a wait.", len(flow.nodes))
        flow = linked_flow(workspace.library, link)
    except (ClewError, OSError) as error:
        return LinkedFlow(link.flow, problems=(explain(error),))
    return LinkedFlow(
        link.flow,
        flow.name,
        flow.description,
        len(flow.nodes),
        tuple(job_obstacles(workspace, flow, link)),
        link.inputs,
    )
