"""Thumbnails on cards, and the large viewer behind each result."""

from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.results import RESULT_KEYS, open_result
from app.viewer.thumbnails import Thumbnails
from widgets.canvas import CardState


class Pictures(EditorFeature):
    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.thumbnails = Thumbnails(self, self.api)
        self.thumbnails.arrived.connect(editor.redraw_states)

    def dress_states(self, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        return self.thumbnails.dress(self.session.run.view, states)

    def clicked(self, node_id: str, key: str) -> bool:
        view = self.session.run.view_of(node_id)
        if view is None or node_id not in view.nodes or key.partition(":")[0] not in RESULT_KEYS:
            return False
        open_result(self.canvas, self.api, view, node_id, key)
        return True
