"""What the cron job of a trigger does. A poll that finds nothing loads only what it takes to look."""

from contextlib import closing

from msgspec.structs import replace

from engine.errors import Refused
from engine.flow.model import Flow
from engine.nodes.triggers.kinds import SCHEDULE
from engine.nodes.triggers.store import TriggerStore
from engine.triggers.active_flows import read_active, trigger_nodes, triggers_mark
from engine.triggers.looking import look
from engine.triggers.scripts import Link, linked_flow
from engine.workspace import Workspace


def fire(workspace: Workspace, link: Link) -> tuple[bool, str]:
    """Whether the job succeeded, and what Hermes is to deliver."""
    flow = linked_flow(workspace.library, link)
    problem = _catch_up_with_edits(workspace, flow)
    node = next((node for node in trigger_nodes(flow) if (node.id, node.type) == (link.node, link.trigger)), None)
    if node is None:
        return not problem, problem
    if node.type == SCHEDULE:
        from engine.triggers.event_runs import run_on_schedule

        return (False, problem) if problem else run_on_schedule(workspace, flow, link)
    # The flow's other nodes may need libraries that take long to load.
    vertex = workspace.catalog.graph(replace(flow, nodes={node.id: node}, edges=())).vertices[node.id]
    with closing(TriggerStore(workspace.data_dir, flow.id, node.id)) as store:
        trouble = look(workspace, flow.id, vertex, store)
        troubles = list(filter(None, [trouble and f"{vertex.title}: {trouble}", problem]))
        if store.next_event() is None:
            return not troubles, " ".join(troubles)
        from engine.triggers.event_runs import EventRuns

        return EventRuns(workspace, flow, vertex, link, store).work_off(troubles)


def _catch_up_with_edits(workspace: Workspace, flow: Flow) -> str:
    """For a file that was edited outside Clew. Gives why the flow's jobs are out of step, if they are."""
    active = read_active(workspace.data_dir, flow.id)
    if active and (active.problem or active.mark != triggers_mark(flow)):
        from engine.triggers.activation import follow_edit

        active = follow_edit(workspace, flow)
    if active is None:
        raise Refused(f"{flow.name} is not active. Activate it, or deactivate it to remove this job.")
    return active.problem
