"""Moving, wiring, deleting, the clipboard, and undo."""

from PySide6.QtCore import QMimeData, QPointF
from PySide6.QtGui import QCursor, QGuiApplication

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pages.flows.wiring import connect_op, takers
from engine.api.own_files import parse_json
from engine.errors import InvalidInput
from engine.flow.document import MAX_FILE_BYTES, flow_from_json, flow_to_bytes, flow_to_json
from engine.flow.groups import groups_of, with_groups
from engine.flow.model import Flow
from widgets.canvas import PortRef
from widgets.parts import action_button

_COPY_OFFSET = 40


class Editing(EditorFeature):
    node_menu = ("edit.cut", "edit.copy", "edit.duplicate", "edit.delete")
    canvas_menu = ("edit.paste", "edit.select_all")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.canvas.takers = lambda start: takers(self.session.graph, start)
        self.canvas.moved.connect(self.move)
        self.canvas.wired.connect(self._wire)
        self.canvas.unwired.connect(self._unwire)
        for key in ("edit.undo", "edit.redo"):
            editor.tools.addWidget(action_button(self.commands[key]))

    @property
    def can_undo(self) -> bool:
        return self.can_edit and self.session.history.canUndo()

    @property
    def can_redo(self) -> bool:
        return self.can_edit and self.session.history.canRedo()

    @property
    def can_delete(self) -> bool:
        return self.has_selection or (self.can_edit and bool(self.canvas.selected_wire))

    @action("edit.undo", "Undo", "Ctrl+Z", icon="arrow-u-up-left", when="can_undo")
    def undo(self) -> None:
        self.session.history.undo()

    @action("edit.redo", "Redo", "Ctrl+Shift+Z", "Ctrl+Y", icon="arrow-u-up-right", when="can_redo")
    def redo(self) -> None:
        self.session.history.redo()

    @action("edit.select_all", "Select all", "Ctrl+A", icon="selection-all", when="has_flow", on="canvas")
    def select_all(self) -> None:
        self.canvas.select_all()

    @action("edit.delete", "Delete", "Del", "Backspace", icon="trash", when="can_delete", on="canvas")
    def delete(self) -> None:
        if self.canvas.selected_wire:
            self._unwire([self.canvas.selected_wire])
        else:
            self.editor.edit("Delete", [{"op": "remove_node", "node": key} for key in self.canvas.selection])

    @action("edit.copy", "Copy", "Ctrl+C", icon="copy", when="has_selection", on="canvas")
    def copy(self) -> None:
        data = QMimeData()
        data.setText(flow_to_bytes(self._selected_part()).decode())
        QGuiApplication.clipboard().setMimeData(data)

    @action("edit.cut", "Cut", "Ctrl+X", icon="scissors", when="has_selection", on="canvas")
    def cut(self) -> None:
        self.copy()
        self.delete()

    @action("edit.paste", "Paste", "Ctrl+V", icon="clipboard", when="can_edit", on="canvas")
    def paste(self) -> None:
        text = QGuiApplication.clipboard().text()
        try:
            if len(text) > MAX_FILE_BYTES:
                raise InvalidInput("too large")
            part = flow_from_json(parse_json(text, "The clipboard"))
        except InvalidInput:
            self.page.shell.toast("The clipboard holds no nodes.")
            return
        if part.nodes:
            corner = QPointF(min(n.x for n in part.nodes.values()), min(n.y for n in part.nodes.values()))
            self._insert("Paste", part, self._paste_point() - corner)

    @action("edit.duplicate", "Duplicate", "Ctrl+D", icon="copy-simple", when="has_selection", on="canvas")
    def duplicate(self) -> None:
        self._insert("Duplicate", self._selected_part(), QPointF(_COPY_OFFSET, _COPY_OFFSET))

    def move(self, places: dict[str, tuple[float, float]]) -> None:
        self.editor.edit("Move", [{"op": "update_node", "node": key, "x": x, "y": y} for key, (x, y) in places.items()])

    def _wire(self, source: PortRef, target: PortRef, replaced: str) -> None:
        old = next((edge for edge in self.session.flow.edges if edge.id == replaced), None)
        if old is None or (old.target, old.target_port) != (target.card, target.port):
            lifted = [{"op": "disconnect", "edge": replaced}] if old else []
            self.editor.edit("Wire", [*lifted, connect_op(source, target)])

    def _unwire(self, edge_ids: list[str]) -> None:
        self.editor.edit("Remove wire", [{"op": "disconnect", "edge": key} for key in edge_ids])

    def _selected_part(self) -> Flow:
        flow = self.session.flow
        nodes = {key: flow.nodes[key] for key in self.canvas.selection}
        edges = tuple(edge for edge in flow.edges if edge.source in nodes and edge.target in nodes)
        whole_groups = [group for group in groups_of(flow) if nodes.keys() >= set(group.nodes)]
        return with_groups(Flow(name=flow.name, nodes=nodes, edges=edges), whole_groups)

    def _paste_point(self) -> QPointF:
        under_mouse, area = (
            self.canvas.mapToScene(self.canvas.mapFromGlobal(QCursor.pos())),
            self.canvas.visible_area(),
        )
        point = self.editor.pointer or (under_mouse if area.contains(under_mouse) else area.center())
        taken = {(round(node.x), round(node.y)) for node in self.session.flow.nodes.values()}
        while (round(point.x()), round(point.y())) in taken:
            point = point + QPointF(_COPY_OFFSET, _COPY_OFFSET)
        return point

    def _insert(self, title: str, part: Flow, shift: QPointF) -> None:
        op = {"op": "paste", "flow": flow_to_json(part), "x": round(shift.x()), "y": round(shift.y())}
        if applied := self.editor.edit(title, [op]):
            self.canvas.select(applied.results[0]["nodes"])
