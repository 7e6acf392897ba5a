"""The palette: adding nodes by search, by drag, or at the end of a dropped wire."""

from PySide6.QtCore import QMimeData, QPointF, QRectF

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pages.flows.palette import note_use, palette_items
from app.pages.flows.wiring import best_port, connect_op, port_of
from engine.flow.model import Params
from engine.flow.operations import Op
from engine.flow.ports import Port
from engine.flow.spec import NodeSpec
from widgets.canvas import PortRef
from widgets.canvas.card_layout import WIDTH, port_y
from widgets.canvas.view import NODE_MIME
from widgets.parts import action_button
from widgets.picker import Picker

_HINT = "Double-click the canvas to add a node, or drag one from the Nodes tab. Drag between ports to wire them."


class Adding(EditorFeature):
    canvas_menu = ("node.add",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.canvas.add_requested.connect(self._offer)
        self.canvas.dropped.connect(self._dropped)
        editor.tools.addWidget(action_button(self.commands["node.add"]))

    def refresh(self) -> None:
        if self.session.flow.nodes:
            self.editor.banners.dismiss("hint")
        elif self.can_edit and "hint" not in self.editor.banners.shown:
            self.editor.banners.post("hint", _HINT, "accent", {"Add a node": self.offer}, closable=False)

    @action("node.add", "Add a node", "N", icon="plus", when="can_edit", on="canvas")
    def offer(self) -> None:
        self._offer(self.editor.pointer or self._free_place(), None)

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
        if applied := self.editor.edit(f"Add {kind.title}", [op, *wiring]):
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
            wire = self.canvas.board.wire_at(point, 24)
            self.add(bytes(data.data(NODE_MIME).data()).decode(), point - QPointF(WIDTH / 2, 24))
            if wire and self.canvas.can_splice(self.canvas.selection[0], wire.wire.id):
                self.canvas.spliced.emit(self.canvas.selection[0], wire.wire.id, {})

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
            if area.intersects(QRectF(point.x(), point.y(), WIDTH, 140)):
                point = QPointF(point.x(), area.bottom() + 40)
        return point


def _naming(kind: NodeSpec, start: PortRef) -> Params:
    """A node whose only inputs are the names in its expression starts with the name of the wire's port."""
    first = kind.settings[0] if kind.settings else None
    if first is None or first.syntax != "expression" or kind.inputs or not start.is_output:
        return {}
    is_usable = start.port.isidentifier() and start.port not in ("true", "false")
    return {first.name: start.port if is_usable else "value"}
