"""The data at hand for a flow's nodes: what each gave in a try, holds as a pin or typed value, or gave in a run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError
from engine.flow.graph import Graph, Vertex
from engine.flow.pins import BY_ITEM, EVERY_ITEM
from engine.nodes.catalog import Catalog
from engine.records.header import RunHeader
from engine.records.item_ids import NESTED, comparable, item_ids
from engine.records.options import RunOptions
from engine.records.steps import ItemPath, Step
from engine.records.view import RunView
from engine.run.selection import is_pinned

DataOrigin = Literal["run", "try", "pin", "typed"]
_BUILDING = RunOptions()


class FoundStep(Struct, frozen=True):
    """What one node has for one item, and where that is from."""

    step: Step
    origin: DataOrigin
    run: RunHeader | None = None


class TriedStep(Struct, frozen=True):
    """A try of a node, and the value of each loop's item that it was given."""

    view: RunView
    items: list[Any]


class RecordedData:
    """The data of one run, or of a sub-flow in it."""

    def __init__(self, view: RunView) -> None:
        self._view = view

    def depth(self, node_id: str) -> int:
        """How many loops the node's steps lie in."""
        return len(self._view.setup.loops.get(node_id, ()))

    def items(self, node_id: str) -> list[ItemPath]:
        depth, node = self.depth(node_id), self._view.nodes.get(node_id)
        return sorted(item for item in node.steps if len(item) == depth) if node and depth else []

    def failed_items(self, node_id: str) -> list[ItemPath]:
        return _failed_in(self._view, node_id)

    def find(self, node_id: str, item: ItemPath) -> FoundStep | None:
        step = _step_in(self._view, node_id, item)
        return FoundStep(step, "run", self._view.header) if step else None

    def given(self, node_id: str, item: ItemPath) -> dict[str, Any]:
        """What the node's outputs hand to the nodes after it. A For each hands on one item."""
        found = self.find(node_id, item)
        if found is None or not found.step.outputs:
            return {}
        outputs, depth = found.step.outputs, len(found.step.item)
        if "count" not in (found.step.facts or {}):
            return outputs
        index = item[depth] if len(item) > depth else 0
        return {port: values[index] for port, values in outputs.items() if index < len(values)}


