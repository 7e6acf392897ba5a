"""What goes into a node and what comes out, in the editor or in a past run, and trying a node on that."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, flow_from
from engine.api.runs.attempts import attempts_of, launch
from engine.api.runs.holding import FlowNotHeld as FlowNotHeld
from engine.api.runs.holding import held_runs, held_values
from engine.errors import InvalidInput, NotFound
from engine.flow.graph import Graph, Vertex
from engine.flow.operations import find_node
from engine.flow.ports import AFTER
from engine.records.header import RunHeader
from engine.records.options import RunOptions
from engine.records.paging import ValueOutline
from engine.records.steps import ENGINE_FACTS, ItemPath, facts_without, item_number, status_word
from engine.run.at_hand import DataOrigin, FlowData, FoundStep, RecordedData
from engine.run.trying import prepare_try
from engine.storage.redact import MASK, names_secret

_OTHER_NODES = 100
_WIRED_SAMPLE, _OTHER_SAMPLE = 2000, 200
"""In values."""
_NOT_SHOWN = {*ENGINE_FACTS, "question", "result"}


class RecordedRun(Struct, frozen=True):
    """A run, or with `path` the sub-flow of it that these nodes lead into."""

    run_id: str
    path: tuple[str, ...] = ()


class PortData(Struct, frozen=True):
    """The value at one output of a node."""

    node: str
    port: str
    origin: DataOrigin
    handle: str
    """For the use cases of `values`."""
    outline: ValueOutline | None = None
    """Given for what is shown at once."""
    sample: Any = None
    """In the editor, for an earlier node: the start of the value."""
    is_cut: bool = False


class LoopPlace(Struct, frozen=True):
    """Where an item stands among a node's items."""

    number: int
    total: int
    failed: int
    previous: ItemPath | None
    next: ItemPath | None
    next_failed: ItemPath | None


class NodeData(Struct, frozen=True):
    """One node's data, for one item."""

    node: str
    item: ItemPath
    place: LoopPlace | None
    earlier: list[PortData]
    """What its wires carry and, in the editor, the outputs of the other nodes that could feed it."""
    outputs: list[PortData]
    status: str = ""
    """Empty if it has no result."""
    origin: DataOrigin | None = None
    run: RunHeader | None = None
    seconds: float = 0
    facts: dict[str, Any] = {}
    is_call: bool = False
    """A tool or a model gave the result in a run, so a resume can ask for it again."""


class StartedTry(Struct, frozen=True):
    node: str
    run: RunHeader


class ItemsTable(Struct, frozen=True):
    """A row for each of a node's items, the failed ones first. The first field of a row is its item's number."""

    handle: str
    outline: ValueOutline


@query(by="no_agent", masks_itself=True)
def of_node(
    context: Context, source: FlowSource | None, node_id: str, item: ItemPath | None = None, edition: str = ""
) -> NodeData:
    """From the latest try, pin, typed value or run. With no fitting item: the first that failed, or else the first.

    A caller that names its flow's `edition` may leave the flow out next time, unless that raises FlowNotHeld.
    """
    with _reading(context, source, node_id, edition) as (graph, data):
        return _node_data(context, graph, data, node_id, item)


@query(by="no_agent", masks_itself=True)
def in_run(context: Context, run: RecordedRun, node_id: str, item: ItemPath | None = None) -> NodeData:
    """As `of_node`, from one run alone."""
    with _reading(context, run, node_id) as (graph, data):
        return _node_data(context, graph, data, node_id, item)


@query(by="no_agent", masks_itself=True)
def items_of_node(context: Context, source: FlowSource, node_id: str) -> ItemsTable:
    """All the items of a node in a loop."""
    with _reading(context, source, node_id) as (graph, data):
        return _items_table(context, graph, data, node_id)


@query(by="no_agent", masks_itself=True)
def items_in_run(context: Context, run: RecordedRun, node_id: str) -> ItemsTable:
    """As `items_of_node`, from one run alone."""
    with _reading(context, run, node_id) as (graph, data):
        return _items_table(context, graph, data, node_id)


@command(by="no_agent")
def try_node(
    context: Context,
    source: FlowSource,
    node: str,
    item: ItemPath | None = None,
    origin: Literal["window", "cli"] = "cli",
) -> StartedTry:
    """Run one node, for one item, on the data at hand. It is followed as a run is, but only on this connection.

    Its result is at hand for this node and those after it, until the flow runs again.
    """
    workspace, held = context.workspace, held_runs(context)
    flow = flow_from(context, source)
    node_id, graph = find_node(flow.nodes, node).id, workspace.checked_graph(flow, context.cancellation)
    folder = ""
    with suppress(OSError):
        folder = str(Path.cwd())
    options = RunOptions(
        tried_node=node_id, fresh=True, origin=origin, person_present=context.actor.is_person, started_in=folder
    )
    with held.flow_data(graph) as data:
        items = data.items(node_id)
        if item and not data.depth(node_id):
            raise InvalidInput(f"{graph.vertices[node_id].title} is in no loop, so it has no items to choose from.")
        if item and items and item not in items:
            raise InvalidInput(
                f"{graph.vertices[node_id].title} has no item {item_number(item)}: it has {len(items):,}."
            )
        item = item or next(iter(items), (0,) * data.depth(node_id))
        run = prepare_try(workspace, workspace.runs, workspace.cache, graph, data, item, options)
        values = data.item_values(node_id, item)
    header = launch(context, lambda: run)
    held.add_try(flow.id, node_id, item, attempts_of(context).own(header.id), values)
    return StartedTry(node_id, header)


