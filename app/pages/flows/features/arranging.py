"""For large graphs: aligning, the minimap, finding a node, and pictures."""

from pathlib import Path

from PySide6.QtCore import QRectF, QSettings

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.flow_cards import tone_of
from engine.api.own_files import write_atomic
from widgets.canvas.minimap import Minimap
from widgets.dialogs import choose_file
from widgets.item_list import ListItem
from widgets.picker import Picker

_MINIMAP_FROM = 15


class Arranging(EditorFeature):
    node_menu = ("align.left", "align.top", "spread.across", "spread.down")
    flow_menu = ("node.find", "view.minimap", "flow.picture")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.minimap = Minimap(self.canvas)
        self._minimap_choice = str(QSettings().value("flows/minimap", "auto"))
        self._extent = (-1, QRectF())
        self.canvas.view_changed.connect(self._show_minimap)

    @property
    def has_two(self) -> bool:
        return self.can_edit and len(self.canvas.selection) > 1

    @property
    def has_three(self) -> bool:
        return self.can_edit and len(self.canvas.selection) > 2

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
        self._show_minimap()

    def _show_minimap(self) -> None:
        """By itself it shows only while part of a large flow is out of sight, so it covers nothing of a fitted one."""
        board = self.canvas.board
        # A dragged card moves at every frame, and has no place until it is dropped.
        if self._extent[0] != board.moves and not self.canvas.scene().mouseGrabberItem():
            self._extent = (board.moves, board.bounds())
        large = len(board.cards) >= _MINIMAP_FROM and not self.canvas.visible_area().contains(self._extent[1])
        self.minimap.setVisible(large if self._minimap_choice == "auto" else self._minimap_choice == "show")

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
