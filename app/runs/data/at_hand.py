"""The data at hand for the selected node, which one call brings. Typing and wiring then need none."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from engine.api import Api, node_data
from engine.api.flows import FlowDocument
from engine.api.node_data import FlowNotHeld, ItemsTable, NodeData, RecordedRun
from engine.errors import InvalidInput, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.ports import AFTER
from engine.flow.values import coerce, coerce_several
from engine.records.steps import ItemPath

_RELOAD_MS = 250


class DataSubject(Struct, frozen=True):
    """A node of the flow in the editor, or of a past run."""

    graph: Graph
    node_id: str
    run: RecordedRun | None = None

    @property
    def vertex(self) -> Vertex:
        return self.graph.vertices[self.node_id]


class DataAtHand(QObject):
    changed = Signal()

    def __init__(self, owner: QObject, api: Api) -> None:
        super().__init__(owner)
        self.api = api
        self.background = Background(self, lambda message: None, threads=2)
        self.subject: DataSubject | None = None
        self.data: NodeData | None = None
        """None until that of the subject has come."""
        self.problem = ""
        self._sent: Graph | None = None
        self._edition = ""
        self._soon = QTimer(self, singleShot=True, interval=_RELOAD_MS)
        self._soon.timeout.connect(self.reload)
        self.samples: dict[str, dict[str, Any]] = {}
        """By node and port, for each node that is not after the selected one: the masked start of its output."""
        self._kept_item: tuple[tuple[str, ...], ItemPath] | None = None
        """The item that was chosen or that failed, with its loops. It stays on show along the loop's nodes."""

    @property
    def item(self) -> ItemPath:
        return self.data.item if self.data else ()

    def inputs(self, vertex: Vertex) -> dict[str, Any]:
        """The samples on a node's wires as they are now, converted as its ports would."""
        inputs = {}
        for name, port in vertex.inputs.items():
            edges = (edge for edge in vertex.incoming if edge.target_port == name and port != AFTER)
            arrived = [
                self.samples[e.source][e.source_port] for e in edges if e.source_port in self.samples.get(e.source, ())
            ]
            if arrived:
                with suppress(InvalidInput):
                    inputs[name] = coerce_several(arrived, port.type) if port.multi else coerce(arrived[0], port.type)
        return inputs

    def cut_inputs(self, vertex: Vertex) -> set[str]:
        """The inputs whose sample is only the start of their value."""
        cut = {(one.node, one.port) for one in (self.data.earlier if self.data else ()) if one.is_cut}
        return {edge.target_port for edge in vertex.incoming if (edge.source, edge.source_port) in cut}

    def select(self, subject: DataSubject | None) -> None:
        self.subject, self.data, self.problem = subject, None, ""
        if subject is None:
            self.samples = {}
            self.changed.emit()
        self.reload()

    def show_item(self, item: ItemPath) -> None:
        if self.subject:
            self._kept_item = (self.subject.vertex.loops, item)
            self.reload()

    def forget_item(self) -> None:
        self._kept_item = None

    def reload_soon(self) -> None:
        """For changes that come many times a second."""
        if not self._soon.isActive():
            self._soon.start()

    def reload(self) -> None:
        self._soon.stop()
        if (subject := self.subject) is None:
            return
        loops, item = self._kept_item or ((), ())
        wanted = item if item and loops[:1] == subject.vertex.loops[:1] else None
        read: Callable[[], NodeData]
        if subject.run:
            read = partial(node_data.in_run, self.api, subject.run, subject.node_id, wanted)
        else:
            read = self._reader_of(subject, wanted)
        self.background.run(read, self._take, self._fail, key="data")

    def read_items(self, show: Callable[[ItemsTable], object]) -> None:
        if (subject := self.subject) is None:
            return
        if subject.run:
            read = partial(node_data.items_in_run, self.api, subject.run, subject.node_id)
        else:
            read = partial(node_data.items_of_node, self.api, FlowDocument(subject.graph.flow), subject.node_id)
        self.background.run(read, show, self._fail, key="items")

    def _reader_of(self, subject: DataSubject, item: ItemPath | None) -> Callable[[], NodeData]:
        """A flow, whose pins may be large, is sent once for each edit and not for each selection."""
        was_sent = self._sent is subject.graph
        self._sent, self._edition = subject.graph, self._edition if was_sent else uuid.uuid4().hex
        edition = self._edition

        def read() -> NodeData:
            if was_sent:
                with suppress(FlowNotHeld):
                    return node_data.of_node(self.api, None, subject.node_id, item, edition)
            return node_data.of_node(self.api, FlowDocument(subject.graph.flow), subject.node_id, item, edition)

        return read

    def _take(self, data: NodeData) -> None:
        if self.subject is None or self.subject.node_id != data.node:
            return
        self.data, self.problem, self.samples = data, "", {}
        for one in data.earlier:
            self.samples.setdefault(one.node, {})[one.port] = one.sample
        if data.status == "error" and data.item:
            self._kept_item = (self.subject.vertex.loops, data.item)
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.data, self.samples, self.problem = None, {}, explain(error)
        self.changed.emit()
