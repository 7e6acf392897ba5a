"""What a flow remembers between its runs."""

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, flow_from
from engine.errors import NotFound
from engine.flow.model import Flow
from engine.records.memory import MAX_KEYS, Remembered
from engine.records.steps import INSIDE

__all__ = ["MAX_KEYS", "Remembered", "reset", "show"]


@query()
def show(context: Context, source: FlowSource) -> list[Remembered]:
    """An entry for each New items node, Changed node and named value that remembers anything."""
    flow = flow_from(context, source)
    return [_titled(context, flow, entry) for entry in context.workspace.runs.memory.entries(flow.id)]


@command()
def reset(context: Context, source: FlowSource, entry_id: str | None = None) -> int:
    """Forget one entry, named by its id, its title or its node's id; or all. Gives how many keys and values went."""
    flow, memory = flow_from(context, source), context.workspace.runs.memory
    entries = memory.entries(flow.id)
    if entry_id is None:
        memory.forget(flow.id)
        return sum(entry.count for entry in entries)
    titled = [(entry, _titled(context, flow, entry).title) for entry in entries]
    chosen = [entry for entry, title in titled if entry_id in (entry.id, entry.title, title)]
    if not chosen:
        known = ", ".join(title for _, title in titled[:10]) or "nothing"
        raise NotFound(f"{flow.name} remembers nothing as {entry_id!r}. It has: {known}.")
    for entry in chosen:
        memory.forget(flow.id, entry.id)
    return sum(entry.count for entry in chosen)


def _titled(context: Context, flow: Flow, entry: Remembered) -> Remembered:
    outer, _, inner = entry.title.partition(INSIDE)
    if entry.kind == "value" or (node := flow.nodes.get(outer)) is None:
        return entry
    spec = context.workspace.catalog.get(node.type)
    title = node.title or (spec.title if spec else outer)
    return replace(entry, title=f"{title} {INSIDE} {inner}" if inner else title)
