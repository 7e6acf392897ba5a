"""What the next run of a flow will do: its forecast, and the pins that stand in for nodes."""

from typing import Any

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.saving import save_edit
from engine.api.flows.sources import FlowSource, flow_from
from engine.api.runs.attempts import attempts_of
from engine.errors import InvalidInput, Refused
from engine.flow.graph import Vertex
from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from engine.flow.pins import NodePin
from engine.flow.values import to_json, to_text
from engine.run.forecast import Forecast
from engine.run.pins import pin_of_result, pin_of_value
from engine.storage.redact import MASK


class SavedPin(Struct, frozen=True):
    flow_id: str
    revision: int
    in_loop: bool


@query()
def forecast(context: Context, source: FlowSource) -> Forecast:
    """How many tool and model calls a plain run would make. It makes none, and starts no Hermes."""
    workspace = context.workspace
    return workspace.forecast(workspace.catalog.graph(flow_from(context, source)))


@command(by="person", masks_itself=True)
def pin_result(context: Context, source: FlowSource, node: str, run_id: str) -> NodePin:
    """A pin of what a node gave in a run or a try, with its files kept for good. It is for the editor: not masked."""
    from engine.api.runs.holding import held_runs

    vertex = _vertex(context, flow := flow_from(context, source), node)
    tried = held_runs(context).latest_try(flow.id, vertex.node.id)
    view = tried if tried and tried.header.id == run_id else attempts_of(context).view(run_id)
    return pin_of_result(vertex, view, context.home.data_dir)


@command(by="person", masks_itself=True)
def pin_value(context: Context, source: FlowSource, node: str, outputs: dict[str, Any]) -> NodePin:
    """As `pin_result`, of outputs that the user typed."""
    return _typed_pin(context, _vertex(context, flow_from(context, source), node), outputs)


@command()
def pin_saved(context: Context, name: str, node: str, typed: str | None = None) -> SavedPin:
    """Pin a node of a library flow and save it: its result in the latest run, or this text as its first output."""
    workspace, flow = context.workspace, flow_from(context, name)
    vertex = _vertex(context, flow, node)
    if typed is None:
        latest = workspace.runs.recent(flow.id, 1)
        pin = pin_of_result(vertex, workspace.runs.view(latest[0].id) if latest else None, workspace.data_dir)
    elif port := next(iter(vertex.outputs.values()), None):
        pin = _typed_pin(context, vertex, {port.name: typed if port.type == "text" else to_json(typed)})
    else:
        raise InvalidInput(f"{vertex.title} has no output to pin.")
    edited = apply_ops(flow, [{"op": "update_node", "node": vertex.node.id, "pin": pin}], workspace.catalog).flow
    saved = save_edit(context, edited, flow)
    return SavedPin(saved.id, saved.revision, bool(vertex.loops_after))


def _vertex(context: Context, flow: Flow, node: str) -> Vertex:
    return context.workspace.catalog.graph(flow).vertices[find_node(flow.nodes, node).id]


def _typed_pin(context: Context, vertex: Vertex, outputs: dict[str, Any]) -> NodePin:
    if MASK in to_text(outputs) and MASK not in to_text(vertex.node.pin):
        raise Refused(f"That output has {MASK} in place of a secret, so it was not pinned.")
    return pin_of_value(vertex, outputs, context.home.data_dir)
