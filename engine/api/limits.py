"""A flow's limits on what one run may spend."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.saving import save_edit
from engine.api.flows.sources import FlowSource, flow_from
from engine.flow.limits import Limits, changed_limits, limits_of, with_limits

__all__ = ["Limits", "change", "show"]


@query()
def show(context: Context, source: FlowSource) -> Limits:
    """The flow's own limits, with the defaults where it has none."""
    return limits_of(flow_from(context, source))


@command()
def change(context: Context, flow: str, max_calls: int | None = None, max_cost_usd: float | None = None) -> Limits:
    """Set a library flow's limits and save it. An agent may only lower them."""
    before = flow_from(context, flow)
    limits = changed_limits(limits_of(before), max_calls, max_cost_usd)
    return limits_of(save_edit(context, with_limits(before, limits), before))
