"""Tries one node on the data at hand. A try is a run of that node alone, which is kept out of the flow's record."""

import copy
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Graph, Vertex
from engine.flow.ports import AFTER
from engine.flow.values import all_media
from engine.nodes.definition import SHELL_FACT
from engine.nodes.services import Services
from engine.records.call_counter import CallCounter
from engine.records.header import RunHeader, RunSetup
from engine.records.options import RunOptions
from engine.records.pruning import DAY_S, DAYS_KEPT
from engine.records.steps import ItemPath, Step, StepFacts, item_number
from engine.records.store import RunStore
from engine.run.at_hand import FlowData
from engine.run.cache import Cache, copy_media
from engine.run.plan import InvalidFlow, make_plan
from engine.run.runner import Run
from engine.run.stand_ins import GivenResult, check_pinned_files
from engine.storage.files import new_id


class TryStore(RunStore):
    """Writes no record. Paid calls are still counted, and files are kept as long as a failed run's."""

    def __init__(self, real: RunStore) -> None:
        vars(self).update(vars(real), calls=CallCounter(real._usage), memory=real.memory)
        self._own_folder = self._files / "tries" / new_id("t", 10)

    def folder(self, run_id: str = "") -> Path:
        return self._own_folder

    def begin(self, header: RunHeader, setup: RunSetup) -> None:
        self.calls.begin(header)

    def append(self, header: RunHeader, number: int, steps: list[Step]) -> None:
        """Whoever follows the try holds its steps."""

    def finish(self, header: RunHeader) -> bool:
        self.calls.count_stopped(header.id)
        return True

    def prune(self, flow_id: str) -> None:
        for folder in self._own_folder.parent.glob("t_*"):
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - DAYS_KEPT * DAY_S:
                    shutil.rmtree(folder)


def prepare_try(
    services: Services,
    store: RunStore,
    cache: Cache,
    graph: Graph,
    data: FlowData,
    item: ItemPath,
    options: RunOptions,
) -> Run:
    """The node is `options.tried_node`. Raises InvalidInput if it is not fit to run, or if an input has no data."""
    vertex, own_store = graph.vertices[options.tried_node], TryStore(store)
    if vertex.spec.role in ("collect", "note"):
        remedy = "It needs every item of its loop: run the flow up to it." if vertex.incoming else ""
        raise InvalidInput(f"{vertex.title} can't be tried alone. {remedy}".strip())
    if errors := [issue for issue in graph.errors if issue.node == vertex.node.id]:
        raise InvalidFlow(graph, errors)
    given = _given_to(vertex, graph, data, item, services.data_dir, own_store.folder())
    alone = copy.copy(graph)
    alone.issues = []
    alone.order = [key for key in graph.order if key in given] + [vertex.node.id]
    alone.vertices = {key: _alone(graph.vertices[key], key in given) for key in alone.order}
    return Run(make_plan(alone, options, services, given=given), services, own_store, cache)


def _alone(vertex: Vertex, is_given: bool) -> Vertex:
    """Outside any loop, and with no pin."""
    node = replace(vertex.node, extra={key: value for key, value in vertex.node.extra.items() if key != "pin"})
    return replace(vertex, node=node, loops=(), incoming=[] if is_given else vertex.incoming)


def _given_to(
    vertex: Vertex, graph: Graph, data: FlowData, item: ItemPath, data_dir: Path, folder: Path
) -> dict[str, GivenResult]:
    given = {key: GivenResult({}, facts) for key, facts in _shell_steps_before(vertex, graph, data, item)}
    lacking = []
    for edge in vertex.incoming:
        outputs = given.setdefault(edge.source, GivenResult({}, {})).outputs
        found, at_hand = data.find(edge.source, item), data.given(edge.source, item)
        if edge.source_port in at_hand:
            value = at_hand[edge.source_port]
            if found and found.origin == "pin":
                check_pinned_files(value, data_dir)
            outputs[edge.source_port] = copy_media(value, folder) if all_media(value) else value
        elif vertex.inputs[edge.target_port] == AFTER:
            outputs[edge.source_port] = None
        else:
            lacking.append((edge, found))
    carrying = sum(vertex.inputs[edge.target_port] != AFTER for edge in vertex.incoming) - len(lacking)
    if lacking and not (vertex.spec.role == "merge" and carrying):
        edge, found = lacking[0]
        source, which = graph.vertices[edge.source].title, f" for item {item_number(item)}" if item else ""
        if found and found.step.status in ("done", "cached"):
            raise InvalidInput(f"{source} gave nothing on {edge.source_port}{which}, so there is nothing to try it on.")
        raise InvalidInput(f"{source} has no result{which} yet. Try it or pin it first, or run the flow up to here.")
    return given


def _shell_steps_before(
    vertex: Vertex, graph: Graph, data: FlowData, item: ItemPath
) -> Iterator[tuple[str, StepFacts]]:
    """A command starts with the variables that those before it left."""
    for key in graph.upstream([vertex.node.id]) - {vertex.node.id} if vertex.spec.uses_shell else ():
        earlier = graph.vertices[key]
        if earlier.spec.uses_shell and vertex.loops[: len(earlier.loops)] == earlier.loops:
            found = data.find(key, item)
            left = (found.step.facts or {}).get(SHELL_FACT) if found else None
            if left != {} and not earlier.node.bypassed:
                yield key, {"pinned": True} if left is None else {"pinned": True, SHELL_FACT: left}
