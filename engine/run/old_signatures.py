"""Gives the calls that the first release recorded today's signatures, so that a resume knows them.

An old signature covered every setting that the node's type had then, and a tool's settings come from Hermes. It can't
be made again, but the run's record has each node as it was and the values on its wires.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from engine.errors import ClewError, InvalidInput
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.ports import AFTER
from engine.flow.values import coerce, coerce_several
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Values
from engine.records.steps import INSIDE, ItemPath, Step
from engine.records.store import RunStore
from engine.records.view import RunView
from engine.run.questions import QUESTION_ID
from engine.run.resume import SIGNATURE_MARK, signature_of

_TRACED = "dependencies"
"""The setting that the steps of an old routine gain when it is first run."""


def steps_to_resume(store: RunStore, run_id: str, graph_of: Callable[[Flow], Graph]) -> list[Step]:
    """The steps of all of a run's attempts. `graph_of` reads a flow as the resume will."""
    header, all_steps = store.header(run_id), []
    for attempt in range(1, header.attempt + 1):
        steps, _ = store.steps(run_id, 0, attempt)
        if old := [step for step in steps if _has_old_signature(step)]:
            view = RunView(header, store.setup(run_id, attempt))
            view.apply(steps)
            nodes = _nodes_of(view, graph_of(view.setup.flow), None, graph_of)
            for step in old:
                _renew(step, *nodes[step.node])
        all_steps += steps
    return all_steps


def _has_old_signature(step: Step) -> bool:
    return step.facts is not None and not step.facts.get("signature", SIGNATURE_MARK).startswith(SIGNATURE_MARK)


def _renew(step: Step, view: RunView, vertex: Vertex) -> None:
    assert step.facts
    with suppress(InvalidInput):
        step.facts["signature"] = signature_of(vertex, _inputs_of(view, vertex, step.item))
    if "question" in step.facts:
        # It came from the old signature, and an answer may be on its way.
        step.facts["kept"] = {QUESTION_ID: step.facts["question"]["id"]}


def _inputs_of(view: RunView, vertex: Vertex, item: ItemPath) -> Values:
    """As the scheduler hands them to a call."""
    arrived: dict[str, list[Any]] = {}
    for edge in vertex.incoming:
        if edge.source in view.nodes and vertex.inputs.get(edge.target_port) != AFTER:
            arrived.setdefault(edge.target_port, []).extend(view.carried(edge.source, edge.source_port, item))
    return {
        name: coerce_several(values, port.type) if port.multi else coerce(values[0], port.type)
        for name, port in vertex.inputs.items()
        if (values := arrived.get(name))
    }


def _nodes_of(
    view: RunView, graph: Graph, today: Graph | None, graph_of: Callable[[Flow], Graph]
) -> dict[str, tuple[RunView, Vertex]]:
    """Each node by its id in the journal. `today` is the same sub-flow as it would run now."""
    nodes = {}
    for key, vertex in graph.vertices.items():
        current = today.vertices.get(key) if today else None
        nodes[key] = view, current if current and _has_only_been_traced(vertex, current) else vertex
        if key in view.inner:
            inner = view.inner[key]
            found = _nodes_of(inner, graph_of(inner.setup.flow), _subflow_today(graph, vertex), graph_of)
            nodes |= {key + INSIDE + inner_key: node for inner_key, node in found.items()}
    return nodes


def _subflow_today(graph: Graph, vertex: Vertex) -> Graph | None:
    catalog = graph.specs
    assert isinstance(catalog, Catalog)
    with suppress(ClewError, OSError):
        if subflow := catalog.code_of(vertex).subflow:
            return catalog.graph(subflow(vertex.params))
    return None


def _has_only_been_traced(before: Vertex, after: Vertex) -> bool:
    return bool(after.params.get(_TRACED)) and before.params == after.params | {_TRACED: before.params.get(_TRACED)}
