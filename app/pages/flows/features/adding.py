"""The palette: adding nodes by search, by drag, at the end of a dropped wire, or into a wire."""

from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QPointF, QRectF

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pages.flows.palette import note_use, palette_items
from app.pages.flows.wiring import best_port, connect_op, port_of, ports_through, splice_ports
from engine.api.masking import redact
from engine.flow.card_size import CardPlace, card_height
from engine.flow.graph import Graph
from engine.flow.groups import groups_of
from engine.flow.making_room import place_on_wire
from engine.flow.model import Edge, Flow, Node, Params
from engine.flow.operations import Op
from engine.flow.ports import Port
from engine.flow.spec import NodeSpec
from widgets.canvas import PortRef
from widgets.canvas.card_layout import WIDTH, port_y
from widgets.canvas.view import NODE_MIME
from widgets.item_list import ListItem
from widgets.parts import action_button
from widgets.picker import Picker

_TALL_CARD = 240
_HINT = "Double-click the canvas to add a node, or drag one from the Nodes tab. Drag between ports to wire them."


class Adding(EditorFeature):
    node_menu = ("node.insert",)
    canvas_menu = ("node.add",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.canvas.add_requested.connect(self._offer)
        self.canvas.dropped.connect(self._dropped)
        self.canvas.insert_requested.connect(self._offer_for_wire)
        self.canvas.can_splice = lambda node_id, edge_id: splice_ports(self.session.graph, node_id, edge_id) is not None
        self.canvas.spliced.connect(self._splice)
        editor.tools.addWidget(action_button(self.commands["node.add"]))

    @property
    def wires_at_hand(self) -> list[Edge]:
        """The selected wire, or those that leave the selected node, or else those that enter it."""
        if self.can_edit and self.canvas.selected_wire:
            return [edge for edge in self.session.flow.edges if edge.id == self.canvas.selected_wire]
        vertex = self.session.graph.vertices.get(self.canvas.selection[0]) if self.has_one_node else None
        return vertex.outgoing or vertex.incoming if vertex else []

    def refresh(self) -> None:
        if self.session.flow.nodes:
            self.editor.banners.dismiss("hint")
        elif self.can_edit and "hint" not in self.editor.banners.shown:
            self.editor.banners.post("hint", _HINT, "accent", {"Add a node": self.offer}, closable=False)

    @action("node.add", "Add a node", "N", icon="plus", when="can_edit", on="canvas")
    def offer(self) -> None:
        self._offer(self.editor.pointer or self._free_place(), None)

    @action("node.insert", "Insert a node into the wire", "I", icon="plus-circle", when="wires_at_hand", on="canvas")
    def offer_for_wire(self) -> None:
        edges, vertices = self.wires_at_hand, self.session.graph.vertices
        if len(edges) == 1:
            self._offer_for_wire(edges[0].id)
            return
        items = [
            ListItem(
                edge.id,
                redact(f"{vertices[edge.source].title} → {vertices[edge.target].title}"),
                f"{edge.source_port} → {edge.target_port}",
                "flow-arrow",
            )
            for edge in edges
        ]
        Picker(self.canvas, "wires", items, self._offer_for_wire)

    def add(self, type_id: str, point: QPointF | None = None, wired_to: PortRef | None = None) -> None:
        kind = self.page.catalog.get(type_id)
        if kind is None or not self.can_edit:
            return
        point = self._free_place() if point is None else point
        wiring: list[Op] = []
        params = _naming(kind, wired_to) if wired_to else {}
        if wired_to and (port := self._port_for(kind, wired_to)):
            wiring = [connect_op(wired_to, PortRef("new", port.name, not wired_to.is_output))]
            point = point - QPointF(0 if wired_to.is_output else WIDTH, port_y(0))
        op: Op = {"op": "add_node", "type": type_id, "ref": "new", "x": round(point.x()), "y": round(point.y())}
        op["params"] = params
        self._make(f"Add {kind.title}", kind, [op, *wiring])

    def _make(self, title: str, kind: NodeSpec, ops: list[Op]) -> None:
        if applied := self.editor.edit(title, ops):
            note_use(kind.id)
            self.canvas.select([applied.refs["new"]])
            self.canvas.reveal(applied.refs["new"])
            self.canvas.setFocus()

    def _offer(self, point: QPointF, wired_to: PortRef | None) -> None:
        kinds = [kind for kind in self.page.catalog.offered if wired_to is None or self._port_for(kind, wired_to)]
        at = self.canvas.mapFromScene(point)
        Picker(self.canvas, "nodes", palette_items(kinds), lambda type_id: self.add(type_id, point, wired_to), at)

    def _dropped(self, data: QMimeData, point: QPointF) -> None:
        if data.hasFormat(NODE_MIME):
            wire, type_id = self.canvas.board.wire_at(point, 24), bytes(data.data(NODE_MIME).data()).decode()
            if not (wire and self._insert(wire.wire.id, type_id)):
                self.add(type_id, point - QPointF(WIDTH / 2, 24))

    def _edge(self, edge_id: str) -> Edge | None:
        return next((edge for edge in self.session.flow.edges if edge.id == edge_id), None)

    def _offer_for_wire(self, edge_id: str) -> None:
        if edge := self._edge(edge_id):
            self.canvas.select([], edge_id if edge_id in self.canvas.board.wires else "")
            kinds = [kind for kind in self.page.catalog.offered if self._ports_on(edge, kind)]
            wire = self.canvas.board.wires.get(edge_id)
            at = self.canvas.mapFromScene(wire.middle) + QPoint(0, 16) if wire and wire.has_path else None
            Picker(self.canvas, "nodes", palette_items(kinds), partial(self._insert, edge_id), at)

    def _ports_on(self, edge: Edge, kind: NodeSpec) -> tuple[Port, Port] | None:
        inputs, outputs = kind.ports(kind.read(_naming(kind, PortRef(edge.source, edge.source_port, True))).params)
        return ports_through(self.session.graph, edge, inputs.values(), outputs.values())

    def _insert(self, edge_id: str, type_id: str) -> bool:
        """Add a node in the middle of a wire, and move its neighbours aside. False if it does not fit the wire."""
        edge, kind = self._edge(edge_id), self.page.catalog.get(type_id)
        if edge is None or kind is None or not (ports := self._ports_on(edge, kind)):
            return False
        params = _naming(kind, PortRef(edge.source, edge.source_port, True))
        alone = Graph(Flow(nodes={"new": Node("new", type_id, params=params)}), self.page.catalog)
        (x, y), moved = place_on_wire(self.session.graph, edge, card_height(alone.vertices["new"]))
        ops: list[Op] = [{"op": "add_node", "type": type_id, "ref": "new", "x": x, "y": y, "params": params}]
        ops += _through(edge, PortRef("new", ports[0].name, False), PortRef("new", ports[1].name, True), moved)
        for group in groups_of(self.session.flow):
            if edge.source in group.nodes and edge.target in group.nodes:
                ops.append({"op": "group", "group": group.id, "nodes": [*group.nodes, "new"]})
        self._make(f"Insert {kind.title}", kind, ops)
        return True

    def _splice(self, node_id: str, edge_id: str, places: dict[str, CardPlace]) -> None:
        if (edge := self._edge(edge_id)) and (ports := splice_ports(self.session.graph, node_id, edge_id)):
            self.editor.edit("Insert into wire", _through(edge, *ports, places))

    def _port_for(self, kind: NodeSpec, start: PortRef) -> Port | None:
        inputs, outputs = kind.ports(kind.read(_naming(kind, start)).params)
        others = (inputs if start.is_output else outputs).values()
        return best_port(others, port_of(self.session.graph, start), start.is_output)

    def _free_place(self) -> QPointF:
        """Right of the selected node or else mid-view, and below whatever is there."""
        if self.canvas.selection:
            point = self.canvas.card_area(self.canvas.selection[-1]).topRight() + QPointF(64, 0)
        else:
            point = self.canvas.visible_area().center() - QPointF(WIDTH / 2, 80)
        for area in sorted((self.canvas.card_area(key) for key in self.session.flow.nodes), key=QRectF.top):
            if area.intersects(QRectF(point.x(), point.y(), WIDTH, _TALL_CARD)):
                point = QPointF(point.x(), area.bottom() + 40)
        return point


def _through(edge: Edge, way_in: PortRef, way_out: PortRef, places: dict[str, CardPlace]) -> list[Op]:
    """Moves these nodes, and leads a wire through a node."""
    return [
        *({"op": "update_node", "node": key, "x": x, "y": y} for key, (x, y) in places.items()),
        connect_op(PortRef(edge.source, edge.source_port, True), way_in),
        connect_op(way_out, PortRef(edge.target, edge.target_port, False)) | {"edge": edge.id},
    ]


def _naming(kind: NodeSpec, start: PortRef) -> Params:
    """A node whose only inputs are the names in its expression starts with the name of the wire's port."""
    first = kind.settings[0] if kind.settings else None
    if first is None or first.syntax != "expression" or kind.inputs or not start.is_output:
        return {}
    is_usable = start.port.isidentifier() and start.port not in ("true", "false")
    return {first.name: start.port if is_usable else "value"}
