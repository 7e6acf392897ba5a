"""For large graphs: groups, aligning, the minimap, finding a node, splicing one into a wire, and pictures."""

from pathlib import Path

from PySide6.QtCore import QSettings

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pages.flows.wiring import connect_op, splice_ports
from app.runs.flow_cards import tone_of
from engine.api.own_files import write_atomic
from engine.flow.groups import Group, groups_of
from engine.flow.operations import Op
from widgets.canvas import PortRef
from widgets.canvas.minimap import Minimap
from widgets.dialogs import ask_text, choose_file
from widgets.item_list import ListItem
from widgets.picker import Picker

_MINIMAP_FROM = 15


class Arranging(EditorFeature):
    node_menu = ("group.make", "group.undo", "align.left", "align.top", "spread.across", "spread.down")
    flow_menu = ("node.find", "view.minimap", "flow.picture")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.minimap = Minimap(self.canvas)
        self._minimap_choice = str(QSettings().value("flows/minimap", "auto"))
        self.canvas.can_splice = lambda node_id, edge_id: splice_ports(self.session.graph, node_id, edge_id) is not None
        self.canvas.spliced.connect(self._splice)
        self.canvas.frame_activated.connect(self._rename_group)

    @property
    def has_two(self) -> bool:
        return self.can_edit and len(self.canvas.selection) > 1

    @property
    def has_three(self) -> bool:
        return self.can_edit and len(self.canvas.selection) > 2

    @property
    def selected_groups(self) -> list[Group]:
        chosen = set(self.canvas.selection)
        return [g for g in groups_of(self.session.flow) if chosen.intersection(g.nodes)] if self.has_selection else []

    @action("group.make", "Group…", "Ctrl+G", icon="bounding-box", when="has_selection")
    def group(self) -> None:
        """Group the selected nodes. If they are a group already, rename it."""
        nodes = self.canvas.selection
        if same := next((group for group in self.selected_groups if set(group.nodes) == set(nodes)), None):
            self._rename_group(same.id)
        else:
            self._ask_name({"op": "group", "nodes": nodes}, "Group")

    @action("group.undo", "Ungroup", "Ctrl+Shift+G", icon="selection-slash", when="selected_groups")
    def ungroup(self) -> None:
        self.editor.edit("Ungroup", [{"op": "ungroup", "group": group.id} for group in self.selected_groups])

    @action("align.left", "Align left edges", icon="align-left", when="has_two")
    def align_left(self) -> None:
        self._align("x")

    @action("align.top", "Align top edges", icon="align-top", when="has_two")
    def align_top(self) -> None:
        self._align("y")

    @action("spread.across", "Distribute across", icon="columns", when="has_three")
    def spread_across(self) -> None:
        self._spread("x", "width")

    @action("spread.down", "Distribute down", icon="rows", when="has_three")
    def spread_down(self) -> None:
        self._spread("y", "height")

    @action("node.find", "Find a node", "Ctrl+F", icon="magnifying-glass", when="has_flow")
    def find(self) -> None:
        def go(node_id: str) -> None:
            self.canvas.select([node_id])
            self.canvas.look_at(self.canvas.card_area(node_id).center(), max(self.canvas.zoom, 0.9))
            self.canvas.setFocus()

        items = [
            ListItem(
                key,
                v.title,
                v.spec.title,
                v.spec.icon,
                tone_of(v.spec),
                keywords=f"{key} {v.node.params}"[:2000].casefold(),
            )
            for key, v in self.session.graph.vertices.items()
        ]
        Picker(self.canvas, "this flow", items, go)

    @action("view.minimap", "Show or hide the minimap", "M", icon="map-trifold", when="has_flow", on="canvas")
    def toggle_minimap(self) -> None:
        self._minimap_choice = "hide" if self.minimap.isVisible() else "show"
        QSettings().setValue("flows/minimap", self._minimap_choice)
        self.refresh()
        self.canvas.viewport().update()

    @action("flow.picture", "Export as PNG or SVG", icon="image", when="has_flow")
    def export_picture(self) -> None:
        def write(path: str) -> None:
            from widgets.canvas.picture import picture_of

            data = picture_of(self.canvas, svg=path.lower().endswith(".svg"))
            self.page.background.run(
                lambda: write_atomic(Path(path), data, 0o644), lambda _: self.page.shell.toast(f"Saved {path}")
            )

        choose_file(self.editor, "Export a picture", write, "Pictures (*.png *.svg)", "flow.png")

    def refresh(self) -> None:
        large = len(self.session.flow.nodes) >= _MINIMAP_FROM
        self.minimap.setVisible(large if self._minimap_choice == "auto" else self._minimap_choice == "show")

    def _rename_group(self, group_id: str) -> None:
        name = next(group.name for group in groups_of(self.session.flow) if group.id == group_id)
        self._ask_name({"op": "group", "group": group_id}, name)

    def _ask_name(self, op: Op, name: str) -> None:
        ask_text(
            self.editor,
            "Name the group",
            "Group",
            lambda typed: self.editor.edit("Group", [op | {"name": typed}]),
            name,
        )

    def _align(self, axis: str) -> None:
        least = min(getattr(self.session.flow.nodes[key], axis) for key in self.canvas.selection)
        self.editor.edit("Align", [{"op": "update_node", "node": key, axis: least} for key in self.canvas.selection])

    def _spread(self, axis: str, extent: str) -> None:
        """Equal gaps between the first card and the last, and never an overlap."""
        areas = [(key, self.canvas.card_area(key)) for key in self.canvas.selection]
        spans = sorted((getattr(area, axis)(), getattr(area, extent)(), key) for key, area in areas)
        position = spans[0][0]
        gap = max(16, (spans[-1][0] - position - sum(size for _, size, _ in spans[:-1])) / (len(spans) - 1))
        ops = []
        for _, size, key in spans:
            ops.append({"op": "update_node", "node": key, axis: round(position)})
            position += size + gap
        self.editor.edit("Distribute", ops)

    def _splice(self, node_id: str, edge_id: str, places: dict[str, tuple[float, float]]) -> None:
        edge = next(edge for edge in self.session.flow.edges if edge.id == edge_id)
        if ports := splice_ports(self.session.graph, node_id, edge_id):
            ops: list[Op] = [{"op": "update_node", "node": key, "x": x, "y": y} for key, (x, y) in places.items()]
            ops += [
                connect_op(PortRef(edge.source, edge.source_port, True), ports[0]),
                connect_op(ports[1], PortRef(edge.target, edge.target_port, False)) | {"edge": edge_id},
            ]
            self.editor.edit("Insert into wire", ops)
