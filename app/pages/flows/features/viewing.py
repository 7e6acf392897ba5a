"""Fitting, zooming and tidying the canvas."""

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from widgets.parts import action_button

_ZOOM_STEP = 1.25


class Viewing(EditorFeature):
    canvas_menu = ("view.fit", "view.layout")
    flow_menu = ("view.layout", "view.zoom_in", "view.zoom_out", "view.actual", "view.list")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        editor.tools.addWidget(action_button(self.commands["view.fit"]))

    @action("view.fit", "Fit to the window", "F", icon="corners-out", when="has_flow", on="canvas")
    def fit(self) -> None:
        self.canvas.fit()

    @action("view.zoom_in", "Zoom in", "Ctrl+=", "Ctrl++", icon="magnifying-glass-plus", when="has_flow")
    def zoom_in(self) -> None:
        self.canvas.zoom_by(_ZOOM_STEP)

    @action("view.zoom_out", "Zoom out", "Ctrl+-", icon="magnifying-glass-minus", when="has_flow")
    def zoom_out(self) -> None:
        self.canvas.zoom_by(1 / _ZOOM_STEP)

    @action("view.actual", "Zoom to 100%", "Ctrl+0", icon="magnifying-glass", when="has_flow")
    def actual_size(self) -> None:
        area = self.canvas.board.bounds(self.canvas.selection) if self.canvas.selection else self.canvas.visible_area()
        self.canvas.look_at(area.center(), 1)

    @action("view.list", "Show or hide the list", "Ctrl+\\", icon="columns", when="has_flow")
    def toggle_list(self) -> None:
        self.page.tabs.setVisible(self.page.tabs.isHidden())

    @action("view.layout", "Lay out automatically", "Ctrl+L", icon="magic-wand", when="can_edit")
    def lay_out(self) -> None:
        self.editor.edit("Lay out", [{"op": "auto_layout"}])
        self.canvas.fit()
