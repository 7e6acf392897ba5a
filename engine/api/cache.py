"""The cache of tool and model results."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query


@query()
def size(context: Context) -> int:
    """The bytes that it holds."""
    return context.workspace.cache.size()


@command()
def clear(context: Context, flow_id: str | None = None, node_id: str | None = None) -> int:
    """Forget a node's results, a flow's, or all. Gives how many."""
    return context.workspace.cache.clear(flow_id, node_id)
