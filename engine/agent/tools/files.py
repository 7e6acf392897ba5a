"""The tool for a flow's own folder."""

from engine.agent.tool import Json, reads
from engine.agent.tools.flows import FlowName
from engine.api import Api, flow_files


@reads
def flow_folder(api: Api, flow: FlowName) -> Json:
    """Find a flow's own folder. Relative paths of its file nodes lead there, and need no grant."""
    return {"folder": flow_files.own_folder(api, flow)}
