"""Tools for what a flow remembers between runs."""

from typing import Annotated

from msgspec.structs import asdict

from engine.agent.tool import Json, about, acts, reads
from engine.agent.tools.flows import FlowName, Offset
from engine.agent.truncate import bounded, page
from engine.api import Api, memory


@reads
def flow_memory(api: Api, flow: FlowName, offset: Offset = 0) -> Json:
    """Read what a flow remembers between runs. It has an entry for each state node or named value."""
    return page("memory", memory.show(api, flow), offset, lambda entry: bounded(asdict(entry), 2000))


@acts
def flow_forget(
    api: Api, flow: FlowName, entry: Annotated[str, about("An id from flow_memory. Blank forgets all.")] = ""
) -> Json:
    """Reset a flow's memory. Its next run then takes every item as new, and may send them all again."""
    return {"forgotten": memory.reset(api, flow, entry or None)}
