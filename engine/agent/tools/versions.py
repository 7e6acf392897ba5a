"""Tools for a flow's earlier saves."""

from typing import Annotated

from engine.agent.tool import Json, about, acts, reads
from engine.agent.tools.flows import FlowName, faults_for_agents
from engine.api import Api, versions
from engine.flow.describe import flow_heading


@reads
def flow_versions(
    api: Api,
    flow: FlowName,
    revision: Annotated[int | None, about("Give the nodes added, removed and changed since this one.")] = None,
) -> Json:
    """List a flow's earlier versions, or what changed since one. It says who saved each."""
    if revision is None:
        return {"versions": versions.kept(api, flow)}
    pair = versions.compare(api, flow, revision)
    return {"revision": pair.after.revision, "changes": pair.changes}


@acts
def flow_restore(api: Api, flow: FlowName, revision: Annotated[int, about("From flow_versions.")]) -> Json:
    """Save an earlier version of a flow as its newest. This ends what the user granted to the flow."""
    reverted = versions.revert(api, flow, revision)
    return {"flow": flow_heading(reverted.flow)} | faults_for_agents(reverted.faults)
