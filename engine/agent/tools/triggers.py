"""Tools that activate a flow, so that Hermes fires its triggers."""

from typing import Annotated

import msgspec

from engine.agent.tool import Json, about, acts, reads
from engine.agent.tools.flows import FlowName
from engine.api import Api

_FAILED_RUNS_SHOWN = 10


@acts
def flow_activate(
    api: Api,
    flow: FlowName,
    deliver: Annotated[str, about("Where results go: a comma list such as telegram,discord:#ops.")] = "",
) -> Json:
    """Activate a flow, so that its triggers start it. They need no agent turn. Do it only when the user asks.
    Only the user can activate a flow whose trigger feeds a node that needs a grant."""
    from engine.api import activation

    made = activation.activate(api, flow, deliver or None)
    result: Json = {"jobs": made.jobs, "routes": made.routes, "warnings": made.warnings}
    if made.routes:
        result["note"] = "Only the user is given a route's secret: by `clew flow activate FLOW --new-secret`."
    return result


@acts
def flow_deactivate(api: Api, flow: FlowName) -> Json:
    """Deactivate a flow, so that its triggers no longer start it. The flow and its runs stay."""
    from engine.api import activation

    removed = activation.deactivate(api, flow)
    return {"jobs": removed.jobs, "routes": removed.routes}


@reads
def flow_triggers(api: Api, flow: FlowName) -> Json:
    """See whether a flow is active. It gives each trigger's state, last poll and trouble."""
    from engine.api import activation

    status = msgspec.to_builtins(activation.status(api, flow))
    for trigger in status["triggers"]:
        trigger["failed_runs"] = trigger["failed_runs"][:_FAILED_RUNS_SHOWN]
    return status
