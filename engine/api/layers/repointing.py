"""Pointing crons and webhooks at a layer's preferred export."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.layers.permission import refuse_agents
from engine.layers.errors import LayerError
from engine.layers.model import Move
from engine.layers.repointing import Repointer, RepointPlan, plan_for
from engine.layers.store import Store

__all__ = ["Move", "RepointPlan", "apply", "plan", "undo"]


@query()
def plan(context: Context, layer: str) -> RepointPlan:
    """Which crons and webhooks use the layer's source or an older export, and what each would load instead."""
    store = Store(context.home)
    return plan_for(store, store.find(layer))


@command()
def apply(context: Context, layer: str, review_hash: str, only: list[int] | None = None) -> RepointPlan:
    """Carry out the plan that has this hash, and give it. `only` picks some of its possible moves, by their places."""
    refuse_agents(context)
    store = Store(context.home)
    found = store.find(layer)
    reviewed = plan_for(store, found)
    if review_hash != reviewed.review_hash:
        raise LayerError("STALE_INPUT", "The crons or webhooks changed since that was shown. Review it again.")
    moves = [move for place, move in enumerate(reviewed.possible) if only is None or place in only]
    Repointer(context.home, context.workspace.bridge).apply(found.id, moves)
    return reviewed


@command()
def undo(context: Context, layer: str) -> list[Move]:
    """Take back the last repointing, and give its moves."""
    refuse_agents(context)
    return Repointer(context.home, context.workspace.bridge).undo(layer)