@query(by="no_agent")
def forget_tries(context: Context, flow_id: str, node_id: str) -> None:
    """The node's data is that of the latest run again."""
    held_runs(context).forget_tries(flow_id, node_id)


@contextmanager
def _reading(
    context: Context, source: FlowSource | RecordedRun | None, node_id: str, edition: str = ""
) -> Iterator[tuple[Graph, RecordedData]]:
    catalog, held = context.workspace.catalog, held_runs(context)
    if isinstance(source, RecordedRun):
        with held.run(source.run_id) as view:
            for key in source.path:
                view = view.inner.get(key, view)
            yield _having(catalog.graph(view.setup.flow), node_id), RecordedData(view)
    else:
        make = None if source is None else lambda: catalog.graph(flow_from(context, source))
        graph = _having(held.graph(edition, make), node_id)
        with held.flow_data(graph) as data:
            yield graph, data


def _having(graph: Graph, node_id: str) -> Graph:
    if node_id not in graph.vertices:
        raise NotFound(f"The flow has no node {node_id!r}.")
    return graph


def _node_data(context: Context, graph: Graph, data: RecordedData, node_id: str, item: ItemPath | None) -> NodeData:
    vertex, masks = graph.vertices[node_id], context.actor.masking_in_force != "none"
    item, place = _place_of(data, node_id, item)
    found = data.find(node_id, item)
    facts = (found.step.facts if found else None) or {}
    is_editing = isinstance(data, FlowData)
    wired = {(edge.source, edge.source_port) for edge in vertex.incoming if vertex.inputs[edge.target_port] != AFTER}
    feeding = [] if facts.get("private") and not is_editing else [key for key, _ in sorted(wired)]
    values: list[tuple[str, str, FoundStep, Any]] = [
        (key, port, source, value)
        for key in dict.fromkeys([*feeding, *(_could_feed(graph, vertex) if is_editing else ())])
        if (source := data.find(key, item))
        for port, value in data.given(key, item).items()
        if is_editing or (key, port) in wired
    ]
    if found:
        values += [(node_id, port, found, value) for port, value in (found.step.outputs or {}).items()]
    held = held_values(context).hold([(value, graph.vertices[key].node.title) for key, _, _, value in values])
    earlier, outputs = [], []
    for (key, port, source, _), (handle, paged) in zip(values, held, strict=True):
        if key == node_id:
            outputs.append(PortData(key, port, source.origin, handle, paged.outline(masks)))
            continue
        is_wired = (key, port) in wired
        sample = paged.sample(masks, _WIRED_SAMPLE if is_wired else _OTHER_SAMPLE) if is_editing else (None, False)
        earlier.append(PortData(key, port, source.origin, handle, paged.outline(masks) if is_wired else None, *sample))
    if found is None:
        return NodeData(node_id, item, place, earlier, outputs)
    return NodeData(
        node_id,
        item,
        place,
        earlier,
        outputs,
        found.step.status,
        found.origin,
        masked(found.run, context.actor),
        found.step.ended - found.step.started,
        masked(dict(facts_without(facts, _NOT_SHOWN)), context.actor),
        found.origin == "run" and "signature" in facts and not vertex.spec.id.startswith(("logic.", "state.")),
    )


def _could_feed(graph: Graph, vertex: Vertex) -> list[str]:
    """The nearest of the nodes that are not after this one, those that lead to it first."""
    before, after = graph.upstream([vertex.node.id]), graph.downstream([vertex.node.id])
    keys = [key for key in reversed(graph.order) if key not in after]
    return sorted(keys, key=lambda key: key not in before)[:_OTHER_NODES]


def _place_of(data: RecordedData, node_id: str, item: ItemPath | None) -> tuple[ItemPath, LoopPlace | None]:
    items, failed = data.items(node_id), data.failed_items(node_id)
    if not items:
        return (), None
    if item is None or (index := bisect_left(items, item[: len(items[0])])) == len(items):
        index = min(bisect_left(items, failed[0]), len(items) - 1) if failed else 0
    item = items[index]
    return item, LoopPlace(
        index + 1,
        len(items),
        len(failed),
        items[index - 1] if index else None,
        items[index + 1] if index + 1 < len(items) else None,
        failed[bisect_right(failed, item) % len(failed)] if failed else None,
    )


def _items_table(context: Context, graph: Graph, data: RecordedData, node_id: str) -> ItemsTable:
    vertex, failed = graph.vertices[node_id], data.failed_items(node_id)
    edges = [edge for edge in vertex.incoming if vertex.inputs[edge.target_port] != AFTER]
    # What is the same for every item tells none from another.
    edges = [edge for edge in edges if data.depth(edge.source) or graph.vertices[edge.source].spec.role == "loop"]
    hidden = {key for key, one in graph.vertices.items() if names_secret(one.node.title.strip())}

    def row_of(item: ItemPath) -> dict[str, Any]:
        found = data.find(node_id, item)
        facts = (found.step.facts if found else None) or {}
        row: dict[str, Any] = {"Item": item_number(item), "Status": status_word(found.step.status) if found else ""}
        if why := facts.get("error") or facts.get("reason"):
            row["Why"] = why
        for edge in () if facts.get("private") else edges:
            if edge.source_port in (given := data.given(edge.source, item)):
                row[f"In: {edge.target_port}"] = MASK if edge.source in hidden else given[edge.source_port]
        for port, value in ((found.step.outputs if found else None) or {}).items():
            row[f"Out: {port}"] = MASK if node_id in hidden else value
        return row

    table = [row_of(item) for item in dict.fromkeys([*failed, *data.items(node_id)])]
    ((handle, paged),) = held_values(context).hold([(table, "")])
    return ItemsTable(handle, paged.outline(context.actor.masking_in_force != "none"))