class FlowData(RecordedData):
    """The data for a flow as it is now. A try comes first, then a pin, then the latest run that has the node."""

    def __init__(
        self, graph: Graph, catalog: Catalog, views: list[RunView], tries: Mapping[tuple[str, ItemPath], TriedStep]
    ) -> None:
        """`views` are the runs to take from, newest first."""
        self._graph, self._catalog, self._views, self._tries = graph, catalog, views, tries
        self._item_ids: dict[int, list[str]] = {}
        self._outside_loops: dict[str, FoundStep | None] = {}

    def loops(self, node_id: str) -> tuple[str, ...]:
        vertex = self._graph.vertices[node_id]
        return vertex.loops_after if vertex.spec.role == "collect" else vertex.loops

    def depth(self, node_id: str) -> int:
        return len(self.loops(node_id))

    def items(self, node_id: str) -> list[ItemPath]:
        """Those of its loops, whether or not the node has run for them."""
        items: list[ItemPath] = [()]
        for loop_id in self.loops(node_id):
            items = [(*outer, index) for outer in items for index in range(len(self._listed(loop_id, outer)))]
        return items if self.depth(node_id) else []

    def failed_items(self, node_id: str) -> list[ItemPath]:
        view = self._view_with(node_id)
        tried = (item for key, item in self._tries if key == node_id)
        suspects = sorted({*(_failed_in(view, node_id) if view else ()), *tried} - {()})
        return [item for item in suspects if (found := self.find(node_id, item)) and found.step.status == "error"]

    def item_values(self, node_id: str, item: ItemPath) -> list[Any]:
        """The item of each loop around the node."""
        lists = (self._listed(loop_id, item[:depth]) for depth, loop_id in enumerate(self.loops(node_id)))
        return [listed[index] if index < len(listed) else None for listed, index in zip(lists, item, strict=False)]

    def find(self, node_id: str, item: ItemPath) -> FoundStep | None:
        if depth := self.depth(node_id):
            return self._find(self._graph.vertices[node_id], (*item, *[0] * depth)[:depth])
        if node_id not in self._outside_loops:
            self._outside_loops[node_id] = self._find(self._graph.vertices[node_id], ())
        return self._outside_loops[node_id]

    def _find(self, vertex: Vertex, item: ItemPath) -> FoundStep | None:
        node_id, view = vertex.node.id, self._view_with(vertex.node.id)
        tried = self._tries.get((node_id, item))
        if tried and self._still_counts(tried, vertex, item) and (step := _step_in(tried.view, node_id, ())):
            return FoundStep(replace(step, item=item), "try", tried.view.header)
        if is_pinned(vertex, _BUILDING):
            outputs = self._pinned(vertex, item)
            return FoundStep(Step(node_id, item, "done", 0, 0, outputs, None), "pin") if outputs else None
        if vertex.spec.role == "input" and (typed := self._typed(vertex, view)):
            return FoundStep(Step(node_id, item, "done", 0, 0, typed, None), "typed")
        if view and self._has_same_items(view, node_id, item) and (step := _step_in(view, node_id, item)):
            return FoundStep(step, "run", view.header)
        return None

    def _still_counts(self, tried: TriedStep, vertex: Vertex, item: ItemPath) -> bool:
        """A pin or a value that was given since takes its place."""
        then, now = tried.view.setup.flow.nodes[vertex.node.id], vertex.node
        is_replaced = then.pin != now.pin or (vertex.spec.role == "input" and then.params != now.params)
        return not is_replaced and _are_same(tried.items, self.item_values(now.id, item))

    def _view_with(self, node_id: str) -> RunView | None:
        kind, loops = self._graph.vertices[node_id].node.type, self.loops(node_id)
        for view in self._views:
            if view.setup.loops.get(node_id) == loops and view.setup.flow.nodes[node_id].type == kind:
                return view
        return None

    def _has_same_items(self, view: RunView, node_id: str, item: ItemPath) -> bool:
        """A result is never shown beside another item than the one that it was made from."""
        for depth, loop_id in enumerate(self.loops(node_id)):
            step = _step_in(view, loop_id, item[:depth])
            then, now = (step.outputs or {}).get("item", []) if step else [], self._listed(loop_id, item[:depth])
            place = slice(item[depth], item[depth] + 1)
            if then is not now and not _are_same(then[place], now[place]):
                return False
        return True

    def _listed(self, loop_id: str, outer: ItemPath) -> list[Any]:
        found = self.find(loop_id, outer)
        return (found.step.outputs or {}).get("item", []) if found else []

    def _pinned(self, vertex: Vertex, item: ItemPath) -> dict[str, Any] | None:
        pin = vertex.node.pin or {}
        outputs = pin.get(EVERY_ITEM, pin)
        if isinstance(pin.get(BY_ITEM), dict):
            ids = []
            for depth, loop_id in enumerate(self.loops(vertex.node.id)):
                if item[depth] >= len(listed := self._listed(loop_id, item[:depth])):
                    return None
                if id(listed) not in self._item_ids:
                    self._item_ids[id(listed)] = item_ids(listed)
                ids.append(self._item_ids[id(listed)][item[depth]])
            outputs = pin[BY_ITEM].get(NESTED.join(ids))
        return outputs if isinstance(outputs, dict) else None

    def _typed(self, vertex: Vertex, view: RunView | None) -> dict[str, Any] | None:
        """An input's own value, unless the run had the same one or was given another."""
        compute, node = self._catalog.code_of(vertex).compute, vertex.node
        if compute is None or (view and _step_in(view, node.id, ()) and not _was_edited(vertex, view)):
            return None
        with suppress(ClewError):
            return compute(vertex.params, {})
        return None


def _was_edited(vertex: Vertex, view: RunView) -> bool:
    names = {name.casefold() for name in view.setup.options.inputs}
    was_given = not names.isdisjoint((vertex.node.id.casefold(), vertex.title.casefold()))
    ran = view.setup.flow.nodes[vertex.node.id]
    return not was_given and (ran.params != vertex.node.params or ran.pin is not None)


def _are_same(one: list[Any], other: list[Any]) -> bool:
    return one == other or comparable(one) == comparable(other)


def _step_in(view: RunView, node_id: str, item: ItemPath) -> Step | None:
    """For this item or, if a whole loop was skipped, the step that says so."""
    if (node := view.nodes.get(node_id)) is None:
        return None
    depth = len(view.setup.loops[node_id])
    item = (*item, *[0] * depth)[:depth]
    return next((node.steps[item[:end]] for end in range(depth, -1, -1) if item[:end] in node.steps), None)


def _failed_in(view: RunView, node_id: str) -> list[ItemPath]:
    node = view.nodes.get(node_id)
    if node is None or not node.counts["error"]:
        return []
    return sorted(item for item, step in node.steps.items() if item and step.status == "error")
