"""Tools for a flow's earlier saves."""

from typing import Annotated

from engine.agent.tool import Caller, Json, about, acts, reads
from engine.agent.tools.flows import FlowName, standing
from engine.flow.describe import flow_heading
from engine.flow.versions import changes_between
from engine.triggers.edit_limits import check_edit


@reads
def flow_versions(
    caller: Caller,
    flow: FlowName,
    revision: Annotated[int | None, about("Give the nodes added, removed and changed since this one.")] = None,
) -> Json:
    """List a flow's earlier versions, or what changed since one. It says who saved each."""
    library = caller.workspace.library
    current = library.find(flow)
    if revision is None:
        return {"versions": library.versions.list(current.id)}
    return {
        "revision": current.revision,
        "changes": changes_between(library.versions.get(current.id, revision), current),
    }


@acts
def flow_restore(caller: Caller, flow: FlowName, revision: Annotated[int, about("From flow_versions.")]) -> Json:
    """Save an earlier version of a flow as its newest. This ends what the user granted to the flow."""
    workspace = caller.workspace
    current = workspace.library.find(flow)
    check_edit(workspace, current, workspace.library.versions.get(current.id, revision))
    restored = workspace.library.restore_version(current.id, revision, "agent")
    graph = workspace.catalog.graph(restored)
    return {"flow": flow_heading(graph)} | standing(workspace, graph)
